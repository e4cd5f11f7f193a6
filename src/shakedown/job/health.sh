# Sourced by each rank of a health check, in its trial's directory. Needs only a POSIX shell.
# A node answers each step with a line, and exits with 0 even then if it found a fault: some
# launchers would kill the other nodes' ranks before they had answered.

export LC_ALL=C
stage=${stage:-../../..}
. "$stage/node_name.sh"
name=$(node_name "$stage/fingerprints/0/first_node")
# What the check knows of the site.
. "$stage/health_values.sh"

# answer STEP ok|fault [DETAIL]: one short line, so that the launcher does not split it.
answer() {
    printf 'shakedown-health %s %s %s %s\n' "$name" "$1" "$2" \
        "$(printf %s "${3-}" | tr -s '[:space:][:cntrl:]' ' ' | cut -c 1-300)"
}

patience=${SHAKEDOWN_FACT_SECONDS:-30}

# attempt COMMAND...: for one that may hang. Sets said to its output, and fails if it does.
attempt() {
    # The inner shell takes the output, so that a process that cannot be killed holds no pipe of ours.
    set -- "${BASH:-sh}" -c 'out=$("$@" 2>&1); s=$?; printf %s "$out"; exit $s' sh "$@"
    ! command -v timeout >/dev/null || set -- timeout -k 2 "$patience" "$@"
    said=$("$@" </dev/null 2>/dev/null) && return
    status=$?
    case $status in 124 | 137) said="it hangs: no answer within $patience s" ;; esac
    said=${said:-exit code $status}
    return 1
}
