#!/usr/bin/env bats
# Small output: series that the client writes itself, and the drafts that carry it over a network.

load helpers
load testfs

FICKLE=$BUILD/tests/fickle/libcfioshim.so
ROW_BYTES=2048

setup() {
    require pnetcdf netcdf_par openmp
    enter_scratch
}

assert_both_ways() {
    assert_report '.bytes_forwarded > 0 and .bytes_direct > 0'
    grep -q 'series of small files' "$REPORT"
}

# always_direct STEP...
always_direct() {
    TEST_SERIES=direct TEST_PRELOAD=$FICKLE launch_shim 1 1 "$SCENARIO" rows=1 "$@"
}

# assert_rows FORMAT FILE STEP...: equals a direct run's file after those steps.
assert_rows() {
    mkdir -p "$BATS_TEST_TMPDIR/direct"
    (cd "$BATS_TEST_TMPDIR/direct" && launch 1 "$SCENARIO" rows=1 "format=$1" "create=$2" "${@:3}" close)
    assert_same_file "$BATS_TEST_TMPDIR/direct/$2" "$2"
}

@test "a long series of tiny files is tried directly, and a short one is not" {
    local format
    for format in classic mpiio pnetcdf; do
        launch_both 1 1 "$SCENARIO" rows=1 "format=$format" outputs=short,20
        assert_forwarded $((20 * ROW_BYTES))
        launch_both 1 1 "$SCENARIO" rows=1 "format=$format" outputs=long,5000
        diff -r direct shim
        assert_both_ways
        rm -r direct shim
    done
}

@test "random MPI-IO programs match a pwrite model while their streams change sides" {
    local clients transport
    for clients in 1 3; do
        for transport in shm tcp; do
            CFIO_TRANSPORT=$transport TEST_PRELOAD=$FICKLE run -0 \
                launch_shim "$clients" 1 "$PROGRAMS/mpiio_random" 7 run 8 run 9 run total
            assert_output_has "written $(report '.bytes_forwarded + .bytes_direct')"
            assert_both_ways
        done
    done
}

@test "PnetCDF gives the same files while its streams change sides" {
    TEST_PRELOAD=$FICKLE launch_both 1 1 "$PROGRAMS/pnetcdf_calls" 1 blocking flexible narrowing \
        nonblocking growth clobber
    assert_same_outputs
    assert_both_ways
}

@test "random NetCDF calls give the same when some classic files are direct" {
    TEST_PRELOAD=$FICKLE launch_both 1 1 "$PROGRAMS/netcdf_random" 72 24
    assert_same_outputs
    assert_both_ways
}

@test "a large write in a direct series is forwarded, and the next small one is not" {
    always_direct format=mpiio create=a.nc put rows=60 put rows=1 put close
    assert_report ".bytes_forwarded == 60 * $ROW_BYTES and .bytes_direct == 2 * $ROW_BYTES"
    assert_rows mpiio a.nc put rows=60 put rows=1 put
}

@test "a process that is short of descriptors forwards instead" {
    ulimit -n 100
    always_direct format=mpiio output=a.nc
    assert_forwarded "$ROW_BYTES"
}

@test "a direct series neither waits for earlier commits nor overwrites ahead of them" {
    local format steps=()
    mount_testfs
    for format in classic mpiio pnetcdf; do
        echo old | tee "$format.nc" >"$BATS_TEST_TMPDIR/old"
        steps+=("format=$format" "output=$format.nc")
    done
    CLIENTS=1 TEST_SERIES=direct TEST_PRELOAD=$FICKLE start_scenario rows=1 "$HOLD" format=netcdf4 \
        output=first.nc "${steps[@]}" say=closed "await=$STORE/go" "$RELEASE"
    eventually has_said closed
    for format in classic mpiio pnetcdf; do
        cmp "$BATS_TEST_TMPDIR/old" "$STORE/$format.nc"
    done
    touch "$STORE/go"
    finish
    assert_equal "$status" 0
    assert_forwarded
    for format in classic mpiio pnetcdf; do
        assert_rows "$format" "$format.nc" put
    done
}

@test "a direct series gets the errors of a full disk and of a failing close" {
    mount_testfs
    run -0 always_direct format=mpiio fs=error=EDQUOT fs=fail-close create=a.nc put \
        close-with-error fs=error=ENOSPC fs=room=0 create=b.nc put-until-error
    [[ $output == *[qQ]uota* ]]
    assert_output_has space
    assert_direct
}

@test "TCP: random NetCDF calls give the library's results and files" {
    local size
    for size in 256K 64M; do
        CFIO_BUFFER_SIZE=$size CFIO_TRANSPORT=tcp launch_both 2 1 "$PROGRAMS/netcdf_random" 96 16
        assert_same_outputs
        assert_report '.bytes_forwarded > 10 * .bytes_direct and .counters.links_shm == 0'
        rm -r direct shim
    done
}

@test "TCP: small puts share their messages" {
    CFIO_TRANSPORT=tcp launch_shim 1 1 "$SCENARIO" rows=1 format=classic create=a.nc puts=1000 close
    assert_forwarded $((1000 * ROW_BYTES))
    assert_report '.counters.messages < 100'
    assert_rows classic a.nc puts=1000
}

@test "TCP: another rank sees small puts that no message has told of" {
    CFIO_TRANSPORT=tcp run -0 launch_shim 2 1 "$SCENARIO" rows=1 format=classic create=a.nc put \
        1:print-size=a.nc puts=50 1:print-size=a.nc close
    assert_forwarded $((51 * ROW_BYTES))
    # The library keeps the last 16 KiB or so to itself.
    (($(grep -oE '[0-9]+$' <<<"$(grep size <<<"$output" | tail -1)") > 40 * ROW_BYTES))
}

@test "TCP: the end of the job lands such puts" {
    local ending format
    ulimit -c 0
    for ending in 1:mpi-abort=7 0:exit=5 0:segv; do
        CFIO_TRANSPORT=tcp run ! launch_shim 2 1 "$SCENARIO" rows=1 format=netcdf4 create=netcdf4.nc \
            puts=21 format=classic create=classic.nc put 1:print-size=classic.nc puts=20 "$ending"
        for format in classic netcdf4; do
            assert_rows "$format" "$format.nc" puts=21
            rm "$format.nc"
        done
    done
}
