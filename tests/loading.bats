#!/usr/bin/env bats
# The library as a preload: what it needs and exports, other MPIs, and other PMPI tools.

load helpers

PRELOADS=$BUILD/tests/preloads

exports() {
    nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u
}

@test "the library needs only glibc at load time" {
    run -0 readelf -d "$SHIM"
    assert_output_has NEEDED
    assert_equal "$(grep NEEDED <<<"$output" | grep -vE '\[(lib(c|m|dl|rt|pthread)\.so|ld)')" ""
    assert_equal "$(nm -Du "$SHIM" | awk '$1 == "U" && $2 !~ /@GLIBC_/')" ""
}

@test "the library exports wrappers and cfioshim_serve, and nothing else" {
    local libc others
    libc=$(ldd "$SHIM" | awk '$1 ~ /^libc\.so/ { print $3 }')
    others=$(comm -23 <(exports "$SHIM") <(exports "$libc") |
        grep -vE '^(P?MPI[IX]?_|[op]?mpi_|nc(mpi)?_|H5)')
    assert_equal "$others" cfioshim_serve
}

@test "each function that takes a communicator is wrapped under both names" {
    local declared
    # The compiler lists the prototypes, which checks the generator's own reading of mpi.h.
    printf '#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n' >header.c
    MPICH_CC=gcc OMPI_CC=gcc "$MPICC_PATH" -aux-info prototypes -fsyntax-only header.c
    declared=$(sed -nE 's/.* (P?MPIX?_\w+) \((.*, )?MPI_Comm[,)].*/\1/p' prototypes |
        grep -vE 'Comm_(c2f|toint)$' | sort -u)
    (($(wc -l <<<"$declared") > 240))
    assert_equal "$(comm -23 - <(exports "$SHIM") <<<"$declared")" ""
}

@test "each PMPI_ wrapper has its MPI_ entry point" {
    assert_equal "$(exports "$SHIM" | sed -n 's/^PMPI/MPI/p' | comm -23 - <(exports "$SHIM"))" ""
}

@test "it is inert in a shell and its children, even with bad settings" {
    LD_PRELOAD=$SHIM LD_BIND_NOW=1 CFIO_RATIO=bad CFIO_REPORT=report run -3 \
        bash -c 'echo text >a && mv a b && cat b && ls /proc/$$/task | wc -l && ls && exit 3'
    assert_equal "$output" $'text\n1\nb'
}

@test "it is inert in the launcher and in ranks that never call MPI_Init" {
    run -0 launch_preloaded 2 echo plain
    assert_equal "$output" $'plain\nplain'
}

@test "under an MPI of another ABI it stops with a message" {
    LD_PRELOAD="$SHIM $PRELOADS/other_mpi_FOREIGN.so" run -1 "$PRELOADS/init_only"
    assert_output_has "other_mpi_FOREIGN.so, which has another ABI"
    refute_output_has "started"
}

@test "under a later MPI standard it stops with a message" {
    LD_PRELOAD="$SHIM $PRELOADS/other_mpi_NEWER.so" run -1 "$PRELOADS/init_only"
    assert_output_has "which is MPI 99.0"
}

@test "a serial program's stub of MPI works as before" {
    LD_PRELOAD="$SHIM $PRELOADS/other_mpi_SERIAL.so" run -0 "$PRELOADS/init_only"
    assert_equal "$output" "the other MPI started"
}

# stack PRELOAD...: the shim must work in this stack.
stack() {
    TEST_PRELOAD="$*" run -0 launch_shim 3 1 "$PROGRAMS/roles" output
    assert_equal "$(od -An -td4 output | xargs)" "3 3 3"
    assert_report '.clients == 3 and .bytes_forwarded >= 12'
}

@test "a profiler in front of the shim sees the program's calls and its world" {
    stack "$PRELOADS/profiler.so" "$SHIM"
    assert_output_has "profiler: 3 ranks, 3 reductions, 3 opens"
}

@test "a profiler behind the shim sees the same" {
    stack "$SHIM" "$PRELOADS/profiler.so"
    assert_output_has "profiler: 3 ranks, 3 reductions, 3 opens"
}

@test "a tool that defines the PMPI_ names too sees the clients from in front" {
    stack "$PRELOADS/tracer.so" "$SHIM"
    assert_equal "$(cat trace)" xxx
}

@test "from behind, such a tool sees the servers as well" {
    stack "$SHIM" "$PRELOADS/tracer.so"
    assert_equal "$(cat trace)" xxxx
}
