#include "shim/netcdf/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX_BYTES (256 * CFIO_KIB)

/*
 * To tell a file's format the library reads 4 MiB of it, which can take longer than an output step.
 * A classic header is at the start. If it goes on past the prefix, the library refuses the prefix.
 */
static bool open_prefix(struct cfio_nc_reader *reader, int descriptor, int *ncid)
{
    char magic[3];

    if (pread(descriptor, magic, sizeof magic, 0) != sizeof magic ||
        memcmp(magic, "CDF", sizeof magic) != 0 || !(reader->prefix = malloc(PREFIX_BYTES)))
        return false;
    ssize_t bytes = pread(descriptor, reader->prefix, PREFIX_BYTES, 0);

    if (bytes > 0 && !reader->library->open_memory("/dev/null/cfio-prefix", NC_NOWRITE,
                                                   (size_t)bytes, reader->prefix, ncid))
        return true;
    free(reader->prefix);
    reader->prefix = NULL;
    return false;
}

/* A file of another HDF5 writer has features that a shadow cannot have, and may refuse writes. */
static bool is_native_netcdf4(struct cfio_nc_target file)
{
    size_t length;

    if (file.table->inq_att(file.ncid, NC_GLOBAL, "_NCProperties", NULL, &length))
        return false;
    char *text = calloc(length + 1, 1);
    bool is_native = text &&
                     !file.table->get_att(file.ncid, NC_GLOBAL, "_NCProperties", text, NC_CHAR) &&
                     (strstr(text, ",netcdf=") || strstr(text, "netcdflibversion="));
    free(text);
    return is_native;
}

const char *cfio_nc_reader_open(struct cfio_nc_reader *reader,
                                const struct cfio_nc_opening *opening, int descriptor)
{
    const struct cfio_nc_library *library = opening->library;
    int ncid;

    *reader = (struct cfio_nc_reader){.library = library};
    if ((opening->mode & CFIO_NC_FORMAT_FLAGS || !open_prefix(reader, descriptor, &ncid)) &&
        library->open(opening->path, opening->mode & ~NC_WRITE, 0, NULL, &ncid))
        return CFIO_NC_REFUSED;
    const struct cfio_nc_handle *handle = cfio_nc_library_handle(library, ncid);

    reader->file = (struct cfio_nc_target){handle ? handle->table : NULL, ncid};
    if (!handle || handle->table->inq_format(ncid, &reader->format))
        return CFIO_NC_REFUSED;
    if (handle->table->model != NC_FORMATX_NC3 &&
        (handle->table->model != NC_FORMATX_NC_HDF5 || !is_native_netcdf4(reader->file)))
        return "the file was not written by the NetCDF library";
    reader->mode = reader->prefix ? cfio_nc_mode_after_open(opening->mode, reader->format)
                                  : handle->mode | NC_WRITE;
    return NULL;
}

void cfio_nc_reader_close(const struct cfio_nc_reader *reader)
{
    if (reader->file.ncid)
        (void)reader->library->close(reader->file.ncid);
    free(reader->prefix);
}
