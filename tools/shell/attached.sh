# shellcheck shell=sh disable=SC2154
# Run a command on the channel itself, leaving nothing on the host.
# Given: gs_command, gs_errors (the descriptor for its stderr), gs_input, gs_outlives_link, gs_spare,
# gs_needed (the processes that it takes to watch over the command) and gs_afterword (a script, or nothing).

gs_report() {
    gs_say "$@"
}

# Near the process limit, every process is left to the command, as with plain ssh. Nothing can then stop it.
gs_run_alone() {
    gs_say alone
    [ "$gs_input" ] || gs_exec "$gs_command" 2>&"$gs_errors" 3<&- 4>&-
    gs_print_input | gs_exec "$gs_command" 2>&"$gs_errors" 3<&- 4>&-
    exit
}

gs_run_attached() {
    [ "$gs_spare" -ge "$gs_needed" ] || gs_run_alone
    if [ "$gs_outlives_link" ]; then
        gs_watchdog >/dev/null &
        gs_watcher=$!
        while read -r _; do kill -s URG "$gs_watcher"; done <&3 >/dev/null &
    else
        # A line from getssh or the loss of the link: either way, nobody wants the rest.
        {
            trap '' HUP PIPE TERM
            read -r _ <&3
            gs_stop cancelled
        } >/dev/null &
        gs_watcher=$!
    fi
    gs_listener=$!
    # Outlive a command that signals its whole group.
    trap : HUP INT TERM
    gs_say started
    if [ "$gs_input" ]; then
        gs_print_input | gs_exec "$gs_command" 2>&"$gs_errors" 3<&- 4>&-
    else
        (gs_exec "$gs_command" 2>&"$gs_errors" 3<&- 4>&-)
    fi
    gs_status=$?
    gs_say exit "$gs_status"
    [ -z "$gs_afterword" ] || gs_say afterword "$(eval "$gs_afterword" 3<&- 4>&- | tr '\n' '\t')"
    kill -s USR1 "$gs_watcher" "$gs_listener"
    wait
    exit "$gs_status"
}
