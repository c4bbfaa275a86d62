#!/usr/bin/env bats
# However the job ends, what the program had closed or written lands, and its status stays.

load helpers
load testfs

# Steps that leave a closed file of each format, and two open ones, waiting for held storage.
staged_steps() {
    local format
    STAGED=("$@" "$HOLD")
    for format in "${FORMATS[@]}"; do
        STAGED+=("format=$format" "output=$format.nc")
    done
    STAGED+=(format=netcdf4 create=open-netcdf4.nc put format=mpiio create=open-mpiio.nc put)
}

assert_landed() {
    local format
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.nc"
    done
    assert_whole mpiio open-mpiio.nc
    assert_whole netcdf4 open-netcdf4.nc
    assert_equal "$(markers)" ""
}

# dies STATUSES STEP...: the launcher's status matches that regular expression. FIRST is a step
# to take before all others.
dies() {
    staged_steps ${FIRST:+"$FIRST"}
    start_scenario "${STAGED[@]}" fs=release=200 "${@:2}"
    finish
    [[ $status =~ ^($1)$ ]] || fail "status $status: $output"
    refute_output_has scenario:
    assert_landed
}

# fortran_dies STATUSES HOW
fortran_dies() {
    require netcdff
    run launch_shim "$CLIENTS" "$SERVERS" "$PROGRAMS/fortran_habits" "$2"
    [[ $status =~ ^($1)$ ]] || fail "status $status: $output"
    ncdump "$STORE/last.nc" | grep -q '29999, 30000 ;'
}

# Also without the shim, Hydra may report the SIGKILL that it sent to the other ranks, or the
# failure of its proxies on other hosts. Where it leaves those hosts running, the shim stops them.
exited_with() {
    [[ $MPI_KIND == mpich ]] && echo "$1|9|$(($1 | 9))${TEST_HOSTS:+|255|$(($1 | 1))}" || echo "$1"
}

killed_by() {
    echo "$(exited_with "$1")|$((128 + $1))"
}

@test "MPI_Abort" {
    dies 7 1:mpi-abort=7
}

@test "a fatal MPI error" {
    dies '[1-9][0-9]*' 1:mpi-error
    # Open MPI's launcher often loses this message, also without the shim.
    [[ $MPI_KIND == openmpi ]] || assert_output_has MPI_Send
}

@test "exit without MPI_Finalize" {
    dies "$(exited_with 5)" 0:exit=5
}

@test "exit on a rank that has written none of the replayed files" {
    dies "$(exited_with 5)" 1:exit=5
}

@test "exit on all ranks" {
    dies "$(exited_with 5)" exit=5
}

@test "_exit" {
    dies "$(exited_with 5)" 0:_exit=5
}

@test "quick_exit" {
    dies "$(exited_with 5)" 0:quick_exit=5
}

@test "a file that an exit handler writes" {
    run scenario -at-exit=late.nc "$HOLD" fs=release=200 0:exit=5
    assert_output_has "at exit: written"
    assert_whole classic late.nc
}

@test "a file that is still open at MPI_Finalize" {
    run -0 scenario format=netcdf4 create=a.nc put format=classic create=b.nc finalize \
        "$HOLD" "$RELEASE" put close
    assert_whole netcdf4 a.nc
    assert_whole classic b.nc
}

@test "abort" {
    dies "$(killed_by 6)" 1:abort
}

@test "abort, with a handler that returns" {
    dies "$(killed_by 6)" handle=6,return 1:abort
    assert_output_has handled
}

@test "a segmentation fault" {
    dies "$(killed_by 11)" 1:segv
}

@test "a stack overflow" {
    dies "$(killed_by 11)" 1:overflow
}

@test "a stack overflow in another thread" {
    dies "$(killed_by 11)" 0:thread-overflow
}

@test "a signal that nothing handles" {
    dies "$(killed_by 14)" 1:raise=14
}

@test "a handler that restores the default action" {
    dies "$(killed_by 8)" handle=8,default 1:raise=8
    assert_output_has handled
}

@test "a handler that runs only once" {
    dies "$(killed_by 10)" handle=10,once 1:raise=10
    assert_output_has handled
}

@test "a handler from before MPI_Init, with a status of its own" {
    FIRST=-handle=15,exit dies 9 0:raise=15
    assert_output_has handled
}

@test "signals that the program lives with do not wait for storage" {
    run -0 scenario "$HOLD" format=classic output=a.nc handle=14,return raise=14 \
        handle=27,return raise=27 handle=10,return raise=10 recover "$RELEASE"
    assert_equal "$(grep -c ^handled <<<"$output")" $((3 * CLIENTS))
    assert_forwarded
}

@test "the program goes on after a SIGTERM that it handles" {
    run -0 scenario "$HOLD" format=netcdf4 create=a.nc put "$RELEASE" handle=15,return raise=15 \
        put close
    assert_whole netcdf4 a.nc put put
    assert_forwarded
}

# Open MPI's launcher allows a second between its SIGTERM and its SIGKILL.
@test "SIGTERM to the launcher" {
    staged_steps
    start_scenario "${STAGED[@]}" 0:say=staged pause
    eventually has_said staged
    kill -TERM "$(launcher_pid)"
    storage release=200
    finish
    assert_landed
}

@test "SIGTERM to every rank, as from a batch system" {
    staged_steps
    start_scenario "${STAGED[@]}" 0:say=staged pause
    eventually has_said staged
    cat "$PIDS"/* | xargs kill -TERM
    storage release=200
    finish
    ((status != 0))
    assert_landed
}

@test "Fortran: stop without MPI_Finalize" {
    fortran_dies "$(exited_with 4)" stop
}

@test "Fortran: a floating-point trap, with gfortran's backtrace" {
    fortran_dies "$(killed_by 8)" trap
    assert_output_has SIGFPE
}

@test "Fortran: OpenMP threads overflow their stacks together" {
    fortran_dies "$(killed_by 11)" overflow
}
