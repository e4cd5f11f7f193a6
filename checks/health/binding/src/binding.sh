# Usage: sh binding.sh RANKS_PER_NODE THREADS
# A node's ranks meet in its memory, and the first answers for all: a line for each thread of a
# large machine would be too much to read.

. ../../../health.sh
ranks=$1 threads=$2
export OMP_NUM_THREADS=$threads OMP_DYNAMIC=false
# A single thread shows the launcher's own binding, which OpenMP would narrow.
if [ "$threads" -gt 1 ]; then
    export OMP_PLACES=cores OMP_PROC_BIND=close
else
    export OMP_PROC_BIND=false
fi

trial=${PWD%/work}
[ -w /dev/shm ] && meeting=/dev/shm || meeting=/tmp
meeting=$meeting/shakedown-$job-${trial##*-}-$name
mkdir -m 700 "$meeting" 2>/dev/null && is_first=yes || is_first=
attempt "$stage/cores" || answer binding fault "the probe does not run: $said"
printf '%s\n' "$said" >"$meeting/new.$$" && mv "$meeting/new.$$" "$meeting/rank.$$" ||
    answer binding fault "a rank cannot write to ${meeting%/*}"
[ -n "$is_first" ] || exit 0

trap 'rm -rf "$meeting"' EXIT
trap 'exit 143' TERM INT HUP
waited=0
while set -- "$meeting"/rank.* && [ $# -lt "$ranks" ] && [ "$waited" -lt "$patience" ]; do
    sleep 1
    waited=$((waited + 1))
done
if fault=$(awk -v ranks="$ranks" -v threads="$threads" -f overlap.awk "$@" 2>&1); then
    answer binding ok
else
    answer binding fault "$fault"
fi
