#!/usr/bin/env bats
# The report that a job writes, and `cfio report`.

load helpers

# Written by the first release. Every later one must read it, so it is never regenerated.
SAMPLE=$ROOT/tests/inputs/report-v1.json

# refused FILTER TEXT: the sample, changed by jq, is refused with that text and no page is written.
refused() {
    jq "$1" "$SAMPLE" >damaged.json
    run -1 "$CFIO" report --html page.html damaged.json
    assert_output_has "damaged.json"
    assert_output_has "$2"
    [[ ! -e page.html ]]
}

keys_of() {
    jq -r '[paths | map(strings) | join(".")] | unique[]' "$1"
}

@test "a job's report adds up, and cfio report repeats the job's summary" {
    CFIO_EXCLUDE='out.2.*' run -0 launch_shim 3 2 "$PROGRAMS/paced" rush
    local summary
    summary=$(sed -n '2,$s/^cfioshim: //p' <<<"$output")
    assert_output_has "12.0 MiB forwarded, 6.00 MiB written directly; the servers were busy"
    assert_output_has "the model waited"
    assert_output_has "out.2.0.nc and 2 other files: "
    assert_report '[.version, .clients, .servers] == [1, 3, 2]'
    assert_report '[.bytes_forwarded, .bytes_direct] == [12, 6 | . * 1048576]'
    assert_report '([.files[].bytes_forwarded] | add) == .bytes_forwarded'
    assert_report '([.by_server[].bytes_written] | add) == .bytes_forwarded'
    assert_report '.reasons[0].reason | contains("CFIO_EXCLUDE")'
    assert_report '.timeline | [.call, .fill_max, .busy_max | add > 0] | all'
    assert_equal "$(comm -23 <(keys_of "$SAMPLE" | sort) <(keys_of "$REPORT" | sort))" ""

    run -0 "$CFIO" report "$REPORT"
    assert_equal "${lines[0]}" "3 clients and 2 servers"
    assert_output_has "$(sed -n '/^stepped/,$p' <<<"$summary")"
    assert_output_has "out.1.2.nc"
}

@test "a job that writes nothing is told so, and a quiet one hears nothing" {
    run -0 launch_shim 1 1 "$PROGRAMS/roles"
    assert_output_has "nothing was forwarded"
    assert_output_has "cfio doctor"
    CFIO_VERBOSE=0 run -0 launch_shim 1 1 "$PROGRAMS/roles" output
    refute_output_has cfioshim
    assert_forwarded
}

@test "a report that cannot be written costs a message, not the job" {
    CFIO_REPORT=/dev/full run -0 launch_shim 1 1 "$PROGRAMS/roles" output
    assert_output_has "cannot write the report /dev/full (CFIO_REPORT): No space left"
}

@test "the program's decimal comma stays out of the report, and stays the program's" {
    require_command localedef
    localedef -i de_DE -f ISO-8859-1 ./comma || skip "no locale sources"
    run -0 launch_shim 1 1 env LOCPATH="$PWD" LC_ALL=comma "$PROGRAMS/paced" locale
    assert_output_has "half is 0,5"
    assert_output_has "6.00 MiB forwarded"
    assert_report '.elapsed_s > 0'
}

@test "version 1 is read, also with members that a later release added" {
    "$CFIO" report "$SAMPLE" >expected
    sed -E 's/(": [0-9]+),/\1.0,/g' "$SAMPLE" | "$CFIO" report - | cmp - expected
    cmp expected "$ROOT/tests/inputs/report-v1.txt"
    jq '.new = [1] | .files[].new = {} | .counters.new = 1' "$SAMPLE" | "$CFIO" report - | cmp - expected
}

@test "the manual describes every member" {
    local key
    for key in $(keys_of "$SAMPLE" | tr . '\n' | sort -u); do
        grep -q "\`$key\`" "$ROOT/docs/report.md" || fail "$key is not described"
    done
}

@test "a damaged report gets an error that says where" {
    refused 'del(.version)' "not a cfioshim report"
    refused '[.]' "not a cfioshim report"
    refused '.version = 2' "has version 2"
    refused 'del(.clients)' ".clients is missing"
    refused '.servers = 4294967296' ".servers is not"
    refused '.bytes_direct = -1' ".bytes_direct is not"
    refused '.elapsed_s = "1,5"' ".elapsed_s is not"
    refused '.waits = null' ".waits is not an object"
    refused '.files[1].path = 7' ".files[1].path is not a string"
    refused '.files[0] = 7' ".files[0].path is missing"
    refused '.files = [.files[0] + {i: range(257)}]' ".files is not"
    refused '.timeline.bin_s = 0' ".timeline.bin_s is not"
    refused '.timeline.guard += [0]' ".timeline.guard is not"
    refused '.timeline.call[0] = 1.5' ".timeline.call is not"

    head -c 1000 "$SAMPLE" >cut.json
    run -1 "$CFIO" report cut.json
    assert_output_has "cut.json is damaged"
    run -1 "$CFIO" report absent.json
    assert_output_has "absent.json: No such file"
    run -1 "$CFIO" report .
    assert_output_has "Is a directory"
}

@test "the page never replaces its report, and a failed write is an error" {
    cp "$SAMPLE" run.json
    run -2 "$CFIO" report --html run.json ./run.json
    run -1 "$CFIO" report --html run.json run.html
    cmp run.json "$SAMPLE"
    run -1 "$CFIO" report --html /dev/full run.json
    assert_output_has "No space left"
}

@test "names stay text, in a terminal and in the page" {
    jq --arg name $'<script>x</script>&"\e[2J\n' \
        '(.files[], .reasons[]).path = $name | (.files[], .reasons[]).reason = $name
         | .by_server[].host = $name | .advice[] = $name' "$SAMPLE" >'<img>.json'
    run -0 "$CFIO" report '<img>.json'
    assert_output_has '<script>x</script>&"\x1b[2J\x0a'
    refute_output_has $'\e'
    run -0 "$CFIO" report --html - '<img>.json'
    assert_output_has '&#60;script&#62;x&#60;/script&#62;&#38;&#34;\x1b[2J\x0a'
    refute_output_has "<script"
    refute_output_has "<img"
}

@test "the page of 10,000 ranks is small and self-contained" {
    jq '.clients = 9375 | .servers = 625 | .by_server = [.by_server[0] + {server: range(625)}]
        | .files = [.files[0] + {path: "\("long/" * 70)\(range(256))"}]
        | .timeline |= map_values(if type == "array"
            then [range(256) | . * 37 % 101 / 505] else . end)' "$SAMPLE" >large.json
    run -0 "$CFIO" report --html - large.json
    ((${#output} < 80000))
    assert_output_has "<svg"
    assert_output_has "The first 20 of 625 rows"
    run -1 grep -E 'src=|href=|url\(|https?:|nan|inf\b' <<<"$output"
}
