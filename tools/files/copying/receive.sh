# shellcheck shell=sh disable=SC2015,SC2154,SC2034 # the scripts of a change come first; see delivery.py
# The writing end of a copy, as the functions of a stream. They stage each file, and leave the rest to the keeper.

# begin_copy NAME SETTINGS, which are those of `install_file` that do not belong to one file.
begin_copy() {
    eval "$2"
    begin_change "$1" "$2" </dev/null
    trap tidy EXIT
    count=0
    add files count=0
}

# add LIST LINE
add() {
    (umask 077 && printf '%s\n' "$2" >>"$change/$1") || refuse "$no_room"
}

# receive SETTINGS, with the content on stdin. Prints the digests before and after, why a rename will not do, and
# the old file's hard links.
# SETTINGS sets target, parent, before (empty for any content), after (empty, or `absent`), new_size, old_access,
# new_access and kind.
receive() {
    eval "$1"
    subject=$target n=.$count obstacle='' old_size=0 names=0
    [ "$count" != 0 ] || n=
    use_place "$parent"
    [ ! -e "$target" ] || { require_writable own && inspect "$target" && old_size=$size names=$links; } || exit 1
    note_size "$old_size" "$new_size"
    look_again || exit
    { [ "$before" ] || [ "$now" != absent ]; } && is_now "${before:=$now}" "$old_access" ||
        refuse "The file changed after the copy was planned."
    [ "$after" ] || take_file
    add files "file_$count() { $1 before=$before after=$after old_size=$old_size obstacle=$obstacle; }; count=$((count + 1))"
    count=$((count + 1))
    printf '%s\000' "$before" "$after" "$obstacle" "$names"
}

take_file() {
    staged=$staging/new$n
    has_room "$parent" "$new_size" || refuse "There is no room for it in $parent."
    make_staging && true >"$staged" || refuse "The new file could not be prepared in $parent."
    take_bytes
    if [ "$large" ]; then flush "$staged" & fi
    after=$(digest "$staged") && look_at_target || exit
    wait
    if is_now "$after" "$new_access"; then
        rm -f "$staged"
    elif [ "$before" != absent ] && find_obstacle && [ "$obstacle" ]; then
        require_writable ''
        mv -f "$staged" "$change/new$n" || refuse "$no_room"
    elif [ "$before" != absent ] && [ "$mark" ]; then
        # Only a copy of the old file has its security label.
        mv "$staged" "$staged.part" && stage "new$n" "$new_access" <"$staged.part" && rm -f "$staged.part"
    else
        set_access "$staged" "$new_access"
    fi || refuse "The new file could not be prepared in $parent."
}

look_at_target() {
    [ "$before" = absent ] || inspect "$target"
}

# `head -c` may read ahead, and take what follows the file. dd never does, but may stop short on a pipe.
take_bytes() {
    size=0
    while [ "$size" -lt "$new_size" ]; do
        had=$size left=$((new_size - size))
        block=$((left < 65536 ? left : 65536))
        said=$(LC_ALL=C dd bs="$block" count=$((left / block)) 2>&1 >>"$staged") ||
            refuse "It could not be written in $parent. $(printf '%s\n' "$said" | sed '/: warning: /d; s/.*: //; q')."
        inspect "$staged" && [ "$size" -gt "$had" ] || exit 1
    done
}

# restore NAME NUMBER SETTINGS: as `receive`, from the backup of that file in an earlier change.
restore() {
    [ "$2" = 0 ] && backup=$gs_state/$1/old || backup=$gs_state/$1/old.$2
    [ -f "$backup" ] || refuse "A backup is no longer on the host."
    receive "$3" <"$backup"
}

install_copy() {
    trap - EXIT
    subject=
    install
}

# discard NAME: clears away what an upload that was cut off has left.
discard() {
    target=/
    find_state "$1"
    use_change "$gs_state/$1"
    [ ! -f "$change/places" ] || tidy
}

# recall NAME: prints the machine and how many files and folders an earlier copy had, and then each of them.
recall() {
    target=/
    find_state "$1"
    use_change "$gs_state/$1"
    [ -f "$change/files" ] || refuse "Its backups are no longer on the host."
    use_files
    printf '%s\000' "$(machine)" "$count"
    each_file recall_file || exit
    [ ! -f "$change/folders" ] || while IFS= read -r line; do printf '%s\000' "${line#* }"; done <"$change/folders"
    printf '\000'
}

recall_file() {
    look_again || return
    [ -e "$change/skip$n" ] && skipped=yes || skipped=
    printf '%s\000' "$target" "$before" "$after" "$old_size" "$old_access" "$new_access" "$skipped" "$now" "$access"
}
