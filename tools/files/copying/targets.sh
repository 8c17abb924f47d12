# shellcheck shell=sh disable=SC2154,SC2034 # read.sh and look.sh come first; see targets.py
# Looking at where a copy is to land, as the functions of a stream. Nothing here writes.

# look_at_root PATH USER GROUP: prints the machine, the IDs of USER and GROUP, and what `print_target` does.
look_at_root() {
    find_ids "$2" "$3"
    resolve_ahead "$1"
    printf '%s\000' "$(machine)" "$user" "$group"
    print_target
}

# look_at PATH KIND, which is `file` or `folder`.
look_at() {
    subject=$1
    resolve_ahead "$1"
    if [ "$2" = file ]; then
        [ ! -e "$target" ] || require_writable own
    elif [ -e "$target" ]; then
        [ -d "$target" ] || refuse "It is not a folder."
    fi
    [ -d "$target" ] || require_writable_folder
    print_target
}

# Prints where the path leads, the last folder on the way that exists, what is there, and its access.
print_target() {
    kind=absent access=
    if [ -d "$target" ]; then
        kind=folder
    elif [ -e "$target" ]; then
        kind='file'
        inspect "$target" || exit 1
    fi
    printf '%s\000' "$target" "$parent" "$kind" "$access"
}
