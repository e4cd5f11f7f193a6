# Usage: sh every_rank.sh COMMAND...
# Runs one rank, and passes on its output and its exit code. Needs only a POSIX shell.
# Each line is also added to ../ranks.NODE, as "RANK PID STREAM TEXT". The tags stay out of the
# launcher's own streams, in which one rank's line may be cut in two by another's.

# The schedulers' variables come last: ranks under mpirun inherit a stale one.
print_rank() {
    rank=${FLUX_TASK_RANK:-${ALPS_APP_PE:-${SLURM_PROCID:-?}}}
    echo "${OMPI_COMM_WORLD_RANK:-${PALS_RANKID:-${PMI_RANK:-${PMIX_RANK:-$rank}}}}"
}

# All other variables are set in subshells: the command's environment may have the same names.
shakedown_log=../ranks.$(. ../../../node_name.sh && node_name ../../../fingerprints/0/first_node)
shakedown_tag="$(print_rank) $$"

# copy STREAM: returns the exit code that ends its input.
copy() {
    code=1 ending="shakedown-exit-$$ "
    while IFS= read -r line || [ -n "$line" ]; do
        case $line in *"$ending"*)
            code=${line##*"$ending"} line=${line%"$ending"*}
            [ -n "$line" ] || continue
        esac
        printf '%s\n' "$line"
        printf '%s %s %s\n' "$shakedown_tag" "$1" "$line" >&3
    done 3>>"$shakedown_log"
    return "$code"
}

# So that a silent rank is known too.
echo "$shakedown_tag start " >>"$shakedown_log" || exit

# Descriptor 0 carries stdout past the copy of stderr. Any other may be the launcher's (PMI_FD).
{
    {
        (exec "$@" >&0 </dev/null)
        echo "shakedown-exit-$$ $?" >&0
    } 2>&1 | copy err >&2
} 0>&1 | copy out
