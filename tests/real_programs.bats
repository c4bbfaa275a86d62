#!/usr/bin/env bats
# Other people's programs and libraries, as their distributions built them.

load helpers

require_debian_program() {
    require_mpi openmpi
    [[ $MPICC_PATH == /usr/bin/* ]] || skip "$1 is built for Debian's Open MPI"
    require_command "$1"
}

# At least that percentage of the bytes in the files went through the servers.
assert_share_forwarded() {
    assert_forwarded $(($(cat direct/* | wc -c) * $1 / 100))
}

@test "LAMMPS: MPI-IO dumps and restarts" {
    require_debian_program lmp
    launch_both 3 1 lmp -in "$ROOT/tests/inputs/melt.lammps" -log none -screen none
    assert_same_outputs
    assert_share_forwarded 95
}

@test "Meep: parallel HDF5" {
    require_debian_program meep
    GUILE_AUTO_COMPILE=0 launch_both 3 1 meep "$ROOT/tests/inputs/waveguide.ctl"
    assert_same_outputs
    assert_share_forwarded 50
}

@test "ParallelIO: PnetCDF and serial NetCDF, with both rearrangers" {
    require pio
    launch_both 3 1 "$PROGRAMS/pio_history"
    assert_same_outputs
    assert_share_forwarded 95
}

@test "xarray with netCDF4 under mpi4py" {
    require_python mpi4py netCDF4 xarray
    launch_both 2 1 "$PYTHON" "$ROOT/tests/programs/xarray_ensemble.py"
    assert_same_outputs
    assert_share_forwarded 50
}
