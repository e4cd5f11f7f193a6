# Sourced by a rank. node_name FIRST_NODE prints the scheduler's name for its node.
# FIRST_NODE is the file in which fingerprint_job.sh names the node of the job script.

# slurmd_name: as slurmd gave it to this rank's first ancestor. The rank's own variable will not
# do: Intel MPI, for one, overwrites it with the first node's.
slurmd_name() {
    pid=$$ variables=
    while read -r stat <"/proc/$pid/stat" && [ -r "/proc/$pid/environ" ]; do
        case $stat in *'(slurmstepd'*) break ;; esac
        variables="$variables /proc/$pid/environ"
        # The parent comes second after the command's name.
        set -- ${stat##*)}
        pid=$2
    done
    cat $variables </dev/null | tr '\0' '\n' | sed -n 's/^SLURMD_NODENAME=//p' | tail -n 1
}

node_name() {
    host=$(uname -n)
    name=${SLURMD_NODENAME:+$(slurmd_name 2>/dev/null)}
    name=${name:-$SLURMD_NODENAME}
    # On another host, the first node's name is a copy. It came through ssh, and not through slurmd.
    read -r first_host first_name <"$1"
    [ "$name" != "$first_name" ] || [ "$host" = "$first_host" ] || name=
    echo "${name:-${host%%.*}}"
}
