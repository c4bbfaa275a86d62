#!/usr/bin/env bats
# From 8 clients and 1 server to 64 and 8, with one server on each host and the same data on each
# client. Checks the files and prints the counts of docs/sizing.md. Too slow for every change.

load ../helpers
load hook

RECORDS=4

# measure SERVERS ROWS
measure() {
    local model=("$MODEL" --format pnetcdf --size "$2" --records "$RECORDS" --steps 1)
    require_root
    require pnetcdf
    use_hosts 1
    launch 1 "${model[@]}" --output direct.nc
    use_hosts "$1"
    TEST_TIMEOUT=1200 launch_shim $((8 * $1)) "$1" "${model[@]}" --output shim.nc
    assert_same_file direct.nc shim.nc
    assert_forwarded $(($2 * $2 * 8 * RECORDS))
    # shellcheck disable=SC2016 # These are jq's variables.
    report '(.bytes_forwarded / 1048576) as $mib | .counters as $all | {
        clients, servers, MiB: $mib, client_links, links_shm: $all.links_shm, links_tcp: $all.links_tcp,
        messages: $all.messages, most_on_a_server: ([.by_server[].messages] | max),
        ledger_requests: $all.ledger_requests, write_calls: $all.write_calls,
        big_share: ($all.bytes_written_big / $all.bytes_written),
        staging_MiB: (.staging.resident_bytes / 1048576)} | "# \(tojson)"' >&3
}

@test "8 clients and 1 server" {
    measure 1 1024
}

@test "16 clients and 2 servers" {
    measure 2 1448
}

@test "32 clients and 4 servers" {
    measure 4 2048
}

@test "64 clients and 8 servers" {
    measure 8 2896
}

@test "the ledger's time for a question from another host" {
    require_root
    use_hosts 2
    TEST_TIMEOUT=1200 launch_shim 1 1 "$BUILD/bench/guard"
    assert_report '.counters.ledger_requests > 10000'
    report '.by_server[0] | {ledger_requests, cpu_us_each: (1e6 * .cpu_s / .ledger_requests)} | "# \(tojson)"' >&3
}
