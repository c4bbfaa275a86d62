#!/usr/bin/env bats
# `cfio wait` against markers that the tests make. commit.bats and kill.bats use real jobs.

load helpers

MARKER=.out.nc.cfio-pending

setup() {
    enter_scratch
    echo data >out.nc
}

teardown() {
    [[ -z ${SERVER-} ]] || stop_server
}

stop_server() {
    kill -KILL "$SERVER"
    wait "$SERVER" 2>/dev/null || true
    SERVER=
}

# Makes a marker as a server does, and keeps it locked.
start_server() {
    (
        exec 9>"$MARKER"
        flock 9
        echo "$HOSTNAME $BASHPID" >&9
        exec sleep 600
    ) 3>&- &
    SERVER=$!
    until [[ -s $MARKER ]]; do sleep 0.01; done
}

@test "a file without a marker has landed" {
    local long
    long=$(printf 'x%.0s' {1..250})
    touch "$long" ./-dash
    run -0 "$CFIO" wait --timeout 0 -- out.nc "$long" -dash
    assert_equal "$output" ""
}

@test "a missing file, a dangling link and a directory are errors" {
    ln -s nowhere dangling
    run -1 "$CFIO" wait out.nc absent.nc dangling .
    assert_output_has "absent.nc: No such file"
    assert_output_has "dangling: No such file"
    assert_output_has ". is a directory"
}

@test "it waits while the server lives, and returns when the marker goes" {
    start_server
    "$CFIO" wait out.nc 3>&- &
    local waiter=$!
    run -124 "$CFIO" wait --timeout 0.2 out.nc
    assert_output_has "out.nc has not landed"
    kill -0 "$waiter"
    rm "$MARKER"
    wait "$waiter"
}

@test "it follows symbolic links" {
    mkdir links
    ln -s ../out.nc links/first
    ln -s links/first latest
    start_server
    run -124 "$CFIO" wait -t 0 latest
}

@test "a job that died on this host is known at once" {
    start_server
    stop_server
    run -3 "$CFIO" wait --timeout 0 out.nc
    assert_output_has "out.nc is incomplete: its job died"
    assert_output_has "$MARKER"
}

@test "a suspended job on this host is alive, however old its heartbeat" {
    start_server
    kill -STOP "$SERVER"
    run -124 "$CFIO" wait --silence 3 --timeout 3.5 out.nc
}

@test "a marker that has no lock or no line yet is not taken for dead" {
    local line
    for line in "" "$HOSTNAME 99999999" "$HOSTNAME $$"$'\n' $'elsewhere 99999999\n'; do
        printf %s "$line" >"$MARKER"
        run -124 "$CFIO" wait --timeout 0.05 out.nc
    done
}

@test "a job on another host lives while its heartbeat goes on, whatever its clock says" {
    echo "elsewhere 1" >"$MARKER"
    (
        for ((beat = 1; ; beat++)); do
            touch -d "@$beat" "$MARKER"
            sleep 0.2
        done
    ) 3>&- &
    SERVER=$!
    run -124 "$CFIO" wait --silence 3 --timeout 3.5 out.nc
    stop_server
    run -3 "$CFIO" wait --silence 3 out.nc
    assert_output_has "no heartbeat from its server on elsewhere"
}

@test "servers that come and go cleanly are never taken for dead" {
    (
        for (( ; ; )); do
            (
                exec 9>"$MARKER"
                flock -n 9 || true
                echo "$HOSTNAME $BASHPID" >&9
                exec rm "$MARKER"
            )
        done
    ) 3>&- &
    SERVER=$!
    local round files
    mapfile -t files < <(yes out.nc | head -200)
    for ((round = 0; round < 50; round++)); do
        run "$CFIO" wait --timeout 0 "${files[@]}"
        [[ $status == @(0|124) ]] || fail "$output"
    done
}

@test "a bad time is refused by name" {
    local value
    for value in "" -1 nan 5x 1,5 m; do
        run -2 "$CFIO" wait --timeout "$value" out.nc
        assert_output_has "--timeout '$value' is not valid"
    done
    run -2 "$CFIO" wait --silence 1 out.nc
    run -2 "$CFIO" wait
    run -0 "$CFIO" wait --timeout=1.5h out.nc
}
