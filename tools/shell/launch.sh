# shellcheck shell=sh disable=SC2154,SC2034
# Prepare a receipt, wait until getssh has written down where it is, then start the job and follow it.
# Given: gs_name, gs_job (the text of the job's script), gs_command, gs_ahead, gs_spare and gs_wanted.

# Fails on a full or read-only disk. A receipt that exists is left as it is: its ticket decides whether the job runs.
gs_make_receipt() (
    umask 077
    mkdir "$gs_receipt" || { [ -d "$gs_receipt" ]; exit; }
    # A default ACL on the home folder overrides the umask.
    chmod 700 "$gs_receipt"
    cd "$gs_receipt" && echo ready >events && true >output && true >./tail && true >count && mkdir ticket && exit
    rm -rf "$gs_receipt"
    exit 1
)

# getssh withdraws only a receipt that it has not written down. After a lost link it may have, and so that one stays.
gs_await_go() {
    # getssh may have withdrawn it and gone already.
    trap '' PIPE
    gs_say "$@"
    trap - PIPE
    read -r gs_answer <&3 || exit 1
    [ "$gs_answer" != go ] || return 0
    [ "$gs_answer $1" = "withdraw receipt" ] && rmdir "$gs_receipt/ticket" && rm -rf "$gs_receipt"
    exit 1
}

gs_find_boot
if [ "$gs_spare" = "$gs_wanted" ] && gs_find_state "$gs_name" && gs_receipt=$gs_state/$gs_name && gs_make_receipt; then
    # What runs before its turn may fill the disk, and the start of the output would then be lost.
    [ -z "$gs_ahead" ] || fallocate -n -l 4096 "$gs_receipt/output"
    gs_await_go receipt "$gs_boot" "$gs_receipt"
else
    gs_await_go attached "$gs_boot"
    gs_run_attached
fi

(
    export gs_exported_receipt="$gs_receipt" gs_exported_command="$gs_command"
    if [ "$gs_input" ]; then
        { gs_print_input 3<&- 4>&- & } | gs_detach "$gs_job"
    else
        gs_detach "$gs_job"
    fi
)
gs_upload='' gs_launch_boot=$gs_boot
gs_follow 100 0
