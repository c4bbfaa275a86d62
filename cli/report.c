/* cfio report: a job's JSON report, as text or as a page. */
#include "cli/cli.h"

#include "cli/load.h"
#include "cli/table.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void print_line(void *out, const char *line)
{
    cfio_put_text(out, line, false);
    fputc('\n', out);
}

static void print_row(const struct cfio_row *row, const int *widths)
{
    for (int column = 0; widths[column]; column++)
        printf("  %*s", widths[column], row->figures[column].text);
    if (row->name[0])
        fputs("  ", stdout);
    cfio_put_text(stdout, row->name, false);
    if (row->remark && row->remark[0]) {
        fputs(" (", stdout);
        cfio_put_text(stdout, row->remark, false);
        putchar(')');
    }
    putchar('\n');
}

static void print_table(const struct cfio_table *table, const struct cfio_report *report)
{
    size_t count = table->count_rows(report);
    struct cfio_row heading = {.name = table->name_heading};
    int widths[CFIO_TABLE_FIGURES + 1] = {0};

    if (!count)
        return;
    for (int column = 0; table->headings[column]; column++)
        widths[column] = snprintf(heading.figures[column].text, sizeof heading.figures->text, "%s",
                                  table->headings[column]);
    for (size_t index = 0; index < count; index++) {
        struct cfio_row row = table->row(report, index);

        for (int column = 0; widths[column]; column++)
            widths[column] = MAX(widths[column], (int)strlen(row.figures[column].text));
    }
    printf("\n%s\n", table->title);
    print_row(&heading, widths);
    for (size_t index = 0; index < count; index++) {
        struct cfio_row row = table->row(report, index);

        print_row(&row, widths);
    }
}

static int print_text(const struct cfio_report *report)
{
    printf("%s\n", cfio_text_ranks(report->clients, report->servers).text);
    cfio_report_summarize(report, print_line, stdout);
    for (const struct cfio_table *table = cfio_tables; table->title; table++)
        print_table(table, report);
    return EXIT_SUCCESS;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;

    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static int write_page(const struct cfio_report *report, const char *source, const char *page)
{
    if (is_same_file(source, page))
        return CFIO_FAIL(CFIO_EXIT_USAGE, "the page would overwrite the report %s", source);
    FILE *out = strcmp(page, "-") == 0 ? stdout : fopen(page, "we");

    if (out) {
        cfio_html_write(out, report, basename(source));
        int failed = ferror(out);
        if (out == stdout || (fclose(out) == 0 && !failed))
            return EXIT_SUCCESS;
    }
    return CFIO_FAIL(EXIT_FAILURE, "cannot write %s: %m", page);
}

static int report_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"html", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static struct cfio_report report;
    const char *page = NULL;

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return cfio_command_help(&cfio_report_command);
        if (option != 'o')
            return cfio_command_misused(&cfio_report_command);
        page = optarg;
    }
    if (optind + 1 != argc)
        return cfio_command_misused(&cfio_report_command);
    if (!cfio_report_load(&report, argv[optind]))
        return EXIT_FAILURE;
    return page ? write_page(&report, argv[optind], page) : print_text(&report);
}

const struct cfio_command cfio_report_command = {
    .name = "report",
    .purpose = "show what a job waited for, by cause, file and server",
    .usage = " [--html PAGE] REPORT",
    .help = "Prints the JSON report that a job wrote with CFIO_REPORT=REPORT.\n"
            "\n"
            "  --html PAGE  write one self-contained page instead, with a timeline\n"
            "\n"
            "Either name may be -, for standard input or output.\n",
    .run = report_command,
};
