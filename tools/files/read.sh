# shellcheck shell=sh
# Finding and reading a file. Nothing here writes. A refusal is a sentence on stderr and exit status 77, which
# no shell or utility gives by accident: it tells getssh that the file was not touched.

subject='' # the file in hand, where there are several

refuse() {
    printf '%s\n' "${subject:+$subject: }$1" >&2
    exit 77
}

# expand PATH: sets `target` to a path that starts with / or ./
expand() {
    case $1 in
    /*) target=$1 ;;
    \~/*) target=$HOME/${1#??} ;;
    \~*) refuse "Only ~/ stands for a home folder here. Give the full path." ;;
    *) target=./$1 ;;
    esac
}

# resolve PATH: sets `target` to the absolute path with no symlink left in it, and `parent` to its folder.
# Unlike `readlink -f`, this is the same everywhere, also for a file that does not exist yet.
resolve() {
    expand "$1"
    hops=0
    while :; do
        parent=$(cd -P "${target%/*}/" 2>/dev/null && pwd -P) ||
            refuse "The folder ${target%/*} does not exist, or needs sudo."
        case $parent in //*) parent=${parent#/} ;; esac
        target=${parent%/}/${target##*/}
        [ -L "$target" ] || return 0
        [ $((hops += 1)) -le 40 ] || refuse "Its symlinks form a loop."
        link=$(readlink "$target") || exit 1
        case $link in
        /*) target=$link ;;
        *) target=${parent%/}/$link ;;
        esac
    done
}

# resolve_again PATH TARGET: what was approved is TARGET, so PATH must still lead there.
resolve_again() {
    resolve "$1"
    [ "$target" = "$2" ] || refuse "The path no longer leads to $2."
}

require_readable() {
    [ -e "$target" ] || refuse "There is no such file."
    [ ! -d "$target" ] || refuse "It is a folder."
    [ -f "$target" ] || refuse "It is not a regular file."
    [ -r "$target" ] || refuse "Permission to read it is denied. It may need sudo."
}

# locate PATH
locate() {
    resolve "$1"
    printf %s "$target"
}

# page PATH TARGET LINE BYTES CONTEXT: prints the CONTEXT bytes before that line, NUL, and BYTES from that line on.
# Then NUL and how the reading ended, since a read error looks like the end of the file.
page() {
    resolve_again "$1" "$2"
    require_readable
    [ "$3" -eq 1 ] || head -n "$(($3 - 1))" "$target" | tail -c "$5"
    printf '\000'
    { ended=$({ { tail -n "+$3" "$target" 2>&5 || echo failed >&5; } | head -c "$4" >&6; } 5>&1); } 6>&1
    printf '\000%s' "$ended"
}
