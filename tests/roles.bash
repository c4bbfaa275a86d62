# assert_roles COUNT...: $output of programs/roles.c shows one world, of executables with these
# numbers of ranks.
# shellcheck disable=SC2154 # bats sets it.
assert_roles() {
    local count size=0 rank=0 executable=0 expected=()
    for count; do ((size += count)); done
    for count; do
        for (( ; count > 0; count--)); do
            expected+=("rank $((rank++)) of $size, executable $executable")
        done
        executable=$((executable + 1))
    done
    assert_equal "$(grep -o 'rank .* executable [-0-9]*' <<<"$output" | sort -V)" \
        "$(printf '%s\n' "${expected[@]}")"
}
