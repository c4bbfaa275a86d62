#include "tests/programs/netcdf_cases/cases.h"

#include <fcntl.h>
#include <mpi.h>
#include <netcdf_mem.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_history(const char *path, int mode)
{
    int ncid = create_history(path, mode);

    CHECK(nc_enddef(ncid));
    put_record(ncid, 0);
    CHECK(nc_close(ncid));
}

static void append_and_close(int ncid)
{
    size_t records;

    CHECK(nc_inq_dimlen(ncid, 0, &records));
    put_record(ncid, records);
    CHECK(nc_close(ncid));
}

static void show_refusals(void)
{
    FILE *text = fopen("text.txt", "w");
    int ncid;

    fputs("This is not a dataset, although it is long enough to be one.\n", text);
    fclose(text);
    SHOW(nc_open("text.txt", NC_WRITE, &ncid));
    SHOW(nc_open("missing.nc", NC_WRITE, &ncid));
    SHOW(nc_open(NULL, NC_WRITE, &ncid));
    SHOW(nc_create("missing/file.nc", format_flags, &ncid));
    SHOW(nc_create(".", format_flags, &ncid));
    SHOW(nc_create("text.txt", format_flags | NC_NOCLOBBER, &ncid));
    SHOW(nc_create("never.nc", NC_NETCDF4 | NC_64BIT_OFFSET, &ncid));
}

void run_variants(void)
{
    size_t block_bytes = 1001;
    struct stat file;
    int ncid;

    show_refusals();
    umask(027);
    write_history("a name with 'blanks'.nc", NC_NOCLOBBER);
    CHECK(stat("a name with 'blanks'.nc", &file));
    fprintf(results, "permissions %o\n", file.st_mode);

    write_history("target.nc", 0);
    CHECK(symlink("target.nc", "link.nc"));
    write_history("link.nc", NC_SHARE);
    CHECK(nc__open_mp("link.nc", NC_WRITE, 0, &block_bytes, &ncid));
    append_and_close(ncid);
    append_and_close(ncopen("target.nc", NC_WRITE));
    CHECK(ncclose(nccreate("version2.nc", format_flags)));
    CHECK(nc__create_mp("padded.nc", format_flags, 5000, 0, &block_bytes, &ncid));
    CHECK(nc_close(ncid));
    fprintf(results, "blocks of %zu\n", block_bytes);

    CHECK(mkdir("inner", 0777));
    ncid = create_history("moved.nc", 0);
    CHECK(chdir("inner"));
    CHECK(nc_enddef(ncid));
    CHECK(rename("../moved.nc", "moved.nc"));
    append_and_close(ncid);

    CHECK(nc_abort(create_history("aborted.nc", 0)));
    SHOW(access("aborted.nc", F_OK));
    CHECK(nc_delete("../padded.nc"));
}

/* Headers that end before, around and after the 256 KiB from which the shim tries to read one. */
void run_long_header(void)
{
    static char text[300 << 10];
    size_t lengths[] = {1, 250 << 10, (256 << 10) - 120, (256 << 10) - 60, sizeof text}, length;
    int ncid, mode;

    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        char path[32];

        snprintf(path, sizeof path, "header.%zu.nc", i);
        ncid = create_history(path, 0);
        CHECK(nc_put_att_text(ncid, NC_GLOBAL, "text", lengths[i], text));
        CHECK(nc_enddef(ncid));
        for (size_t record = 0; record < 40; record++)
            put_record(ncid, record);
        CHECK(nc_close(ncid));
        CHECK(stat(path, &(struct stat){0})); /* It has landed, and so is read again. */
        CHECK(nc_open(path, NC_WRITE, &ncid));
        CHECK(nc_inq_attlen(ncid, NC_GLOBAL, "text", &length));
        CHECK(nc_inq_format_extended(ncid, NULL, &mode));
        fprintf(results, "%zu letters, mode %x\n", length, mode);
        show_history(ncid);
        append_and_close(ncid);
    }
}

/* The library would turn the backslash of the resolved path into a slash. */
void run_backslash(void)
{
    CHECK(mkdir("a\\b", 0777) || symlink("a\\b", "link"));
    write_history("link/file.nc", 0);
}

/* Everything here is left to the library. The test excludes excluded.nc. */
void run_aside(void)
{
    NC_memio memory;
    int ncid;

    write_history("diskless.nc", NC_DISKLESS);
    write_history("persistent.nc", NC_DISKLESS | NC_PERSIST);
    write_history("excluded.nc", 0);
    CHECK(nc_open("excluded.nc", NC_WRITE, &ncid));
    append_and_close(ncid);
    if (!nc_create("mapped.nc", format_flags | NC_MMAP | NC_PERSIST, &ncid))
        CHECK(nc_close(ncid));
    if (!nc_create("file://store.zarr#mode=nczarr,file", NC_NETCDF4, &ncid))
        CHECK(nc_close(ncid));
    CHECK(nc_create_mem("memory.nc", format_flags, 0, &ncid));
    CHECK(nc_close_memio(ncid, &memory));
    free(memory.memory);
    CHECK(mkdir("back\\slash", 0777));
    CHECK(symlink("back\\slash", "hidden"));
    write_history("hidden/history.nc", 0);
    CHECK(rename("back\\slash", "plain"));
}

static void show_foreign_lock(void)
{
    int descriptor = open("history.nc", O_RDONLY), ncid, status;

    CHECK(flock(descriptor, LOCK_SH));
    SHOW(status = nc_open("history.nc", NC_WRITE, &ncid));
    if (!status)
        CHECK(nc_close(ncid));
    close(descriptor);
}

void run_second_open(void)
{
    int first = create_history("history.nc", 0), reader, writer;

    CHECK(nc_enddef(first));
    put_record(first, 0);
    CHECK(nc_sync(first));
    CHECK(nc_open("./history.nc", NC_NOWRITE, &reader));
    show_history(reader);
    SHOW(nc_redef(reader));
    put_record(first, 1);
    CHECK(nc_sync(first));
    CHECK(nc_sync(reader));
    show_history(reader);
    if (is_netcdf4()) {
        SHOW(nc_create("history.nc", format_flags, &writer));
        CHECK(nc_open("history.nc", NC_WRITE, &writer));
        append_and_close(writer);
        show_history(first);
    }
    CHECK(nc_close(first));
    show_history(reader);
    SHOW(nc_open("history.nc", NC_NOWRITE, &first));
    CHECK(nc_close(first));
    CHECK(nc_close(reader));
    show_foreign_lock();
}

/* The library can use the old variable only because the program has looked at it in time. */
void run_late_coordinate(void)
{
    int ncid, varid;

    write_history("history.nc", 0);
    CHECK(nc_open("history.nc", NC_WRITE, &ncid));
    CHECK(nc_inq_varndims(ncid, 0, &(int){0}));
    CHECK(nc_redef(ncid));
    CHECK(nc_def_var(ncid, "time", NC_INT, 1, (int[]){0}, &varid));
    CHECK(nc_def_var(ncid, "x", NC_INT, 1, (int[]){1}, NULL));
    CHECK(nc_enddef(ncid));
    CHECK(nc_put_var_int(ncid, varid, &(int){5}));
    append_and_close(ncid);
}

void run_failed_close(void)
{
    int ncid = create_history("history.nc", 0);
    nc_type empty;

    CHECK(nc_def_enum(ncid, NC_INT, "empty", &empty));
    SHOW(nc_close(ncid));
    CHECK(nc_redef(ncid));
    CHECK(nc_insert_enum(ncid, empty, "member", &(int){1}));
    append_and_close(ncid);

    /* The program gives up on this one, which is kept out of the comparison. */
    ncid = create_history("../hopeless.nc", 0);
    CHECK(nc_def_enum(ncid, NC_INT, "empty", &empty));
    SHOW(nc_close(ncid));
}

void run_fork(void)
{
    int ncid = create_history("history.nc", 0), status;

    CHECK(nc_enddef(ncid));
    put_record(ncid, 0);
    pid_t child = fork();
    if (child == 0) {
        write_history("child.nc", 0);
        _exit(0);
    }
    waitpid(child, &status, 0);
    CHECK(status);
    append_and_close(ncid);
}

/* Parallel HDF5 shuts down in MPI_Finalize, so without the shim that close may fail. */
void run_late_close(void)
{
    int closed = create_history("closed.nc", 0), left_open = create_history("left_open.nc", 0);

    CHECK(nc_enddef(closed));
    CHECK(nc_enddef(left_open));
    put_record(closed, 0);
    put_record(left_open, 0);
    CHECK(nc_sync(left_open));
    MPI_Finalize();
    if (is_netcdf4()) {
        nc_close(closed);
        return;
    }
    put_record(closed, 1);
    CHECK(nc_close(closed));
}
