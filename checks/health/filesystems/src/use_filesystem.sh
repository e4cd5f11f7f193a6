# Usage: sh use_filesystem.sh PATH DIRECTORY NODE SHARED
# All that touches the file system, and so may hang. Prints the fault, or else the node whose file
# it read and the mount point.

path=$1 directory=$2 node=$3 shared=$4

fail() {
    printf '%s\n' "$1"
    exit 1
}

# Of the mount points in a table such as fstab, the innermost that holds the path.
innermost() {
    path=$resolved/ awk '
        $1 !~ /^#/ && $2 ~ /^\// {
            gsub(/\\040/, " ", $2); sub(/\/+$/, "", $2)
            if (index(ENVIRON["path"], $2 "/") == 1 && length($2) > length(best)) best = $2
        }
        END { print best == "" ? "/" : best }
    ' "$1" 2>/dev/null
}

# This also has an automounter mount it.
resolved=$(cd "$path" 2>/dev/null && ls -d ./. >/dev/null 2>&1 && pwd -P) || resolved=$path
mount_point=$(innermost /proc/self/mounts)
listed=$(innermost /etc/fstab)
[ ${#listed} -le ${#mount_point} ] || fail "not mounted: /etc/fstab lists $listed"
error=$(ls -dL "$path/." 2>&1) || fail "it cannot be opened: ${error##*: }"

# Never `mkdir -p`, which would hide that the path is not there.
file=$directory/$node.node
error=$({
    { mkdir "$directory" 2>/dev/null || [ -d "$directory" ] || mkdir "$directory"; } &&
        echo "$node" | dd of="$file" conv=fsync
} 2>&1) || {
    error=$(printf '%s\n' "$error" | sed -n '1s/.*: //p')
    fail "it cannot be written: $error (its mount point is $mount_point)"
}

if [ -n "$shared" ]; then
    # Only one node can make the link, and its file is complete by then.
    ln -s "$node.node" "$directory/first" 2>/dev/null
    file=$directory/first
fi
# A client may remember for a moment that a name was not there.
for pause in 1 2 4 0; do
    first=$(cat "$file" 2>&1) && break
    [ "$pause" != 0 ] || fail "a file that was just written cannot be read: ${first##*: }"
    sleep "$pause"
done
target=$(readlink "$file") || target=$node.node
[ "$first.node" = "$target" ] || fail "a file does not hold what ${target%.node} wrote in it"
[ -n "$shared" ] || first=-
printf '%s %s\n' "$first" "$mount_point"
