/* The timeline as SVG: three panels over one time axis, in a size that ranks do not change. */
#include "cli/table.h"

#include <math.h>
#include <string.h>

#define WIDTH        1000
#define LEFT         52
#define PLOT_WIDTH   (WIDTH - LEFT - 24)
#define PLOT_HEIGHT  100
#define PLOT_TOP     32 /* within a panel */
#define PANEL_HEIGHT 170
#define LEGEND_LEFT  330
#define LETTER_WIDTH 7.2

/* Areas are stacked, and a line for the mean is drawn over them. */
struct panel {
    const char *title;
    enum cfio_series first_area;
    enum cfio_series mean; /* follows the last area */
};

static const struct panel panels[] = {
    {"Client waits (the longest)", CFIO_SERIES_CALL, CFIO_SERIES_WAIT_MEAN},
    {"Buffer fill", CFIO_SERIES_FILL_MAX, CFIO_SERIES_FILL_MEAN},
    {"Server writes", CFIO_SERIES_BUSY_MAX, CFIO_SERIES_BUSY_MEAN},
};

/* The colours stay apart with red-green colour blindness. */
static const struct {
    const char *label;
    const char *colour;
} looks[CFIO_SERIES_KINDS] = {
    [CFIO_SERIES_CALL] = {"in calls", "#0072b2"},
    [CFIO_SERIES_BUFFER] = {"full buffer", "#d55e00"},
    [CFIO_SERIES_COMMIT] = {"commit", "#e69f00"},
    [CFIO_SERIES_GUARD] = {"guard", "#cc79a7"},
    [CFIO_SERIES_DRAIN] = {"finalize", "#999999"},
    [CFIO_SERIES_WAIT_MEAN] = {"mean of clients", "currentColor"},
    [CFIO_SERIES_FILL_MAX] = {"fullest client", "#56b4e9"},
    [CFIO_SERIES_FILL_MEAN] = {"mean of clients", "currentColor"},
    [CFIO_SERIES_BUSY_MAX] = {"busiest server", "#009e73"},
    [CFIO_SERIES_BUSY_MEAN] = {"mean of servers", "currentColor"},
};

/* The least of 1, 2 and 5 times a power of ten that is not below `value`. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));

    return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

static double stacked(const struct cfio_report *report, int first, int last, size_t bin)
{
    double share = 0;

    for (int series = first; series <= last; series++)
        share += report->timeline[series][bin];
    return MIN(share, 1);
}

/* Draws the steps of a sum of series, from the axis and back to it. */
static void put_steps(FILE *out, const struct cfio_report *report, int first, int last, double top)
{
    double bin_width = (double)PLOT_WIDTH / (double)report->bins, previous = 0;

    fprintf(out, " d=\"M%d %d", LEFT, PLOT_TOP + PLOT_HEIGHT);
    for (size_t bin = 0; bin <= report->bins; bin++) {
        double share = bin < report->bins ? stacked(report, first, last, bin) : 0;
        double height = round(10 * PLOT_HEIGHT * MIN(share / top, 1)) / 10;

        if (height != previous || bin == report->bins)
            fprintf(out, "H%.1fV%.1f", LEFT + (double)bin * bin_width,
                    PLOT_TOP + PLOT_HEIGHT - height);
        previous = height;
    }
    fputs("\"/>\n", out);
}

static void put_time_axis(FILE *out, const struct cfio_report *report)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}, {0.001, "ms"}};
    double length_s = report->bin_s * (double)report->bins;
    size_t unit = 0;

    while (unit + 1 < CFIO_COUNT(units) && length_s < 3 * units[unit].seconds)
        unit++;
    double length = length_s / units[unit].seconds, step = round_up(length / 10);
    for (int tick = 0; tick * step <= length; tick++) {
        double x = LEFT + PLOT_WIDTH * tick * step / length;

        fprintf(out,
                "<line x1=\"%.1f\" x2=\"%.1f\" y1=\"%d\" y2=\"%d\"/>"
                "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g %s</text>\n",
                x, x, PLOT_TOP, PLOT_TOP + PLOT_HEIGHT + 4, x, PLOT_TOP + PLOT_HEIGHT + 18,
                tick * step, units[unit].name);
    }
}

static void put_share_axis(FILE *out, double top)
{
    for (int half = 0; half <= 2; half++) {
        int y = PLOT_TOP + PLOT_HEIGHT - half * PLOT_HEIGHT / 2;

        fprintf(out,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>"
                "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%g%%</text>\n",
                LEFT, LEFT + PLOT_WIDTH, y, y, LEFT - 6, y + 4, 50 * half * top);
    }
}

static void put_legend(FILE *out, const struct panel *panel)
{
    double x = LEGEND_LEFT;

    fprintf(out, "<text class=\"title\" x=\"%d\" y=\"20\">%s</text>\n", LEFT, panel->title);
    for (size_t series = panel->first_area; series <= panel->mean; series++) {
        int height = series == panel->mean ? 2 : 12;

        fprintf(out,
                "<rect x=\"%.0f\" y=\"%d\" width=\"12\" height=\"%d\" fill=\"%s\"/>"
                "<text x=\"%.0f\" y=\"20\">%s</text>\n",
                x, 15 - height / 2, height, looks[series].colour, x + 17, looks[series].label);
        x += 36 + LETTER_WIDTH * (double)strlen(looks[series].label);
    }
}

static void put_panel(FILE *out, const struct cfio_report *report, const struct panel *panel)
{
    int first = (int)panel->first_area, mean = (int)panel->mean;
    double top = 0.001;

    for (size_t bin = 0; bin < report->bins; bin++)
        top = fmax(top, stacked(report, first, mean - 1, bin));
    top = round_up(top);
    put_legend(out, panel);
    put_share_axis(out, top);
    put_time_axis(out, report);
    /* The tallest sum goes first, and each lower one covers its foot. */
    for (int last = mean - 1; last >= first; last--) {
        fprintf(out, "<path fill=\"%s\"", looks[last].colour);
        put_steps(out, report, first, last, top);
    }
    fputs("<path class=\"mean\"", out);
    put_steps(out, report, mean, mean, top);
}

void cfio_chart_write(FILE *out, const struct cfio_report *report)
{
    fprintf(out,
            "<svg viewBox=\"0 0 %d %zu\" role=\"img\""
            " aria-label=\"Client waits, buffer fill and server writes over time\">\n",
            WIDTH, CFIO_COUNT(panels) * PANEL_HEIGHT);
    for (size_t index = 0; index < CFIO_COUNT(panels); index++) {
        fprintf(out, "<g transform=\"translate(0 %zu)\">\n", index * PANEL_HEIGHT);
        put_panel(out, report, &panels[index]);
        fputs("</g>\n", out);
    }
    fputs("</svg>\n", out);
}
