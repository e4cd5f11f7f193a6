# Usage: sh present.sh STEP
# For a check that judges the job's fingerprint, in which the node has said the rest.

. ../../../health.sh
answer "$1" ok
