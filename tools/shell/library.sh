# shellcheck shell=sh disable=SC2034
# Functions for any script that getssh sends to a host. Every name starts with gs_, so that none clashes with the
# environment that commands inherit.

# Set gs_boot to a word that changes with each boot, or to nothing if the host has none.
gs_find_boot() {
    if read -r gs_boot 2>/dev/null </proc/sys/kernel/random/boot_id; then
        # A container that restarts keeps its files and hands out the same process IDs, so it adds when it started.
        [ "${GETSSH_CONTAINER-}" ] && read -r gs_first 2>/dev/null </proc/1/stat || return 0
        # shellcheck disable=SC2086
        set -- ${gs_first##*) }
        gs_boot=$gs_boot-${20}
        return
    fi
    gs_boot=$(PATH=$PATH:/usr/sbin:/sbin && { sysctl -n kern.bootsessionuuid || sysctl -n kern.boottime; } 2>/dev/null |
        tr -cd 'A-Za-z0-9-')
}

# Set gs_state to this account's private folder, creating it and clearing out what is 7 days old. Fails if it cannot.
# A clock may jump, so age alone removes nothing that is in use, nor the entry named $1.
# shellcheck disable=SC3067 # dash, BusyBox and bash all have test -O
gs_find_state() {
    case ${GETSSH_HOME-} in
    /*) gs_state=$GETSSH_HOME ;;
    *) gs_state= ;;
    esac
    if [ -O "$gs_state" ]; then
        gs_state=$gs_state/steps
    elif [ -O "${HOME-}" ]; then
        gs_state=$HOME/.local/state/getssh/steps
    else
        gs_state=${TMPDIR:-/var/tmp}/getssh-$(id -u)
    fi
    [ -d "$gs_state" ] || (umask 077 && mkdir -p "$gs_state" && { chmod 700 "$gs_state" || :; }) 2>/dev/null || return
    [ -O "$gs_state" ] && [ ! -L "$gs_state" ] || return
    find "$gs_state" -mindepth 1 -maxdepth 1 \( -name 'receipt-*' -o -name 'file-*' \) ! -name "${1:-.}" -mtime +6 \
        -exec sh -c 'for folder; do
            [ ! -e "$folder/is.pending" ] && [ ! -e "$folder/is.reverting" ] || continue
            { read -r _ && read -r event pid _; } <"$folder/events" && [ "$event" = job ] && kill -s 0 "$pid" && continue
            rm -rf "$folder"
        done' sh {} + 2>/dev/null
    return 0
}

# Start the script $1, with the remaining arguments, in a process group of its own that is no child of this shell.
# It keeps stdin and nothing else of the channel. `&` would leave it ignoring INT and QUIT, and nohup HUP.
gs_detach() (
    export gs_detached="$1"
    shift
    # shellcheck disable=SC2016 # for the new shell to expand; the script travels in the environment to keep ps short
    set -- sh -c 'eval "unset gs_detached; $gs_detached"' getssh "$@"
    exec >/dev/null 2>&1 3>&- 4>&- 5>&-
    # The second setsid finds itself leading a group, and so forks.
    command -v setsid && exec setsid setsid "$@"
    set -m
    # Where job control needs a terminal, as in dash, `&` puts /dev/null on stdin before `<&0` could keep it.
    { "$@" <&7 7<&- & } 7<&0
)
