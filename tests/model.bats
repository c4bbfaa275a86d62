#!/usr/bin/env bats
# The main job: the example model writes the same files through the servers as by itself.

load helpers

# With MPICH's default algorithms, which the other files trade for speed on few cores.
unset MPIR_CVAR_DEVICE_COLLECTIVES

# 101 rows divide unevenly among 3 ranks.
SMALL=(--size 101 --records 4 --steps 3)
FIELD_BYTES=$((101 * 101 * 4 * 2 * 4))

same_history() {
    local servers
    for servers in 1 2; do
        rm -rf direct shim
        run -0 launch_both 3 "$servers" "$MODEL" --format "$1" "${SMALL[@]}"
        assert_equal "$(grep -c '^model: 3 ranks' <<<"$output")" 2
        assert_same_outputs
        assert_report ".clients == 3 and .servers == $servers"
        assert_forwarded "$FIELD_BYTES"
    done
}

@test "model: classic NetCDF" {
    same_history classic
}

@test "model: deflated NetCDF-4" {
    same_history netcdf4
    run -0 ncdump -hs shim/history.nc
    assert_output_has "u:_DeflateLevel = 1"
}

@test "model: MPI-IO" {
    same_history mpiio
}

@test "model: PnetCDF" {
    require pnetcdf
    same_history pnetcdf
}

@test "model: parallel NetCDF-4" {
    require netcdf_par
    same_history parallel
}

@test "model: CFIO_RATIO=3 on 4 ranks gives the files of 3 ranks" {
    launch 3 "$MODEL" "${SMALL[@]}" --output direct.nc
    CFIO_RATIO=3 run -0 launch_preloaded 4 "$MODEL" "${SMALL[@]}" --output shim.nc
    assert_output_has "model: 3 ranks"
    assert_same_file direct.nc shim.nc
    assert_forwarded "$FIELD_BYTES"
}

@test "model: fields larger than the buffer stream through" {
    local format
    for format in classic mpiio; do
        CFIO_BUFFER_SIZE=256k launch_both 3 1 "$MODEL" --format "$format" --output "$format" \
            --size 701 --records 2 --steps 1
        assert_forwarded $((701 * 701 * 4 * 2 * 2))
    done
    assert_same_outputs
}

@test "model: a second run replaces a longer history file" {
    local format
    for format in classic netcdf4 mpiio; do
        launch_both 2 1 "$MODEL" --format "$format" --output "$format" --size 120 --records 5 --steps 1
        launch_both 2 1 "$MODEL" --format "$format" --output "$format" "${SMALL[@]}"
        assert_forwarded "$FIELD_BYTES"
    done
    assert_same_outputs
}

@test "the comparison of files tells different histories apart" {
    local format
    for format in classic netcdf4; do
        launch 1 "$MODEL" --format "$format" "${SMALL[@]}" --output a.nc
        launch 1 "$MODEL" --format "$format" "${SMALL[@]}" --output b.nc --steps 4
        run -1 assert_same_file a.nc b.nc
    done
}
