#!/usr/bin/env bats
# After SIGKILL the job ends, and each closed file is whole or has its marker.
#
#     TEST_KILL_ROUNDS=500 TEST_SEED=7 bats tests/kill.bats

load helpers
load testfs

assert_ended_by_itself() {
    ((status != 0)) || fail "the job succeeded"
    ((SECONDS - killed_at < 30)) || fail "the job took $((SECONDS - killed_at)) s to end"
}

# Prints the number of files that had a marker.
check_closed_files() {
    local word name marked=0
    while read -r word name; do
        [[ $word == closed ]] || continue
        if [[ -e $STORE/.$name.cfio-pending ]]; then
            marked=$((marked + 1))
        else
            assert_whole "${name%-*}" "$name" >&2 || return
        fi
    done <"$LOG"
    echo "$marked"
}

# kill_while_held RANK
kill_while_held() {
    local killed_at
    start_scenario "$HOLD" format=classic output=classic-1.nc 0:say=closed,classic-1.nc \
        format=mpiio output=mpiio-1.nc 0:say=closed,mpiio-1.nc pause
    eventually has_said "closed mpiio-1.nc"
    kill -KILL "$(rank_pid "$1")"
    killed_at=$SECONDS
    # A process cannot die inside a FUSE write.
    storage release=200
    finish
    assert_ended_by_itself
    assert_equal "$(list_files "$STORE" | grep -v '\.cfio-pending$' | xargs)" \
        "classic-1.nc mpiio-1.nc"
}

@test "a killed client ends the job, and its files are whole or marked" {
    kill_while_held 1
    check_closed_files
}

@test "a killed server ends the job and leaves markers, until a rerun" {
    SERVERS=1 kill_while_held "$CLIENTS"
    assert_equal "$(check_closed_files)" 2
    run ! "$CFIO" wait classic-1.nc
    assert_output_has classic-1.nc

    run -0 scenario format=classic output=classic-1.nc format=mpiio output=mpiio-1.nc
    assert_equal "$(check_closed_files)" 0
}

@test "the shim names no shared memory and no socket that could outlive it" {
    local file
    start_scenario format=mpiio output=a.nc format=classic output=b.nc 0:say=closed "await=$STORE/go"
    eventually has_said closed
    for file in "$PIDS"/*; do
        # An abstract socket shows as "@NAME", without a slash.
        run grep -E ' (/[^ ]*)?/[^ /]*cfio[^ /]*$' "/proc/$(<"$file")/maps" "/proc/$(<"$file")/net/unix"
        assert_equal "$(grep -v '/libcfioshim.so$' <<<"$output")" ""
    done
    touch "$STORE/go"
    finish
    assert_equal "$(list_files "$STORE")" "$(printf '%s\n' a.nc b.nc go)"
}

@test "SIGKILL to a random rank at a random moment" {
    local round index format killed_at marked total=0 steps=(0:say=started)
    for index in {1..8}; do
        for format in "${FORMATS[@]}"; do
            steps+=("format=$format" "output=$format-$index.nc" "0:say=closed,$format-$index.nc")
        done
    done
    RANDOM=${TEST_SEED:-1}
    for ((round = 1; round <= ${TEST_KILL_ROUNDS:-20}; round++)); do
        local rank=$((RANDOM % (CLIENTS + SERVERS))) delay=$((RANDOM % 300))
        storage rate=$(((4 + RANDOM % 30) * 1000000))
        echo "round $round: rank $rank after $delay ms"
        # Open MPI otherwise waits two seconds before it kills the other ranks.
        OMPI_MCA_odls_base_sigkill_timeout=0 start_scenario "${steps[@]}" pause
        eventually has_said started
        sleep "$(printf 0.%03d "$delay")"
        kill -KILL "$(rank_pid "$rank")"
        killed_at=$SECONDS
        finish
        assert_ended_by_itself
        marked=$(check_closed_files)
        total=$((total + marked))
        find "$STORE" -mindepth 1 -delete
    done
    echo "$total closed files had a marker"
    ((total > 0))
}
