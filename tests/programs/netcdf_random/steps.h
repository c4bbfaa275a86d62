/* Random NetCDF calls. Each step logs what it asked and all that it was told. */
#pragma once

#include <netcdf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MAX_RANK 4
#define MAX_IDS  256

struct run {
    FILE *log;
    uint64_t random;
    char path[64];
    int format;
    int root;
    bool is_new;      /* has had only definitions */
    bool is_defining; /* as far as the explicit calls go */
    int mistakes;     /* per cent of the choices that may be wrong */
    bool is_fancy;    /* uses groups, user types and renames */
    bool is_large;    /* has variables that must be sent in pieces */
};

extern struct run run;

/* A number below `limit`. */
size_t below(size_t limit);
bool chance(int percent);
bool mistake(void);

/* Logs a status under the text of its call, and returns it. */
#define CALL(call) log_call(#call, call)
int log_call(const char *text, int status);
#define NOTE(...) fprintf(run.log, __VA_ARGS__)

bool is_netcdf4(void);
bool is_enhanced(void);
void enter_define(void);
void leave_define(void);

bool is_unlimited(int group, int dimid);

int pick_group(void);
int pick_variable(int group);
nc_type pick_number_type(void);

/* Values of any type, which the library's nc_reclaim_data_all frees. */
void *make_values(nc_type type, size_t count, bool may_overflow);
void log_values(nc_type type, const void *values, size_t count);

void define_something(void);
void put_something(void);
void get_something(int group);
void describe_group(int group);
