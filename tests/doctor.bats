#!/usr/bin/env bats
# `cfio doctor`, with programs and libraries that are wrong in one way each.

load helpers

# build OUTPUT SOURCE OPTION...
build() {
    cc -x c - -x none -o "$1" -L. -Wl,--no-as-needed,-rpath,"$PWD" "${@:3}" <<<"$2"
}

MAIN='int main(void) { return 0; }'

# assert_finding VERDICT TOPIC TEXT: that line is there, and a remedy follows unless it is "ok".
assert_finding() {
    local found
    found=$(grep -A1 -E "^$1 +$2 " <<<"$output") || fail "no '$1 $2' in: $output" || return
    [[ $found == *"$3"* ]] || fail "'$3' is not in: $found" || return
    [[ $1 == ok || $found == *remedy:* ]] || fail "no remedy in: $found"
}

@test "a good installation and program have no fault, with or without RDMA" {
    run -0 "$CFIO" doctor
    assert_finding ok install "$VERSION"
    assert_finding ok MPI "with the ABI of"
    assert_output_has RDMA
    assert_output_has "ulimit -l"
    run -0 "$CFIO" doctor "$MODEL"
    assert_finding ok program dynamically
    assert_finding ok MPI "with the ABI of"
    assert_finding ok NetCDF "version 4."
    LD_PRELOAD=$SHIM PATH=${MODEL%/*}:$PATH run -0 "$CFIO" doctor model
    assert_finding ok NetCDF "version 4."
}

@test "a missing or broken library is a fault" {
    cp "$CFIO" .
    run -1 ./cfio doctor
    assert_finding FAULT install "No such file"
    head -c 100 "$SHIM" >libcfioshim.so
    run -1 ./cfio doctor
    assert_finding FAULT install "does not load"
}

@test "a static program, and a static MPI, are faults" {
    build static "$MAIN" -static
    run -1 "$CFIO" doctor ./static
    assert_finding FAULT program statically
    build model "int PMPI_Init(void) { return 0; } $MAIN"
    run -1 "$CFIO" doctor ./model
    assert_finding FAULT MPI statically
}

@test "an MPI of another ABI or a later standard is a fault" {
    local source='int PMPI_Get_version(int *a, int *b) { *a = 99; return *b = 0; }'
    build libmpi.so "$source" -shared -fPIC
    build model "$MAIN" -lmpi
    run -1 env -u LD_LIBRARY_PATH "$CFIO" doctor ./model
    assert_finding FAULT MPI "does not have the ABI"
    assert_output_has "make MPICC="
    build libmpi.so "int MPIR_Dup_fn, ompi_mpi_comm_world; $source" -shared -fPIC
    run -1 env -u LD_LIBRARY_PATH "$CFIO" doctor ./model
    assert_finding FAULT MPI "is MPI 99.0"
}

@test "an old or static NetCDF gets a note" {
    build libnetcdf.so 'char *nc_inq_libvers(void) { return "4.7.4 of 2020"; }' -shared -fPIC
    build model "$MAIN" -lnetcdf
    run -0 env -u LD_LIBRARY_PATH "$CFIO" doctor ./model
    assert_finding note NetCDF "version 4.7.4"
    build model "char *text = \"NetCDF: Not a valid ID\"; $MAIN" -s
    run -0 "$CFIO" doctor ./model
    assert_finding note NetCDF statically
}

@test "a program that cannot start, or would ignore the preload, is a fault" {
    build libgone.so "" -shared
    build model "$MAIN" -lgone
    rm libgone.so
    run -1 "$CFIO" doctor ./model
    assert_finding FAULT program "needs libgone.so"
    build model "$MAIN" && chmod g+s model
    run -1 "$CFIO" doctor ./model
    assert_finding FAULT program set-group-ID
    touch empty
    for name in absent empty .; do
        run -1 "$CFIO" doctor "$name"
        assert_finding FAULT program "$name"
    done
}

@test "a script is not run, and gets a note" {
    printf '#!/bin/sh\ntouch ran\n' >script && chmod +x script
    run -0 "$CFIO" doctor ./script
    assert_finding note program "a script"
    [[ ! -e ran ]]
}

@test "with an RDMA device, a low ulimit -l gets a note" {
    [[ $(uname -m) == x86_64 ]] || skip "the Soft-RoCE guest needs x86-64"
    require_command qemu-system-x86_64 busybox cpio
    # shellcheck disable=SC2016 # The inner shell expands these.
    run -0 "$ROOT/scripts/soft-roce-vm" sh -c 'ulimit -l 64 && "$0" doctor "$1"' "$CFIO" "$MODEL" 3>&-
    assert_finding ok RDMA "active port"
    assert_finding note "ulimit -l" "64.0 KiB"
}

@test "settings are held against the host" {
    CFIO_RATIO=none run -1 "$CFIO" doctor
    assert_output_has "CFIO_RATIO='none'"
    CFIO_BUFFER_SIZE=16T run -0 "$CFIO" doctor
    assert_finding note memory "16.0 TiB"
    [[ -z $(ls /sys/class/infiniband 2>/dev/null) ]] || skip "this host has an RDMA device"
    CFIO_TRANSPORT=verbs run -1 "$CFIO" doctor
    assert_finding FAULT RDMA "no device"
}
