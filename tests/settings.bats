#!/usr/bin/env bats
# The settings as a job meets them. tests/unit/settings.c covers the spellings.

load helpers

@test "docs/settings.md is current (make docs renews it)" {
    diff "$ROOT/docs/settings.md" "$BUILD/settings.md"
}

TINY=(--format classic --size 16 --records 1 --steps 1)

@test "a bad setting stops the job at the start, with one message" {
    local setting
    for setting in CFIO_BUFFER_SIZE=lots CFIO_REPORT=missing/run.json; do
        run ! launch_shim 3 1 env "$setting" "$MODEL" "${TINY[@]}"
        ((status != 137))
        assert_equal "$(grep -c "cfioshim.*${setting%=*}" <<<"$output")" 1
        [[ ! -e history.nc ]]
    done
}

@test "an unknown name gets one warning with the nearest real one" {
    CFIO_BUFER_SIZE=1G run -0 launch_shim 3 1 "$MODEL" "${TINY[@]}"
    assert_equal "$(grep -c "CFIO_BUFER_SIZE.*CFIO_BUFFER_SIZE" <<<"$output")" 1
    assert_forwarded
}

@test "CFIO_EXCLUDE leaves a directory's files to the real library" {
    mkdir restart
    export CFIO_EXCLUDE='*.log:restart'
    local format
    for format in classic mpiio; do
        launch_shim 2 1 "$MODEL" "${TINY[@]}" --format "$format" --output "$PWD/restart/$format"
        assert_report '.bytes_forwarded == 0'
        [[ -s restart/$format ]]
        launch_shim 2 1 "$MODEL" "${TINY[@]}" --format "$format" --output "$format"
        assert_forwarded
        cmp "$format" "restart/$format"
    done
}
