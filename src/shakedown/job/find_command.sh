# Usage: sh find_command.sh EXECUTABLE COMMAND...
# Goes before the fingerprint's COMMAND, so that it needs no launch of its own and is never timed.
# Where EXECUTABLE is absent, it prints "shakedown-absent NODE EXECUTABLE" to stderr.

is_present() {
    case $1 in
    */*) [ -f "$1" ] && [ -x "$1" ] ;;
    *) command -v "$1" >/dev/null ;;
    esac
}

if ! is_present "$1"; then
    . ../../../node_name.sh
    printf 'shakedown-absent %s %s\n' "$(node_name ../first_node)" "$1" >&2
fi
shift
exec "$@"
