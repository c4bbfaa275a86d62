#!/usr/bin/env bats
# The commands that the manual tells people to run. Their times are not judged here.

load helpers

@test "scripts/demo finds the two runs' files the same" {
    MPICC=$MPICC_PATH BUILD=${BUILD#"$ROOT"/} run -0 "$ROOT/scripts/demo" --size 128 --records 3 3>&-
    assert_output_has "The two history files are the same."
    assert_output_has "Time in output:"
}

@test "make bench measures a case and shows its data as forwarded" {
    run -0 make -s -C "$ROOT" MPICC="$MPICC_PATH" BUILD="${BUILD#"$ROOT"/}" bench BENCH_DIR="$PWD" \
        CASES=classic-4k 3>&-
    [[ ${lines[-1]} == "| classic-4k | "*" | 100% |" ]]
}
