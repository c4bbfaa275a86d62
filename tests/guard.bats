#!/usr/bin/env bats
# The job cannot tell that a file has yet to land, and nothing overtakes a commit.

load helpers
load testfs

# Adds steps that close a new file FILE while storage is held, and then take STEP... In those, @
# stands for the file's name.
after_close() {
    FILE=$format-${#steps[@]}.nc
    steps+=("$HOLD" "format=$format" "output=$FILE" "$RELEASE" "${@//@/$FILE}")
}

@test "another rank sees the whole file after a close, by every route" {
    local format route steps=()
    for format in "${FORMATS[@]}"; do
        for route in stat read fread mpi-read system popen fork vfork spawn; do
            after_close "1:$route=@"
        done
    done
    run -0 scenario "${steps[@]}"
    assert_forwarded
}

@test "a file is known by any spelling or link" {
    local format steps=()
    mkdir below
    ln -s . here
    for format in classic mpiio; do
        after_close 0:read=./below/../@
        after_close "1:read=$MOUNT//@"
        after_close 1:stat=here/here/@
        after_close 1:chdir=below 1:read=../@,@ 1:chdir=..
        ln -s "$format-${#steps[@]}.nc" "$format.symbolic"
        after_close "1:read=$format.symbolic"
        touch "$format-${#steps[@]}.nc"
        ln "$format-${#steps[@]}.nc" "$format.hard"
        after_close "1:read=$format.hard,@"
    done
    run -0 scenario "${steps[@]}"
    assert_forwarded
}

@test "a file can be renamed, linked, reopened and appended to at once" {
    local format steps=()
    for format in "${FORMATS[@]}"; do
        after_close "1:rename=@,$format.moved" "0:read=$format.moved"
        after_close "1:link=@,$format.linked" "0:read=$format.linked,@"
        after_close append=@ get put close "1:rename=@,$format.appended"
    done
    run -0 scenario "${steps[@]}"
    assert_forwarded
    for format in "${FORMATS[@]}"; do
        assert_whole "$format" "$format.moved"
        assert_whole "$format" "$format.appended" put put
    done
    assert_equal "$(markers)" ""
}

@test "a directory can be renamed or emptied at once" {
    mkdir old doomed
    run -0 scenario "$HOLD" format=classic output=old/a.nc "$RELEASE" 1:rename=old,new \
        "$HOLD" format=mpiio output=doomed/b.nc "$RELEASE" 1:remove-tree=doomed
    assert_ordered 2
    assert_forwarded
    assert_equal "$(list_files "$STORE")" new/a.nc
}

# The owner hears of a close a moment later; the stat follows that news.
@test "a descriptor of the program's own sees later writes, and stops costing when closed" {
    local format steps=()
    for format in classic mpiio pnetcdf; do
        steps+=("format=$format" "create=$format.nc" "1:keep-open=$format.nc" "$HOLD" "$RELEASE"
            put close "1:read-kept=$format.nc" 1:close-kept
            "create=$format-2.nc" "1:keep-open=$format-2.nc" 1:close-kept
            "1:print-size=$format-2.nc" "$HOLD" put close "$RELEASE")
    done
    run -0 scenario "${steps[@]}"
    assert_forwarded
}

@test "so does one that was opened before MPI_Init" {
    touch a.nc
    run -0 scenario -keep-open=a.nc "$HOLD" "$RELEASE" format=mpiio output=a.nc 1:read-kept=a.nc
    assert_forwarded
}

@test "no marker file, rename, delete or overwrite overtakes a close" {
    local format change count=0 steps=()
    for format in "${FORMATS[@]}"; do
        for change in touch=@.done symlink=@,@.latest link=old,@.link rename=old,@.renamed \
            unlink=old delete=old truncate=old rewrite=old utime=old chmod=@; do
            echo old >"$format-${#steps[@]}.nc.old"
            after_close "$((count++ % 2)):${change/old/@.old}"
        done
        echo old >"$format.pointer"
        steps+=("1:open-rw=$format.pointer")
        after_close 1:write-rw
        count=$((count + 1))
    done
    run -0 scenario "${steps[@]}"
    assert_ordered "$count"
    assert_forwarded
}

@test "nor with several servers, each with files of its own" {
    CLIENTS=4 SERVERS=2 run -0 scenario "$HOLD" format=classic-each output=a.nc "$RELEASE" \
        0:touch=a.done "$HOLD" format=mpiio output=b.nc format=netcdf4-each output=c.nc "$RELEASE" \
        3:touch=b.done
    assert_ordered 2
    assert_forwarded
}

@test "times that are set after a close stay" {
    run -0 scenario "$HOLD" format=classic output=a.nc "$RELEASE" 1:utime=a.nc
    assert_equal "$(stat -c %Y "$STORE/a.nc")" 1000000
    assert_forwarded
}

@test "the report charges a wait to the path that caused it" {
    run -0 scenario "$HOLD" format=classic output=a.nc fs=release=300 1:touch=slow.done
    run -0 "$CFIO" report "$REPORT"
    assert_output_has slow.done
}

@test "Fortran: inquire, read, a pointer file, a marker and a command wait; inputs do not" {
    require netcdff
    echo input >input
    echo old >pointer
    run -0 launch_shim "$CLIENTS" "$SERVERS" "$PROGRAMS/fortran_habits" files
    assert_ordered 3
    assert_forwarded
}

@test "Python: stat, read, copy, rename, a marker, a child and rmtree wait" {
    require_python mpi4py
    run -0 launch_shim "$CLIENTS" "$SERVERS" "$PYTHON" "$ROOT/tests/programs/python_habits.py" mpiio
    assert_ordered 5
    assert_forwarded
}

@test "Python: the same after netCDF4's close" {
    require_python mpi4py netCDF4
    run -0 launch_shim "$CLIENTS" "$SERVERS" "$PYTHON" "$ROOT/tests/programs/python_habits.py" netcdf
    assert_ordered 5
    assert_forwarded
}

assert_thread_files() {
    local file count=0
    for file in "$STORE/$1"-*.nc; do
        assert_whole "$1" "${file##*/}"
        count=$((count + 1))
    done
    assert_equal "$count" $((CLIENTS * 4 * 5))
}

@test "threads write, stat, fork and call system all at once" {
    run -0 scenario fs=rate=50000000 threads=mpiio threads=classic
    assert_thread_files mpiio
    assert_thread_files classic
    assert_forwarded
}

@test "so does an OpenMP region" {
    run -0 scenario fs=rate=50000000 openmp=classic
    assert_thread_files classic
    assert_forwarded
}
