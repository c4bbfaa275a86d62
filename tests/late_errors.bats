#!/usr/bin/env bats
# A write that fails after its call has returned still reaches the program, or stops the job.

load helpers
load testfs

# stops_job FORMAT CAUSE ORDER...: the closed file fails before the last checkpoint is deleted.
stops_job() {
    local order steps=()
    for order in "${@:3}"; do
        steps+=("fs=$order")
    done
    run scenario "format=$1" output=old.nc 0:stat=old.nc "$HOLD" "${steps[@]}" output=new.nc \
        "$RELEASE" 1:unlink=old.nc 1:touch=new.done
    ((status != 0 && status != 3)) || fail "status $status: $output"
    grep -q "cfioshim: .*new\.nc.*\($2\)" <<<"$output" || fail "no path and cause in: $output"
    assert_whole "$1" old.nc
    [[ ! -e $STORE/new.done ]]
    run ! "$CFIO" wait new.nc
}

@test "a full disk after the close stops the job: classic" {
    stops_job classic "No space left" room=50000
}

@test "a full disk after the close stops the job: NetCDF-4" {
    stops_job netcdf4 "No space left" room=50000
}

@test "a full disk after the close stops the job: MPI-IO" {
    stops_job mpiio "No space left" room=50000
}

@test "an exceeded quota after the close stops the job: PnetCDF" {
    stops_job pnetcdf "quota" error=EDQUOT room=50000
}

@test "an I/O error after the close stops the job: parallel NetCDF-4" {
    stops_job parallel "Input/output error" error=EIO room=50000
}

@test "a failing close stops the job: MPI-IO" {
    stops_job mpiio "quota" error=EDQUOT fail-close
}

@test "a failing close stops the job: classic" {
    stops_job classic "quota" error=EDQUOT fail-close
}

@test "a failing close stops the job: NetCDF-4" {
    stops_job netcdf4 "quota" error=EDQUOT fail-close
}

@test "a failure that only MPI_Finalize can find still fails the job" {
    run scenario "$HOLD" fs=room=50000 format=mpiio output=a.nc "$RELEASE"
    ((status != 0 && status != 3))
    assert_output_has a.nc
}

@test "a checkpoint is not overwritten after another has failed" {
    cp "$(reference classic put put)" old.nc
    run scenario "$HOLD" fs=room=50000 format=mpiio output=new.nc format=classic output=old.nc \
        "$RELEASE"
    ((status != 0 && status != 3))
    assert_whole classic old.nc put put
}

@test "the other files land before the job stops" {
    # A server opens an MPI-IO file at once, and so before the order.
    run scenario "$HOLD" format=mpiio output=good.nc fs=fail-close format=classic output=bad.nc \
        "$RELEASE" 0:touch=done
    ((status != 0 && status != 3))
    assert_whole mpiio good.nc
}

@test "while the file is open, a later call returns the error and the job goes on" {
    local format steps=()
    for format in classic mpiio pnetcdf; do
        steps+=(fs=room=50000 "format=$format" "create=$format.nc" put-until-error
            fs=room=1000000000 "output=$format-next.nc" "0:touch=$format.done")
    done
    run -0 scenario "${steps[@]}"
    assert_output_has "error: No space left"
    for format in classic mpiio pnetcdf; do
        assert_whole "$format" "$format-next.nc"
    done
}

@test "CFIO_WAIT=all: the close itself returns the error" {
    local format steps=(fs=error=EDQUOT fs=fail-close)
    for format in classic mpiio pnetcdf; do
        steps+=("format=$format" "create=$format.nc" put close-with-error)
    done
    CFIO_WAIT=all run -0 scenario "${steps[@]}"
    assert_output_has quota
}
