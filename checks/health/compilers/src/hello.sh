# Usage: sh hello.sh [RANKS]
# First each node runs the programs alone, since one that cannot would make all fail in MPI_Init.

. ../../../health.sh
export OMP_NUM_THREADS=2 OMP_DYNAMIC=false

# judge STEP EXPECTED: of what the program said.
judge() {
    case $said in *"hello: $2 done"*) return ;; esac
    answer "$1" fault "$program should print '$2', and says: $said"
    return 1
}

if [ $# = 0 ]; then
    for program in $programs; do
        if attempt "$stage/$program"; then
            judge alone "threads=2 ranks=1 sum=3" && continue
        else
            answer alone fault "$program does not run: ${said#"$stage/$program: "}"
        fi
        : >broken
        exit 0
    done
    answer alone ok
elif [ ! -e broken ]; then
    program=hello-mpi
    said=$("$stage/$program" together 2>&1) || {
        status=$?
        printf '%s\n' "$said" >&2
        answer together fault "$program fails under MPI with exit code $status"
        # So that the launcher stops the ranks that wait for this one.
        exit "$status"
    }
    judge together "threads=2 ranks=$1 sum=$((3 * $1))" && answer together ok
fi
exit 0
