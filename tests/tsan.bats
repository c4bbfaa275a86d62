#!/usr/bin/env bats
# Clients and servers under ThreadSanitizer. tests/tsan.mk builds them.

load helpers
load testfs

sanitized_scenario() {
    # UCX's memory hooks and its probe of process_vm_readv both crash the sanitizer.
    export UCX_MEM_EVENTS=no UCX_TLS=self,posix,sysv,tcp UCX_NET_DEVICES=lo
    # Open MPI's TCP layer takes its own locks in both orders.
    export OMPI_MCA_btl=self,vader
    export TSAN_OPTIONS="log_path=$BATS_TEST_TMPDIR/race"
    # Only a sanitized program can load this library, and only without address randomization.
    CFIO_SERVERS=2 CFIO_REPORT=$REPORT launch 4 setarch -R env "LD_PRELOAD=$BUILD/tsan/libcfioshim.so" \
        "$BUILD/tsan/tests/programs/scenario" unsetenv=LD_PRELOAD "$@"
}

@test "no data race among threads that write, read, fork and call system" {
    local format steps=()
    for format in "${FORMATS[@]}"; do
        steps+=("$HOLD" "format=$format" "output=$format.nc" "$RELEASE" "append=$format.nc"
            get put sync close "1:read=$format.nc" "0:touch=$format.done")
    done
    run sanitized_scenario "${steps[@]}" threads=mpiio threads=classic
    assert_equal "$(find "$BATS_TEST_TMPDIR" -maxdepth 1 -name 'race.*' -exec cat {} +)" ""
    assert_equal "$status" 0
    assert_forwarded
}
