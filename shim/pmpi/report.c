#include "shim/pmpi/report.h"

#include "common/log.h"
#include "common/thread.h"
#include "report/report.h"
#include "shim/pmpi/world.h"

#include <fenv.h>
#include <locale.h>

#define REPORT_TAG 7001

void cfio_report_start(void)
{
    cfio_stats_start();
}

/*
 * Merges up a binomial tree, so that no rank handles more than log2(size) reports; MPI_Reduce may
 * choose a chain for one large element. Returns whether this rank holds the whole job's.
 */
static bool gather(struct cfio_report *report, MPI_Comm world)
{
    static struct cfio_report received;
    int64_t elapsed_ns = cfio_stats_elapsed_ns();
    int rank, size;

    if (CFIO_REAL(PMPI_Comm_rank)(world, &rank) || CFIO_REAL(PMPI_Comm_size)(world, &size))
        goto failed;
    CFIO_MPI_COLLECTIVE(PMPI_Iallreduce, MPI_IN_PLACE, &elapsed_ns, 1, MPI_INT64_T, MPI_MAX, world);
    cfio_report_collect(report, elapsed_ns);
    for (int step = 1; step < size; step *= 2) {
        if (rank & step) {
            if (CFIO_REAL(PMPI_Send)(report, sizeof *report, MPI_BYTE, rank - step, REPORT_TAG,
                                     world))
                goto failed;
            return false;
        }
        if (rank + step >= size)
            continue;
        if (CFIO_REAL(PMPI_Recv)(&received, sizeof received, MPI_BYTE, rank + step, REPORT_TAG,
                                 world, MPI_STATUS_IGNORE))
            goto failed;
        cfio_report_merge(report, &received);
    }
    return true;

failed: /* Other ranks would wait for this one for ever. */
    cfio_fatal("all output has landed, but MPI failed while gathering the report");
}

static void write_report(const struct cfio_report *report)
{
    FILE *out = fopen(cfio_settings.report, "we");

    if (out) {
        cfio_report_write_json(out, report);
        int failed = ferror(out);
        if (fclose(out) == 0 && !failed)
            return;
    }
    cfio_log(CFIO_LOG_ERROR, "cannot write the report %s (CFIO_REPORT): %m", cfio_settings.report);
}

static void print_note(void *unused, const char *line)
{
    (void)unused;
    cfio_log(CFIO_LOG_NOTE, "%s", line);
}

static void publish(struct cfio_report *report)
{
    /* The program may have chosen a decimal comma. glibc's "C" locale needs no memory. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t programs = uselocale(plain);

    cfio_report_advise(report, &cfio_settings);
    if (cfio_settings.report[0])
        write_report(report);
    cfio_report_summarize(report, print_note, NULL);
    uselocale(programs);
    freelocale(plain);
}

void cfio_report_finish(MPI_Comm real_world)
{
    static struct cfio_report report;
    fenv_t programs;

    if (!cfio_settings.report[0] && cfio_settings.verbose < CFIO_LOG_NOTE)
        return;
    cfio_thread_inside++;
    feholdexcept(&programs); /* Fortran prints the floating-point flags when it stops. */
    if (gather(&report, real_world))
        publish(&report);
    fesetenv(&programs);
    cfio_thread_inside--;
}
