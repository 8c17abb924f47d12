# shellcheck shell=sh
# Finding and reading a file. Nothing here writes. A refusal is a sentence on stderr and exit status 1.

refuse() {
    printf '%s\n' "$1" >&2
    exit 1
}

# resolve PATH: sets `target` to the absolute path with no symlink left in it, and `parent` to its folder.
# Unlike `readlink -f`, this is the same everywhere, also for a file that does not exist yet.
resolve() {
    case $1 in
    /*) target=$1 ;;
    \~/*) target=$HOME/${1#??} ;;
    \~*) refuse "Only ~/ stands for a home folder here. Give the full path." ;;
    *) target=./$1 ;;
    esac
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

# Tells this machine from another that the same name may reach later.
machine() {
    { uname -n && cat /etc/machine-id; } 2>/dev/null | cksum
}

# locate PATH
locate() {
    resolve "$1"
    printf %s "$target"
}

# page PATH TARGET LINE BYTES CONTEXT: prints the CONTEXT bytes before that line, NUL, and BYTES from that line on.
page() {
    resolve_again "$1" "$2"
    require_readable
    [ "$3" -eq 1 ] || head -n "$(($3 - 1))" "$target" | tail -c "$5"
    printf '\000'
    tail -n "+$3" "$target" 2>/dev/null | head -c "$4"
}

# look PATH BYTES: for a file about to be replaced, prints target NUL machine NUL hard links NUL content.
# A file that does not exist has no links.
look() {
    resolve "$1"
    printf '%s\000%s\000' "$target" "$(machine)"
    if [ -e "$target" ]; then
        require_readable
        [ -w "$target" ] || refuse "Permission to write it is denied. It may need sudo, or the disk is read-only."
    fi
    [ -w "$parent" ] || refuse "An atomic write needs to write in $parent. It may need sudo, or the disk is read-only."
    if [ -e "$target" ]; then
        # shellcheck disable=SC2012 # stat differs between systems
        printf '%s\000' "$(ls -ldn "$target" | awk '{ print $2; exit }')"
        head -c "$2" "$target"
    else
        printf '0\000'
    fi
}
