#!/usr/bin/env bats
# What serial NetCDF can do while storage stands still.

load helpers
load testfs

@test "replacing, reopening, appending, syncing and redefining wait for nothing" {
    local format
    for format in classic netcdf4; do
        mkdir "$format" "$BATS_TEST_TMPDIR/$format"
        (cd "$BATS_TEST_TMPDIR/$format" && launch 1 "$PROGRAMS/netcdf_cases" habits "$format")

        : >"$LOG"
        storage hold
        (cd "$format" && launch_shim 1 1 "$PROGRAMS/netcdf_cases" habits "$format" >"$LOG") &
        JOB_PID=$!
        eventually has_said closed
        assert_equal "$(stat -c %s "$STORE/$format/history.nc")" 0
        storage release=0
        wait "$JOB_PID"
        JOB_PID=

        assert_same_file "$BATS_TEST_TMPDIR/$format/history.nc" "$format/history.nc"
        diff "$BATS_TEST_TMPDIR/$format/results.txt" "$format/results.txt"
        assert_forwarded 4800
    done
}
