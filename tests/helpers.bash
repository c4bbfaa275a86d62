# Shared by every .bats file: `load helpers`. To run one file:
#
#     make BUILD=build all test-programs && BUILD=build bats tests/model.bats
#
# Each test starts in an empty directory of its own. A file with its own setup() calls
# enter_scratch first. Variables for the tests never start with CFIO_, which is the product's.
#
# Variables
#   ROOT BUILD SHIM CFIO   the checkout, the build directory, the library, the command
#   PROGRAMS MODEL         the built tests/programs/, and the example model
#   MPI_KIND MPIRUN PYTHON "mpich" or "openmpi", its launcher, and the Python built for it
#   REPORT                 where the last preloaded launch wrote its JSON report
#
# Launching. The command may go on with `: -n K other`. Put settings in front:
# `CFIO_WAIT=all run -0 launch_shim 3 1 "$MODEL"`.
#   launch RANKS COMMAND...                  without the shim
#   launch_preloaded RANKS COMMAND...        with it; the settings decide how many are servers
#   launch_shim CLIENTS SERVERS COMMAND...   with it, on CLIENTS + SERVERS ranks
#   launch_both CLIENTS SERVERS COMMAND...   without it in direct/, then with it in shim/
#   launcher_pid                             of the latest launch, to signal one started with &
#   TEST_TIMEOUT   seconds until SIGKILL, which gives status 137 (120)
#   TEST_PRELOAD   LD_PRELOAD for preloaded launches ($SHIM)
#   TEST_STDIN     the launcher's input (/dev/null)
#   The arrays LAUNCH_PREFIX and LAUNCH_OPTIONS go before and after the launcher's name. If
#   TEST_HOOK names a file, it is sourced last: it can set them to send any suite to other hosts.
#
# Checking
#   assert_same_file A B      the same bytes; for NetCDF-4 and HDF5, the same `ncdump -s`
#   assert_same_outputs       direct/ and shim/ hold the same files (at least one) and no others
#   report FILTER             prints `jq -r FILTER` of the report
#   assert_report FILTER      the jq expression is true
#   assert_forwarded [BYTES]  at least BYTES (1) were forwarded, and none written directly
#   assert_direct [BYTES]     at least BYTES (1) were written directly, and none forwarded
#   assert_equal ACTUAL EXPECTED
#   assert_output_has TEXT, refute_output_has TEXT    in $output, after `run`
#   fail MESSAGE
#
# Skipping, with the reason
#   require LIBRARY...        names from config.mk: pnetcdf, netcdf_par, netcdff, hdf5, pio...
#   require_command NAME..., require_python MODULE..., require_mpi KIND, require_root

# shellcheck disable=SC2034,SC2154 # The .bats files use these variables, and bats sets others.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "$ROOT" && cd "${BUILD:-build}" && pwd)
SHIM=$BUILD/libcfioshim.so
CFIO=$BUILD/cfio
PROGRAMS=$BUILD/tests/programs
MODEL=$BUILD/examples/model
REPORT=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/report.json
LAUNCH_PREFIX=()
LAUNCH_OPTIONS=()

# shellcheck source=scripts/lib/stack.bash
source "$ROOT/scripts/lib/stack.bash"
load_stack "$BUILD"

enter_scratch() {
    mkdir -p "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    enter_scratch
}

fail() {
    printf '%s\n' "$*" >&2
    return 1
}

# launch_with PRELOAD RANKS COMMAND...
launch_with() {
    local preload=$1 ranks=$2
    shift 2
    # Descriptor 3 is bats's, which waits for every process that holds it.
    # shellcheck disable=SC2016 # The inner shell expands these.
    timeout -s KILL "${TEST_TIMEOUT:-120}" "${LAUNCH_PREFIX[@]}" \
        sh -c 'echo $$ >"$0" && exec "$@"' "${REPORT%/*}/launcher.pid" \
        env ${preload:+"LD_PRELOAD=$preload"} "$MPIRUN" "${LAUNCH_OPTIONS[@]}" -n "$ranks" "$@" \
        <"${TEST_STDIN:-/dev/null}" 3>&-
}

launcher_pid() {
    cat "${REPORT%/*}/launcher.pid"
}

launch() {
    launch_with "" "$@"
}

launch_preloaded() {
    rm -f "$REPORT"
    CFIO_REPORT=${CFIO_REPORT-$REPORT} launch_with "${TEST_PRELOAD:-$SHIM}" "$@"
}

launch_shim() {
    CFIO_SERVERS=$2 launch_preloaded $(($1 + $2)) "${@:3}"
}

launch_both() {
    mkdir -p direct shim
    (cd direct && launch "$1" "${@:3}") || fail "the run without the shim failed" || return
    (cd shim && launch_shim "$@") || fail "the run with the shim failed"
}

# The first line names the file. Nine and 17 digits tell any two floats or doubles apart.
dump_netcdf() {
    ncdump -s -p 9,17 "$1" >"$2" && sed -i 1d "$2"
}

assert_same_file() {
    if ! is_hdf5 "$1"; then
        cmp "$1" "$2"
        return
    fi
    local dump=${REPORT%/*}/dump
    dump_netcdf "$1" "$dump.1" && dump_netcdf "$2" "$dump.2" || return
    cmp -s "$dump.1" "$dump.2" || fail "$1 and $2 differ: $(diff "$dump.1" "$dump.2" | head -20)"
}

list_files() {
    find "$1" -type f -printf '%P\n' | sort
}

assert_same_outputs() {
    local names name
    names=$(list_files direct)
    [[ -n $names ]] || fail "the run without the shim wrote no file" || return
    assert_equal "$(list_files shim)" "$names" || return
    while IFS= read -r name; do
        assert_same_file "direct/$name" "shim/$name" || return
    done <<<"$names"
}

report() {
    jq -r "$1" "$REPORT"
}

assert_report() {
    [[ $(report "$1") == true ]] || fail "not true of the report: $1" \
        "$(report 'with_entries(select(.value | scalars)) | tojson')"
}

assert_forwarded() {
    assert_report ".bytes_forwarded >= ${1:-1} and .bytes_direct == 0"
}

assert_direct() {
    assert_report ".bytes_direct >= ${1:-1} and .bytes_forwarded == 0"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

assert_output_has() {
    [[ $output == *"$1"* ]] || fail "'$1' is not in the output: $output"
}

refute_output_has() {
    [[ $output != *"$1"* ]] || fail "'$1' is in the output: $output"
}

require() {
    local library
    for library; do
        [[ " $HAVE " == *" $library "* ]] || skip "this stack has no $library"
    done
}

require_command() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip "$name is not installed"
    done
}

require_python() {
    local module
    for module; do
        "$PYTHON" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$module'))" ||
            skip "$PYTHON has no $module"
    done
}

require_mpi() {
    [[ $MPI_KIND == "$1" ]] || skip "only for $1"
}

require_root() {
    ((EUID == 0)) || skip "needs root"
}

if [[ -n ${TEST_HOOK-} ]]; then
    # shellcheck source=/dev/null
    source "$TEST_HOOK"
fi
