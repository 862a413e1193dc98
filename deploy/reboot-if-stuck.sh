#!/bin/sh
# Runs as root after each stop. A camera driver that will not close is freed only by a reboot, and shows as one failed
# run after another.
set -eu
FAILURES=3
WITHIN_S=900
MOST_REBOOTS=2 # in a row: a fault that outlives them is not one that rebooting mends
FORGIVEN_AFTER_S=21600

root=${LOTWATCH_ROOT:-}
system=$root/var/lib/lotwatch-system
failures=$root/run/lotwatch-failures

case ${SERVICE_RESULT:-}:${EXIT_STATUS:-} in
exit-code:1 | watchdog:* | timeout:*) ;;
*) exit 0 ;;
esac
[ ! -e "$system/trial" ] || exit 0 # the installer is watching, and will go back

now=$(cut -d. -f1 "$root/proc/uptime") # the wall clock may jump
echo "$now" >>"$failures"
recent=$(tail -n $FAILURES "$failures" | awk -v since=$((now - WITHIN_S)) '$1 >= since' | wc -l)
[ "$recent" -ge $FAILURES ] || exit 0

# Reboots are forgiven only by a long run without failure, not by a long time spent failing.
awk -v gap=$FORGIVEN_AFTER_S '$1 - last >= gap { exit 1 } { last = $1 }' "$failures" || rm -f "$system/reboots"
touch "$system/reboots"
[ "$(wc -c <"$system/reboots")" -lt $MOST_REBOOTS ] || exit 0
echo >>"$system/reboots" # if the count cannot be kept, there is no reboot
sync "$system/reboots" "$system"
echo "$FAILURES failures within $WITHIN_S s: rebooting"
systemctl --no-block reboot
