# The environment for running small jobs on this machine with the MPI that a build found.

# load_stack BUILD: sets the variables of BUILD/config.sh, and puts that stack's tools on PATH.
load_stack() {
    # shellcheck source=/dev/null
    source "$1/config.sh"
    local tools=${MPICC_PATH%/*}
    [[ :$PATH: == *":$tools:"* ]] || PATH=$tools:$PATH

    # These jobs may have more ranks than the machine has cores, and may run in a container.
    # MPICH's shared-memory collectives would spin without yielding.
    export MPIR_CVAR_ENABLE_HEAVY_YIELD=1 MPIR_CVAR_DEVICE_COLLECTIVES=none
    export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export OMPI_MCA_hwloc_base_binding_policy=none
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    # Probing for fabrics takes most of the start-up time of a job on one host.
    export OMPI_MCA_pml=${OMPI_MCA_pml-ob1} OMPI_MCA_btl=${OMPI_MCA_btl-self,vader,tcp}
}

is_hdf5() {
    cmp -s -n 4 "$1" <(printf '\211HDF')
}

has_rdma_port() {
    grep -qs ': ACTIVE' /sys/class/infiniband/*/ports/*/state
}
