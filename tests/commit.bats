#!/usr/bin/env bats
# Which commits wait, and what marks those that have not landed.

load helpers
load testfs

@test "create, put and close return while nothing can be written, in every format" {
    local format steps=("$HOLD")
    for format in "${FORMATS[@]}"; do
        steps+=("format=$format" "output=$format.nc")
    done
    start_scenario "${steps[@]}" 0:say=closed "await=$STORE/go"
    eventually has_said closed
    assert_equal "$(grep -c '^write .*\.nc$' "$JOURNAL")" 0
    assert_equal "$(markers)" "$(printf '.%s.nc.cfio-pending\n' "${FORMATS[@]}" | sort)"

    run ! "$CFIO" wait --timeout 0.1 classic.nc
    assert_output_has classic.nc
    storage release=100
    "$CFIO" wait "${FORMATS[@]/%/.nc}"
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.nc"
    done

    touch "$STORE/go"
    finish
    assert_equal "$status" 0
    assert_forwarded
    assert_equal "$(markers)" ""
}

@test "nc_sync returns while nothing can be written, and leaves a marker until it lands" {
    start_scenario "$HOLD" format=classic create=a.nc put sync format=netcdf4 create=b.nc put sync \
        format=parallel create=c.nc put sync 0:say=synced "await=$STORE/go" close close close
    eventually has_said synced
    assert_equal "$(markers)" "$(printf '.%s.nc.cfio-pending\n' a b c)"
    storage release=0
    "$CFIO" wait a.nc b.nc c.nc
    assert_whole classic a.nc
    touch "$STORE/go"
    finish
    assert_equal "$status" 0
    assert_forwarded
}

# An excluded file is made at once, so the journal shows when the call before it returned.
@test "a sync that asks for durability waits" {
    local format steps=()
    for format in mpiio pnetcdf; do
        steps+=("$HOLD" "format=$format" "create=$format.nc" put "$RELEASE" sync
            "0:touch=$format.seen" fs=rate=0 close)
    done
    CFIO_EXCLUDE='*.seen' run -0 scenario "${steps[@]}"
    assert_ordered 2
    assert_forwarded
}

@test "CFIO_WAIT=none: not even that sync waits" {
    CFIO_WAIT=none run -0 scenario "$HOLD" format=mpiio create=a.nc put sync close \
        format=pnetcdf create=b.nc put sync close "$RELEASE"
    assert_forwarded
    assert_whole mpiio a.nc
    assert_whole pnetcdf b.nc
}

@test "CFIO_WAIT=all: every close waits" {
    local format steps=()
    for format in "${FORMATS[@]}"; do
        steps+=("format=$format" "create=$format.nc" "$HOLD" put "$RELEASE" close
            "0:touch=$format.seen" fs=rate=0)
    done
    CFIO_WAIT=all CFIO_EXCLUDE='*.seen' run -0 scenario "${steps[@]}"
    assert_ordered ${#FORMATS[@]}
    assert_forwarded
}

@test "CFIO_EXCLUDE: those paths are neither forwarded nor ordered" {
    mkdir scratch
    local format steps=()
    for format in "${FORMATS[@]}"; do
        steps+=("format=$format" "output=scratch/$format")
    done
    CFIO_EXCLUDE="$MOUNT/scratch/*" run -0 scenario "$HOLD" format=classic output=a.nc \
        "${steps[@]}" 1:rewrite=scratch/a 1:rename=scratch/a,scratch/b 0:open-rw=scratch/b \
        0:write-rw 1:unlink=scratch/b "$RELEASE"
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "scratch/$format"
    done
    assert_report '.bytes_forwarded > 0 and .bytes_forwarded < 2 * 60 * 512 * 4'
}

@test "unrelated reads, inputs opened read-write, devices and MPI's own files do not wait" {
    echo input >input
    run -0 scenario "$HOLD" format=mpiio output=a.nc stat=input read=input fread=input \
        open-rw=input rewrite=/dev/null 0:mkdir=next communicator "$RELEASE"
    assert_forwarded
}

@test "a rerun over old files does not wait, and keeps them until earlier commits have landed" {
    local format steps=()
    for format in "${FORMATS[@]}"; do
        cp "$(reference "$format" put put)" "$format.nc"
        steps+=("format=$format" "output=$format.nc")
    done
    start_scenario "$HOLD" format=classic output=first.nc "${steps[@]}" 0:say=closed \
        "await=$STORE/go" "$RELEASE"
    eventually has_said closed
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.nc" put put
    done
    touch "$STORE/go"
    finish
    assert_equal "$status" 0
    assert_forwarded
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.nc"
    done
}
