# Installs what scripts/packages.txt lists. Source it from the top of the checkout.

export BUILD=${BUILD:-build}
JOBS=${JOBS:-$(nproc)}
# Root's home is closed to the ordinary user that the install test runs as.
if ((EUID == 0)); then
    CACHE=/var/cache/cfioshim
else
    CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cfioshim
fi

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# packages SOURCE GROUP...
packages() {
    awk -v source="$1" -v groups=" ${*:2} " \
        '$2 == source && index(groups, " " $1 " ") { for (i = 3; i <= NF; i++) print $i }' \
        scripts/packages.txt
}

# install_debian SOURCE GROUP...: a user who cannot install may have the files from elsewhere, so
# that case only gets a note.
install_debian() {
    has apt-get || return 0
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    for name in $(packages "$@"); do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    if ((EUID != 0)); then
        if ! has sudo || ! sudo true; then
            say "That needs root. Going on without; if the build fails, ask for those packages."
            return 0
        fi
        apt=(sudo "${apt[@]}")
    fi
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# install_conda SOURCE GROUP...: makes or renews the environment $CACHE/SOURCE.
install_conda() {
    local prefix=$CACHE/$1 specs
    mapfile -t specs < <(packages "$@")
    [[ $(cat "$prefix/specs" 2>/dev/null) != "${specs[*]}" ]] || return 0
    say "Installing ${specs[*]} in $prefix"
    rm -rf "$prefix"
    micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${specs[@]}" &&
        echo "${specs[*]}" >"$prefix/specs"
}

# prepare GROUP...: keeps the user's MPI and NetCDF, and takes from Debian what they lack.
prepare() {
    local mpicc=${MPICC:-mpicc}
    install_debian debian "$@"
    if ! has "$mpicc" || [[ $("$mpicc" -show) == *-I/usr/lib/*/openmpi/* ]]; then
        install_debian openmpi stack "$@"
    elif ! has nc-config && [[ ! -x $(dirname "$(command -v "$mpicc")")/nc-config ]]; then
        install_debian serial stack
    fi
}

build() {
    make -s -j"$JOBS" "$@"
}

# count_tests TAP_FILE...
count_tests() {
    awk '/^ok .*# skip/ { skipped++; next } /^ok / { passed++ } /^not ok / { failed++ }
        END { printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : "" }' "$@"
}
