# shellcheck shell=sh disable=SC2154
# The opening of every script that talks with getssh. Given: gs_has_input.
# Lines from getssh come on descriptor 3. Words for getssh go to descriptor 4, behind a tag made from $0.

exec 3<&0 4>&2 </dev/null 2>/dev/null

gs_say() {
    printf '<%s>%s\n' "$0" "$*" >&4
}

# The command's input comes as one escaped line and is taken whole first, so that a cut upload starts nothing.
if [ "$gs_has_input" ]; then
    gs_input=$(head -n 1 <&3)
    case $gs_input in
    *"$0") ;;
    *) exit 1 ;;
    esac
fi

# The line ends in \c and $0, and printf stops at the \c.
gs_print_input() {
    LC_ALL=C
    printf %b "$gs_input"
}
