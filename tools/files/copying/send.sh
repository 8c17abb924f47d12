# shellcheck shell=sh disable=SC2154,SC2034 # read.sh and look.sh come first; see sources.py
# The reading end of a copy, as the functions of a stream. Nothing here writes.

# list PATH NAME: describes what PATH names, or else matches, and all below it. NAME stands in for its last part.
list() {
    subject=$1
    expand "$1"
    if [ -e "$target" ] || [ -L "$target" ]; then
        describe_named "$target" "$2"
    else
        IFS=
        # shellcheck disable=SC2086
        set -- $target
        unset IFS
        [ -e "$1" ] || [ -L "$1" ] || { resolve "$1"; refuse "There is no such file."; }
        for match; do describe_named "$match" "${match##*/}"; done
    fi
    printf '%s\000' end '' '' '' '' ''
}

describe_named() {
    resolve "$1"
    [ -d "$target" ] || require_readable
    describe "$1" "$2" "$target"
}

# describe PATH NAME TARGET: prints its kind, NAME, PATH, TARGET, access and size, each before a NUL.
describe() {
    subject=$1 target=$3 kind=other access='' size=0
    if [ -f "$target" ]; then
        [ ! -L "$target" ] || resolve "$target"
        kind='file'
    elif [ -d "$target" ] && [ ! -L "$target" ]; then
        kind=folder
    fi
    if [ "$kind" != other ]; then
        { [ -r "$target" ] && { [ -f "$target" ] || [ -x "$target" ]; }; } ||
            refuse "Permission to read it is denied. It may need sudo."
        inspect "$target" || exit 1
    fi
    printf '%s\000' "$kind" "$2" "$1" "$target" "$access" "$size"
    [ "$kind" = folder ] || return 0
    for entry in "$target"/* "$target"/.[!.]* "$target"/..?*; do
        if [ -e "$entry" ] || [ -L "$entry" ]; then describe "$entry" "$2/${entry##*/}" "$entry"; fi
    done
}

count=0

# queue TARGET
queue() {
    eval "queued_$count=\$1"
    count=$((count + 1))
}

# send_files PIECE CREDIT: sends CREDIT bytes of what is queued, and PIECE more for each call of `more`.
send_files() {
    piece=$1 credit=$2 at=0
    exec 6>&1
    while [ "$at" -lt "$count" ]; do
        eval "subject=\$queued_$at"
        resolve_again "$subject" "$subject"
        require_readable
        send_file 5<"$target" || exit 1
        at=$((at + 1))
    done
}

more() {
    :
}

# Prints the size, that many bytes, their digest and the size by then. The digest is of a second reading, so that it
# differs if the file changed during the first.
send_file() {
    inspect "$target" || return
    sent=$size left=$size
    printf '%s\000' "$size"
    while [ "$left" -gt 0 ]; do
        while [ "$credit" -le 0 ]; do
            read -r _ || return
            credit=$((credit + piece))
        done
        bytes=$((left < piece ? left : piece))
        case $(LC_ALL=C dd bs="$bytes" count=1 <&5 2>&1 >&6) in
        1+0*) ;;
        *) refuse "It shrank while it was read, or could not be read to its end." ;;
        esac
        left=$((left - bytes)) credit=$((credit - bytes))
    done
    note_size "$sent"
    sum=$(digest "$target") && inspect "$target" || return
    [ "$size" = "$sent" ] || sum=$(head -c "$sent" "$target" | sha256)
    printf '%s\000' "${sum%% *}" "$size"
}
