// needs: pnetcdf
// sources: tests/programs/mpiio/harness.c
/* The corners of PnetCDF. A test compares the files and the observations with a direct run's. */
#include "tests/programs/mpiio/harness.h"

#include <fcntl.h>
#include <math.h>
#include <pnetcdf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROWS    60 /* for each rank */
#define COLUMNS 70
#define VALUES  (3 * ROWS * COLUMNS)

static const nc_type types[] = {NC_BYTE,  NC_SHORT,  NC_USHORT, NC_INT,   NC_UINT,
                                NC_INT64, NC_UINT64, NC_FLOAT,  NC_DOUBLE};
enum {
    BYTE,
    SHORT,
    USHORT,
    INT,
    UINT,
    INT64,
    UINT64,
    FLOAT,
    DOUBLE,
    TYPES
};

static int ncid, dimids[3];
static void *noise;

/* Variable 2 * t has type t and three levels; the next one has records instead. */
static void create(const char *path, MPI_Info info)
{
    int levels, varid;

    if (!noise)
        noise = make_noise((size_t)VALUES * 4 * sizeof(double), (unsigned)rank);
    OK(ncmpi_create(MPI_COMM_WORLD, path, NC_64BIT_DATA, info, &ncid));
    OK(ncmpi_set_fill(ncid, NC_FILL, NULL));
    OK(ncmpi_def_dim(ncid, "time", NC_UNLIMITED, &dimids[0]));
    OK(ncmpi_def_dim(ncid, "level", 3, &levels));
    OK(ncmpi_def_dim(ncid, "y", (MPI_Offset)ROWS * ranks, &dimids[1]));
    OK(ncmpi_def_dim(ncid, "x", COLUMNS, &dimids[2]));
    for (int i = 0; i < 2 * TYPES; i++)
        OK(ncmpi_def_var(ncid, (char[]){(char)('a' + i), 0}, types[i / 2], 3,
                         (int[]){i % 2 ? dimids[0] : levels, dimids[1], dimids[2]}, &varid));
    OK(ncmpi_enddef(ncid));
    /* Holes that nobody fills can hold anything after a direct run. */
    for (int record = 0; record < 3; record++)
        for (int i = 1; i < 2 * TYPES; i += 2)
            OK(ncmpi_fill_var_rec(ncid, i, record));
    MPI_Barrier(MPI_COMM_WORLD);
}

struct slab {
    MPI_Offset start[3], count[3];
};

/* Within this rank's rows. Every rank draws as many numbers. */
static struct slab random_slab(void)
{
    struct slab mine = {{0}, {0}};

    for (int owner = 0; owner < ranks; owner++) {
        struct slab slab;

        for (int i = 0; i < 3; i++) {
            int length = (int[]){3, ROWS, COLUMNS}[i];

            slab.count[i] = between(0, 2) ? between(between(0, 9) > 0, length) : length;
            slab.start[i] = slab.count[i] ? between(0, length - (int)slab.count[i]) : 0;
        }
        slab.start[1] += (MPI_Offset)ROWS * owner;
        if (owner == rank)
            mine = slab;
    }
    return mine;
}

#define PUT_VARA(suffix)                                                                           \
    (together ? ncmpi_put_vara_##suffix##_all : ncmpi_put_vara_##suffix)(ncid, varid, slab.start,  \
                                                                         slab.count, noise)

static int put_typed(int varid, struct slab slab, bool together)
{
    switch (varid / 2) {
    case BYTE:
        return PUT_VARA(schar);
    case SHORT:
        return PUT_VARA(short);
    case USHORT:
        return PUT_VARA(ushort);
    case INT:
        return PUT_VARA(int);
    case UINT:
        return PUT_VARA(uint);
    case INT64:
        return PUT_VARA(longlong);
    case UINT64:
        return PUT_VARA(ulonglong);
    case FLOAT:
        return PUT_VARA(float);
    default:
        return PUT_VARA(double);
    }
}

static void observe_counts(void)
{
    MPI_Offset records, put_bytes;

    OK(ncmpi_inq_dimlen(ncid, dimids[0], &records) || ncmpi_inq_put_size(ncid, &put_bytes));
    observe("%lld records, %lld bytes put", (long long)records, (long long)put_bytes);
}

static void observe_values(int varid)
{
    static long long found[ROWS];
    MPI_Offset start[] = {1, (MPI_Offset)ROWS * ((rank + 1) % ranks), 9}, count[] = {1, ROWS, 1};
    unsigned long long sum = 0;

    memset(found, 0, sizeof found);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(ncmpi_get_vara_all(ncid, varid, start, count, found, 0, MPI_DATATYPE_NULL));
    for (int i = 0; i < ROWS; i++)
        sum = 31 * sum + (unsigned long long)found[i];
    observe("variable %d: %llx", varid, sum);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void put_everything(void)
{
    for (int round = 0; round < 4; round++) {
        bool together = round % 2 == 0;

        if (!together)
            OK(ncmpi_begin_indep_data(ncid));
        for (int varid = 0; varid < 2 * TYPES; varid++)
            OK(put_typed(varid, random_slab(), together));
        if (!together)
            OK(ncmpi_end_indep_data(ncid));
        observe_values(between(0, 2 * TYPES - 1));
    }
}

static void blocking(void)
{
    create("blocking.nc", MPI_INFO_NULL);
    put_everything();
    observe_counts();
    OK(ncmpi_close(ncid));
}

/* The data goes through another rank, which the one-pass put must leave alone. */
static void aggregated(void)
{
    MPI_Info info = make_info("nc_num_aggrs_per_node", "1");

    create("aggregated.nc", info);
    MPI_Info_free(&info);
    put_everything();
    OK(ncmpi_close(ncid));
}

static void flexible(void)
{
    create("flexible.nc", MPI_INFO_NULL);
    for (int round = 0; round < 12; round++) {
        struct slab slab = random_slab();
        int rows = (int)(slab.count[0] * slab.count[1]), columns = (int)slab.count[2];
        MPI_Datatype haloed;

        MPI_Type_vector(rows, columns, columns + 4, MPI_FLOAT, &haloed);
        MPI_Type_commit(&haloed);
        if (rows == 0 || columns == 0)
            OK(ncmpi_put_vara_all(ncid, 2 * FLOAT, slab.start, slab.count, noise, 0, MPI_FLOAT));
        else
            OK(ncmpi_put_vara_all(ncid, 2 * FLOAT, slab.start, slab.count, noise, 1, haloed));
        MPI_Type_free(&haloed);
        OK(ncmpi_put_vara_all(ncid, 2 * INT + 1, slab.start, slab.count, noise,
                              (MPI_Offset)rows * columns, MPI_INT));
        OK(ncmpi_put_vara_all(ncid, 2 * SHORT, slab.start, slab.count, noise, 0,
                              MPI_DATATYPE_NULL));
        OK(ncmpi_put_vara_all(ncid, 2 * DOUBLE, slab.start, slab.count, noise,
                              (MPI_Offset)rows * columns, MPI_SHORT));
    }
    observe_counts();
    OK(ncmpi_close(ncid));
}

/* In every third round, one rank has a value that is out of range. */
static void narrowing(void)
{
    static double values[4 * VALUES];

    create("narrowing.nc", MPI_INFO_NULL);
    for (int round = 0; round < 12; round++) {
        struct slab slab = random_slab();
        int rows = (int)(slab.count[0] * slab.count[1]), columns = (int)slab.count[2];
        MPI_Datatype haloed;

        for (size_t i = 0; i < COUNT(values); i++)
            values[i] = i % 97 ? ldexp((double)i / 7 - round, (int)(i % 270) - 160) : NAN;
        if (round % 3 == 0 && rank == 1)
            values[columns / 2] = round % 2 ? INFINITY : -1e39;
        OBSERVE(ncmpi_put_vara_double_all(ncid, 2 * FLOAT, slab.start, slab.count, values));
        MPI_Type_vector(rows, columns, columns + 4, MPI_DOUBLE, &haloed);
        MPI_Type_commit(&haloed);
        OBSERVE(ncmpi_put_vara_all(ncid, 2 * FLOAT + 1, slab.start, slab.count, values, 1, haloed));
        MPI_Type_free(&haloed);
        observe_values(2 * FLOAT + round % 2);
    }
    observe_counts();
    OK(ncmpi_close(ncid));
}

static void nonblocking(void)
{
    enum {
        PIECES = 3 * ROWS * COLUMNS / 5
    };
    static struct slab pieces[PIECES];
    static MPI_Offset *starts[PIECES], *counts[PIECES];
    struct slab first = random_slab(), second = random_slab();
    int requests[3], statuses[3];

    create("nonblocking.nc", MPI_INFO_NULL);
    for (int i = 0; i < PIECES; i++) {
        int at = (PIECES - 1 - i) * 5;

        pieces[i] =
            (struct slab){{at / COLUMNS / ROWS, at / COLUMNS % ROWS + ROWS * rank, at % COLUMNS},
                          {1, 1, 1 + i % 4}};
        starts[i] = pieces[i].start;
        counts[i] = pieces[i].count;
    }
    OK(ncmpi_buffer_attach(ncid, (MPI_Offset)VALUES * 8));
    OK(ncmpi_bput_vara_double(ncid, 2 * DOUBLE + 1, first.start, first.count, noise, &requests[0]));
    OK(ncmpi_iput_vara_int(ncid, 2 * INT64, second.start, second.count, noise, &requests[1]));
    OK(ncmpi_iput_varn_float(ncid, 2 * FLOAT + 1, PIECES, starts, counts, noise, &requests[2]));
    OK(ncmpi_wait_all(ncid, 3, requests, statuses) || ncmpi_buffer_detach(ncid));
    OK(ncmpi_put_varn_short_all(ncid, 2 * SHORT, PIECES, starts, counts, noise));
    OK(ncmpi_put_vars_int_all(ncid, 2 * INT, (MPI_Offset[]){0, (MPI_Offset)ROWS * rank, 1},
                              (MPI_Offset[]){2, 9, 11}, (MPI_Offset[]){2, 3, 4}, noise));
    observe_values(2 * FLOAT + 1);
    observe_counts();
    OK(ncmpi_close(ncid));
}

/* Each rank adds a record of its own; then a larger header and a new variable move the data. */
static void growth(void)
{
    static char history[20000] = "x";
    MPI_Offset count[] = {1, 100};
    int varid;

    OK(ncmpi_create(MPI_COMM_WORLD, "growth.nc", NC_CLOBBER, MPI_INFO_NULL, &ncid));
    OK(ncmpi_def_dim(ncid, "time", NC_UNLIMITED, &dimids[0]));
    OK(ncmpi_def_dim(ncid, "x", count[1], &dimids[1]));
    OK(ncmpi_def_var(ncid, "a", NC_INT, 2, dimids, &varid) || ncmpi_enddef(ncid));
    noise = make_noise((size_t)VALUES * 4 * sizeof(double), (unsigned)rank);
    OK(ncmpi_put_vara_int_all(ncid, varid, (MPI_Offset[]){rank, 0}, count, noise));
    observe_counts();
    OK(ncmpi_close(ncid));

    OK(ncmpi_open(MPI_COMM_WORLD, "growth.nc", NC_WRITE, MPI_INFO_NULL, &ncid));
    OK(ncmpi_begin_indep_data(ncid));
    OK(ncmpi_put_vara_int(ncid, varid, (MPI_Offset[]){ranks + rank, 0}, count, noise));
    observe_counts();
    OK(ncmpi_end_indep_data(ncid) || ncmpi_sync(ncid) || ncmpi_redef(ncid));
    OK(ncmpi_put_att_text(ncid, NC_GLOBAL, "history", sizeof history, history));
    OK(ncmpi_def_var(ncid, "b", NC_DOUBLE, 2, dimids, &varid) || ncmpi_enddef(ncid));
    count[0] = 2;
    OK(ncmpi_put_vara_double_all(ncid, varid, (MPI_Offset[]){2L * rank, 0}, count, noise));
    OK(ncmpi_close(ncid));
}

static void wrong_calls(void)
{
    struct slab good = {{0, (MPI_Offset)ROWS * rank, 0}, {1, 2, 3}};
    int varid = 2 * FLOAT;

    create("errors.nc", MPI_INFO_NULL);
    for (int i = 0; i < 3; i++) {
        struct slab wide = good, negative = good, far = good;

        wide.count[i] = 1000;
        negative.count[i] = -1;
        far.start[i] = rank == 0 ? -1 : 1000;
        OBSERVE(put_typed(varid, wide, true));
        OBSERVE(put_typed(varid, negative, true));
        OBSERVE(put_typed(varid, rank == 1 ? good : far, true));
    }
    OBSERVE(put_typed(varid, good, false));
    OBSERVE(put_typed(99, good, true));
    OBSERVE(ncmpi_put_vara_float_all(-1, varid, good.start, good.count, noise));
    OBSERVE(ncmpi_put_vara_all(ncid, varid, good.start, good.count, noise, 5, MPI_FLOAT));
    OBSERVE(ncmpi_put_vara_int_all(ncid, 2 * SHORT, good.start, good.count, noise));
    OK(ncmpi_begin_indep_data(ncid));
    OBSERVE(put_typed(varid, good, true));
    OK(ncmpi_end_indep_data(ncid) || ncmpi_redef(ncid));
    OBSERVE(put_typed(varid, good, true));
    OK(ncmpi_close(ncid));
    OBSERVE(put_typed(varid, good, true));
    OBSERVE(ncmpi_create(MPI_COMM_WORLD, "errors.nc", NC_NOCLOBBER, MPI_INFO_NULL, &ncid));
    OK(ncmpi_open(MPI_COMM_WORLD, "errors.nc", NC_NOWRITE, MPI_INFO_NULL, &ncid));
    OBSERVE(put_typed(varid, good, true));
    OK(ncmpi_close(ncid));
}

static int make_old_file(const char *path, mode_t mode)
{
    int fd = open(path, O_RDWR | O_CREAT, 0666);

    EXPECT(pwrite(fd, "old", 3, 0) == 3 && ftruncate(fd, 9000000) == 0 && fchmod(fd, mode) == 0);
    return fd;
}

/* Whether the old file is unlinked or emptied shows in its links, its mode and its readers. */
static void clobber(void)
{
    static const char *const paths[] = {"plain.nc", "linked.nc", "private.nc", "read.nc",
                                        "alias.nc"};
    char start[4] = "";
    int reader = -1;

    umask(022);
    if (rank == 0) {
        OK(close(make_old_file("plain.nc", 0644)) || close(make_old_file("private.nc", 0600)));
        OK(close(make_old_file("linked.nc", 0644)) || link("linked.nc", "backup"));
        OK(close(make_old_file("target.nc", 0644)) || symlink("target.nc", "alias.nc"));
        reader = make_old_file("read.nc", 0644);
    }
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct stat status;

        create(paths[i], MPI_INFO_NULL);
        OK(ncmpi_close(ncid) || lstat(paths[i], &status));
        observe("%s: mode %o, %lld bytes", paths[i], status.st_mode, (long long)status.st_size);
    }
    if (rank == 0)
        observe("the reader gets %zd bytes: %s", pread(reader, start, 3, 0), start);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"blocking", blocking},       {"aggregated", aggregated}, {"flexible", flexible},
        {"nonblocking", nonblocking}, {"growth", growth},         {"wrong_calls", wrong_calls},
        {"clobber", clobber},         {"narrowing", narrowing},
    };

    return run_cases(argc, argv, cases, COUNT(cases), MPI_THREAD_SINGLE);
}
