/* The reads and writes of MPI-IO, which differ only in their form. */
#include "shim/pmpi/file_access.h"

/* A parameter that only some forms have: its declaration, its name, and its place in an access. */
#define PARAMETER_HERE
#define ARGUMENT_HERE
#define FIELD_HERE
#define PARAMETER_AT MPI_Offset offset,
#define ARGUMENT_AT  offset,
#define FIELD_AT     .offset = offset,

#define PARAMETER_SPLIT
#define ARGUMENT_SPLIT
#define FIELD_SPLIT
#define PARAMETER_BLOCKING    , MPI_Status *status
#define ARGUMENT_BLOCKING     , status
#define FIELD_BLOCKING        .status = status
#define PARAMETER_NONBLOCKING , MPI_Request *request
#define ARGUMENT_NONBLOCKING  , request
#define FIELD_NONBLOCKING     .request = request

#define FORM_HERE        0
#define FORM_AT          CFIO_ACCESS_EXPLICIT
#define FORM_BLOCKING    0
#define FORM_NONBLOCKING CFIO_ACCESS_NONBLOCKING
#define FORM_SPLIT       CFIO_ACCESS_SPLIT

#define ALONE   0
#define ALL     CFIO_ACCESS_COLLECTIVE
#define SHARED  CFIO_ACCESS_SHARED
#define ORDERED (CFIO_ACCESS_SHARED | CFIO_ACCESS_COLLECTIVE)

/* clang-format off */
#define WRAP(name, buffer_type, count_type, flags, place, timing)                                  \
    CFIO_EXPORT int name(MPI_File handle, PARAMETER_##place buffer_type buffer, count_type count,  \
                         MPI_Datatype type PARAMETER_##timing)                                     \
    {                                                                                              \
        struct cfio_access access = {.form = (flags) | FORM_##place | FORM_##timing,               \
                                     .handle = handle, .buffer = buffer, .count = count,           \
                                     .type = type, FIELD_##place FIELD_##timing};                  \
                                                                                                   \
        if (cfio_access_begin(&access))                                                            \
            access.error = CFIO_REAL(name)(handle, ARGUMENT_##place buffer, count,                 \
                                           type ARGUMENT_##timing);                                \
        return cfio_access_end(&access);                                                           \
    }

#if MPI_VERSION >= 4
#define WRAP_COUNTS(name, buffer_type, ...)                                                        \
    WRAP(name, buffer_type, int, __VA_ARGS__) WRAP(name##_c, buffer_type, MPI_Count, __VA_ARGS__)
#else
#define WRAP_COUNTS(name, buffer_type, ...) WRAP(name, buffer_type, int, __VA_ARGS__)
#endif

#define READ_AND_WRITE(prefix, suffix, flags, place, timing)                                       \
    WRAP_COUNTS(prefix##read##suffix, void *, flags, place, timing)                                \
    WRAP_COUNTS(prefix##write##suffix, const void *, (flags) | CFIO_ACCESS_WRITE, place, timing)

READ_AND_WRITE(PMPI_File_,  ,               ALONE,   HERE, BLOCKING)
READ_AND_WRITE(PMPI_File_,  _at,            ALONE,   AT,   BLOCKING)
READ_AND_WRITE(PMPI_File_,  _all,           ALL,     HERE, BLOCKING)
READ_AND_WRITE(PMPI_File_,  _at_all,        ALL,     AT,   BLOCKING)
READ_AND_WRITE(PMPI_File_,  _shared,        SHARED,  HERE, BLOCKING)
READ_AND_WRITE(PMPI_File_,  _ordered,       ORDERED, HERE, BLOCKING)
READ_AND_WRITE(PMPI_File_i, ,               ALONE,   HERE, NONBLOCKING)
READ_AND_WRITE(PMPI_File_i, _at,            ALONE,   AT,   NONBLOCKING)
READ_AND_WRITE(PMPI_File_i, _all,           ALL,     HERE, NONBLOCKING)
READ_AND_WRITE(PMPI_File_i, _at_all,        ALL,     AT,   NONBLOCKING)
READ_AND_WRITE(PMPI_File_i, _shared,        SHARED,  HERE, NONBLOCKING)
READ_AND_WRITE(PMPI_File_,  _all_begin,     ALL,     HERE, SPLIT)
READ_AND_WRITE(PMPI_File_,  _at_all_begin,  ALL,     AT,   SPLIT)
READ_AND_WRITE(PMPI_File_,  _ordered_begin, ORDERED, HERE, SPLIT)

#define WRAP_END(name, buffer_type)                                                                \
    CFIO_EXPORT int name(MPI_File handle, buffer_type buffer, MPI_Status *status)                  \
    {                                                                                              \
        struct cfio_file *file = cfio_file_find(handle);                                           \
                                                                                                   \
        return file && file->is_split ? cfio_access_end_split(file, status)                        \
                                      : CFIO_REAL(name)(handle, buffer, status);                   \
    }

WRAP_END(PMPI_File_read_all_end, void *)
WRAP_END(PMPI_File_read_at_all_end, void *)
WRAP_END(PMPI_File_read_ordered_end, void *)
WRAP_END(PMPI_File_write_all_end, const void *)
WRAP_END(PMPI_File_write_at_all_end, const void *)
WRAP_END(PMPI_File_write_ordered_end, const void *)
/* clang-format on */
