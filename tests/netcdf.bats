#!/usr/bin/env bats
# Serial NetCDF behaves as without the shim. The programs record all that they are told.

load helpers

# same_in_formats CASE CHECK FORMAT...: runs a case of programs/netcdf_cases.c, then the check.
same_in_formats() {
    local case=$1 check=$2 format
    shift 2
    for format; do
        echo "in $format"
        launch_both 1 1 "$PROGRAMS/netcdf_cases" "$case" "$format"
        diff direct/results.txt shim/results.txt
        assert_same_outputs
        $check
        rm -r direct shim
    done
}

# same_at_random CLIENTS SERVERS FIRST_SEED SEEDS
same_at_random() {
    launch_both "$1" "$2" "$PROGRAMS/netcdf_random" "$3" "$4"
    assert_same_outputs
    assert_report '.bytes_forwarded > 10 * .bytes_direct'
}

@test "random calls, valid and not, give the library's results and files" {
    same_at_random 1 1 0 24
}

@test "random calls give the same with two servers" {
    same_at_random 3 2 24 24
}

@test "random calls give the same through a buffer of 1 MiB" {
    CFIO_BUFFER_SIZE=1M same_at_random 2 1 48 24
}

@test "puts and gets larger than the buffer keep chunks, quantization and range errors" {
    local format
    for format in cdf2 netcdf4; do
        CFIO_BUFFER_SIZE=1M launch_both 1 1 "$PROGRAMS/netcdf_cases" pieces "$format"
        # The results hold a checksum of each variable; a dump of them would take long.
        diff direct/results.txt shim/results.txt
        grep -q 'NARROW, values): -60$' shim/results.txt
        assert_forwarded 70000000
        # A chunk that is compressed twice leaves a hole.
        assert_equal "$(stat -c %s shim/pieces.nc)" "$(stat -c %s direct/pieces.nc)"
        [[ $format == netcdf4 ]] || cmp direct/pieces.nc shim/pieces.nc
    done
}

@test "NaNs and infinities pass with floating-point traps on" {
    same_in_formats traps assert_forwarded classic netcdf4
}

@test "sizes beyond a format's limits are refused by the same call" {
    same_in_formats limits assert_forwarded classic cdf2 cdf5 netcdf4_classic
}

@test "every way to create and open a file gives the same file or error" {
    same_in_formats variants assert_forwarded classic netcdf4
}

@test "a classic file is reopened whatever the length of its header" {
    same_in_formats long_header assert_forwarded classic cdf2 cdf5
}

@test "a link into a directory with a backslash steps aside" {
    same_in_formats backslash assert_direct classic
}

@test "diskless, in-memory, Zarr and excluded datasets step aside, and the report says why" {
    reported_aside() {
        assert_direct 2400
        assert_report '[.. | strings | select(test("diskless"))] | length > 0'
    }
    CFIO_EXCLUDE='*excluded.nc' same_in_formats aside reported_aside classic netcdf4
}

@test "a second open of a file, and another's lock on it, work as without the shim" {
    same_in_formats second_open assert_forwarded classic netcdf4
}

@test "a reopened file can get its coordinates late" {
    same_in_formats late_coordinate assert_forwarded netcdf4
}

@test "a NetCDF-4 file whose close is refused stays open, and can be mended or given up" {
    same_in_formats failed_close assert_forwarded netcdf4
}

@test "a forked child writes its own files and leaves its parent's alone" {
    same_in_formats fork assert_forwarded classic netcdf4
}

@test "a file can be closed after MPI_Finalize, or never" {
    same_in_formats late_close assert_forwarded classic netcdf4
}

@test "netcdf-fortran gives the same files and answers" {
    require netcdff
    launch_both 1 1 "$PROGRAMS/netcdf_fortran"
    assert_same_outputs
    assert_forwarded 20000
}

@test "netCDF4-python gives the same files and answers" {
    require_python mpi4py netCDF4
    launch_both 1 1 "$PYTHON" "$ROOT/tests/programs/netcdf_python.py"
    assert_same_outputs
    assert_forwarded 4000
}

@test "two NetCDF libraries in one process each get their own calls" {
    local objects=$BUILD/tests/netcdf_libraries scope first
    [[ -d $objects ]] || skip "this stack has one NetCDF library"
    for scope in local global; do
        for first in netcdf netcdf_mpi; do
            launch_both 1 1 "$PROGRAMS/netcdf_components" "$scope" "$objects/$first.so" \
                "$objects/netcdf_pnetcdf.so"
            assert_same_outputs
            assert_forwarded 24
        done
    done
}
