#!/usr/bin/env bats
# `cfio run` under srun.

load helpers
load roles

setup() {
    require_root
    require_command slurmctld slurmd srun munged ip
    unshare --net --pid --fork --mount-proc true || skip "cannot make namespaces"
    enter_scratch
    # Open MPI takes the nodes for hosts, and by default does not use loopback between hosts.
    export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
}

cfio_srun() {
    local plugin=pmi2
    [[ $MPI_KIND != openmpi ]] || plugin=pmix
    CFIO_REPORT=$REPORT timeout -s KILL 120 "$ROOT/tests/slurm-on-loopback" "$(mktemp -d -p .)" \
        "$CFIO" run --launcher srun --mpi="$plugin" "$@" </dev/null 3>&-
}

@test "srun: the program sees its ranks, also in a job that exports nothing" {
    SLURM_EXPORT_ENV=NONE CFIO_RATIO=2 run -0 cfio_srun -N 1 -n 3 "$PROGRAMS/roles" output
    assert_roles 3
    assert_report '.clients == 3 and .servers == 2 and .bytes_forwarded == 12'
}

@test "srun: each program of a coupled launch keeps its ranks" {
    CFIO_RATIO=2 run -0 cfio_srun -n 3 sh -c "'$PROGRAMS/roles' output >>first" \
        : -n 1 sh -c "'$PROGRAMS/roles' output >>second"
    assert_equal "$(cut -d, -f1 first | sort)" "$(printf 'rank %d of 4\n' 0 1 2)"
    assert_equal "$(cut -d, -f1 second)" "rank 3 of 4"
    assert_report '.servers == 3 and .bytes_forwarded == 16'
}

@test "srun: the exit status is the program's" {
    run -7 cfio_srun -n 1 sh -c 'exit 7'
}
