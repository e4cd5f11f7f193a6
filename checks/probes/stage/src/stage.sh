# Usage: sh stage.sh HOME_DIRECTORY STAGE_DIRECTORY FILES MEBIBYTES
# Copies files to the second file system and back, each way from the disk and to the disk.

set -e
home=$1 stage=$2 files=$3 each=$4
trap '[ $? -eq 0 ] || echo "stage: error: the copy failed or differs"' EXIT
mkdir "$home/given" "$home/returned" "$stage/staged"

# copy FROM TO: prints the seconds taken.
copy() {
    for file in "$1"/*; do dd if="$file" iflag=nocache count=0 status=none || return; done
    start=$(date +%s.%N)
    for file in "$1"/*; do
        dd if="$file" of="$2/${file##*/}" bs=4M conv=fsync status=none || return
    done
    echo "$start $(date +%s.%N)" | awk '{ printf "%.6f", $2 - $1 }'
}

# Random, so that a file system that compresses gains nothing.
for index in $(seq "$files"); do
    dd if=/dev/urandom of="$home/given/$index" bs=1M count="$each" iflag=fullblock conv=fsync \
        status=none
done
inward=$(copy "$home/given" "$stage/staged")
outward=$(copy "$stage/staged" "$home/returned")
diff -rq "$home/given" "$home/returned"
mebibytes=$(($(cat "$home"/returned/* | wc -c) / 1048576))
echo "stage: mebibytes=$mebibytes in_seconds=$inward out_seconds=$outward done"
