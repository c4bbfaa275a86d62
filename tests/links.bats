#!/usr/bin/env bats
# The links' contract, from tests/links/. verbs.bats runs it on the third back end.

load helpers

CONTRACT=$BUILD/tests/links/contract

@test "links over shared memory keep the contract" {
    "$CONTRACT" shm
}

@test "links over TCP keep the contract" {
    "$CONTRACT" tcp
}

@test "another user's process cannot attach to a hub" {
    require_root
    "$CONTRACT" shm another-user
}
