# shellcheck shell=sh disable=SC2154 # read.sh and the shell's library come first; see remote.py
# Replacing a file, and taking that back. Each change has a private folder, `change`, on the host:
#
#   old          the backup, unless the change created the file
#   script       these functions and the change's settings, for the timer and the phases
#   boot, timer  on which boot, and as which process, the timer runs
#   busy.NAME    the process that is installing, validating or reloading; the timer waits for it
#   loading      the reload was started
#   closed       recovery has looked, so a write that is still on its way must not happen
#   is.STATE     the marker. It moves only by rename, so of two rivals exactly one wins, even on a full disk:
#                pending -> confirmed | reverting -> reverted | unloaded | unrestored | changed | kept

digest() {
    if [ ! -e "$1" ]; then
        echo absent
        return
    fi
    sum=$({ sha256sum <"$1" || shasum -a 256 <"$1" || openssl dgst -sha256 -r <"$1"; } 2>/dev/null) ||
        refuse "Could not take the SHA-256 of $1."
    echo "${sum%% *}"
}

ownership() {
    # shellcheck disable=SC2012 # stat differs between systems
    ls -ldn "$1" | awk '{ print substr($1, 1, 10), $3, $4; exit }'
}

# keep NAME: saves stdin in the change's folder.
keep() {
    (umask 077 && cat >"$change/$1")
}

move_marker() {
    mv "$change/is.$1" "$change/is.$2" 2>/dev/null
}

# stage SOURCE MODEL: prepares the target's next content, with the mode, owner and attributes of MODEL if that exists.
# A rename is atomic only within one file system, so this must lie beside the target. Inside a hidden, private folder,
# no include pattern finds it.
stage() {
    rm -rf "$staging" && (umask 077 && mkdir "$staging") || return
    if [ -e "$2" ]; then cp -a "$2" "$staging/new" || return; fi
    cat "$1" >"$staging/new" || return
    if [ -e "$2" ]; then
        # Writing clears these two bits.
        if [ -u "$2" ]; then chmod u+s "$staging/new"; fi
        if [ -g "$2" ]; then chmod g+s "$staging/new"; fi
        [ "$(ownership "$staging/new")" = "$(ownership "$2")" ] || {
            echo "Its owner, group or mode cannot be kept. It may need sudo." >&2
            return 1
        }
    fi
    sync "$staging/new" 2>/dev/null || :
}

# put DIGEST: makes the target what was staged, or removes it.
put() {
    if [ "$1" = absent ]; then rm -f "$target"; else mv -f "$staging/new" "$target"; fi || return
    rm -rf "$staging"
    sync "$parent" 2>/dev/null || :
}

# A broken one of these takes away the means to mend it.
check_candidate() {
    case $1 in
    sudoers)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v visudo) || return 0
        "$checker" -cf "$change/new" >&2
        ;;
    sshd_config | sshd_config.d)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v sshd) || return 0
        said=$("$checker" -t -f "$change/new" 2>&1) && return
        # sshd gets to these two only once it has accepted every line. A fragment need not name a host key.
        case $1:$said in
        *"Missing privilege separation directory"* | sshd_config.d:*"no hostkeys available"*) return 0 ;;
        esac
        printf '%s\n' "$said" >&2
        return 1
        ;;
    esac
}

# open_change NAME
open_change() {
    gs_find_state || refuse "There is nowhere private to keep the backup: $gs_state is full, read-only or not ours."
    gs_find_boot
    change=$gs_state/$1
    staging=${parent%/}/.getssh-$1
}

# install_file NAME PATH TARGET BEFORE AFTER KIND SETTINGS, with the new content on stdin.
# SETTINGS is empty for a write with no timer. Prints the digest that the file had, NUL, and the change's folder.
install_file() {
    resolve_again "$2" "$3"
    open_change "$1"
    no_room="There is no room for the backup in $gs_state. Free some space there first."
    (umask 077 && mkdir "$change") || refuse "$no_room"
    trap 'rm -rf "$staging" "$change"' EXIT
    trap 'exit 1' HUP INT TERM
    { echo "$gs_boot" | keep boot && echo $$ | keep busy.install; } || refuse "$no_room"

    before=$(digest "$target") || exit 1
    after=$5
    [ "$before" = "$4" ] || [ "$before" = "$after" ] || refuse "The file changed after the diff was made."
    [ "$before" = "$after" ] || prepare_files "$6"
    [ -z "$7" ] || arm_timer "$7" || refuse "The timer could not be armed in $gs_state."
    [ "$(digest "$target")" = "$before" ] || refuse "The file changed after the diff was made."
    [ ! -e "$change/closed" ] || refuse "The write was given up."
    trap '' HUP INT TERM PIPE
    [ "$before" = "$after" ] || put "$after" || refuse "The file could not be replaced."
    trap - EXIT
    [ "$7" ] || keep is.confirmed </dev/null
    rm -f "$change/new"
    printf '%s\000%s' "$before" "$change"
}

# prepare_files KIND
prepare_files() {
    if [ "$before" != absent ]; then
        keep old <"$target" || refuse "$no_room"
        sync "$change/old" 2>/dev/null
    fi
    if [ "$after" = absent ]; then
        cp -a "$target" "$change/removed" || refuse "$no_room"
        return
    fi
    keep new || refuse "$no_room"
    [ "$(digest "$change/new")" = "$after" ] || refuse "The new content did not arrive whole."
    check_candidate "$1" || refuse "The new $1 file was rejected before it was installed."
    stage "$change/new" "$target" || refuse "The new file could not be prepared in $parent."
    if [ "$1:$before" = sudoers:absent ]; then chmod 440 "$staging/new"; fi
}

# arm_timer SETTINGS, which set validate, reload, timeout and patience.
arm_timer() {
    {
        printf '%s\n' "$library" "$1"
        for name in change staging target parent before after; do
            printf "%s='%s'\n" "$name" "$(eval "printf %s \"\$$name\"" | sed "s/'/'\\\\''/g")"
        done
        echo '"$@"'
    } | keep script && keep is.pending </dev/null && start_timer
}

start_timer() {
    rm -f "$change/timer"
    # shellcheck disable=SC2016 # for the new shell to expand
    gs_detach 'exec sh "$1" timer' "$change/script" </dev/null
    tries=0
    until [ -s "$change/timer" ]; do
        [ $((tries += 1)) -le 500 ] || return
        sleep 0.02 2>/dev/null || sleep 1
    done
}

# is_running NAME: whether the process in that file lives. A zombie answers kill, and a container may never reap it.
is_running() {
    { read -r pid <"$change/$1" && kill -0 "$pid"; } 2>/dev/null || return
    ! { read -r _ _ process_state _ <"/proc/$pid/stat" && [ "$process_state" = Z ]; } 2>/dev/null
}

# Whether a phase is running, or has run since this was last asked.
was_busy() {
    found=1
    for name in busy.install busy.validate busy.reload; do
        [ -s "$change/$name" ] || continue
        found=0
        is_running "$name" || rm -f "$change/$name"
    done
    return $found
}

# Only the timer ever reverts, also when getssh asks for it, so that the way back is the same with or without a link.
timer() {
    echo $$ | keep timer || exit 1
    idle=0
    while [ -e "$change/is.pending" ]; do
        sleep 1
        if was_busy; then idle=0; fi
        [ $((idle += 1)) -le "$patience" ] || move_marker pending reverting
    done
    [ -e "$change/is.reverting" ] || exit 0
    while was_busy; do sleep 1; done
    [ "$before" != "$after" ] || finish kept
    now=$(digest "$target")
    [ "$now" = "$after" ] || [ "$now" = "$before" ] || finish changed
    [ "$now" = "$before" ] || restore || finish unrestored
    [ ! -e "$change/loading" ] || reload_old || finish unloaded
    finish reverted
}

restore() {
    [ -e "$target" ] && model=$target || model=$change/removed
    [ "$before" = absent ] || stage "$change/old" "$model" || return
    put "$before"
}

reload_old() {
    (
        waited=0
        while [ $((waited += 1)) -le "$timeout" ]; do
            sleep 1
            [ -e "$change/is.reverting" ] || exit
        done
        move_marker reverting unloaded && kill -s KILL 0
    ) &
    (gs_exec "$reload")
}

finish() {
    rm -rf "$staging"
    move_marker reverting "$1"
    exit
}

# phase NAME: becomes the validate or reload command, which the timer then waits for.
phase() {
    echo $$ | keep "busy.$1" || exit 1
    [ -e "$change/is.pending" ] || refuse "The host has already taken the change back."
    [ "$1" = validate ] && gs_exec "$validate"
    keep loading </dev/null && gs_exec "$reload"
}

confirm() {
    move_marker pending confirmed
}

# backup NAME
backup() {
    open_change "$1"
    [ -f "$change/old" ] || refuse "Its backup is no longer on the host."
    cat "$change/old"
}

# standing NAME TARGET MACHINE ACTION: prints whether the host is still at work on the change, its marker, the file's
# digest and the change's folder, with NULs between. The ACTION `revert` first asks for the change to be taken back.
standing() {
    [ "$(machine)" = "$3" ] || refuse "This name now leads to another machine."
    target=$2 parent=${2%/*}
    open_change "$1"
    (umask 077 && mkdir -p "$change") && keep closed </dev/null
    active=
    if [ "$(cat "$change/boot" 2>/dev/null)" = "$gs_boot" ]; then
        if is_running busy.install || is_running timer; then active=yes; fi
    else
        rm -f "$change"/busy.* "$change/timer"
    fi
    if [ "$4" = revert ] && move_marker pending reverting && [ -z "$active" ]; then
        echo "$gs_boot" | keep boot && start_timer && active=yes
    fi
    [ "$active" ] || rm -rf "$staging"
    # In the order in which the marker moves, so that it cannot slip past.
    for marker in pending confirmed reverting reverted unloaded unrestored changed kept none; do
        [ ! -e "$change/is.$marker" ] || break
    done
    now=$(digest "$target") || exit 1
    printf '%s\000%s\000%s\000%s' "$active" "$marker" "$now" "$change"
}
