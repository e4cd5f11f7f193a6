# Each of the groups is the quoted names of modules that load together, in a shell of their own.

. ../../../health.sh

load='. ./module_system.sh
eval "set -- $0"
for name; do module load "$name" || exit; done'

for group in "${groups[@]}"; do
    # Environment Modules 3 exits with 0 after an error.
    attempt bash -c "$load" "$group" && [[ $said != *:ERROR:* ]] ||
        answer modules fault "$group does not load: $said"
done
answer modules ok
