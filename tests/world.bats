#!/usr/bin/env bats
# The program cannot tell its world from a real one of that size.

load helpers

# The programs write what they see to world.RANK.
assert_same_world() {
    # Open MPI 4.1 itself gives garbage for these.
    [[ $MPI_KIND != openmpi ]] ||
        sed -i -E 's/(tags of the dup T|deleted from the world|ompi_first_rank).*/\1/' ./*/world.*
    diff -r direct shim
    grep -qx "rank 2 of 3, sum 3" shim/world.2
    assert_report '.clients == 3'
}

@test "C sees a real world" {
    launch_both 3 1 "$PROGRAMS/world"
    assert_same_world
    grep -qx "copy second on world, new key" shim/world.0
    grep -qx "at the end, newest on self: finalized 0, sum 3" shim/world.0
    grep -qx "finalize: 0" shim/world.0
}

@test "mpif.h sees a real world" {
    require fortran
    launch_both 3 1 "$PROGRAMS/world_mpif"
    assert_same_world
}

@test "use mpi sees a real world" {
    require fortran
    launch_both 3 2 "$PROGRAMS/world_f90"
    assert_same_world
}

@test "use mpi_f08 sees a real world" {
    require fortran
    launch_both 3 1 "$PROGRAMS/world_f08"
    assert_same_world
}

@test "mpi4py sees a real world" {
    require_python mpi4py
    launch_both 3 1 "$PYTHON" "$ROOT/tests/programs/world.py"
    assert_same_world
}

@test "a coupled model sees a real world, although servers lie between its executables" {
    mkdir direct shim
    (cd direct && launch 2 "$PROGRAMS/world" : -n 1 "$PROGRAMS/world")
    (cd shim && launch_preloaded 3 "$PROGRAMS/world" : -n 2 "$PROGRAMS/world")
    assert_same_world
}

@test "a model beside cfio serve sees a real world" {
    mkdir direct shim
    (cd direct && launch 3 "$PROGRAMS/world")
    (cd shim && launch_preloaded 3 "$PROGRAMS/world" : -n 2 "$CFIO" serve)
    assert_same_world
}
