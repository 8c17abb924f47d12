# shellcheck shell=sh disable=SC2154,SC2034 # change.sh comes first; see remote.py
# What getssh calls to look back at a change: to see how it ended, to end it, or to undo it.

# backup NAME
backup() {
    find_state
    [ -f "$gs_state/$1/old" ] || refuse "Its backup is no longer on the host."
    cat "$gs_state/$1/old"
}

# versions FOLDER TARGET BYTES: prints the old text, the new text and the file as it is, with NULs between.
versions() {
    cat "$1/old" && printf '\000' && cat "$1/new" && printf '\000' && head -c "$3" "$2"
}

# standing NAME TARGET MACHINE ACTION TORN: prints, with NULs between, the change's marker, some words on it, the
# file's digest and access, and the folder. The ACTION `revert` first asks for the change to be taken back, and `mend`
# for the old text in place of the half-written one whose digest is TORN. The digest of several files is that of theirs.
standing() {
    target=$2 obstacle='' claim='' words=''
    find_state "$1"
    use_change "$gs_state/$1"
    use_files
    subject=
    its_boot=none its_machine=
    { { read -r its_boot && read -r its_machine; } <"$change/boot"; } 2>/dev/null
    # The change itself may have renamed the machine.
    [ -z "$3" ] || [ "$(machine)" = "$3" ] || [ "$its_boot $its_machine" = "$gs_boot $3" ] ||
        refuse "This name now leads to another machine."
    (umask 077 && mkdir -p "$change" && true >>"$change/closed") 2>/dev/null || words=unbarred
    active=
    if [ "$its_boot" = "$gs_boot" ] && { is_running busy.install || is_running timer; }; then active=yes; fi
    [ "$active" ] || [ ! -e "$change/partial" ] || set -- "$1" "$2" "$3" revert
    case $4:$active in
    revert:yes) move is.pending is.reverting ;;
    revert:) [ ! -e "$change/torn" ] && move is.pending is.reverting && restart '' ;;
    mend:) { move is.pending is.reverting || [ -e "$change/is.reverting" ]; } && restart "$5" ;;
    esac
    # In the order in which the marker moves, so that it cannot slip past.
    for marker in waiting pending confirmed overtaken refused reverting reverted mended unloaded unrestored changed \
        kept abandoned none; do
        [ ! -e "$change/is.$marker" ] || break
    done
    if [ -z "$active" ]; then
        tidy
        [ -e "$change/torn" ] || move is.pending is.abandoned || move is.reverting is.abandoned
    fi
    if [ "$count" = 1 ]; then
        look_again || exit
    else
        sums=$(each_file print_digest && echo .) || exit
        now=$(printf %s "${sums%.}" | sha256) access=
        now=${now%% *}
    fi
    if [ "$marker" = none ] && name_claims && in_claim_folders has_rival; then words="$words contested"; fi
    for word in torn loading; do
        [ ! -e "$change/$word" ] || words="$words $word"
    done
    printf '%s\000' "$marker" "$words${active:+ active}" "$now" "$access"
    printf %s "$change"
}

print_digest() {
    digest "$target"
}

# restart TORN
restart() {
    if [ "$its_boot" != "$gs_boot" ]; then
        for name in busy.install busy.validate busy.reload; do echo 1<>"$change/$name"; done
        echo "$gs_boot" 1<>"$change/boot"
    fi
    said=$(start resume "$1")
    active=yes
}
