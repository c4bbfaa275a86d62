/* Reads a JSON report, of any version up to this release's. */
#pragma once

#include "report/report.h"

/* Fills a zeroed report. Returns false after printing what is wrong, and where. */
bool cfio_report_load(struct cfio_report *report, const char *path);
