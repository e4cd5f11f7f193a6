# Usage: sh filesystem.sh            in a trial's directory: answers for this node
#        sh filesystem.sh VARIANT    in the stage: removes what this node wrote in that trial

[ $# = 0 ] || stage=.
. "${stage:-../../..}/health.sh"
case $path in *-is-not-set*) [ ! -e "$stage/job_path" ] || read -r path <"$stage/job_path" ;; esac
trial=${PWD%/work}
directory=$path/shakedown-$job-${1:-${trial##*-}}

if [ $# != 0 ]; then
    # The last node to get here removes the directory.
    attempt sh -c '[ ! -d "$0" ] || { rm -f "$0/$1.node" "$0/first" && { rmdir "$0" || :; }; }' \
        "$directory" "$name"
elif [ "$path" != "${path%-is-not-set*}" ]; then
    variable=${path%%-is-not-set*}
    answer filesystem fault "the variable ${variable##*/} is not set"
elif attempt sh use_filesystem.sh "$path" "$directory" "$name" "$shared"; then
    answer filesystem ok "$said"
else
    answer filesystem fault "$said"
fi
