/* The findings of `cfio doctor`. */
#pragma once

enum cfio_verdict {
    CFIO_VERDICT_OK,
    CFIO_VERDICT_NOTE,  /* the shim works, but could do better */
    CFIO_VERDICT_FAULT, /* it will not work */
};

/* Prints a finding. Every verdict but the first has a remedy. */
void cfio_finding(enum cfio_verdict verdict, const char *topic, const char *remedy,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));

#define CFIO_OK(topic, ...) cfio_finding(CFIO_VERDICT_OK, topic, NULL, __VA_ARGS__)
#define CFIO_NOTE(...)      cfio_finding(CFIO_VERDICT_NOTE, __VA_ARGS__)
#define CFIO_FAULT(...)     cfio_finding(CFIO_VERDICT_FAULT, __VA_ARGS__)

/* Checks RDMA devices, locked memory and memory. Needs cfio_settings. */
void cfio_doctor_host(void);

/* Checks how a program is linked, and its MPI and NetCDF. Does not run it. */
void cfio_doctor_program(const char *name);

/* Checks the MPI library at this path. */
void cfio_doctor_mpi(const char *library);
