# shellcheck shell=sh disable=SC2154,SC2016
# Runs a round of probes, each with a bound on its time and its output. Given: gs_reducer.
# Every line goes out behind its probe's number, so that no text from the host can pass for another probe's.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
cd / || exit
renice -n 5 -p $$ >/dev/null 2>&1
ionice -c 2 -n 7 -p $$ >/dev/null 2>&1

gs_has() {
    command -v "$1" >/dev/null
}

# A write of under 4 KB reaches a pipe whole, so probes can share one. A cut word goes: it may be half a secret.
gs_number() {
    if gs_has awk; then
        LC_ALL=C awk -v n="$1" -v limit="$2" '
            (size += length($0)) > limit { cut = 1; exit }
            $0 != "" {
                line = substr($0, 1, 3900)
                if (length($0) > 3900) sub(/[^ ]*$/, "", line)
                line = n " " line "\n"
                if (length(out) + length(line) > 4000) { printf "%s", out; fflush(); out = "" }
                out = out line
            }
            END { printf "%s%s%s\n", out, n, (cut ? "+" : ".") }'
    else
        while IFS= read -r gs_line; do printf '%s %s\n' "$1" "$gs_line"; done
        echo "$1."
    fi
}

# The files were judged by these names, so none may have become a link since. Reading a pipe would take its data.
# This can hang on a mount too, so it runs within the probe's time.
gs_plain_files='for f; do [ -f "$f" ] || exit 113; done; [ "$(realpath "$@")" = "$(printf "%s\n" "$@")" ] || exit 113;'

gs_kill() {
    kill -STOP "$1"
    for gs_child in $(cat "/proc/$1/task/$1/children"); do gs_kill "$gs_child"; done
    kill -KILL "$1"
}

# BusyBox's timeout kills only the first process, and leaves a zombie each time where init reaps none, as in a container.
gs_timeout() {
    shift
    "$@" &
    gs_work=$!
    {
        trap 'kill -KILL $!; wait; exit' TERM
        sleep "$gs_seconds" &
        wait $!
        gs_kill "$gs_work"
    } >/dev/null 2>&1 &
    wait "$gs_work"
    gs_status=$?
    kill $! 2>/dev/null
    wait $! 2>/dev/null
    return "$gs_status"
}

case $(timeout --version 2>&1) in *coreutils*) gs_bound='timeout -s KILL' ;; *) gs_bound=gs_timeout ;; esac

# Usage: gs_probe NUMBER SECONDS BYTES PROGRAM COMMAND [FILE...]. The last line is the exit status.
gs_probe() {
    gs_id=$1 gs_seconds=$2 gs_bytes=$3 gs_command=$5
    gs_has "$4" || { printf '%s 127\n%s.\n' "$1" "$1"; return; }
    shift 5
    {
        set -- env -i "PATH=$PATH" "HOME=$HOME" "XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR-}" LC_ALL=C \
            "gs_reducer=$gs_reducer" sh -c "${1+$gs_plain_files}$gs_command" sh "$@"
        $gs_bound "$gs_seconds" "$@"
        printf '\n%s\n' $?
    } 2>&1 | gs_number "$gs_id" "$gs_bytes"
}
