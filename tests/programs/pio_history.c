/*
 * Writes as CESM does, through ParallelIO: scattered columns, and a history file that is closed
 * and reopened for each record. Uses each I/O type with each rearranger.
 */
// needs: pio
#include <mpi.h>
#include <pio.h>
#include <stdio.h>

enum {
    ROWS = 48,
    COLUMNS = 96,
    RECORDS = 3,
    RUN = 7
};

static int rank, ranks;

/* ParallelIO ends the job itself when a call fails. */
static void create(int system, int io_type, const char *path)
{
    int id, dimensions[3], variable;

    PIOc_createfile(system, &id, &io_type, path, PIO_CLOBBER | PIO_64BIT_OFFSET);
    PIOc_def_dim(id, "time", PIO_UNLIMITED, &dimensions[0]);
    PIOc_def_dim(id, "lat", ROWS, &dimensions[1]);
    PIOc_def_dim(id, "lon", COLUMNS, &dimensions[2]);
    PIOc_def_var(id, "T", PIO_DOUBLE, 3, dimensions, &variable);
    PIOc_put_att_text(id, variable, "units", 1, "K");
    PIOc_def_var(id, "time", PIO_INT, 1, dimensions, &variable);
    PIOc_enddef(id);
    PIOc_closefile(id);
}

static void write_history(int io_type, int rearranger)
{
    static PIO_Offset map[ROWS * COLUMNS];
    static double values[ROWS * COLUMNS];
    int system, decomposition, id, count = 0;
    char path[32];

    for (int cell = 0; cell < ROWS * COLUMNS; cell++)
        if (cell / RUN % ranks == rank)
            map[count++] = cell;
    PIOc_Init_Intracomm(MPI_COMM_WORLD, 2, 1, 0, rearranger, &system);
    PIOc_init_decomp(system, PIO_DOUBLE, 2, (int[]){ROWS, COLUMNS}, count, map, &decomposition,
                     rearranger, NULL, NULL);
    snprintf(path, sizeof path, "history.%d.%d.nc", io_type, rearranger);
    create(system, io_type, path);
    for (int record = 0; record < RECORDS; record++) {
        for (int i = 0; i < count; i++)
            values[i] = (double)map[i] + record / 8.0;
        PIOc_openfile(system, &id, &io_type, path, PIO_WRITE);
        PIOc_setframe(id, 0, record);
        PIOc_write_darray(id, 0, decomposition, count, values, NULL);
        PIOc_put_var1_int(id, 1, (PIO_Offset[]){record}, &record);
        PIOc_closefile(id);
    }
    PIOc_freedecomp(system, decomposition);
    PIOc_free_iosystem(system);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int rearranger = PIO_REARR_BOX; rearranger <= PIO_REARR_SUBSET; rearranger++) {
        write_history(PIO_IOTYPE_PNETCDF, rearranger);
        write_history(PIO_IOTYPE_NETCDF, rearranger);
    }
    MPI_Finalize();
    return 0;
}
