/*
 * netcdf_random FIRST COUNT: for each seed, makes SEED.nc by random calls, valid and not, and logs
 * their results in SEED.log. The ranks share the seeds.
 */
// needs: netcdf
// sources: tests/programs/netcdf_random/*.c
#include "tests/programs/netcdf_random/steps.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define STEPS 120

struct run run;

size_t below(size_t limit)
{
    run.random = run.random * 6364136223846793005U + 1442695040888963407U;
    return (run.random >> 33) % limit;
}

bool chance(int percent)
{
    return (int)below(100) < percent;
}

bool mistake(void)
{
    return chance(run.mistakes);
}

int log_call(const char *text, int status)
{
    NOTE("%.*s: %d\n", (int)strcspn(text, "("), text, status);
    return status;
}

bool is_netcdf4(void)
{
    return run.format == NC_FORMAT_NETCDF4 || run.format == NC_FORMAT_NETCDF4_CLASSIC;
}

bool is_enhanced(void)
{
    return run.format == NC_FORMAT_NETCDF4;
}

/* The enhanced model changes its mode by itself. */
static bool changes_mode(void)
{
    return !mistake() && !(is_enhanced() && chance(60));
}

void enter_define(void)
{
    if ((!run.is_defining || mistake()) && changes_mode())
        run.is_defining |= !CALL(nc_redef(run.root));
}

void leave_define(void)
{
    if ((!run.is_defining && !mistake()) || !changes_mode())
        return;
    if (chance(80))
        run.is_defining &= CALL(nc_enddef(run.root)) != NC_NOERR;
    else
        run.is_defining &= CALL(nc__enddef(run.root, below(300), 4 << below(6), below(100),
                                           chance(50) ? NC_ALIGN_CHUNK : 4)) != NC_NOERR;
}

static void create(void)
{
    static const int flags[] = {
        [NC_FORMAT_CLASSIC] = 0,
        [NC_FORMAT_64BIT_OFFSET] = NC_64BIT_OFFSET,
        [NC_FORMAT_CDF5] = NC_64BIT_DATA,
        [NC_FORMAT_NETCDF4] = NC_NETCDF4,
        [NC_FORMAT_NETCDF4_CLASSIC] = NC_NETCDF4 | NC_CLASSIC_MODEL,
    };
    bool by_default = chance(20);
    int mode = (by_default ? 0 : flags[run.format]) | (chance(15) ? NC_SHARE : 0);
    size_t block_bytes = chance(50) ? 0 : below(20000);

    nc_set_default_format(by_default ? run.format : NC_FORMAT_CLASSIC, NULL);
    if (mistake() && !CALL(nc_create(run.path, mode | NC_NOCLOBBER, &run.root)))
        CALL(nc_close(run.root));
    if (chance(70) ? CALL(nc_create(run.path, mode, &run.root))
                   : CALL(nc__create(run.path, mode, below(9000), &block_bytes, &run.root)))
        MPI_Abort(MPI_COMM_WORLD, 1);
    NOTE("ncid %d, blocks of %zu\n", run.root, block_bytes);
    run.is_defining = run.is_new = true;
    for (size_t count = below(40); count; count--)
        define_something();
    run.is_new = false;
}

static void reopen(void)
{
    size_t block_bytes = 0;

    if (chance(10))
        CALL(nc_abort(run.root));
    else
        CALL(nc_close(run.root));
    run.is_defining = false;
    if (chance(10) ||
        CALL(nc__open(run.path, NC_WRITE | (chance(15) ? NC_SHARE : 0), &block_bytes, &run.root)))
        create();
    NOTE("ncid %d, blocks of %zu\n", run.root, block_bytes);
    if (chance(50))
        describe_group(run.root);
}

/* Looks at the file through a second handle. */
static void open_again(void)
{
    int first = run.root, second;

    leave_define();
    if (CALL(nc_sync(first)) || CALL(nc_open(run.path, NC_NOWRITE, &second)))
        return;
    run.root = second;
    describe_group(second);
    get_something(second);
    CALL(nc_close(second));
    run.root = first;
}

static void step(void)
{
    size_t choice = below(100);
    int old_mode = -1;

    if (choice < 48) {
        leave_define();
        put_something();
    } else if (choice < 63) {
        leave_define();
        get_something(pick_group());
    } else if (choice < 83) {
        enter_define();
        define_something();
    } else if (choice < 89) {
        leave_define();
        CALL(nc_sync(run.root));
    } else if (choice < 93) {
        describe_group(run.root);
    } else if (choice < 95) {
        /* What NetCDF-4 does not fill is undefined, and cannot be compared. */
        CALL(nc_set_fill(run.root,
                         mistake()                     ? 7
                         : !is_netcdf4() && chance(50) ? NC_NOFILL
                                                       : NC_FILL,
                         &old_mode));
        NOTE("old mode %d\n", old_mode);
    } else if (choice < 99) {
        reopen();
    } else {
        open_again();
    }
}

static void run_seed(int seed)
{
    static const int formats[] = {NC_FORMAT_CLASSIC, NC_FORMAT_NETCDF4, NC_FORMAT_64BIT_OFFSET,
                                  NC_FORMAT_NETCDF4, NC_FORMAT_CDF5,    NC_FORMAT_NETCDF4_CLASSIC};
    char log_path[64];

    run = (struct run){.random = (uint64_t)seed * 0x9e3779b97f4a7c15U, .format = formats[seed % 6]};
    run.mistakes = chance(40) ? 0 : 5;
    run.is_fancy = chance(50);
    run.is_large = chance(15);
    /* The letters keep the files from being one series, which could come to be written directly. */
    snprintf(run.path, sizeof run.path, "%d%c%c.nc", seed, 'a' + seed / 26 % 26, 'a' + seed % 26);
    snprintf(log_path, sizeof log_path, "%d.log", seed);
    if (!(run.log = fopen(log_path, "w")))
        MPI_Abort(MPI_COMM_WORLD, 1);
    setlinebuf(run.log);
    create();
    for (int i = 0; i < STEPS; i++)
        step();
    describe_group(run.root);
    CALL(nc_close(run.root));
    CALL(nc_close(run.root));
    fclose(run.log);
}

int main(int argc, char **argv)
{
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 3)
        MPI_Abort(MPI_COMM_WORLD, 2);
    int first = (int)strtol(argv[1], NULL, 10), count = (int)strtol(argv[2], NULL, 10);

    for (int i = rank; i < count; i += ranks)
        run_seed(first + i);
    MPI_Finalize();
    return 0;
}
