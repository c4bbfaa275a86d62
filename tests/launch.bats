#!/usr/bin/env bats
# Which ranks become servers, and what happens at the start and the end of a job.

load helpers

ROLES=$PROGRAMS/roles

# "EXECUTABLE:LAUNCHED_AS" of each client, in the order of the program's ranks.
clients() {
    grep '^rank' <<<"$output" | sort -k2n | awk '{ printf "%s%d:%d", (NR > 1 ? " " : ""), $6, $9 }'
}

count_lines() {
    grep -c -- "$1" <<<"$output" || true
}

assert_stopped_with() {
    assert_equal "$(count_lines '^cfioshim:')" 1
    assert_output_has "$1"
    assert_equal "$(clients)" ""
}

# Hydra can pass one machine off as several hosts.
use_hosts() {
    require_mpi mpich
    # shellcheck disable=SC2034 # The launch helpers read it.
    LAUNCH_OPTIONS=(-launcher fork -hosts "$1")
}

@test "the ratio gives the number of servers, and the job says so" {
    CFIO_RATIO=2 run -0 launch_preloaded 4 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1"
    assert_equal "$(count_lines 'the program sees 2 clients, with 2 servers')" 1
    assert_report '.clients == 2 and .servers == 2'
}

@test "CFIO_SERVERS overrides the ratio, and CFIO_PRECONNECT works" {
    CFIO_PRECONNECT=1 CFIO_RATIO=1 run -0 launch_shim 3 1 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1 0:2"
}

@test "only rank 0's settings count" {
    run -0 launch_preloaded 1 env CFIO_SERVERS=1 "$ROLES" : -n 2 env CFIO_SERVERS=bad "$ROLES"
    assert_equal "$(clients)" "0:0 1:1"
}

@test "CFIO_VERBOSE=0 says nothing" {
    CFIO_VERBOSE=0 run -0 launch_shim 1 1 "$ROLES"
    assert_equal "$output" "rank 0 of 1, executable 0, launched as 0"
}

@test "CFIO_SERVERS=0 turns the shim off" {
    run -0 launch_shim 2 0 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1"
}

@test "one rank alone runs unshimmed, with a note" {
    run -0 launch_preloaded 1 "$ROLES"
    assert_equal "$(clients)" "0:0"
    assert_output_has "one rank alone runs unshimmed"
}

@test "a bad value stops the job with one message" {
    CFIO_RATIO=many run -1 launch_preloaded 3 "$ROLES"
    assert_stopped_with CFIO_RATIO
}

@test "an impossible count stops the job with one message" {
    CFIO_SERVERS=3 run -1 launch_preloaded 3 "$ROLES"
    assert_stopped_with "CFIO_SERVERS=3 is too many"
}

@test "spread takes the last ranks of each host" {
    use_hosts a:3,b:2
    run -0 launch_shim 3 2 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1 0:3"
    assert_output_has "on 2 hosts"
}

@test "last takes the last ranks of the job, and leaves a host without a server" {
    use_hosts a:3,b:2
    CFIO_PLACEMENT=last run -0 launch_shim 3 2 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1 0:2"
}

@test "when only some ranks fail to start, all stop" {
    use_hosts a:2,b:2
    CFIO_PLACEMENT=last CFIO_TRANSPORT=shm run -1 launch_shim 3 1 "$ROLES"
    assert_output_has CFIO_TRANSPORT
    assert_equal "$(clients)" ""
}

@test "the ratio applies to each executable, and none loses its last rank" {
    CFIO_RATIO=2 run -0 launch_preloaded 4 "$ROLES" : -n 1 "$ROLES" : -n 2 "$ROLES"
    assert_equal "$(clients)" "0:0 0:1 1:4 2:5"
}

@test "executables of one rank each run unshimmed, with a note" {
    run -0 launch_preloaded 1 "$ROLES" : -n 1 "$ROLES"
    assert_equal "$(clients)" "0:0 1:1"
    assert_output_has "no executable has a rank to spare"
}

@test "with cfio serve nobody is carved" {
    run -0 launch_preloaded 2 "$ROLES" : -n 1 "$ROLES" : -n 2 "$CFIO" serve
    assert_equal "$(clients)" "0:0 0:1 1:2"
    assert_report '.clients == 3 and .servers == 2'
}

@test "executables may differ in their thread level" {
    unset MPIR_CVAR_DEVICE_COLLECTIVES
    run -0 launch_preloaded 2 "$ROLES" threads : -n 2 "$ROLES"
    assert_equal "$(clients)" "0:0 1:2"
}

@test "cfio serve cannot be rank 0" {
    run -1 launch_preloaded 1 "$CFIO" serve : -n 2 "$ROLES"
    assert_stopped_with "rank 0 cannot be a server"
}

@test "CFIO_SERVERS must agree with cfio serve" {
    CFIO_SERVERS=2 run -1 launch_preloaded 2 "$ROLES" : -n 1 "$CFIO" serve
    assert_stopped_with "CFIO_SERVERS=2, but the launch has 1"
}

@test "servers run none of the program's exit handlers" {
    run -0 launch_shim 2 2 "$ROLES" exits
    assert_equal "$(count_lines '^atexit') $(count_lines '^destructor')" "2 2"
}

@test "clients keep their floating-point traps" {
    run -0 launch_shim 2 1 "$ROLES" traps
    assert_equal "$(count_lines '^traps on')" 2
}

@test "spawned programs run unshimmed" {
    TEST_TIMEOUT=30 launch 1 "$ROLES" spawn || skip "this MPI cannot spawn here"
    run -0 launch_shim 1 1 "$ROLES" spawn
    assert_equal "$(count_lines '^rank 0 of 1,') $(count_lines '^child rank . of 2,')" "1 2"
}

@test "a program that uses only sessions runs unshimmed" {
    run -0 launch_preloaded 2 "$ROLES" session
    [[ $output != *"no sessions"* ]] || skip "this MPI has no sessions"
    assert_equal "$(count_lines '^rank . of 2,')" 2
}

@test "so does one that opens a session before MPI_Init" {
    run -0 launch_preloaded 2 "$ROLES" both
    [[ $output != *"no sessions"* ]] || skip "this MPI has no sessions"
    assert_equal "$(count_lines '^rank . of 2,')" 4
    assert_output_has "opened a session before MPI_Init"
}

await_lines() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        (($(grep -c "$2" log) >= $1)) && return
        sleep 0.1
    done
    fail "the job did not start: $(cat log)"
}

# The processor time of the given processes, in clock ticks.
ticks() {
    local pid
    for pid; do
        sed 's/.*) //' "/proc/$pid/stat"
    done | awk '{ sum += $12 + $13 } END { print sum }'
}

@test "MPI_Finalize waits for every executable, and it and the servers sleep meanwhile" {
    touch log
    # shellcheck disable=SC2016 # The rank's shell expands these.
    launch_preloaded 2 sh -c 'echo $$ >>pids && exec "$0" early' "$ROLES" : -n 1 "$ROLES" late >log &
    local job=$! before after
    await_lines 2 '^rank'
    mapfile -t pids <pids
    sleep 0.5
    before=$(ticks "${pids[@]}")
    sleep 2
    after=$(ticks "${pids[@]}")
    output=$(cat log)
    touch go
    wait "$job"
    refute_output_has finalized
    grep -qx finalized log
    # A process that spins takes up to 200 ticks.
    ((after - before < 10)) || fail "a server and a waiting client took $((after - before)) ticks"
}
