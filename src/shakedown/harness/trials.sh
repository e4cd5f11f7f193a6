# Sourced by the job script, which sets time_limit (seconds) and inputs (staged file names).

# timeout gives the command a process group of its own, out of reach of a signal to the job.
trap 'kill "$running" 2>/dev/null; wait; exit 143' TERM INT HUP

# execute FOLDER COMMAND...
# Runs the command in an empty FOLDER/work. Leaves FOLDER/stdout and stderr, and last of all
# FOLDER/status: exit code, start and end. Never fails, so that the next trial still runs.
execute() {
    local folder=$1 code=0 limit=() input start
    shift
    rm -rf "$folder"
    mkdir -p "$folder/work" || return 0
    for input in "${inputs[@]}"; do
        ln -s "../../../$input" "$folder/work/" || return 0
    done
    if command -v timeout >/dev/null; then
        limit=(timeout -k 10 "$time_limit")
    fi

    start=$(date +%s.%N)
    (cd "$folder/work" && exec "${limit[@]}" "$@") </dev/null >"$folder/stdout" 2>"$folder/stderr" &
    running=$!
    wait "$running" || code=$?
    echo "$code $start $(date +%s.%N)" >"$folder/status" || return 0

    # Scratch files matter only as evidence of a crash.
    if [ "$code" -eq 0 ]; then
        rm -rf "$folder/work"
    fi
    return 0
}
