# shellcheck shell=sh disable=SC2154,SC2034 # read.sh comes first; see remote.py
# Looking at a file that is about to be replaced: who may use it, and whether a rename can do it. Nothing here writes.

large='' # the file in hand is
unset BLOCK_SIZE LS_BLOCK_SIZE

# note_size BYTES...
note_size() {
    large=
    for bytes; do [ "$bytes" -lt 8388608 ] || large=yes; done
}

# OpenSSL is slower to start, and several times faster once it has.
sha256() {
    { [ "$large" ] && openssl dgst -sha256 -r; } || sha256sum || shasum -a 256 || openssl dgst -sha256 -r
} 2>/dev/null

identity() {
    uname -n && cat /etc/machine-id
} 2>/dev/null

# Tells this machine from another that the same name may reach later. Not every BusyBox has cksum.
machine() {
    identity | { cksum 2>/dev/null || sha256; }
}

digest() {
    if [ ! -e "$1" ]; then
        [ -x "${1%/*}/" ] || [ "${1%/*}" != "${parent%/}" ] || refuse "The folder of $1 is gone, or cannot be entered."
        echo absent
        return
    fi
    sum=$({ sha256 <"$1"; } 2>/dev/null) || refuse "Could not take the SHA-256 of $1."
    echo "${sum%% *}"
}

# inspect FILE: sets `access` to MODE:UID:GID, `links`, `size`, and `mark` to ls's sign for an ACL (+) or a label (.).
inspect() {
    listed=$(LC_ALL=C ls -ldn "$1") || return
    # shellcheck disable=SC2086 # stat differs between systems
    set -- ${listed%%/*}
    mark=${1#?} links=$2 size=$5 octal=0
    for bit in 400 200 100 40 20 10 4 2 1; do
        case $mark in [rwxst]*) octal=$((octal + bit)) ;; esac
        case $bit$mark in
        100[sS]*) octal=$((octal + 4000)) ;;
        10[sS]*) octal=$((octal + 2000)) ;;
        1[tT]*) octal=$((octal + 1000)) ;;
        esac
        mark=${mark#?}
    done
    access=$octal:$3:$4
}

# Sets `utilities` to what GNU's or uutils' say of themselves. BusyBox's and a BSD's say nothing.
find_utilities() {
    : "${utilities=$(ls --version 2>/dev/null)}"
}

# Prints `mountpoint` if the target is one, `bound` if it is mounted elsewhere, as in a container, or `stale` if only a
# file that it has replaced is. The first line of a mount table tells its namespace, so each is read once.
mounts() {
    printf '%s\n' /proc/[0-9]*/mountinfo | file=$target LC_ALL=C awk '
        BEGIN {
            escaped[" "] = "\\040"; escaped["\t"] = "\\011"; escaped["\n"] = "\\012"; escaped["\\"] = "\\134"
            for (at = 1; (letter = substr(ENVIRON["file"], at, 1)) != ""; at++)
                file = file (letter in escaped ? escaped[letter] : letter)
            while ((getline <"/proc/self/mountinfo") > 0) {
                point = $5 == "/" ? "" : $5
                if (index(file "/", point "/") == 1 && length(point) >= longest) {
                    longest = length(point); device = $3
                    source = ($4 == "/" ? "" : $4) substr(file, longest + 1)
                }
            }
            if (longest == length(file)) { found = "mountpoint"; exit }
        }
        {
            table = $0
            if ((getline <table) > 0 && !seen[$0]++) do {
                if ($3 == device && $4 == source) { found = "bound"; exit }
                if ($3 == device && $4 == source "//deleted") found = "stale"
            } while ((getline <table) > 0)
            close(table)
        }
        END { print found }'
}

# Sets `obstacle` to why the target must be written in place, if so, and `mounted` to what `mounts` says.
# A rename makes a new file, and no cp can be trusted to give that the same ACL. So only a plain file is renamed.
find_obstacle() {
    obstacle='' mounted=''
    inspect "$parent" && parent_mark=$mark && inspect "$target" || exit 1
    if [ -r /proc/self/mountinfo ]; then
        mounted=$(mounts) && [ -r /proc/1/mountinfo ] || mounted=${mounted:-unseen_mounts}
        [ "$mounted" = stale ] || obstacle=$mounted
    fi
    [ -z "$obstacle" ] || return 0
    labels=
    [ ! -e /sys/fs/selinux/enforce ] || labels=.
    if [ "${mark#.}" ]; then
        obstacle=acl
    elif [ "$mark" != "$labels" ] || [ -e /sys/fs/smackfs/load ]; then
        obstacle=label
    elif acls=$(getfacl -s "$target" 2>/dev/null && getfacl -sd "$parent" 2>/dev/null); then
        obstacle=${acls:+acl}
    elif [ "$parent_mark" = + ]; then
        obstacle=acl
    elif [ -d /proc/self ]; then
        find_utilities
        case $utilities in *' coreutils)'*) ;; *) obstacle=unseen_acls ;; esac
    fi
}

# resolve_ahead PATH: as `resolve`, where folders on the way are yet to be made. `parent` is the last that exists.
resolve_ahead() {
    expand "$1"
    missing=
    until [ -e "${target%/*}/" ]; do missing=/${target##*/}$missing target=${target%/*}; done
    resolve "$target"
    [ -z "$missing" ] || [ ! -e "$target" ] || refuse "$target is not a folder."
    target=$target$missing
}

# require_writable OWN. With OWN, a read-only file of this account's will do, since a rename can replace it.
require_writable() {
    require_readable
    # shellcheck disable=SC3067 # dash, BusyBox and bash all have test -O
    [ -w "$target" ] || { [ "$1" ] && [ -O "$target" ]; } ||
        refuse "Permission to write it is denied. It may need sudo, or the disk is read-only."
}

require_writable_folder() {
    [ -w "$parent" ] || refuse "An atomic write needs to write in $parent. It may need sudo, or the disk is read-only."
}

# find_ids USER GROUP: sets `user` and `group` to their numbers.
find_ids() {
    user=$1 group=$2
    case $user in *[!0-9]*) user=$(id -u "$1" 2>/dev/null) || refuse "There is no account named $1." ;; esac
    case $group in *[!0-9]*)
        group=$({ getent group "$2" || cat /etc/group; } 2>/dev/null | awk -F: -v name="$2" '$1 == name { print $3; exit }')
        [ "$group" ] || refuse "There is no group named $2."
        ;;
    esac
}

# look PATH BYTES USER GROUP OWN: prints these with NULs between: the target, the machine, the IDs of USER and GROUP,
# and for a file that exists its access, hard links, obstacle, mounts and content.
look() {
    resolve "$1"
    access='' links=0 obstacle='' mounted=''
    if [ -e "$target" ]; then
        require_writable "$5"
        find_obstacle
        [ -z "$obstacle" ] || require_writable ''
    fi
    [ "$obstacle" ] || require_writable_folder
    find_ids "$3" "$4"
    printf '%s\000' "$target" "$(machine)" "$user" "$group" "$access" "$links" "$obstacle" "$mounted"
    [ -z "$access" ] || head -c "$2" "$target"
}
