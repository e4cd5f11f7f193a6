# Sourced by the job script, which sets time_limit (seconds), inputs (staged file names) and
# results (patterns), adds to the lists of scratch directories, and may redefine the two hooks.

shared_scratch=() local_scratch=() hook=before_trial mark=$$-$RANDOM$RANDOM
before_trial() { :; }
on_every_node() { "$@"; }

# timeout gives the command a process group of its own, out of reach of a signal to the job.
trap 'kill "$running" 2>/dev/null; wait; kill_orphans; remove_scratch; exit 143' TERM INT HUP

# A launcher that is killed may leave its ranks behind, to disturb every later trial.
kill_orphans() {
    local file
    for file in $(grep -slzx "SHAKEDOWN_EXECUTION=$mark" /proc/[0-9]*/environ); do
        file=${file#/proc/}
        kill -KILL "${file%/environ}" 2>/dev/null
    done
    return 0
}

# Never `mkdir -p`: if the file system is not mounted, that would measure the one beneath it.
make_scratch() {
    local make='for d; do mkdir "$d" 2>/dev/null || [ -d "$d" ] || mkdir "$d" || exit; done'
    sh -c "$make" sh "${shared_scratch[@]}" || return
    [ ${#local_scratch[@]} -eq 0 ] || on_every_node sh -c "$make" sh "${local_scratch[@]}"
}

remove_scratch() {
    [ ${#shared_scratch[@]} -eq 0 ] || rm -rf "${shared_scratch[@]}"
    [ ${#local_scratch[@]} -eq 0 ] ||
        on_every_node sh -c 'rm -rf "$@" 2>/dev/null; true' sh "${local_scratch[@]}" </dev/null
    return 0
}

# execute DIRECTORY COMMAND...
# Runs the command in an empty DIRECTORY/work. Leaves DIRECTORY/stdout, stderr and results, and last of
# all DIRECTORY/status: exit code, start and end. Never fails, so that the next trial still runs.
execute() {
    local directory=$PWD/$1 code=0 limit=() name end
    shift
    rm -rf "$directory"
    mkdir -p "$directory/work" "$directory/results" || return 0
    for name in "${inputs[@]}"; do
        ln -s "../../../$name" "$directory/work/" || return 0
    done
    if command -v timeout >/dev/null; then
        limit=(timeout -k 10 "$time_limit")
    fi

    date +%s.%N >"$directory/start"
    (
        export SHAKEDOWN_EXECUTION=$mark
        cd "$directory/work" && make_scratch && $hook &&
            date +%s.%N >"$directory/start" && exec "${limit[@]}" "$@"
    ) </dev/null >"$directory/stdout" 2>"$directory/stderr" &
    running=$!
    wait "$running" || code=$?
    end=$(date +%s.%N)

    for name in "${results[@]}"; do
        find "$directory/work" -maxdepth 1 -type f -name "$name" -exec mv {} "$directory/results/" \;
    done
    # Working files matter only as evidence of a crash.
    if [ "$code" -eq 0 ]; then
        rm -rf "$directory/work"
    else
        kill_orphans
        # A scheduler that kills the job stops the ranks first: give it time to reach us too,
        # so that the trial is put down to the job's end and not to a crash.
        if [ "$code" -eq 137 ] || [ "$code" -eq 143 ]; then sleep 1; fi
    fi
    remove_scratch
    echo "$code $(cat "$directory/start") $end" >"$directory/status"
    return 0
}

# fingerprint DIRECTORY COMMAND...
fingerprint() {
    local directory=$1 hook=: time_limit=110
    shift
    execute "$directory" sh -c '"$@" | sh ../../../fold.sh' sh "$@"
}
