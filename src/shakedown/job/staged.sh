# Sourced after trials.sh by the job of an ordinary ReFrame test, which sets stdout and stderr to the
# names of the test's output files. The test may have the path of its stage directory anywhere, so
# every trial runs there, and finds it as ReFrame prepared it.

after=put_aside

# move_all FROM TO: the directory FROM itself stays, since other nodes may have it cached.
move_all() {
    mkdir -p "$2" && find "$1" -mindepth 1 -maxdepth 1 -exec sh -c 'mv "$@" "$0"' "$2" {} +
}

# put_aside DIRECTORY: keeps what a trial left, for the test to judge once the job has ended.
put_aside() {
    # The end of a job would have stopped whatever the test started in the background.
    kill_orphans
    [ ! -e "stage/$stdout" ] || mv "stage/$stdout" "$1/stdout"
    [ ! -e "stage/$stderr" ] || mv "stage/$stderr" "$1/stderr"
    move_all stage "$1/stage" || exit
    cp -pPR prepared/. stage || { has_no_stage=yes; return 0; }
}

# execute_script trials/NUMBER-VARIANT COMMAND...
execute_script() {
    local directory=$1
    shift
    [ -z "$has_no_stage" ] || exit 1
    # The test is to see its own stage as the place from which its job was submitted. A plain sh
    # would drop exported functions, such as `module`.
    execute "$directory" bash -c '
        cd ../../../stage && exec >"$1" 2>"$2" || exit
        shift 2
        [ -z "$SLURM_SUBMIT_DIR" ] || SLURM_SUBMIT_DIR=$PWD
        [ -z "$PBS_O_WORKDIR" ] || PBS_O_WORKDIR=$PWD
        exec "$@"' bash "$stdout" "$stderr" "$@"
}

has_no_stage=
cp -pPR stage prepared || exit
