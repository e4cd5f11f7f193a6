now=$(date +%s.%N)
. ../../../health.sh
answer clock ok "$now"
