/* The report as one page, with no script and nothing to fetch. */
#include "cli/table.h"

/* The text form and the JSON have the rest. */
#define ROWS_SHOWN 20

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --faint: #8884; --muted: #666 }\n"
    "@media (prefers-color-scheme: dark) { :root { --muted: #aaa } }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto;"
    " padding: 0 1rem }\n"
    "h1 { font-size: 1.5rem; margin-bottom: 0 }\n"
    "h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }\n"
    "h1, li, .name { overflow-wrap: anywhere }\n"
    "ul { padding-left: 1.2rem }\n"
    "p, small, th { color: var(--muted) }\n"
    "p { margin: .3rem 0 }\n"
    "small { display: block }\n"
    ".wide { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .25rem 0 .25rem 1.2rem; text-align: right; white-space: nowrap;"
    " vertical-align: top; border-bottom: 1px solid var(--faint) }\n"
    ".name { padding-left: 0; text-align: left; white-space: normal; min-width: 9rem }\n"
    "svg { display: block; width: 100%; min-width: 44rem; font-size: 13px }\n"
    "text { fill: var(--muted) }\n"
    "text.title { fill: currentColor; font-weight: 600 }\n"
    "line { stroke: var(--faint) }\n"
    "path.mean { fill: none; stroke: currentColor }\n"
    "</style>\n";

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    cfio_put_text(out, text, true);
    fprintf(out, "</%s>\n", tag);
}

static void put_item(void *out, const char *line)
{
    put_element(out, "li", line);
}

static void put_row(FILE *out, const struct cfio_table *table, struct cfio_row row)
{
    fputs("<tr>", out);
    if (table->name_heading[0]) {
        fputs("<td class=\"name\">", out);
        put_element(out, "bdi", row.name);
        if (row.remark && row.remark[0])
            put_element(out, "small", row.remark);
    }
    for (int column = 0; table->headings[column]; column++)
        fprintf(out, "<td>%s", row.figures[column].text);
    fputc('\n', out);
}

static void put_table(FILE *out, const struct cfio_table *table, const struct cfio_report *report)
{
    size_t count = table->count_rows(report);

    if (!count)
        return;
    put_element(out, "h2", table->title);
    fputs("<div class=\"wide\"><table>\n<tr>", out);
    if (table->name_heading[0])
        fprintf(out, "<th class=\"name\">%s", table->name_heading);
    for (int column = 0; table->headings[column]; column++)
        fprintf(out, "<th>%s", table->headings[column]);
    for (size_t index = 0; index < MIN(count, ROWS_SHOWN); index++)
        put_row(out, table, table->row(report, index));
    fputs("</table></div>\n", out);
    if (count > ROWS_SHOWN)
        fprintf(out, "<p>The first %d of %zu rows. <code>cfio report</code> prints all.</p>\n",
                ROWS_SHOWN, count);
}

void cfio_html_write(FILE *out, const struct cfio_report *report, const char *title)
{
    fputs(head, out);
    put_element(out, "title", title);
    put_element(out, "h1", title);
    fprintf(out, "<p>cfioshim report: %s</p>\n<ul>\n",
            cfio_text_ranks(report->clients, report->servers).text);
    cfio_report_summarize(report, put_item, out);
    fputs("</ul>\n<h2>Timeline</h2>\n<div class=\"wide\">\n", out);
    cfio_chart_write(out, report);
    fprintf(out,
            "</div>\n<p>Time since MPI_Init, in steps of %s. The fill is sampled only during "
            "output calls.</p>\n",
            cfio_text_seconds(report->bin_s).text);
    for (const struct cfio_table *table = cfio_tables; table->title; table++)
        put_table(out, table, report);
    fputs("</html>\n", out);
}
