# shellcheck shell=sh disable=SC2034,SC2119,SC2120,SC2154 # the other scripts and the shell's library come first; see remote.py
# What getssh calls to change files. Each change has a private folder, `change`, on the host:
#
#   old, new      the backup, unless the change created the file; the new text, until the change is over
#   original      a second name for the old file, while a revert may need it
#   skip          the file was already as intended
#   script        all of these functions and the change's settings, for the keeper and the phases
#   boot, timer   on which boot and machine, and as which process, the keeper runs
#   busy.NAME     the process that is installing, validating or reloading
#   closed        recovery has looked, so a write that is still on its way must not happen
#   differs, same       whether there was anything to write
#   whole, torn         whether a write in place is under way
#   entire, partial     whether some of several files are written, and some not yet
#   unused, loading     whether the reload was started
#   is.STATE      the marker. Of two rivals that move it, exactly one wins:
#                 waiting -> pending -> confirmed | overtaken | refused | abandoned | reverting
#                 reverting -> reverted | mended | unloaded | unrestored | changed | kept | abandoned
#
# A copy has further files, whose `old`, `new`, `original` and `skip` end in .1, .2 and so on. It also has:
#
#   files               `count`, and for each file a function that sets what `install_file` lists for its one
#   places              the folders that hold its claims and its staged files
#   folders, emptied    those to make first, and those to remove once it is confirmed, each as ACCESS PATH
#
# All that tells the state is made before the write, and then only renamed or overwritten, which a full disk allows.
# The folders of getssh 0.1 have the same names, but lack `waiting`, the pairs and the lock.

# move NAME NAME
move() {
    mv "$change/$1" "$change/$2" 2>/dev/null
}

# note_process NAME
note_process() {
    echo $$ 1<>"$change/$1"
}

# is_running NAME
is_running() {
    { read -r pid <"$change/$1" && kill -0 "$pid"; } 2>/dev/null && find_birth "$pid"
}

# use_change FOLDER
use_change() {
    change=$1 count=1 copied='' n=''
    use_place "${target%/*}"
    no_room="There is no room for the backup in ${1%/*}. Free some space there first."
    gs_find_boot
}

# use_place FOLDER
use_place() {
    parent=${1:-/} staging=${1%/}/.getssh-${change##*/}
}

# each_place COMMAND...: until it fails.
each_place() {
    [ -f "$change/places" ] || { "$@"; return; }
    while IFS= read -r place; do
        use_place "$place"
        "$@" || return
    done <"$change/places"
}

use_files() {
    [ -f "$change/files" ] || return 0
    # shellcheck disable=SC1091
    . "$change/files"
    copied=yes
    [ "$count" != 1 ] || use_file 0
}

# use_file NUMBER
use_file() {
    [ "$copied" ] || return 0
    "file_$1"
    n=.$1
    [ "$1" != 0 ] || n=
    [ "$count" = 1 ] || subject=$target
    use_place "$parent"
    note_size "$old_size" "$new_size"
}

# each_file FUNCTION: until it fails, and `at` is then that file's number.
each_file() {
    at=0
    while [ "$at" -lt "$count" ]; do
        use_file "$at"
        "$1" || return
        at=$((at + 1))
    done
}

# find_state SPARED
find_state() {
    gs_find_state "$@" || refuse "There is nowhere private to keep the backup: $gs_state is full, read-only or not ours."
}

# Clears away all but the backup and what tells the outcome, and lets go of the files.
tidy() {
    (
        cd "$change" 2>/dev/null || exit
        set -- original*
        [ -e torn ] || set -- "$@" new*
        if [ -e is.waiting ] || [ -e is.refused ]; then set -- "$@" old*; fi
        rm -f "$@"
    )
    each_place leave_place
}

leave_place() {
    rm -rf "$staging"
    drop_claim
}

# start FUNCTION ARGUMENT: runs it as the keeper, and prints what it says before it lets go of descriptor 6.
start() {
    # shellcheck disable=SC2016 # for the new shell to expand
    gs_detach 'exec sh "$@"' "$change/script" "$@" </dev/null 6>&1
}

# install_file NAME PATH SETTINGS, with the new content on stdin. Prints what `install` does.
# SETTINGS sets its_machine, validate, reload, timeout and patience, which is empty for a write that needs no
# confirmation; and of the file its target, before, after, old_size, new_size, old_access, new_access, obstacle and kind.
install_file() {
    eval "$3"
    resolve_again "$2" "$target"
    begin_change "$1" "$3"
    install
}

# begin_change NAME SETTINGS
begin_change() {
    find_state
    use_change "$gs_state/$1"
    [ ! -e "$change" ] || refuse "The write was given up."
    make_private "$change" || refuse "$no_room"
    if ! make_change "$2"; then
        rm -rf "$change"
        refuse "$no_room"
    fi
}

# Prints `same` or nothing, and the folder, each before a NUL.
install() {
    said=$(start keeper)
    if [ -e "$change/is.waiting" ] || [ -e "$change/is.refused" ]; then
        refuse "${said:-The process that was to write the file did not get that far.}"
    fi
    if [ ! -e "$change/is.confirmed" ] && ! { [ "$patience" ] && [ -e "$change/is.pending" ] && is_running timer; }; then
        printf '%s\n' "${said:-The process that wrote the file has died.}" >&2
        exit 1
    fi
    [ ! -e "$change/same" ] || printf same
    printf '\000%s\000' "$change"
}

make_change() (
    umask 077
    cd "$change" && printf '%s\n' "$gs_boot" "$its_machine" >boot && note_process busy.install || exit
    for name in timer busy.validate busy.reload; do echo >"$name" || exit; done
    for name in differs whole entire unused is.waiting; do true >"$name" || exit; done
    # shellcheck disable=SC2016
    printf '%s\n' "$library" "$1" 'use_change "${0%/*}"' use_files '"$@"' >script && cat >new
)

# phase NAME: becomes the validate or reload command, which the keeper then waits for.
phase() {
    note_process "busy.$1" || refuse "$no_room"
    [ -e "$change/is.pending" ] || refuse "The host has already taken the change back."
    [ "$1" = validate ] && gs_exec "$validate"
    move unused loading && gs_exec "$reload"
}

# Prints the marker that it set. What passed proves nothing of this change if the file is no longer what was written.
confirm() {
    verdict=confirmed
    each_file is_as_written || verdict=overtaken
    subject=
    move is.pending "is.$verdict" || refuse "The host has already taken the change back."
    [ "$verdict" != confirmed ] || each_file give_back_blocks
    tidy
    [ "$verdict" != confirmed ] || remove_folders emptied
    printf %s "$verdict"
}

is_as_written() {
    [ "$(digest "$target")" = "$after" ]
}

give_back_blocks() {
    if [ "$obstacle" ] && [ "$new_size" -lt "$old_size" ] && [ ! -L "$target" ]; then
        dd of="$target" bs=1 seek="$new_size" </dev/null 2>/dev/null
    fi
    return 0
}
