#!/usr/bin/env bats
# What real models do around their output, on storage that lags behind them.

load helpers
load testfs

# Runs the steps here with the shim, and in $DIRECT without it, and compares the datasets.
compare() {
    local file
    DIRECT=$BATS_TEST_TMPDIR/direct
    mkdir "$DIRECT"
    cp -r "$STORE/." "$DIRECT"
    DIRECT_OUTPUT=$(cd "$DIRECT" && launch "$CLIENTS" "$SCENARIO" "$@")
    run -0 scenario "$@"
    assert_forwarded
    assert_equal "$(list_files "$STORE")" "$(list_files "$DIRECT")"
    for file in $(list_files "$DIRECT"); do
        assert_same_file "$DIRECT/$file" "$STORE/$file"
    done
}

@test "WRF: a deflated frame, nc_sync, and a marker file before the close" {
    compare format=deflated "$HOLD" create=wrfout.nc put sync "$RELEASE" 0:touch=ready1 \
        "$HOLD" put sync "$RELEASE" 0:touch=ready2 "$HOLD" close "$RELEASE"
    assert_ordered 2
}

@test "WRF: the same through PnetCDF" {
    compare format=pnetcdf "$HOLD" create=wrfout.nc put "$RELEASE" sync 0:touch=ready \
        "$HOLD" close "$RELEASE"
    assert_ordered 1
}

@test "ROMS: syncs each record, and reopens to append" {
    compare format=classic "$HOLD" create=his.nc put sync put sync close "$RELEASE" \
        append=his.nc "$HOLD" put sync close "$RELEASE" append=his.nc get put sync close
}

@test "NEMO: a file per rank that re-enters define mode after data" {
    compare "$HOLD" format=classic-each create=a.nc put redefine put close \
        format=netcdf4-each create=b.nc put redefine put close "$RELEASE"
}

@test "NEMO: writes a dump and aborts" {
    run -7 scenario "$HOLD" format=classic-each output=abort.nc "$RELEASE" 1:mpi-abort=7
    assert_whole classic 0-abort.nc
    assert_whole classic 1-abort.nc
}

@test "FMS and MOM6: exact define-mode codes, and a pointer file after a restart" {
    echo old >coupler.res
    compare "$HOLD" format=classic create=restart.nc redefine put close "$RELEASE" \
        1:rewrite=coupler.res
    assert_ordered 1
}

@test "MITgcm: a file per tile, synced for each variable, and stat on the open file" {
    compare format=classic-each "$HOLD" create=state.nc put sync "$RELEASE" \
        1:print-size=1-state.nc "$HOLD" put "$RELEASE" 1:print-size=1-state.nc close
    assert_equal "$(grep -m1 ^size <<<"$output")" "$(grep -m1 ^size <<<"$DIRECT_OUTPUT")"
    # Without a sync the real library may still buffer the end of a record.
    (($(awk '/^size/ { size = $3 } END { print size }' <<<"$output") >= $(
        awk '/^size/ { size = $3 } END { print size }' <<<"$DIRECT_OUTPUT")))
}

@test "MPAS: bput and wait_all, ncmpi_sync, and a timestamp file" {
    echo old >restart_timestamp
    compare format=pnetcdf-bput "$HOLD" create=restart.nc put "$RELEASE" sync \
        0:open-rw=restart_timestamp 0:write-rw "$HOLD" put close "$RELEASE"
    assert_ordered 1
}

@test "CESM: iput_varn, a history file reopened at once, and a pointer file after the close" {
    echo old >rpointer
    compare format=pnetcdf-varn "$HOLD" output=h0.nc "$RELEASE" append=h0.nc get \
        "$HOLD" put close output=r.nc "$RELEASE" 0:open-rw=rpointer 0:write-rw
    assert_ordered 1
}
