/* What `cfio doctor` checks of a program and its libraries. */
#include "cli/doctor.h"

#include "cli/cli.h"
#include "common/base.h"
#include "mpi_library.h"
#include "shim/pmpi/abi.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLDEST_NETCDF "4.9.0"

/* Both NetCDF and PnetCDF hold this message, which outlasts `strip`. */
#define NETCDF_TEXT "NetCDF: Not a valid ID"

struct program {
    char path[PATH_MAX];
    struct stat status;
    const char *image; /* the file's contents */
    char *libraries;   /* as ldd lists them */
};

static bool holds(const struct program *program, const char *text)
{
    return memmem(program->image, (size_t)program->status.st_size, text, strlen(text)) != NULL;
}

/* Finds a line "\tNAME => PATH (ADDRESS)" or "\tNAME => not found" by the name. */
static bool find_library(const struct program *program, const char *name_pattern, bool missing,
                         char found[PATH_MAX])
{
    for (const char *line = program->libraries; (line = strchr(line, '\t')); line++) {
        char name[NAME_MAX + 1];

        if (sscanf(line, "%255s => %4095[^\n]", name, found) != 2 ||
            fnmatch(name_pattern, name, FNM_EXTMATCH) != 0 ||
            missing != (strcmp(found, "not found") == 0))
            continue;
        if (missing)
            snprintf(found, PATH_MAX, "%s", name);
        else if (strrchr(found, ' '))
            *strrchr(found, ' ') = '\0';
        return true;
    }
    return false;
}

void cfio_doctor_mpi(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY);
    int version = 0, subversion = 0;

    if (!handle) {
        CFIO_FAULT("MPI", "load the MPI's module, or set LD_LIBRARY_PATH", "%s", dlerror());
        return;
    }
    int (*get_version)(int *, int *) = (int (*)(int *, int *))dlsym(handle, "PMPI_Get_version");
    if (get_version)
        get_version(&version, &subversion);
    if (!dlsym(handle, CFIO_ABI_SIGNATURE))
        CFIO_FAULT("MPI", CFIO_ABI_REMEDY, "%s does not have the ABI of " CFIO_ABI_FAMILY " (%s)",
                   library, CFIO_MPI_LIBRARY);
    else if (version > MPI_VERSION)
        CFIO_FAULT("MPI", CFIO_ABI_REMEDY, "%s is MPI %d.%d, newer than this build's %d.%d",
                   library, version, subversion, MPI_VERSION, MPI_SUBVERSION);
    else
        CFIO_OK("MPI", "%s, MPI %d.%d with the ABI of " CFIO_ABI_FAMILY, library, version,
                subversion);
}

static void check_mpi(const struct program *program)
{
    char library[PATH_MAX];

    if (find_library(program, "libmpi?(ch|_cray|_gnu*|_intel|_nvidia|_abi).so*", false, library))
        cfio_doctor_mpi(library);
    else if (holds(program, "PMPI_Init"))
        CFIO_FAULT("MPI", "link the program with the shared MPI library",
                   "it is linked statically, so the shim cannot get in front of it");
    else
        CFIO_NOTE("MPI",
                  "if the program loads MPI later, as Python does, check the module that does",
                  "the program is not linked to MPI; without MPI_Init the shim does nothing");
}

static void check_netcdf_version(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY);
    const char *(*inquire)(void) =
        handle ? (const char *(*)(void))dlsym(handle, "nc_inq_libvers") : NULL;
    char version[32];

    if (!inquire) {
        CFIO_NOTE("NetCDF", "load the NetCDF module, or set LD_LIBRARY_PATH",
                  "its version is unknown: %s", dlerror());
        return;
    }
    snprintf(version, sizeof version, "%.*s", (int)strcspn(inquire(), " "), inquire());
    if (strverscmp(version, OLDEST_NETCDF) < 0)
        CFIO_NOTE("NetCDF", "run the program with NetCDF " OLDEST_NETCDF " or later",
                  "%s is version %s, whose serial files are not forwarded", library, version);
    else
        CFIO_OK("NetCDF", "%s, version %s", library, version);
}

static void check_netcdf(const struct program *program)
{
    char library[PATH_MAX];
    bool has_pnetcdf = find_library(program, "libpnetcdf*", false, library);

    if (has_pnetcdf)
        CFIO_OK("PnetCDF", "%s", library);
    if (find_library(program, "libnetcdf?([_-]!(c++*)).so*", false, library))
        check_netcdf_version(library);
    else if (!has_pnetcdf && !holds(program, NETCDF_TEXT))
        CFIO_OK("NetCDF", "not linked; MPI-IO needs none");
    if (holds(program, NETCDF_TEXT))
        CFIO_NOTE("NetCDF", "link the program with libnetcdf.so and libpnetcdf.so",
                  "NetCDF or PnetCDF is linked statically: only what it writes through MPI-IO is "
                  "forwarded");
}

/* Returns whether the libraries can be checked next. */
static bool check_linking(struct program *program)
{
    const char *words[] = {"env", "-u", "LD_PRELOAD", "LC_ALL=C", "ldd", "--", program->path, NULL};
    char library[PATH_MAX];

    if (program->status.st_size < SELFMAG || memcmp(program->image, ELFMAG, SELFMAG) != 0) {
        CFIO_NOTE("program", "check the executable that it starts",
                  "%s is a script or data, not an executable", program->path);
        return false;
    }
    cfio_capture(words, &program->libraries);
    if (program->status.st_mode & (S_ISUID | S_ISGID))
        CFIO_FAULT("program", "run a copy without that bit: chmod u-s,g-s",
                   "%s is set-user-ID or set-group-ID, for which the loader ignores LD_PRELOAD",
                   program->path);
    else if (strstr(program->libraries, "not a dynamic") ||
             strstr(program->libraries, "statically"))
        CFIO_FAULT("program", "link it without -static; with Cray's wrappers, add -dynamic",
                   "%s is linked statically or for another machine, and takes no preload",
                   program->path);
    else if (!strstr(program->libraries, "=>"))
        CFIO_NOTE("program", "see that ldd works", "%s was not checked: %.*s", program->path,
                  (int)strcspn(program->libraries, "\n"), program->libraries);
    else if (find_library(program, "*", true, library))
        CFIO_FAULT("program", "load the program's modules, or set LD_LIBRARY_PATH",
                   "%s needs %s, which is not found", program->path, library);
    else
        return true;
    return false;
}

void cfio_doctor_program(const char *name)
{
    struct program program = {0};

    /* A Python module is worth checking too, and need not be executable. */
    if (!cfio_find_program(name, program.path))
        snprintf(program.path, sizeof program.path, "%s", name);
    int fd = open(program.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &program.status) != 0) {
        CFIO_FAULT("program", "give the path of the model's executable", "%s: %m", name);
        goto close_file;
    }
    program.image = mmap(NULL, (size_t)program.status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (program.image == MAP_FAILED) {
        CFIO_FAULT("program", "give the path of the model's executable",
                   "%s is empty, or not a regular file", name);
        goto close_file;
    }
    if (check_linking(&program)) {
        CFIO_OK("program", "%s is linked dynamically", program.path);
        check_mpi(&program);
        check_netcdf(&program);
    }
    free(program.libraries);
    munmap((void *)program.image, (size_t)program.status.st_size);
close_file:
    if (fd >= 0)
        close(fd);
}
