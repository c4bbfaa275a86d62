#!/usr/bin/env bats
# MPI-IO: every form of write, on every kind of datatype, with the calls around them.

load helpers

# same_as_direct CASE...
same_as_direct() {
    launch_both 3 1 "$PROGRAMS/mpiio_calls" "$@"
    assert_same_outputs
}

# random_programs SERVERS SEED...
random_programs() {
    local seed script=()
    for seed in "${@:2}"; do
        script+=("$seed" run)
    done
    CFIO_BUFFER_SIZE=1M run -0 launch_shim 3 "$1" "$PROGRAMS/mpiio_random" "${script[@]}" total
    assert_output_has "written $(report .bytes_forwarded)"
    assert_forwarded
}

@test "random nested datatypes flatten to what MPI_Pack makes of them" {
    ASAN_OPTIONS=detect_leaks=0 launch 1 "$PROGRAMS/flatten" 1 random cache compactness
}

@test "random programs match a pwrite model: one server" {
    random_programs 1 1 2 3
}

@test "random programs match a pwrite model: two owners" {
    random_programs 2 4 5 6
}

@test "Open MPI with ROMIO in place of OMPIO" {
    require_mpi openmpi
    ompi_info | grep -q 'MCA io: romio' || skip "this Open MPI has no ROMIO"
    OMPI_MCA_io=^ompio same_as_direct access_modes sizes_and_seeks subcommunicators prefix
    assert_forwarded
}

@test "wrong calls get the real library's error classes, and its handlers and callbacks run" {
    same_as_direct wrong_calls callbacks
    assert_report '.bytes_forwarded == 3 * 3 * 256'
}

@test "a view that cannot be set leaves the old one" {
    same_as_direct wrong_view
    assert_report '.bytes_forwarded == 3 * 20'
}

@test "one rank with a wrong argument does not hang a collective write" {
    launch_shim 3 1 "$PROGRAMS/mpiio_calls" one_wrong_rank
    assert_forwarded 8
}

@test "requests work in every wait and test call, and a nonblocking collective does not block" {
    same_as_direct requests staggered_requests
    assert_forwarded
}

@test "access modes, deletion, and a reader beside a writer" {
    same_as_direct access_modes reader_and_writer
    assert_forwarded
}

@test "sizes, preallocation, and seeks from the end" {
    same_as_direct sizes_and_seeks
    assert_forwarded
}

@test "MPI_BOTTOM, empty views, large counts, subcommunicators and a prefixed path" {
    same_as_direct bottom empty_views large_counts subcommunicators prefix
    assert_forwarded
}

@test "external32 steps aside, between forwarded writes to the same bytes" {
    same_as_direct external32
    assert_report '.bytes_forwarded == 3 * 260 and .bytes_direct == 3 * 40'
    grep -q external32 "$REPORT"
}

@test "a sequential file steps aside" {
    same_as_direct sequential
    assert_direct 768
    grep -q MPI_MODE_SEQUENTIAL "$REPORT"
}

@test "offsets past 2 and 4 GiB" {
    launch_shim 2 2 "$PROGRAMS/mpiio_limits" far_offsets
    assert_forwarded 6000
}

@test "one write of more than 4 GiB" {
    CFIO_BUFFER_SIZE=64M launch_shim 1 1 "$PROGRAMS/mpiio_limits" huge_write
    assert_forwarded $((1 << 32))
}

@test "a view of 10 million pieces stays within a small buffer" {
    CFIO_BUFFER_SIZE=1M launch_shim 1 1 "$PROGRAMS/mpiio_limits" many_pieces
    assert_forwarded 15000000
}

@test "two owners merge the tiles of a 2-D decomposition into large writes" {
    launch_shim 4 2 "$PROGRAMS/mpiio_limits" tiles
    assert_forwarded 24000000
    assert_report 'all(.by_server[]; .bytes_written > 0)'
    assert_report '.counters | .bytes_written_big >= 0.9 * .bytes_written'
}

@test "more than 1,000 shared files open at once" {
    launch_shim 2 1 "$PROGRAMS/mpiio_limits" many_files
    assert_forwarded 8800
}

@test "in atomic mode no rank sees part of a write" {
    CFIO_BUFFER_SIZE=1M launch_shim 3 2 "$PROGRAMS/mpiio_limits" atomic_mode
    assert_forwarded
}

@test "threads write at once, collectively and to a common file" {
    CFIO_BUFFER_SIZE=1M launch_shim 2 1 "$PROGRAMS/mpiio_limits" threads
    assert_forwarded
}

@test "under a GPU-aware MPI only MPI_Pack reads the buffer" {
    TEST_PRELOAD="$SHIM $BUILD/tests/preloads/device.so" CFIO_BUFFER_SIZE=1M \
        launch_shim 1 1 "$PROGRAMS/mpiio_limits" device_memory
    assert_forwarded 2998500
}

@test "files with one inode number, on two parallel file systems, are not confused" {
    require_root
    mkdir a b
    LAUNCH_PREFIX+=(unshare --mount sh -c 'mount -t tmpfs a a && mount -t tmpfs b b && exec "$@"' -)
    # The libraries must not take it for Lustre too.
    ROMIO_FSTYPE_FORCE=ufs: OMPI_MCA_fs=ufs TEST_PRELOAD="$SHIM $BUILD/tests/preloads/lustre.so" \
        launch_shim 2 1 "$PROGRAMS/mpiio_limits" twin_inodes
    assert_forwarded 8
}
