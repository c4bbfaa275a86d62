/* Ways of using NetCDF that random calls do not reach. */
#pragma once

#include <netcdf.h>
#include <stdbool.h>
#include <stdio.h>

extern FILE *results;
extern int format_flags;

/* Records a call's status, whatever it is. */
#define SHOW(call) fprintf(results, "%s: %d\n", #call, call)
/* Aborts the job if the call fails. */
#define CHECK(call) check(#call, call)
void check(const char *call, int status);

bool is_netcdf4(void);

/* Creates a dataset whose variable 0 is float field(time, x), and leaves it in define mode. */
int create_history(const char *path, int mode);
void put_record(int ncid, size_t record);
/* Records the number of records and the last one's first value. */
void show_history(int ncid);

void run_pieces(void);
void run_traps(void);
void run_limits(void);
void run_habits(void);

void run_variants(void);
void run_long_header(void);
void run_backslash(void);
void run_aside(void);
void run_second_open(void);
void run_late_coordinate(void);
void run_failed_close(void);
void run_fork(void);
void run_late_close(void);
