#!/usr/bin/env bats
# Verbs, on this host's RDMA device or else on Soft-RoCE in a guest. Each test boots once, and
# makes its reference files outside, since the guest is slow.

load helpers

CONTRACT=$BUILD/tests/links/contract-plain
SMALL=(--size 101 --records 4 --steps 1)
DRAFTED=(rows=1 format=classic create=c.nc put 1:print-size=c.nc puts=9)
FIELD_BYTES=$((101 * 101 * 4 * 2 * 4))

setup() {
    has_rdma_port || [[ $(uname -m) == x86_64 ]] || skip "no RDMA device, and the guest needs x86-64"
    has_rdma_port || ((EUID == 0)) || require_command qemu-system-x86_64 busybox cpio
    enter_scratch
    REPORT=$PWD/report.json
}

# Soft-RoCE and real devices name the counter differently.
count_packets() {
    find /sys/class/infiniband/*/ports '(' -name sent_pkts -o -name port_xmit_packets ')' \
        -exec cat {} + | awk '{ sum += $1 } END { print sum + 0 }'
}

# with_device FUNCTION [DIRECTORY]: runs it where verbs work, and sets PACKETS to what the device sent.
with_device() {
    {
        declare -p BUILD SHIM PROGRAMS MODEL MPIRUN REPORT CONTRACT SMALL DRAFTED LAUNCH_{PREFIX,OPTIONS}
        declare -f launch_with launch_preloaded launch_shim count_packets "$1"
        echo "count_packets >before; (cd ${2-.}; $1); count_packets >after"
    } >script
    CFIO_TRANSPORT=verbs TEST_TIMEOUT=300 "$ROOT/scripts/soft-roce-vm" bash -e script 3>&-
    PACKETS=$(($(<after) - $(<before)))
}

# No packet carries more than 4 KiB.
assert_carried_by_verbs() {
    assert_report '.counters | .links_verbs > 0 and .links_shm + .links_tcp == 0'
    ((PACKETS >= $1 / 4096)) || fail "the device sent only $PACKETS packets"
}

@test "links over verbs keep the contract, also with 8 MiB of locked memory" {
    contract() {
        "$CONTRACT" verbs
        # The other user may be unable to reach the build by its path.
        local user=()
        ((EUID != 0)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
        prlimit --memlock=$((8 << 20)) "${user[@]}" /dev/fd/4 verbs low-memlock fetch 4<"$CONTRACT"
        prlimit --memlock=65536 "${user[@]}" /dev/fd/4 verbs sizes 4<"$CONTRACT" 2>refusal || true
    }
    with_device contract
    ((PACKETS > 1000))
    grep -F 'ulimit -l` is 64 KiB; raise it' refusal
}

@test "verbs: the model's classic and MPI-IO files, and other MPI-IO calls with two servers" {
    local format
    jobs_over_verbs() {
        for format in classic mpiio; do
            CFIO_REPORT=../$format.json launch_shim 3 1 "$MODEL" "${SMALL[@]}" --format "$format" --output "$format"
        done
        CFIO_BUFFER_SIZE=1M launch_shim 3 2 "$PROGRAMS/mpiio_calls" requests sizes_and_seeks
    }
    mkdir direct shim
    with_device jobs_over_verbs shim
    for format in classic mpiio; do
        launch 3 "$MODEL" "${SMALL[@]}" --format "$format" --output "direct/$format"
        REPORT=$format.json assert_forwarded "$FIELD_BYTES"
        REPORT=$format.json assert_carried_by_verbs $((2 * FIELD_BYTES))
    done
    (cd direct && launch 3 "$PROGRAMS/mpiio_calls" requests sizes_and_seeks)
    assert_same_outputs
    assert_forwarded
    assert_carried_by_verbs "$(report .bytes_forwarded)"
}

@test "verbs: a child process sees the file, and a crash lands what was staged" {
    require pnetcdf netcdf_par openmp
    crash() {
        ulimit -c 0
        launch_shim 2 1 "$PROGRAMS/scenario" format=classic output=a.nc 0:system=a.nc \
            format=mpiio output=b.nc "${DRAFTED[@]}" 1:segv || echo $? >status
    }
    with_device crash
    mkdir direct
    (cd direct && launch 2 "$PROGRAMS/scenario" format=classic output=a.nc format=mpiio output=b.nc \
        "${DRAFTED[@]}" close)
    [[ $(<status) != 137 && -z $(find . -name '*.cfio-pending') ]]
    assert_same_file direct/a.nc a.nc.copy
    assert_same_file direct/b.nc b.nc
    assert_same_file direct/c.nc c.nc
    ((PACKETS > 2 * 30))
}

@test "CFIO_TRANSPORT=verbs without a device stops the job and says why" {
    ! has_rdma_port || skip "this host has one"
    CFIO_TRANSPORT=verbs run ! launch_shim 1 1 "$MODEL" "${SMALL[@]}"
    assert_output_has "CFIO_TRANSPORT=verbs cannot be used: "
    [[ ! -e history.nc ]]
}
