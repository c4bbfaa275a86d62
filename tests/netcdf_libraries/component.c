/* One part of a model, in a shared object that is linked with a NetCDF library of its own. */
#include <netcdf.h>

/* Returns the ncid, or -1. */
int begin_output(const char *path)
{
    int ncid, dimid, status = nc_create(path, NC_NETCDF4, &ncid);

    if (!status)
        status = nc_def_dim(ncid, path, 3, &dimid);
    if (!status)
        status = nc_def_var(ncid, "field", NC_INT, 1, &dimid, NULL);
    return status ? -1 : ncid;
}

int end_output(int ncid, int value)
{
    int status = nc_put_var_int(ncid, 0, (int[]){value, value, value});

    return status ? status : nc_close(ncid);
}
