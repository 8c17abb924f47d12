"""Steps that the user starts without the model: their own command, an undo, and the rest of a rollout."""

from collections.abc import Sequence
from dataclasses import replace

from getssh.errors import UsageError
from getssh.steps.executor import Executor
from getssh.steps.toolbox import PlannedCall
from tools.arguments import MAX_TIMEOUT
from tools.builtin.files.undo import Undo
from tools.builtin.run import Run
from tools.builtin.shell import Seat, ShellTool
from tools.files.standing import Write
from tools.schema import Json
from tools.step import Mark

_WRITES = ("edit_file", "write_file", "copy")


def typed_command(executor: Executor, command: str, hosts: Sequence[str]) -> PlannedCall:
    """The user is there to stop it, so a read such as `tail -f` may take as long as any command can."""
    tool = Run(executor.context)
    plan = tool.plan_own(hosts, command)
    if executor.policy.judge(plan).risk == "read":
        plan = replace(plan, timeout=MAX_TIMEOUT)
    return PlannedCall(tool, plan, "typed")


def shell(executor: Executor, host: str, command: str, seat: Seat) -> PlannedCall:
    plan = executor.toolbox.plan(ShellTool.name, {"hosts": [host], "command": command})
    return PlannedCall(ShellTool(executor.context, seat), plan, "typed")


def undo_last_write(executor: Executor) -> PlannedCall:
    """The step that restores the file that was last changed. Each call goes one write further back."""
    undone = set()
    for state in reversed(executor.session.ledger.steps.values()):
        written = state.hosts_with("ok", "unknown")  # Undo checks the file's digest, so `unknown` is safe to try
        if not (state.is_change and state.decision and written):
            continue
        step = state.decision.step
        if step.tool == Undo.name and state.result and state.result.status == "ok":
            undone.add(step.arguments["step"])
        elif step.tool in _WRITES and state.id not in undone:
            marks = [Mark(mark.host, mark.kind, mark.data) for mark in state.marks if mark.host in written]
            if Write.by_host(marks):
                return _from_menu(executor, Undo.name, Undo.arguments_for(step.arguments, state.id, marks))
    raise UsageError("There is no file change to undo. Commands cannot be undone.")


def continue_rollout(executor: Executor) -> PlannedCall:
    """The step that goes on with the latest rollout, on the hosts that it never started on."""
    for state in reversed(executor.session.ledger.steps.values()):
        if state.is_change and state.decision and state.decision.step.batches:
            if not (remaining := state.hosts_with("not_started")):
                break
            step = state.decision.step
            return _from_menu(
                executor, step.tool, step.arguments | {"to_hosts" if step.tool == "copy" else "hosts": remaining}
            )
    raise UsageError("No rollout has hosts left to start on.")


def _from_menu(executor: Executor, tool: str, arguments: Json) -> PlannedCall:
    return PlannedCall(executor.toolbox.tools[tool], executor.toolbox.plan(tool, arguments), "menu")
