# shellcheck shell=sh disable=SC2154
# After sudo has refused a shell: say what is left to try, prompting for nothing and running nothing.
# Given: gs_user (sudo's -u option, or nothing). The arguments are the command's words, if it is a simple one.

export LC_ALL=C
if ! command -v sudo >/dev/null; then
    if [ "$(id -u)" = 0 ]; then echo root; else echo absent; fi
    exit
fi
case $(sudo -n ${gs_user:+"$gs_user"} -- sh -c : 2>&1) in
*'password is required'* | *'authentication is required'*) echo password ;;
*'unknown user'* | *tty*) exit ;;
esac
# Listing needs no password only for an account that is exempt from it for some command.
if sudo -n -l >/dev/null; then
    echo exempt
    sudo -n -l ${gs_user:+"$gs_user"} -- sh -c : >/dev/null || echo restricted
    [ $# -eq 0 ] || ! sudo -n -l ${gs_user:+"$gs_user"} -- "$@" >/dev/null || echo listed
fi
