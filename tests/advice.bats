#!/usr/bin/env bats
# Following the summary's advice removes the cause of waiting that it names.
# shellcheck disable=SC2030,SC2031 # Each test has settings of its own.

load helpers
load testfs

# paced CLIENTS [HABIT]: runs on slow storage, by way of `cfio run`.
paced() {
    storage "rate=${RATE:-20000000}"
    rm -f ./out.* ./stamp.*
    CFIO_REPORT=$REPORT run -0 timeout -s KILL 120 "$CFIO" run -n "$1" "$PROGRAMS/paced" "${@:2}" \
        </dev/null 3>&-
    echo "$output"
    assert_forwarded $(($1 * 6 << 20))
}

# Sets what the summary says to try, as a user would by pasting it.
follow() {
    [[ $output =~ cfioshim:\ try\ ($1=[^ ]*):\  ]] || fail "no advice on $1" || return
    eval "export ${BASH_REMATCH[1]}"
}

@test "a full buffer: the advised size ends all waits for room" {
    export CFIO_BUFFER_SIZE=256K
    paced 1
    assert_output_has "for a full buffer"
    assert_report '.staging.used_bytes <= 262144'
    follow CFIO_BUFFER_SIZE
    paced 1
    assert_report '.waits.buffer_s == 0 and .staging.cap_bytes <= 8388608'
}

@test "waiting commits: the advised CFIO_WAIT ends them" {
    export CFIO_WAIT=all
    paced 1
    assert_output_has "for commits"
    follow CFIO_WAIT
    paced 1
    assert_report '.counters.policy_waits == 0'

    paced 1 sync
    assert_report '.counters.policy_waits == 3'
    follow CFIO_WAIT
    paced 1 sync
    assert_report '.counters.policy_waits == 0'
}

@test "the guard: the advised exclusion covers the whole series of files" {
    paced 1 stamp
    assert_output_has "in the guard"
    follow CFIO_EXCLUDE
    paced 1 stamp
    assert_report '[.files[] | select(.path | contains("stamp."))] == []'
}

@test "saturated servers: the advised count takes load off the busiest" {
    export CFIO_BUFFER_SIZE=256K
    RATE=8000000 paced 4 rush
    follow CFIO_SERVERS
    paced 4 rush
    assert_report '.clients == 4 and ([.by_server[].bytes_written] | max) <= .bytes_forwarded * 0.6'
}
