#!/usr/bin/env bats
# Jobs on three hosts made of network namespaces. hosts/hook.bash sends any other file there too.

# shellcheck disable=SC2016,SC2030,SC2031 # Each test has its own TEST_HOST_SETUP, which hosts expand.

load helpers
load testfs
load hosts/hook

SMALL=(--size 101 --records 2 --steps 1)

setup() {
    require_root
    require_command ip tc nsenter
    ! has_rdma_port || skip "this host's RDMA device would carry the links"
    mount_testfs
}

@test "hosts: one job mixes shared memory with TCP, and a shared file has two owners" {
    enter_scratch
    CFIO_PLACEMENT=last run -0 launch_both 4 2 "$MODEL" --format mpiio --size 1024 --records 2 --steps 1
    assert_same_outputs
    assert_forwarded $((16 << 20))
    assert_report '.counters | .links_shm > 0 and .links_tcp > 0 and .links_verbs == 0'
    assert_report '[.by_server[].bytes_written] == [8388608, 8388608]'
    assert_equal "$(grep -c 'using TCP between hosts, and not verbs: on rank' <<<"$output")" 1
}

@test "hosts: random MPI-IO programs match a pwrite model over TCP, with two owners" {
    enter_scratch
    CFIO_TRANSPORT=tcp CFIO_BUFFER_SIZE=1M run -0 launch_shim 3 2 "$PROGRAMS/mpiio_random" 11 run 12 run total
    assert_output_has "written $(report .bytes_forwarded)"
    assert_report '.counters.links_shm == 0 and all(.by_server[]; .bytes_written > 0)'
    refute_output_has "not verbs"
}

@test "hosts: nothing overtakes a commit that was made on another host" {
    local format steps=()
    for format in "${FORMATS[@]}"; do
        steps+=("format=$format" "$HOLD" "output=$format.nc" "$RELEASE" "1:touch=$format.done")
    done
    CFIO_TRANSPORT=tcp SERVERS=2 run -0 scenario "${steps[@]}"
    assert_ordered "${#FORMATS[@]}"
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.nc"
    done
}

@test "hosts: a crash lands what every host has staged" {
    CFIO_TRANSPORT=tcp SERVERS=2 run ! scenario "$HOLD" format=classic output=a.nc \
        format=pnetcdf output=b.nc "$RELEASE" 1:segv
    assert_whole classic a.nc
    assert_whole pnetcdf b.nc
    assert_equal "$(markers)" ""
}

@test "hosts: a link that is cut in mid-write ends the job and leaves the marker" {
    local puts
    read -ra puts <<<"$(printf 'put %.0s' {1..10})"
    # At this rate the records take most of a minute to leave their host.
    export TEST_HOST_SETUP='tc qdisc add dev fabric root tbf rate 200kbit burst 4k limit 6k'
    start_scenario format=classic create=a.nc "${puts[@]}" close 0:say=closed 0:touch=done pause
    eventually has_said closed
    cut_fabric 0
    finish
    ((status != 0 && status != 137))
    assert_output_has "lost the tcp link"
    assert_equal "$(markers)" .a.nc.cfio-pending
    [[ ! -e $STORE/done ]]
    run ! "$CFIO" wait a.nc
}

@test "hosts: links find the interface that works" {
    enter_scratch
    # The fabric swallows everything, and one address is the same on every host.
    export TEST_HOST_SETUP='ip link set fabric arp off &&
        ip link add local up type veth && ip address add 172.17.0.1/16 dev local &&
        ip address add fd00::1/64 dev local nodad'
    launch_both 2 1 "$MODEL" "${SMALL[@]}"
    assert_same_outputs
    assert_forwarded
    assert_report '.counters.links_tcp > 0'
}

# on_own_disk CLIENTS: the last rank serves, and each host has another disk at the same path.
on_own_disk() {
    enter_scratch
    mkdir local disk{0,1,2}
    echo other | tee disk{1,2}/history.nc
    launch "$1" "$MODEL" "${SMALL[@]}" --output direct.nc
    export TEST_HOST_SETUP="mount --bind ${PWD@Q}/disk\$1 ${PWD@Q}/local"
    CFIO_PLACEMENT=last launch_shim "$1" 1 "$MODEL" "${SMALL[@]}" --output local/history.nc
    assert_same_file direct.nc disk0/history.nc
    assert_equal "$(list_files disk1; cat disk{1,2}/*)" $'history.nc\nother\nother'
}

@test "hosts: a file on a host's own disk steps aside when no server is there" {
    on_own_disk 2
    assert_direct
}

@test "hosts: a file on a host's own disk goes to a server on that host" {
    on_own_disk 3
    assert_forwarded
}

@test "hosts: CFIO_TRANSPORT=shm is refused, once" {
    CFIO_TRANSPORT=shm run ! launch_shim 2 1 "$MODEL" "${SMALL[@]}"
    assert_equal "$(grep -c "CFIO_TRANSPORT=shm cannot join the job's 3 hosts" <<<"$output")" 1
}
