"""Steps that the user starts without the model: their own command, an undo, and the rest of a rollout."""

from collections.abc import Sequence

from getssh.agent.executor import Executor
from getssh.agent.toolbox import replan
from getssh.errors import UsageError
from tools.base import Mark
from tools.files.undo import Undo
from tools.run import Run

_WRITES = ("edit_file", "write_file")


async def run_command(executor: Executor, command: str, hosts: Sequence[str]) -> None:
    tool = Run(executor.bench)
    await executor.run_own(tool, tool.plan_own(hosts, command), "typed")


async def undo_last_write(executor: Executor) -> None:
    """Each call goes one write further back."""
    undone = set()
    for state in reversed(executor.session.ledger.steps.values()):
        written = state.hosts_with("ok", "unknown")  # Undo checks the file's digest, so `unknown` is safe to try
        if not (state.is_change and state.decision and written):
            continue
        step = state.decision.step
        if step.tool == Undo.name and state.result and state.result.status == "ok":
            undone.add(step.arguments["step"])
        elif step.tool in _WRITES and state.id not in undone and state.marks:
            tool = executor.toolbox.tools[Undo.name]
            marks = [Mark(mark.host, mark.kind, mark.data) for mark in state.marks if mark.host in written]
            await executor.run_own(tool, replan(tool, Undo.arguments_for(step.arguments, state.id, marks)), "menu")
            return
    raise UsageError("There is no file change to undo. Commands cannot be undone.")


async def continue_rollout(executor: Executor) -> None:
    """Go on with the latest rollout, on the hosts that it never started on."""
    for state in reversed(executor.session.ledger.steps.values()):
        if state.is_change and state.decision and state.decision.step.batches:
            if not (remaining := state.hosts_with("not_started")):
                break
            tool = executor.toolbox.tools[state.decision.step.tool]
            await executor.run_own(tool, replan(tool, state.decision.step.arguments | {"hosts": remaining}), "menu")
            return
    raise UsageError("No rollout has hosts left to start on.")
