#!/usr/bin/env bats
# Builds and installs outside the checkout as an ordinary user, and runs the main job from there.
# The tests follow one another. .ci/run names the compilers; both sources are the committed HEAD.

load ../tests/helpers

setup_file() {
    # Bats's own directories are closed to other users.
    PLACE=$(mktemp -d)
    export PLACE INSTALLED=$PLACE/prefix
    make -s -C "$ROOT" dist DISTDIR="$PLACE"
    git clone -q --no-hardlinks "$ROOT" "$PLACE/clone"
    ((EUID != 0)) || chown -R nobody "$PLACE"
}

teardown_file() {
    rm -rf "$PLACE"
}

setup() {
    cd "$PLACE" || return
}

as_user() {
    local switch=()
    ((EUID != 0)) || switch=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    timeout -s KILL 900 env -u BUILD PATH=/usr/bin:/bin HOME="$PLACE" TMPDIR="$PLACE" \
        "${switch[@]}" "$@" </dev/null 3>&-
}

# The strict flags cover the configurations that scripts/lint does not build.
user_make() {
    as_user make -s -j"$(nproc)" CFLAGS="-O2 -Werror" "$@"
}

check_shim_run() {
    assert_same_file direct.nc shim.nc
    assert_forwarded
    rm shim.nc "$REPORT"
}

# main_job SOURCE FLAVOR FORMAT...
main_job() {
    local format model=("$PLACE/$1/build/examples/model" --size 101 --records 3 --steps 2)
    load_stack "$1/build"
    REPORT=$PLACE/report.json
    for format in "${@:3}"; do
        rm -f direct.nc
        as_user "$MPIRUN" -n 3 "${model[@]}" --format "$format" --output direct.nc
        as_user env LD_PRELOAD="$INSTALLED/lib/cfioshim/$2/libcfioshim.so" CFIO_REPORT="$REPORT" \
            CFIO_RATIO=3 "$MPIRUN" -n 4 "${model[@]}" --format "$format" --output shim.nc
        check_shim_run
    done
    as_user env CFIO_REPORT="$REPORT" "$INSTALLED/bin/cfio.$2" run -n 3 "${model[@]}" \
        --format "$format" --output shim.nc
    check_shim_run
}

@test "the tarball builds, installs and runs the main job" {
    local source=cfioshim-$VERSION
    as_user tar -xzf "$source.tar.gz"
    user_make -C "$source" MPICC="${MPICH_MPICC:-$OPENMPI_MPICC}" all build/examples/model
    # Without MPICC, as after sudo: it must not fall back on the MPI of this PATH.
    user_make -C "$source" install PREFIX="$INSTALLED" FLAVOR=first
    grep -qF "${MPICH_MPICC:-$OPENMPI_MPICC}" "$source/build/config.sh"
    rm "$source"/build/{cfio,libcfioshim.so}
    main_job "$source" first classic netcdf4 mpiio pnetcdf parallel
    run -0 as_user "$INSTALLED/bin/cfio" --version
    assert_output_has "$VERSION"
    run -1 grep -r @VERSION@ "$INSTALLED/share/man" "$INSTALLED/share/modulefiles"
}

@test "a clone builds for another MPI and installs beside the first" {
    user_make -C clone MPICC="$OPENMPI_MPICC" PREFIX="$INSTALLED" install build/examples/model
    main_job clone openmpi classic netcdf4 mpiio pnetcdf parallel
    main_job "cfioshim-$VERSION" first classic
    assert_equal "$(realpath "$INSTALLED/bin/cfio")" "$INSTALLED/lib/cfioshim/first/cfio"
}

@test "the modulefile selects its flavor" {
    # shellcheck disable=SC2016 # The inner shell expands these.
    run -0 as_user bash -ec 'source /usr/share/modules/init/bash
        module use "$INSTALLED/share/modulefiles"
        module load cfioshim/openmpi
        command -v cfio
        LD_PRELOAD=libcfioshim.so cat /proc/self/maps'
    assert_output_has "$INSTALLED/lib/cfioshim/openmpi/cfio"
    assert_output_has "$INSTALLED/lib/cfioshim/openmpi/libcfioshim.so"
}

@test "DESTDIR stages an install that names only PREFIX" {
    user_make -C clone install DESTDIR="$PLACE/staging area" PREFIX=/opt/cfio
    [[ -x "staging area/opt/cfio/bin/cfio" && -s "staging area/opt/cfio/lib/libcfioshim.so" ]]
    run -1 grep -r "$PLACE/staging" "staging area"
    run -2 user_make -C clone install PREFIX=relative
    assert_output_has "PREFIX must be an absolute path"
}

@test "uninstall leaves the other flavor working, and at last nothing" {
    user_make -C "cfioshim-$VERSION" uninstall PREFIX="$INSTALLED" FLAVOR=first
    assert_equal "$(realpath "$INSTALLED/bin/cfio")" "$INSTALLED/lib/cfioshim/openmpi/cfio"
    [[ -s $INSTALLED/lib/libcfioshim.so && -s $INSTALLED/share/man/man1/cfio.1 ]]
    user_make -C clone uninstall PREFIX="$INSTALLED"
    assert_equal "$(find "$INSTALLED" ! -type d)" ""
}

@test "a build with a serial NetCDF and no PnetCDF runs the main job" {
    user_make -C clone MPICC="$OPENMPI_MPICC" NETCDF_PACKAGE=netcdf PNETCDF=no \
        PREFIX="$INSTALLED" FLAVOR=serial install build/examples/model
    run -1 grep -E 'HAVE=.*(pnetcdf|netcdf_par)' clone/build/config.sh
    main_job clone serial classic netcdf4 mpiio
}
