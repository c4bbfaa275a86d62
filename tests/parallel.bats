#!/usr/bin/env bats
# The libraries and languages that ride on MPI-IO.

load helpers

# ROMIO's data sieving at times undoes another rank's write, which would spoil the direct run.
export PNETCDF_HINTS=romio_ds_write=disable

# same_as_direct SERVERS COMMAND...
same_as_direct() {
    CFIO_BUFFER_SIZE=1M launch_both 3 "$@"
    assert_same_outputs
    assert_forwarded
}

pnetcdf() {
    require pnetcdf
    same_as_direct 1 "$PROGRAMS/pnetcdf_calls" 1 "$@"
}

python_module() {
    require_python mpi4py "$1"
    same_as_direct 1 "$PYTHON" "$ROOT/tests/programs/parallel_python.py" "$1"
}

@test "PnetCDF: random slabs of every type, collective and independent, and the flexible API" {
    pnetcdf blocking flexible aggregated
}

@test "PnetCDF: doubles become floats, in range or not" {
    pnetcdf narrowing
}

@test "PnetCDF: iput, bput, varn, record growth and redefinition" {
    pnetcdf nonblocking growth
}

@test "PnetCDF: wrong calls get its own error codes" {
    pnetcdf wrong_calls
}

@test "PnetCDF: clobbering spares hard links and readers, and resets the mode" {
    pnetcdf clobber
}

@test "parallel NetCDF-4: independent, collective, compressed and appended to" {
    require netcdf_par
    same_as_direct 2 "$PROGRAMS/netcdf_parallel" plain deflated plain
}

@test "parallel NetCDF in a classic format" {
    require netcdf_par_classic netcdf_par
    same_as_direct 1 "$PROGRAMS/netcdf_parallel" classic classic
}

@test "Fortran: mpi_f08 and PnetCDF" {
    require pnetcdff
    same_as_direct 1 "$PROGRAMS/parallel_fortran"
}

@test "Python: mpi4py" {
    python_module mpi4py
}

@test "Python: h5py with its mpio driver" {
    require_python h5py
    "$PYTHON" -c 'import h5py, sys; sys.exit(not h5py.get_config().mpi)' || skip "h5py is serial"
    python_module h5py
}

@test "Python: parallel netCDF4" {
    require_python netCDF4
    "$PYTHON" -c 'import netCDF4, sys; sys.exit(not netCDF4.__has_parallel4_support__)' ||
        skip "netCDF4 is serial"
    python_module netCDF4
}
