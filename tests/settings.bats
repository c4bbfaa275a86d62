#!/usr/bin/env bats
# The settings as a job meets them. tests/unit/settings.c covers the spellings.

load helpers

@test "docs/settings.md is current (make docs renews it)" {
    diff "$ROOT/docs/settings.md" "$BUILD/settings.md"
}
