# shellcheck shell=sh disable=SC2015,SC2154 # look.sh comes first, and change.sh sets the variables; see remote.py
# Putting content in the target's place, by rename or in place, and putting the old back on a disk that has filled.

# flush PATH...: to the disk, and nothing else with them. A plain `sync FILE` may wait for every mount, dead ones too.
flush() {
    find_utilities
    if [ "$utilities" ]; then
        sync -d "$@"
    else
        for flushed; do dd conv=fsync </dev/null 1<"$flushed"; done
    fi 2>/dev/null
    return 0
}

# has_access ACCESS: whether the file last inspected has it. A * stands for any mode, owner or group.
has_access() {
    # shellcheck disable=SC2254
    case $access in $1) ;; *) false ;; esac
}

# set_access FILE ACCESS. Both writing and chown clear the setuid and setgid bits, so the mode comes last.
set_access() {
    inspect "$1" || return
    has_access "$2" && return
    wanted_mode=${2%%:*} wanted_owner=${2#*:}
    [ "$wanted_mode" != '*' ] || wanted_mode=${access%%:*}
    ids=${wanted_owner#\*}
    { has_access "*:$wanted_owner" || chown "${ids%:\*}" "$1"; } && chmod "$wanted_mode" "$1" && inspect "$1" &&
        has_access "$2" && return
    echo "It cannot be given the owner, group and mode that it is to have. It may need sudo." >&2
    return 1
}

# make_private FOLDER. A default ACL overrides the umask, and under some uutils even `mkdir -m`.
make_private() {
    mkdir -m 700 "$1" && chmod 700 "$1"
}

# A rename is atomic only within one file system, so this folder lies beside the target. It is hidden and private, so
# no include pattern finds what is in it.
make_staging() {
    # shellcheck disable=SC3067 # dash, BusyBox and bash all have test -O
    [ -O "$staging" ] && [ ! -L "$staging" ] && return
    make_private "$staging"
}

# stage NAME ACCESS, with the content on stdin: a file that can take the target's place.
stage() {
    make_staging && rm -f "$staging/$1" || return
    [ -e "$target" ] || { cat >"$staging/$1" && set_access "$staging/$1" "$2"; return; }
    cp -a "$target" "$staging/$1" && { [ -w "$staging/$1" ] || chmod u+w "$staging/$1"; } || return
    cat >"$staging/$1" && set_access "$staging/$1" "$2" || return
    staged_mark=$mark
    inspect "$target" && [ "$mark" = "$staged_mark" ] &&
        { [ -z "$mark" ] || [ "$(label "$staging/$1")" = "$(label "$target")" ]; } && return
    echo "Its ACL or security label cannot be kept." >&2
    return 1
}

label() {
    listed=$(ls -dZ "$1") && echo "${listed%%/*}"
}

blank_lines() {
    head -c "$old_size" /dev/zero | tr '\000' '\n'
}

# Sees to it that a revert will need no free space, and keeps no copy of the old text in the edited folder.
# A second name for the old file does that. From another file system, a blank spare of its size holds the blocks.
secure_way_back() {
    if [ "$before" = absent ]; then
        return
    elif [ "$after" = absent ]; then
        ln "$target" "$change/original$n" 2>/dev/null || { make_staging && ln "$target" "$staging/original$n"; }
    elif [ -z "$obstacle" ]; then
        ln "$target" "$change/original$n" 2>/dev/null || blank_lines | stage "spare$n" "$old_access"
    elif [ "$new_size" -lt "$old_size" ] && [ "$obstacle" != mountpoint ] && [ -w "$parent" ]; then
        make_staging && blank_lines >"$staging/spare$n"
    fi
}

# overwrite NAME SIZE ACCESS DIGEST: writes the change's file NAME over the target's own blocks, then cuts it to size.
overwrite() {
    [ -f "$target" ] && [ ! -L "$target" ] && { [ -e "$change/torn" ] || move whole torn; } || return
    flush "$change"
    # New text waits for the new access. The spare's blocks are set free at the last moment, lest another take them.
    if [ "$1" = new ]; then set_access "$target" "$3" || return; else rm -f "$staging/spare$n"; fi
    cat "$change/$1$n" 1<>"$target" && dd of="$target" bs=1 seek="$2" </dev/null 2>/dev/null || return
    # Where this works, the file keeps the blocks that it has just lost, for a revert.
    if [ "$patience" ] && [ "$2" -lt "$old_size" ]; then fallocate -n -l "$old_size" "$target" 2>/dev/null; fi
    flush "$target"
    [ "$(digest "$target")" = "$4" ] && set_access "$target" "$3" && move torn whole
}

put_new() {
    if [ "$after" = absent ]; then
        rm -f "$target"
    elif [ "$obstacle" ]; then
        overwrite new "$new_size" "$new_access" "$after"
        return
    else
        mv -f "$staging/new$n" "$target"
    fi && flush "${target%/*}/"
}

put_old() {
    if [ "$before" = absent ]; then
        rm -f "$target"
    elif [ "$obstacle" ] && [ "$after" != absent ]; then
        overwrite old "$old_size" "$old_access" "$before" && return
        # Better the whole of the new text than a part of the old.
        overwrite new "$new_size" "$new_access" "$after"
        return 1
    else
        put_original "$change/original$n" || put_original "$staging/original$n" || put_spare
    fi && flush "${target%/*}/"
}

# put_original LINK. Some services reload only a file that is newer than the one that they have.
put_original() {
    [ -f "$1" ] && [ "$(digest "$1")" = "$before" ] && touch "$1" && mv -f "$1" "$target"
}

put_spare() {
    make_staging || return
    { [ -f "$staging/spare$n" ] && cat "$change/old$n" 1<>"$staging/spare$n" && set_access "$staging/spare$n" "$old_access"; } ||
        stage "spare$n" "$old_access" <"$change/old$n" || return
    flush "$staging/spare$n"
    mv -f "$staging/spare$n" "$target"
}

# has_room FOLDER BYTES. Asked only of a large file, which would otherwise fill a disk that services need, and fail.
has_room() {
    [ "$large" ] || return 0
    free=$(df -Pk "$1" 2>/dev/null | awk 'NR == 2 { print $4 }')
    case $free in '' | *[!0-9]*) ;; *) [ "$free" -gt $(($2 / 1024)) ] ;; esac
}

# A large file that is about to lose its only name is kept as it is.
back_up() {
    [ "$large" ] && [ -z "$obstacle" ] && [ "$links" = 1 ] && ln "$target" "$change/old$n" 2>/dev/null && return
    has_room "$change" "$old_size" && (umask 077 && cat "$target" >"$change/old$n") || refuse "$no_room"
    [ "$(digest "$change/old$n")" = "$before" ] || refuse "$changed"
}

make_folders() {
    [ -f "$change/folders" ] || return 0
    while IFS= read -r line; do
        folder=${line#* } wanted=${line%% *}
        [ -d "$folder" ] && [ ! -L "$folder" ] && continue
        mkdir -m "${wanted%%:*}" "$folder" && set_access "$folder" "*:${wanted#*:}" || return
        flush "${folder%/*}/"
    done <"$change/folders"
}

# remove_folders LIST: those that are empty, the last first.
remove_folders() {
    [ -f "$change/$1" ] || return 0
    LC_ALL=C awk '{ line[NR] = $0 } END { while (NR) print line[NR--] }' "$change/$1" | while IFS= read -r line; do
        rmdir "${line#* }" 2>/dev/null || :
    done
}
