/* The tables of a report, apart from how they are shown. */
#pragma once

#include "report/report.h"
#include "report/text.h"

#define CFIO_TABLE_FIGURES 10

/* Figures come first, so that a name of any length or script cannot push them out of line. */
struct cfio_row {
    struct cfio_figure figures[CFIO_TABLE_FIGURES];
    const char *name;
    const char *remark; /* null or empty: none */
};

struct cfio_table {
    const char *title;
    const char *headings[CFIO_TABLE_FIGURES + 1]; /* of the figures; null ends them */
    const char *name_heading;
    size_t (*count_rows)(const struct cfio_report *report);
    struct cfio_row (*row)(const struct cfio_report *report, size_t index);
};

/* Ends with a null title. */
extern const struct cfio_table cfio_tables[];

/*
 * Writes a user's text. Control characters and stray bytes, which could drive a terminal, become
 * \xNN; with `html`, markup is escaped too.
 */
void cfio_put_text(FILE *out, const char *text, bool html);

/* ---- cli/html.c ---- */

void cfio_html_write(FILE *out, const struct cfio_report *report, const char *title);

/* ---- cli/chart.c ---- */

void cfio_chart_write(FILE *out, const struct cfio_report *report);
