# Usage: sh evict.sh DIRECTORY
# Drops the directory's files from this node's page cache, which needs no privilege.

for file in "$1"/*; do
    dd if="$file" iflag=nocache count=0 status=none || exit
done
