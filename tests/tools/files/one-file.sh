# shellcheck shell=sh
# The functions that getssh sent to a host before a change could hold several files. Never edit this.
gs_exec() {
    export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat AWS_PAGER='' GIT_TERMINAL_PROMPT=0
    export TERM=dumb NO_COLOR=1 SYSTEMD_COLORS=0
    export GIT_OPTIONAL_LOCKS=0
    export DEBIAN_FRONTEND=noninteractive DPKG_FORCE="${DPKG_FORCE:-security-mac,downgrade,confold}"
    export NEEDRESTART_MODE="${NEEDRESTART_MODE:-l}"
    export gs_1="$1"
    set -- 'gs_2=$gs_1; unset gs_1; eval " $gs_2"'
    command -v bash >/dev/null && exec bash --norc -c "$1"
    exec sh -c "$1"
}
gs_find_boot() {
    read -r gs_boot 2>/dev/null </proc/sys/kernel/random/boot_id && return
    gs_boot=$(PATH=$PATH:/usr/sbin:/sbin && { sysctl -n kern.bootsessionuuid || sysctl -n kern.boottime; } 2>/dev/null |
        tr -cd 'A-Za-z0-9-')
}
gs_find_state() {
    case ${GETSSH_HOME-} in
    /*) gs_state=$GETSSH_HOME ;;
    *) gs_state= ;;
    esac
    if [ -O "$gs_state" ]; then
        gs_state=$gs_state/steps
    elif [ -O "${HOME-}" ]; then
        gs_state=$HOME/.local/state/getssh/steps
    else
        gs_state=${TMPDIR:-/var/tmp}/getssh-$(id -u)
    fi
    [ -d "$gs_state" ] || (umask 077 && mkdir -p "$gs_state" && { chmod 700 "$gs_state" || :; }) 2>/dev/null || return
    [ -O "$gs_state" ] && [ ! -L "$gs_state" ] || return
    find "$gs_state" -mindepth 1 -maxdepth 1 \( -name 'receipt-*' -o -name 'file-*' \) ! -name "${1:-.}" -mtime +6 \
        -exec sh -c 'for folder; do
            [ ! -e "$folder/is.pending" ] && [ ! -e "$folder/is.reverting" ] || continue
            { read -r _ && read -r event pid _; } <"$folder/events" && [ "$event" = job ] && kill -s 0 "$pid" && continue
            rm -rf "$folder"
        done' sh {} + 2>/dev/null
    return 0
}
gs_detach() (
    export gs_detached="$1"
    shift
    set -- sh -c 'eval "unset gs_detached; $gs_detached"' getssh "$@"
    exec >/dev/null 2>&1 3>&- 4>&- 5>&-
    command -v setsid && exec setsid setsid "$@"
    set -m
    { "$@" <&7 7<&- & } 7<&0
)
refuse() {
    printf '%s\n' "$1" >&2
    exit 77
}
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
locate() {
    resolve "$1"
    printf %s "$target"
}
page() {
    resolve_again "$1" "$2"
    require_readable
    [ "$3" -eq 1 ] || head -n "$(($3 - 1))" "$target" | tail -c "$5"
    printf '\000'
    { ended=$({ { tail -n "+$3" "$target" 2>&5 || echo failed >&5; } | head -c "$4" >&6; } 5>&1); } 6>&1
    printf '\000%s' "$ended"
}
sha256() {
    sha256sum || shasum -a 256 || openssl dgst -sha256 -r
} 2>/dev/null
identity() {
    uname -n && cat /etc/machine-id
} 2>/dev/null
machine() {
    identity | { cksum 2>/dev/null || sha256; }
}
digest() {
    if [ ! -e "$1" ]; then
        [ -x "${1%/*}/" ] || refuse "The folder of $1 is gone, or cannot be entered."
        echo absent
        return
    fi
    sum=$({ sha256 <"$1"; } 2>/dev/null) || refuse "Could not take the SHA-256 of $1."
    echo "${sum%% *}"
}
inspect() {
    listed=$(LC_ALL=C ls -ldn "$1") || return
    set -- ${listed%%/*}
    mark=${1#?} links=$2 octal=0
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
find_utilities() {
    : "${utilities=$(ls --version 2>/dev/null)}"
}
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
look() {
    resolve "$1"
    access='' links=0 obstacle='' mounted='' user=$3 group=$4
    if [ -e "$target" ]; then
        require_readable
        [ -w "$target" ] || refuse "Permission to write it is denied. It may need sudo, or the disk is read-only."
        find_obstacle
    fi
    [ "$obstacle" ] || [ -w "$parent" ] ||
        refuse "An atomic write needs to write in $parent. It may need sudo, or the disk is read-only."
    case $user in *[!0-9]*) user=$(id -u "$3" 2>/dev/null) || refuse "There is no account named $3." ;; esac
    case $group in *[!0-9]*)
        group=$({ getent group "$4" || cat /etc/group; } 2>/dev/null | awk -F: -v name="$4" '$1 == name { print $3; exit }')
        [ "$group" ] || refuse "There is no group named $4."
        ;;
    esac
    printf '%s\000' "$target" "$(machine)" "$user" "$group" "$access" "$links" "$obstacle" "$mounted"
    [ -z "$access" ] || head -c "$2" "$target"
}
find_birth() {
    birth=0
    { read -r process <"/proc/$1/stat"; } 2>/dev/null || return 0
    set -- ${process##*) }
    birth=${20}
    [ "$1" != Z ]
}
lives() {
    case $1 in '' | *[!0-9]*) return 1 ;; esac
    find_birth "$1" || return
    if [ "$birth" != 0 ]; then
        [ "$2" = "$birth" ]
        return
    fi
    case $(LC_ALL=C kill -0 "$1" 2>&1) in *'o such process'*) false ;; esac
}
name_claims() {
    file_key=$(printf %s "${target##*/}" | sha256)
    machine_key=$({ identity; readlink /proc/self/ns/pid 2>/dev/null; } | sha256)
    claims=$(printf '.getssh-lock.%.12s' "$file_key") machine_key=$(printf %.12s "$machine_key")
}
in_claim_folders() {
    "$1" "${parent%/}" || { [ "$obstacle" ] && { "$1" /tmp || "$1" /dev/shm; }; }
}
is_live() {
    IFS=.
    set -f
    set -- "$1" ${1##*/"$claims".}
    set +f
    unset IFS
    if [ "$2" = "$machine_key" ]; then
        [ "$3" = "$gs_boot" ] && lives "$4" "$5" || return
        [ "$birth" = 0 ] || return 0
    fi
    [ "$(find "$1" -mmin -1 2>/dev/null)" ]
}
has_rival() {
    for rival in "$1/$claims".*; do
        [ "$rival" != "$claim" ] && [ -e "$rival" ] || continue
        is_live "$rival" && return
        rm -f "$rival" 2>/dev/null
    done
    return 1
}
put_claim() {
    [ -r "$1/" ] && [ -w "$1/" ] && find_birth $$ || return
    claim=$1/$claims.$machine_key.$gs_boot.$$.$birth.${change##*-}
    set -C
    { command exec 7>"$claim"; } 2>/dev/null || claim=
    set +C
    [ "$claim" ]
}
take_lock() {
    name_claims
    claim='' tries=0
    while :; do
        if ! in_claim_folders has_rival; then
            in_claim_folders put_claim
            in_claim_folders has_rival || return 0
            drop_lock
        fi
        [ $((tries += 1)) -lt "$1" ] || return
        sleep "0.$((10 + $$ * tries % 19))" 2>/dev/null || sleep 1
    done
}
heartbeat() {
    { echo >&7; } 2>/dev/null
}
drop_lock() {
    set -- "${change##*-}"
    rm -f "${parent%/}"/.getssh-lock.*."$1" /tmp/.getssh-lock.*."$1" /dev/shm/.getssh-lock.*."$1" 2>/dev/null
}
flush() {
    find_utilities
    if [ "$utilities" ]; then
        sync -d "$@"
    else
        for flushed; do dd conv=fsync </dev/null 1<"$flushed"; done
    fi 2>/dev/null
    return 0
}
has_access() {
    case $access in $1) ;; *) false ;; esac
}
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
make_private() {
    mkdir -m 700 "$1" && chmod 700 "$1"
}
make_staging() {
    [ -O "$staging" ] && [ ! -L "$staging" ] && return
    make_private "$staging"
}
stage() {
    make_staging && rm -f "$staging/$1" || return
    [ -e "$target" ] || { cat >"$staging/$1" && set_access "$staging/$1" "$2"; return; }
    cp -a "$target" "$staging/$1" && cat >"$staging/$1" && set_access "$staging/$1" "$2" || return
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
secure_way_back() {
    if [ "$before" = absent ]; then
        return
    elif [ "$after" = absent ]; then
        ln "$target" "$change/original" 2>/dev/null || { make_staging && ln "$target" "$staging/original"; }
    elif [ -z "$obstacle" ]; then
        ln "$target" "$change/original" 2>/dev/null || blank_lines | stage spare "$old_access"
    elif [ "$new_size" -lt "$old_size" ] && [ "$obstacle" != mountpoint ] && [ -w "$parent" ]; then
        make_staging && blank_lines >"$staging/spare"
    fi
}
overwrite() {
    [ -f "$target" ] && [ ! -L "$target" ] && { [ -e "$change/torn" ] || move whole torn; } || return
    flush "$change"
    if [ "$1" = new ]; then set_access "$target" "$3" || return; else rm -rf "$staging"; fi
    cat "$change/$1" 1<>"$target" && dd of="$target" bs=1 seek="$2" </dev/null 2>/dev/null || return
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
        mv -f "$staging/new" "$target"
    fi && flush "$parent"
}
put_old() {
    if [ "$before" = absent ]; then
        rm -f "$target"
    elif [ "$obstacle" ] && [ "$after" != absent ]; then
        overwrite old "$old_size" "$old_access" "$before" && return
        overwrite new "$new_size" "$new_access" "$after"
        return 1
    else
        put_original "$change/original" || put_original "$staging/original" || put_spare
    fi && flush "$parent"
}
put_original() {
    [ -f "$1" ] && [ "$(digest "$1")" = "$before" ] && touch "$1" && mv -f "$1" "$target"
}
put_spare() {
    make_staging || return
    { [ -f "$staging/spare" ] && cat "$change/old" 1<>"$staging/spare" && set_access "$staging/spare" "$old_access"; } ||
        stage spare "$old_access" <"$change/old" || return
    flush "$staging/spare"
    mv -f "$staging/spare" "$target"
}
look_again() {
    now=$(digest "$target") || return
    access=
    [ "$now" = absent ] || inspect "$target"
}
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
    look_again || exit
    if is_now "$after" "$new_access"; then move differs same; else prepare; fi
    [ ! -e "$change/closed" ] && move is.waiting is.pending || refuse "The write was given up."
    [ -e "$change/same" ] || write
    [ "$patience" ] || finish confirmed pending
    exec 2>/dev/null
    await_confirmation
    [ ! -e "$change/is.reverting" ] || revert
}
prepare() {
    changed="The file changed after the diff was made."
    is_now "$before" "$old_access" || refuse "$changed"
    if [ "$before" != absent ] && [ -z "$obstacle" ]; then
        find_obstacle
        [ -z "$obstacle" ] || refuse "After the diff was made, the file was mounted somewhere or got an ACL."
    fi
    [ "$before" = absent ] || (umask 077 && cat "$target" >"$change/old") || refuse "$no_room"
    [ "$before" = absent ] || [ "$(digest "$change/old")" = "$before" ] || refuse "$changed"
    if [ "$after" != absent ]; then
        [ "$(digest "$change/new")" = "$after" ] || refuse "The new content did not arrive whole."
        check_candidate || refuse "The new $kind file was rejected before it was installed."
        [ "$obstacle" ] || stage new "$new_access" <"$change/new" ||
            refuse "The new file could not be prepared in $parent."
    fi
    [ -z "$patience" ] || secure_way_back || refuse "There is no room in $parent to be sure of a revert."
    flush "$change/old" "$change/script"
    if [ "$obstacle" ]; then flush "$change/new" "${change%/*}"; else flush "$staging/new"; fi
}
check_candidate() {
    case $kind in
    sudoers)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v visudo) || return 0
        "$checker" -cf "$change/new" >&2
        ;;
    sshd_config | sshd_config.d)
        checker=$(PATH=$PATH:/usr/sbin:/sbin command -v sshd) || return 0
        said=$("$checker" -t -f "$change/new" 2>&1) && return
        case $kind:$said in
        *"Missing privilege separation directory"* | sshd_config.d:*"no hostkeys available"*) return 0 ;;
        esac
        printf '%s\n' "$said" >&2
        return 1
        ;;
    esac
}
write() {
    flush "$change"
    [ "$(digest "$target")" = "$before" ] || give_up refused "$changed"
    trap : HUP INT TERM
    if ! put_new; then
        look_again && is_now "$before" "$old_access" || { [ -e "$change/torn" ] && put_old; } ||
            give_up unrestored "The write failed."
        give_up refused "The file could not be replaced."
    fi
    trap - HUP INT TERM
}
give_up() {
    move is.pending "is.$1" || move is.reverting "is.$1"
    refuse "$2"
}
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
was_busy() {
    found=1
    for phase in busy.validate busy.reload; do
        read -r pid <"$change/$phase" && [ "$pid" ] || continue
        found=0
        is_running "$phase" || echo 1<>"$change/$phase"
    done
    return $found
}
resume() {
    trap tidy EXIT
    note_process timer
    exec 6>&-
    take_lock $((5 * (${patience:-60} + timeout))) || exit
    [ "$1" ] || revert
    look_again && [ "$now" = "$1" ] || finish changed
    put_old || finish unrestored
    finish mended
}
revert() {
    while was_busy; do tick; done
    [ ! -e "$change/same" ] || finish kept
    look_again || finish unrestored
    [ "$now" = "$after" ] || [ "$now" = "$before" ] || finish changed
    is_now "$before" "$old_access" || { put_old && look_again && [ "$now" = "$before" ]; } || finish unrestored
    [ ! -e "$change/loading" ] || reload_old || finish unloaded
    finish reverted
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
finish() {
    trap - EXIT
    tidy
    move "is.${2:-reverting}" "is.$1"
    exit
}
move() {
    mv "$change/$1" "$change/$2" 2>/dev/null
}
note_process() {
    echo $$ 1<>"$change/$1"
}
is_running() {
    { read -r pid <"$change/$1" && kill -0 "$pid"; } 2>/dev/null && find_birth "$pid"
}
use_change() {
    change=$1 parent=${target%/*}
    staging=$parent/.getssh-${1##*/} parent=${parent:-/}
    no_room="There is no room for the backup in ${1%/*}. Free some space there first."
    gs_find_boot
}
find_state() {
    gs_find_state "$@" || refuse "There is nowhere private to keep the backup: $gs_state is full, read-only or not ours."
}
tidy() {
    set -- "$staging" "$change/original"
    [ -e "$change/torn" ] || set -- "$@" "$change/new"
    if [ -e "$change/is.waiting" ] || [ -e "$change/is.refused" ]; then set -- "$@" "$change/old"; fi
    rm -rf "$@"
    drop_lock
}
start() {
    gs_detach 'exec sh "$@"' "$change/script" "$@" </dev/null 6>&1
}
install_file() {
    eval "$3"
    resolve_again "$2" "$target"
    find_state
    use_change "$gs_state/$1"
    [ ! -e "$change" ] || refuse "The write was given up."
    make_private "$change" || refuse "$no_room"
    if ! make_change "$3"; then
        rm -rf "$change"
        refuse "$no_room"
    fi
    said=$(start keeper)
    if [ -e "$change/is.waiting" ] || [ -e "$change/is.refused" ]; then
        refuse "${said:-The process that was to write the file did not get that far.}"
    fi
    if [ ! -e "$change/is.confirmed" ] && ! { [ "$patience" ] && [ -e "$change/is.pending" ] && is_running timer; }; then
        printf '%s\n' "${said:-The process that wrote the file has died.}" >&2
        exit 1
    fi
    [ ! -e "$change/same" ] || printf same
    printf '\000%s' "$change"
}
make_change() (
    umask 077
    cd "$change" && printf '%s\n' "$gs_boot" "$its_machine" >boot && note_process busy.install || exit
    for name in timer busy.validate busy.reload; do echo >"$name" || exit; done
    for name in differs whole unused is.waiting; do true >"$name" || exit; done
    printf '%s\n' "$library" "$1" 'use_change "${0%/*}"' '"$@"' >script && cat >new
)
phase() {
    note_process "busy.$1" || refuse "$no_room"
    [ -e "$change/is.pending" ] || refuse "The host has already taken the change back."
    [ "$1" = validate ] && gs_exec "$validate"
    move unused loading && gs_exec "$reload"
}
confirm() {
    verdict=confirmed
    [ "$(digest "$target")" = "$after" ] || verdict=overtaken
    move is.pending "is.$verdict" || refuse "The host has already taken the change back."
    if [ "$obstacle" ] && [ "$verdict" = confirmed ] && [ "$new_size" -lt "$old_size" ] && [ ! -L "$target" ]; then
        dd of="$target" bs=1 seek="$new_size" </dev/null 2>/dev/null # gives back the blocks that were held
    fi
    tidy
    printf %s "$verdict"
}
backup() {
    find_state
    [ -f "$gs_state/$1/old" ] || refuse "Its backup is no longer on the host."
    cat "$gs_state/$1/old"
}
versions() {
    cat "$1/old" && printf '\000' && cat "$1/new" && printf '\000' && head -c "$3" "$2"
}
standing() {
    target=$2 obstacle='' claim='' words=''
    find_state "$1"
    use_change "$gs_state/$1"
    its_boot=none its_machine=
    { { read -r its_boot && read -r its_machine; } <"$change/boot"; } 2>/dev/null
    [ -z "$3" ] || [ "$(machine)" = "$3" ] || [ "$its_boot $its_machine" = "$gs_boot $3" ] ||
        refuse "This name now leads to another machine."
    (umask 077 && mkdir -p "$change" && true >>"$change/closed") 2>/dev/null || words=unbarred
    active=
    if [ "$its_boot" = "$gs_boot" ] && { is_running busy.install || is_running timer; }; then active=yes; fi
    case $4:$active in
    revert:yes) move is.pending is.reverting ;;
    revert:) [ ! -e "$change/torn" ] && move is.pending is.reverting && restart '' ;;
    mend:) { move is.pending is.reverting || [ -e "$change/is.reverting" ]; } && restart "$5" ;;
    esac
    for marker in waiting pending confirmed overtaken refused reverting reverted mended unloaded unrestored changed \
        kept abandoned none; do
        [ ! -e "$change/is.$marker" ] || break
    done
    if [ -z "$active" ]; then
        tidy
        [ -e "$change/torn" ] || move is.pending is.abandoned || move is.reverting is.abandoned
    fi
    look_again || exit
    if [ "$marker" = none ] && name_claims && in_claim_folders has_rival; then words="$words contested"; fi
    for word in torn loading; do
        [ ! -e "$change/$word" ] || words="$words $word"
    done
    printf '%s\000' "$marker" "$words${active:+ active}" "$now" "$access"
    printf %s "$change"
}
restart() {
    if [ "$its_boot" != "$gs_boot" ]; then
        for name in busy.install busy.validate busy.reload; do echo 1<>"$change/$name"; done
        echo "$gs_boot" 1<>"$change/boot"
    fi
    said=$(start resume "$1")
    active=yes
}
