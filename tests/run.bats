#!/usr/bin/env bats
# `cfio run` and `cfio serve`, under this stack's own launcher.

load helpers
load roles

cfio_run() {
    CFIO_REPORT=$REPORT timeout -s KILL 120 "$CFIO" run "$@" </dev/null 3>&-
}

# Prints the rank counts of the command that would run.
counts() {
    "$CFIO" run --dry-run "$@" | grep -oE -- ' -n [0-9]+' | tr -dc '0-9\n' | paste -sd ' '
}

@test "every command has its help, and the man page has them all" {
    local command
    run -0 "$CFIO" --version
    assert_output_has "$VERSION"
    for command in run report doctor wait serve; do
        run -0 "$CFIO" --help
        assert_output_has "  $command "
        run -0 "$CFIO" "$command" --help
        assert_output_has "usage: cfio $command"
        grep -qx ".SS $command" "$ROOT/cli/cfio.1"
    done
    run -2 "$CFIO"
    run -2 "$CFIO" frobnicate
    assert_output_has "'frobnicate' is not a command"
}

@test "the command needs no MPI to start" {
    run -0 ldd "$CFIO"
    refute_output_has libmpi
}

@test "the program sees exactly the ranks asked for, whatever the ratio or count" {
    local setting
    for setting in CFIO_RATIO=15:1 CFIO_RATIO=2:2 CFIO_RATIO=1:3 CFIO_SERVERS=2:2; do
        run -0 env "${setting%:*}" CFIO_REPORT="$REPORT" timeout -s KILL 120 \
            "$CFIO" run -n 3 "$PROGRAMS/roles" output </dev/null 3>&-
        assert_roles 3
        assert_report ".clients == 3 and .servers == ${setting#*:} and .bytes_forwarded == 12"
    done
    CFIO_SERVERS=0 run -0 cfio_run -n 3 "$PROGRAMS/roles"
    assert_roles 3
    run -0 cfio_run -n 1 "$PROGRAMS/roles"
    assert_report '.clients == 1 and .servers == 1'
}

@test "the added ranks are the ones that the carve takes, for any ratio" {
    local ratio total
    for ratio in {1..20} 31 32 47 48 95 96 97 1000000; do
        total=$(CFIO_RATIO=$ratio counts -n 96 ./model)
        assert_equal $((total - (total + ratio) / (ratio + 1))) 96
    done
}

@test "each program of a coupled launch keeps its ranks" {
    CFIO_RATIO=2 run -0 cfio_run -n 3 "$PROGRAMS/roles" : -n 1 "$PROGRAMS/roles"
    assert_roles 3 1
    assert_report '.servers == 3'
    CFIO_SERVERS=2 run -0 cfio_run -n 3 "$PROGRAMS/roles" output : -n 1 "$PROGRAMS/roles" output
    assert_roles 3 1
    assert_report '.servers == 2 and .bytes_forwarded == 16'
}

@test "ranks on other hosts get the preload and the settings, which a login does not carry" {
    require_root
    unshare --net --mount true || skip "cannot make namespaces"
    # shellcheck source=tests/hosts/hook.bash
    source "$ROOT/tests/hosts/hook.bash"
    TEST_HOST_SETUP='unset LD_PRELOAD CFIO_RATIO CFIO_REPORT' CFIO_RATIO=2 CFIO_REPORT=$REPORT \
        run -0 timeout -s KILL 120 "${LAUNCH_PREFIX[@]}" "$CFIO" run "${LAUNCH_OPTIONS[@]}" \
        -n 3 "$PROGRAMS/roles" output : -n 1 "$PROGRAMS/roles" output </dev/null 3>&-
    assert_roles 3 1
    assert_output_has "on 3 hosts"
    assert_report '.servers == 3 and .bytes_forwarded == 16'
}

@test "a part of cfio serve gets no more ranks, and needs no preload of its own" {
    run -0 cfio_run -n 2 "$PROGRAMS/roles" output : -n 1 "$CFIO" serve
    assert_roles 2
    assert_report '.servers == 1 and .bytes_forwarded == 8'
    run -0 launch 2 env LD_PRELOAD="$SHIM" CFIO_REPORT="$REPORT" "$PROGRAMS/roles" output \
        : -n 2 "$CFIO" serve
    assert_report '.servers == 2 and .bytes_forwarded == 8'
    run -1 timeout -s KILL 120 "$CFIO" serve 3>&-
    assert_output_has "mpirun -n 96 ./model : -n 4 cfio serve"
}

@test "the exit status is the program's" {
    run -7 cfio_run -n 1 sh -c 'exit 7'
    run -127 cfio_run --launcher ./no-such-launcher -n 1 true
    assert_output_has "cannot start ./no-such-launcher"
}

@test "another preload stays, and ours is there once" {
    # shellcheck disable=SC2016 # The inner shell expands it.
    LD_PRELOAD="libm.so.6 $SHIM" run -0 cfio_run -n 1 sh -c 'echo "$LD_PRELOAD"'
    assert_equal "${lines[0]}" "libm.so.6:$SHIM"
}

# shellcheck disable=SC2016 # These words must reach the program unexpanded.
@test "the printed command passes every word on, in a shell without the settings" {
    local words=("two words" "it's" '$HOME' "" "*" $'a\nb' -n 5 --dry-run --help) command
    command=$(CFIO_RATIO=1 "$CFIO" run -wdir "$PWD" -n 1 --dry-run \
        sh -c 'printf "[%s]" "$CFIO_RATIO" "$@" >out.$$' sh "${words[@]}")
    [[ -z $(ls) ]]
    timeout -s KILL 120 sh -c "$command" </dev/null 3>&-
    assert_equal "$(cat out.*)" "$(printf '[%s]' 1 "${words[@]}" 1 "${words[@]}")"
}

@test "the count may be spelled as any launcher spells it" {
    local spelling
    for spelling in "-n 30" -n30 "-np 30" "--np 30" --ntasks=30 "--ntasks 30" "-n 30 --" \
        "-nolocal -n 30" "-launcher ssh -n 30" "--launcher srun --mpi=pmi2 -n 30"; do
        # shellcheck disable=SC2086 # several words
        assert_equal "$(counts $spelling ./model)" 32
    done
}

@test "a launch that would give the program other ranks is refused" {
    local words
    touch model && chmod +x model
    for words in "" ./model "./model -n 4" "-v ./model -n 4" "-n 4" "-n" "-n 0 ./model" \
        "-n 4x ./model" "-n 99999999999 ./model" "-n 4 -np 4 ./model" "-n 4 ./model :" \
        "-n 4 ./model : ./model" "-n 4 --multi-prog list" "-n 4 --export=NONE ./model" \
        "-n 4 -genvnone ./model" "-n 4 -x LD_PRELOAD=a.so ./model" \
        "-genv CFIO_RATIO 3 -n 4 ./model" "-n 4 --launcher"; do
        # shellcheck disable=SC2086 # several words
        run -2 "$CFIO" run --dry-run $words
        assert_output_has "cfioshim: "
    done
    CFIO_RATIO=many run -2 "$CFIO" run -n 4 ./model
    assert_output_has "CFIO_RATIO='many'"
}

@test "the library is found beside the command, also through a link" {
    mkdir bin alone "a b"
    ln -s "$CFIO" bin/cfio
    run -0 bin/cfio run --dry-run -n 1 true
    assert_output_has "LD_PRELOAD=$(realpath "$SHIM") "
    cp "$CFIO" alone
    run -1 alone/cfio run -n 1 true
    assert_output_has "alone/libcfioshim.so: No such file"
    cp "$CFIO" "a b" && ln -s "$SHIM" "a b"
    run -1 "a b/cfio" run -n 1 true
    assert_output_has "a space or a colon"
}
