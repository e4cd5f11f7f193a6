# Usage: sh fingerprint.sh CODE PROGRAM DIRECTORY RANKS_PER_NODE
# Launched exactly as a trial is, so it sees what the ranks see. Needs only a POSIX shell.
# Each node prints "shakedown-node NAME SUM FILL". Its facts, "key value" a line, go to
# ../SUM.facts, which identical nodes share. FILL is that of DIRECTORY's file system.

code=$1 program=$2 directory=$3 stage=../../..

# One rank a node is enough.
ranks_per_node=$4
. "$stage/local_rank.sh"
[ "$local_rank" = 0 ] || exit 0

export LC_ALL=C
newline='
'
. "$stage/fingerprint_facts.sh"
. "$stage/node_name.sh"

host=$(uname -n)
name=$(node_name ../first_node)

# A fact that this node cannot give is left out.
state=$(facts 2>/dev/null | sort)
# The fill, which sorts first, is taken out: it differs on every node's own disk.
fill=
case $state in '!fill '*)
    fill=${state%%"$newline"*} state=${state#*"$newline"}
    fill=${fill#* }
esac
sum=$(printf '%s\n' "$state" | cksum | tr -cd 0-9)
[ -e "../$sum.facts" ] || (set -C && printf '%s\n' "$state" >"../$sum.facts") 2>/dev/null
echo "shakedown-node $name $sum $fill"
