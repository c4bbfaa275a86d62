#!/usr/bin/env bats
# A short seeded run of each target in tests/fuzz/. FUZZ_SECONDS=600 makes it a long one.

load helpers

@test "fuzz targets run clean" {
    require_command clang
    local source bound=(-runs=100000)
    [[ -z ${FUZZ_SECONDS-} ]] || bound=("-max_total_time=$FUZZ_SECONDS")
    for source in "$ROOT"/tests/fuzz/*.c; do
        run -0 "$BUILD/tests/fuzz/$(basename "$source" .c)" -seed=1 -use_value_profile=1 \
            -len_control=0 -max_len=400 -timeout=60 "${bound[@]}"
        assert_output_has "DONE"
    done
}
