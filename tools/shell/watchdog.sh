# shellcheck shell=sh disable=SC2154
# The timer of a change, which needs no link. Given: gs_timeout, and stop.sh.

# Stop the command at its timeout, or on URG. USR1 dismisses it. It counts seconds, so that `pkill sleep` fools nobody.
gs_watchdog() {
    trap '' HUP PIPE TERM
    trap 'kill -s KILL $!; exit' USR1
    trap 'gs_reason=cancelled gs_timeout=0' URG
    gs_reason=timeout
    while [ "$gs_timeout" -gt 0 ]; do
        sleep 1 &
        wait $! || kill -s KILL $!
        gs_timeout=$((gs_timeout - 1))
    done
    gs_stop "$gs_reason"
}
