#!/usr/bin/env bats
# The cmocka programs of tests/unit/.

load helpers

@test "unit tests pass under the sanitizers" {
    local source failed=()
    for source in "$ROOT"/tests/unit/*.c; do
        ROOT=$ROOT timeout -s KILL 300 "$BUILD/tests/unit/$(basename "$source" .c)" 3>&- || failed+=("$source")
    done
    assert_equal "${failed[*]}" ""
}
