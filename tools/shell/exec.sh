# shellcheck shell=sh
# Replace this shell with one that runs the command $1. Without --norc, bash would read ~/.bashrc again under sshd.
gs_exec() {
    export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat AWS_PAGER='' GIT_TERMINAL_PROMPT=0
    export TERM=dumb NO_COLOR=1 SYSTEMD_COLORS=0
    # Otherwise `git status` rewrites the index, and under sudo leaves it owned by root.
    export GIT_OPTIONAL_LOCKS=0
    command -v bash >/dev/null && exec bash --norc -c -- "$1"
    exec sh -c -- "$1"
}
