# shellcheck shell=sh disable=SC2015,SC2154,SC2034 # the other scripts come first; see remote.py
# The keeper: the detached process that locks the files, writes them and, unless the change is confirmed, takes it back.
# Only it ever touches them, so no state of the link can leave that half done, and the way back is the same with or
# without getssh. Whoever starts it waits on descriptor 6, and reads there why it refused.

# Sets `now` to the target's digest, and `access`.
look_again() {
    now=$(digest "$target") || return
    access=
    [ "$now" = absent ] || inspect "$target"
}

# is_now DIGEST ACCESS
is_now() {
    [ "$now" = "$1" ] && { [ "$1" = absent ] || has_access "$2"; }
}

keeper() {
    exec 2>&6 6>&-
    trap : PIPE
    trap tidy EXIT
    note_process timer || refuse "$no_room"
    take_lock 50 || refuse "Another getssh is changing this file: its claim is $rival. Try again when it has finished."
    [ "$claim" ] || refuse "The file could not be locked: $parent is full, or cannot be listed."
    differs=
    each_file prepare
    subject=
    [ "$differs" ] || [ -f "$change/folders" ] || move differs same
    flush "$change/script" "$change/files" "$change/places" "$change/folders"
    [ ! -e "$change/closed" ] && move is.waiting is.pending || refuse "The write was given up."
    [ -e "$change/same" ] || write
    [ "$patience" ] || finish confirmed pending
    exec 2>/dev/null
    await_confirmation
    [ ! -e "$change/is.reverting" ] || revert
}

# All that can be done for a file without touching it. A copy's has been staged as it arrived.
prepare() {
    changed="The file changed after the diff was made."
    if [ "$copied" ]; then
        changed="The file changed while the copy was on its way."
        (set -- "$target" && resolve_ahead "$1" && [ "$target" = "$1" ]) || refuse "The path now leads elsewhere."
    fi
    look_again || exit
    if is_now "$after" "$new_access"; then
        (umask 077 && true >"$change/skip$n") || refuse "$no_room"
        return
    fi
    differs=yes
    is_now "$before" "$old_access" || refuse "$changed"
    if [ "$before" != absent ] && [ -z "$obstacle$copied" ]; then
        find_obstacle
        [ -z "$obstacle" ] || refuse "After the diff was made, the file was mounted somewhere or got an ACL."
    fi
    [ "$before" = absent ] || back_up
    if [ "$after" != absent ]; then
        candidate=$change/new$n
        [ -z "$copied" ] || [ "$obstacle" ] || candidate=$staging/new$n
        [ "$copied" ] || [ "$(digest "$candidate")" = "$after" ] || refuse "The new content did not arrive whole."
        check_candidate || refuse "The new $kind file was rejected before it was installed."
        [ "$obstacle$copied" ] || stage new "$new_access" <"$candidate" ||
            refuse "The new file could not be prepared in $parent."
    fi
    { [ -z "$patience" ] && [ "$count" = 1 ]; } || secure_way_back ||
        refuse "There is no room in $parent to be sure of a revert."
    [ "$before" = absent ] || flush "$change/old$n"
    if [ "$obstacle" ]; then flush "$change/new$n" "${change%/*}"; else flush "$staging/new$n"; fi
}

# A broken one of these takes away the means to mend it.
check_candidate() {
    case $kind in
    sudoers)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v visudo) || return 0
        "$checker" -cf "$candidate" >&2
        ;;
    sshd_config | sshd_config.d)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v sshd) || return 0
        said=$("$checker" -t -f "$candidate" 2>&1) && return
        # sshd gets to these two only once it has accepted every line. A fragment need not name a host key.
        case $kind:$said in
        *"Missing privilege separation directory"* | sshd_config.d:*"no hostkeys available"*) return 0 ;;
        esac
        printf '%s\n' "$said" >&2
        return 1
        ;;
    esac
}

write() {
    [ "$count" -le 1 ] || move entire partial
    flush "$change"
    trap : HUP INT TERM
    at=0 why="A folder could not be made."
    if ! { make_folders && each_file write_file; }; then
        why=${subject:+$subject: }$why count=$at
        take_back
        [ "$ending" = reverted ] || give_up unrestored "$why"
        give_up refused "$why"
    fi
    subject=
    [ "$count" -le 1 ] || move partial entire
    trap - HUP INT TERM
}

write_file() {
    [ ! -e "$change/skip$n" ] || return 0
    # An editor that knows nothing of the lock may have saved meanwhile.
    why=$changed
    [ "$(digest "$target")" = "$before" ] || return
    why="The file could not be replaced."
    put_new && return
    look_again && is_now "$before" "$old_access" || { [ -e "$change/torn" ] && put_old; } ||
        give_up unrestored "The write failed."
    return 1
}

# give_up MARKER WHY
give_up() {
    move is.pending "is.$1" || move is.reverting "is.$1"
    refuse "$2"
}

# It counts seconds and reads no clock, and it stands still while validate or reload runs.
await_confirmation() {
    idle=0
    while [ -e "$change/is.pending" ]; do
        tick
        if was_busy; then idle=0; fi
        [ $((idle += 1)) -le "$patience" ] || move is.pending is.reverting
    done
}

tick() {
    sleep 1
    heartbeat
}

# Whether a phase is running, or has run since this was last asked.
was_busy() {
    found=1
    for phase in busy.validate busy.reload; do
        read -r pid <"$change/$phase" && [ "$pid" ] || continue
        found=0
        is_running "$phase" || echo 1<>"$change/$phase"
    done
    return $found
}

# resume TORN: takes over a revert from a keeper that died. TORN is the digest of a half-written file, if it left one.
resume() {
    trap tidy EXIT
    note_process timer
    exec 6>&-
    # With no room for a claim it goes on: a revert matters more.
    take_lock $((5 * (${patience:-60} + timeout))) || exit
    [ "$1" ] || revert
    use_file 0
    look_again && [ "$now" = "$1" ] || finish changed
    put_old || finish unrestored
    finish mended
}

revert() {
    while was_busy; do tick; done
    [ ! -e "$change/same" ] || finish kept
    take_back
    [ "$restored" ] && [ "$ending" != unrestored ] || [ "$ending" = reverted ] || finish "$ending"
    [ ! -e "$change/loading" ] || reload_old || finish unloaded
    finish "$ending"
}

# Sets `ending` to the marker for the file that fared worst, and `restored` if any is as it was.
take_back() {
    ending=reverted restored=
    each_file take_file_back
    subject=
    remove_folders folders
}

take_file_back() {
    if [ -e "$change/skip$n" ]; then
        return
    elif ! look_again; then
        ending=unrestored
    elif [ "$now" != "$after" ] && [ "$now" != "$before" ]; then
        [ "$ending" = unrestored ] || ending=changed
    elif is_now "$before" "$old_access" || { put_old && look_again && [ "$now" = "$before" ]; }; then
        restored=yes
    else
        ending=unrestored
    fi
    return 0
}

reload_old() {
    (
        waited=0
        while [ $((waited += 1)) -le "$timeout" ]; do
            tick
            [ -e "$change/is.reverting" ] || exit
        done
        tidy
        move is.reverting is.unloaded && kill -s KILL 0
    ) &
    (gs_exec "$reload") 7>&-
}

# finish MARKER FROM, which is `reverting` unless given.
finish() {
    trap - EXIT
    tidy
    [ "$1" != confirmed ] || remove_folders emptied
    move "is.${2:-reverting}" "is.$1"
    exit
}
