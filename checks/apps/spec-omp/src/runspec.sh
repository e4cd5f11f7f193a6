# Usage: sh runspec.sh RUNSPEC ARGUMENT...
# runspec works only from within its installation, and writes its report there.

runspec=$1
shift
cd "$(dirname "$runspec")/.." && . ./shrc || exit
said=$("$runspec" "$@" 2>&1)
status=$?
printf '%s\n' "$said"
printf '%s\n' "$said" | sed -n 's/.*format: CSV -> *//p' | tr , '\n' |
    while read -r report; do cat "$report"; done
exit $status
