# For the tests of the promises: `load helpers`, then `load testfs`. Each test runs in a fresh
# mount of programs/testfs.c, usually with programs/scenario.c as its model.
#
# They prove order, not speed. While storage is held no dataset can land, so a program that gets
# as far as its release has not waited. The release takes effect a little later, to give a call
# that should wait the time to go wrong, and the journal then shows which came first.
#
#   STORE      the backing directory, which shows what has really been written
#   FORMATS    one of each way in: replay, MPI-IO, and the libraries on top of that
#   HOLD, RELEASE    steps
#   storage ORDER                gives testfs an order
#   scenario STEP...             runs it under the shim, with TEST_CLIENTS (2) and TEST_SERVERS (1)
#   start_scenario STEP...       the same in the background, printing to LOG; then `finish`
#   rank_pid RANK                of that launch; the servers are the last ranks
#   eventually COMMAND...        waits until it succeeds
#   assert_whole FORMAT FILE [STEP...]   equals a direct run's file, of one record or those steps
#   assert_ordered COUNT         that many releases were followed by writes, and only then a change
#   markers                      prints the pending markers

# shellcheck disable=SC2034,SC2154 # The .bats files use these variables, and bats sets others.

SCENARIO=$PROGRAMS/scenario
FORMATS=(classic netcdf4 mpiio pnetcdf parallel)
HOLD=fs=hold
RELEASE=fs=release=30
CLIENTS=${TEST_CLIENTS:-2}
SERVERS=${TEST_SERVERS:-1}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*" || return
        sleep 0.02
    done
}

mount_testfs() {
    require fuse3 pnetcdf netcdf_par openmp
    [[ -w /dev/fuse ]] || skip "this user may not mount FUSE file systems"
    STORE=$BATS_TEST_TMPDIR/store MOUNT=$BATS_TEST_TMPDIR/mount
    JOURNAL=$BATS_TEST_TMPDIR/journal LOG=$BATS_TEST_TMPDIR/log PIDS=$BATS_TEST_TMPDIR/pids
    mkdir "$STORE" "$MOUNT" "$PIDS"
    ulimit -c 0
    "$PROGRAMS/testfs" "$STORE" "$MOUNT" "$JOURNAL" 3>&- &
    TESTFS_PID=$!
    eventually test -d "$MOUNT/.testfs"
    cd "$MOUNT" || return
}

setup() {
    mount_testfs
}

teardown() {
    [[ -n ${TESTFS_PID-} ]] || return 0
    cd /
    if [[ -n ${JOB_PID-} ]]; then
        cat "$LOG"
        # shellcheck disable=SC2046 # one word for each process
        kill -KILL "$(launcher_pid)" $(cat "$PIDS"/*) 2>/dev/null || true
    fi
    # This also fails any write that is still held. Its auto_unmount needs the mount to exist.
    fusermount3 -uzq "$MOUNT" || true
    kill -KILL "$TESTFS_PID" 2>/dev/null || true
    wait "$TESTFS_PID" 2>/dev/null || true
}

storage() {
    [[ ! -e $MOUNT/.testfs/$1 ]]
}

scenario() {
    launch_shim "$CLIENTS" "$SERVERS" "$SCENARIO" "$@"
}

start_scenario() {
    rm -f "$PIDS"/*
    : >"$LOG"
    # shellcheck disable=SC2016 # The inner shell expands these.
    launch_shim "$CLIENTS" "$SERVERS" sh -c \
        'echo $$ >"$0/${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" && exec "$@"' "$PIDS" \
        "$SCENARIO" "$@" >>"$LOG" 2>&1 &
    JOB_PID=$!
}

rank_pid() {
    cat "$PIDS/$1"
}

has_ended() {
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

# Sets $status and $output as `run` does, once no rank is left.
finish() {
    local file
    status=0
    wait "$JOB_PID" || status=$?
    for file in "$PIDS"/*; do
        eventually has_ended "$(<"$file")" || return
    done
    output=$(<"$LOG")
    JOB_PID=
}

has_said() {
    grep -qx "$1" "$LOG"
}

markers() {
    find "$STORE" -name '.*.cfio-pending' -printf '%P\n' | sort
}

# reference FORMAT STEP...: prints the path of a direct run's file, made once for all tests.
reference() {
    local directory="$BATS_RUN_TMPDIR/reference/$*"
    if [[ ! -d $directory ]]; then
        mkdir -p "$directory"
        (cd "$directory" && launch 1 "$SCENARIO" "format=$1" create=file.nc "${@:2}" close >&2)
    fi
    echo "$directory/file.nc"
}

assert_whole() {
    local expected steps=("${@:3}")
    expected=$(reference "$1" "${steps[@]:-put}")
    cmp -s "$expected" "$STORE/$2" || assert_same_file "$expected" "$STORE/$2"
}

assert_ordered() {
    local found
    found=$(awk '
        $1 == "order" { released = $2 ~ /^release/; written = 0; change = ""; next }
        !released || $2 ~ /\.cfio-|\.lock/ { next } # Open MPI makes the latter as it opens a file.
        $2 ~ /\.nc$/ && $1 ~ /^(write|truncate|create)$/ {
            if (change) { print "\"" change "\" overtook \"" $0 "\""; exit }
            written = written || $1 == "write"
            next
        }
        !change { change = $0; count += written }
        END { print count + 0 }' "$JOURNAL")
    assert_equal "$found" "$1"
}
