#!/usr/bin/env bats
# MPI_Abort and fatal MPI errors land what was staged, and keep the job's status.

load helpers

# On several, MPICH by itself hangs after an error that concerns one rank.
launch_on_one_host() {
    # shellcheck disable=SC2034 # launch uses these.
    local LAUNCH_PREFIX=() LAUNCH_OPTIONS=()
    (unset UCX_NET_DEVICES FI_TCP_IFACE FI_SOCKETS_IFACE && launch "$@")
}

# assert_lands PROGRAM WAY [STATUS]: by default, the status is that of a run without the shim.
assert_lands() {
    local expected=${3-}
    # Hydra at times reports the SIGKILL that it sent to the other rank.
    for _ in {1..20}; do
        [[ ${expected:-9} == 9 ]] || break
        run launch_on_one_host 2 "$PROGRAMS/$1" "$2"
        expected=$status
    done
    rm -f history.nc
    run launch_shim 2 1 "$PROGRAMS/$1" "$2"
    refute_output_has survived
    assert_equal "$2: $status" "$2: $expected"
    ncdump history.nc | grep -q 'step = 1234 ;' || fail "$2: the record was lost"
}

@test "MPI_Abort, on any communicator" {
    for way in abort abort-dup abort-self; do
        assert_lands fatal "$way" 42
    done
}

@test "a fatal error on the world, with MPI's own description" {
    assert_lands fatal world
    # Open MPI prints its own, and at times loses it.
    [[ $MPI_KIND == openmpi ]] || assert_output_has "Invalid rank"
}

@test "a fatal error on another communicator, or on none" {
    for way in dup self none; do
        assert_lands fatal "$way"
    done
}

@test "a fatal handler that the program sets or calls itself" {
    for way in restored errors-abort call; do
        assert_lands fatal "$way"
    done
}

@test "a fatal error on a window" {
    for way in window window-call; do
        assert_lands fatal "$way"
    done
}

@test "a fatal error on a file" {
    for way in file file-default; do
        assert_lands fatal "$way"
    done
}

@test "MPI_Abort and a fatal error in Fortran" {
    require netcdff
    assert_lands fatal_fortran abort 42
    assert_lands fatal_fortran world
}
