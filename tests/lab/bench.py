"""Tools on a lab sshd, driven as the agent drives them: plan, prepare, execute."""

import asyncio
from contextlib import asynccontextmanager, suppress

from tests.lab.prompter import ScriptedPrompter
from tests.lab.shell import new_step
from tests.lab.sshd import found_under
from tools.builtin.files.undo import Undo
from tools.hosts.scope import Scope
from tools.output.masking import Masker
from tools.shell.runner import Shell
from tools.step import StepHandle
from tools.tool import ToolContext

PORT = {"old": "port=80", "new": "port=81"}
"""An edit that fits the `file` fixture."""


class Bench:
    def __init__(self, context):
        self.context = context

    def plan(self, tool, **arguments):
        defaults = {"hosts": ["lab"], "host": "lab", "why": "test"}
        defaults = {name: value for name, value in defaults.items() if name in tool.arguments.model_fields}
        return tool(self.context).plan(tool.arguments.model_validate(defaults | arguments))

    async def prepare(self, tool, **arguments):
        return await tool(self.context).prepare(self.plan(tool, **arguments))

    async def execute(self, tool, plan, step=None):
        assert not plan.problem, plan.problem
        return (await tool(self.context).execute(plan, step or new_step(changes=plan.writes))).hosts

    async def run(self, tool, step=None, /, **arguments):
        return await self.execute(tool, await self.prepare(tool, **arguments), step)

    async def recover(self, tool, step, /, **arguments):
        """With nothing of `step` but what the journal would hold."""
        resumed = StepHandle(step.id, True, lambda mark: None, marks=list(step.marks))
        return (await tool(self.context).recover(self.plan(tool, **arguments), resumed)).hosts


@asynccontextmanager
async def open_bench(server, outputs, prompter=None, **inventory):
    prompter = prompter or ScriptedPrompter(available=False)
    connections, masker = server.connections(prompter, **inventory), Masker()
    try:
        shell = Shell(connections, prompter, masker, outputs)
        yield Bench(ToolContext(Scope(connections.inventory), shell, masker, outputs))
    finally:
        await connections.aclose()


async def abandon(task):
    """Let go of a step, as when getssh quits."""
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


def statuses(results):
    return [result.status for result in results]


def undoing(step, **arguments):
    return Undo.arguments_for({"why": "test", **arguments}, step.id, step.marks)


def backups(sshd):
    return found_under(sshd.home, "file-*/old")
