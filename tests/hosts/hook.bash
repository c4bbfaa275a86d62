# Sends every launch of a .bats file to hosts made of network namespaces. It needs root:
#
#     TEST_HOOK=$PWD/tests/hosts/hook.bash CFIO_TRANSPORT=tcp bats tests/model.bats
#
# Rank r runs on host r mod TEST_HOSTS (3). See ./cluster for what the hosts are like.

# shellcheck disable=SC2034 # helpers.bash uses these variables.

use_hosts() {
    local names
    export TEST_HOSTS=$1
    names=$(seq -s , -f host%g 0 $(($1 - 1)))
    LAUNCH_PREFIX=("$ROOT/tests/hosts/cluster")
    if [[ $MPI_KIND == mpich ]]; then
        export UCX_NET_DEVICES=admin FI_TCP_IFACE=admin FI_SOCKETS_IFACE=admin
        LAUNCH_OPTIONS=(-launcher ssh -launcher-exec "$ROOT/tests/hosts/login" -iface admin
            -hosts "$names")
    else
        LAUNCH_OPTIONS=(--mca plm_rsh_agent "$ROOT/tests/hosts/login" --mca plm_rsh_no_tree_spawn 1
            --mca oob_tcp_if_include admin --mca btl_tcp_if_include admin
            --host "${names//,/:99,}:99" --map-by node)
    fi
}

# Silently drops all that host number $1 of the latest launch sends or receives on the fabric.
cut_fabric() {
    nsenter --target "$(launcher_pid)" --net ip link set "fabric$1" nomaster
}

use_hosts "${TEST_HOSTS:-3}"

# Two ranks on each host. Also without the shim, Hydra overlooks the exit of a host's only rank.
: "${TEST_CLIENTS:=4}" "${TEST_SERVERS:=2}"
