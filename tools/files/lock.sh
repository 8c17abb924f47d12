# shellcheck shell=sh disable=SC2015,SC2154 # look.sh and the shell's library come first; see remote.py
# One change a file, across processes and accounts. Whoever wants a file puts a claim beside it, an empty file named
#
#   .getssh-lock.FILE.MACHINE.BOOT.PID.BIRTH.CHANGE
#
# and has the lock if it then sees no other live claim. Of two at once, at least one sees the other and steps back.
# A change of several files claims each of their folders whole, with `all` for FILE, so that its cost stays linear.
# No name is used twice, so a dead holder's claim can be removed, or just ignored, without a race.

# find_birth PID: sets `birth` to when that process began, which tells it from a later one with its ID. Fails for a
# zombie, which a container may never reap. Where /proc does not show the process, `birth` is 0.
find_birth() {
    birth=0
    { read -r process <"/proc/$1/stat"; } 2>/dev/null || return 0
    # shellcheck disable=SC2086
    set -- ${process##*) }
    birth=${20}
    [ "$1" != Z ]
}

# lives PID BIRTH, of any account.
lives() {
    case $1 in '' | *[!0-9]*) return 1 ;; esac
    find_birth "$1" || return
    if [ "$birth" != 0 ]; then
        [ "$2" = "$birth" ]
        return
    fi
    case $(LC_ALL=C kill -0 "$1" 2>&1) in *'o such process'*) false ;; esac
}

# Sets the parts of a claim's name. A container has process IDs of its own, so it counts as another machine.
name_claims() {
    file_key=all
    [ "$count" != 1 ] || file_key=$(printf %s "${target##*/}" | sha256)
    machine_key=$({ identity; readlink /proc/self/ns/pid 2>/dev/null; } | sha256)
    claims=$(printf '.getssh-lock.%.12s' "$file_key") machine_key=$(printf %.12s "$machine_key")
    find_birth $$
    own_claim=$claims.$machine_key.$gs_boot.$$.$birth.${change##*-}
}

# in_claim_folders FUNCTION: until it succeeds. Who may write a file in place need not be able to write beside it.
in_claim_folders() {
    "$1" "${parent%/}" || { [ "$obstacle" ] && { "$1" /tmp || "$1" /dev/shm; }; }
}

# is_live CLAIM. Where the holder cannot be seen, as over NFS, its heartbeat decides.
is_live() {
    IFS=.
    set -f
    # shellcheck disable=SC2086
    set -- "$1" ${1##*/.getssh-lock.}
    set +f
    unset IFS
    if [ "$3" = "$machine_key" ]; then
        [ "$4" = "$gs_boot" ] && lives "$5" "$6" || return
        [ "$birth" = 0 ] || return 0
    fi
    [ "$(find "$1" -mmin -1 2>/dev/null)" ]
}

# has_rival FOLDER: sets `rival` to another live claim there, and clears away dead ones.
has_rival() {
    for rival in "$1/${claims%.all}".* "$1"/.getssh-lock.all.*; do
        [ "$rival" != "$1/$own_claim" ] && [ -e "$rival" ] || continue
        is_live "$rival" && return
        rm -f "$rival" 2>/dev/null
    done
    return 1
}

is_free() {
    ! in_claim_folders has_rival
}

# put_claim FOLDER. It stays open as descriptor 7, so that no symlink put in its place is ever followed.
put_claim() {
    [ -r "$1/" ] && [ -w "$1/" ] || return
    claim=$1/$own_claim
    set -C
    { command exec 7>"$claim"; } 2>/dev/null || claim=
    set +C
    [ "$claim" ]
}

# take_lock TRIES, about five a second. Afterwards `claim` is empty if there was no room for one.
take_lock() {
    name_claims
    claim='' tries=0 beats=0
    while :; do
        if each_place is_free; then
            each_place in_claim_folders put_claim || claim=
            each_place is_free && return
            each_place drop_claim
        fi
        [ $((tries += 1)) -lt "$1" ] || return
        sleep "0.$((10 + $$ * tries % 19))" 2>/dev/null || sleep 1
    done
}

heartbeat() {
    { echo >&7; } 2>/dev/null
    [ "$count" = 1 ] || [ $((beats = (beats + 1) % 20)) != 0 ] || each_place touch_claim
}

touch_claim() {
    touch -ch "$parent/$own_claim" 2>/dev/null || :
}

# Removes this change's claim, whichever process made it.
drop_claim() {
    set -- "${change##*-}"
    rm -f "${parent%/}"/.getssh-lock.*."$1" /tmp/.getssh-lock.*."$1" /dev/shm/.getssh-lock.*."$1" 2>/dev/null
    return 0
}
