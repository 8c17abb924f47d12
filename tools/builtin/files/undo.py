"""The `undo` tool: puts back what a write or a copy replaced, from the host's backup. Only the user can ask for it."""

from dataclasses import replace
from typing import Any

from tools.batches import in_batches
from tools.builtin.files.copy import Copy, copier
from tools.errors import InvalidCall
from tools.files.access import Access
from tools.files.arguments import ChangeArguments
from tools.files.change import FileChange
from tools.files.document import FileProblem
from tools.files.intent import Intent
from tools.files.remote import ABSENT, Remote, digest
from tools.files.standing import Write
from tools.files.transaction import change_name
from tools.hosts.names import fold
from tools.step import Mark, Outcome, Plan, StepHandle

# As in a revert, `validate` and `check` are left out: they were written for the new file.
_CARRIED_OVER = ("path", "sudo", "sudo_user", "reload", "wait", "timeout")


class UndoArguments(ChangeArguments):
    step: str
    writes: dict[str, Write]
    """What that step did, by host."""
    copied: bool = False


class Undo(FileChange[UndoArguments]):
    name = "undo"
    description = "Restore the file that an earlier step changed."
    arguments = UndoArguments
    may_name_local = True

    @property
    def offered(self) -> bool:
        return False

    @staticmethod
    def arguments_for(proposal_arguments: dict[str, Any], step_id: str, marks: list[Mark]) -> dict[str, Any]:
        writes = Write.by_host(marks)
        if not writes:
            raise InvalidCall("That step wrote no file.")
        carried = {name: proposal_arguments[name] for name in _CARRIED_OVER if name in proposal_arguments}
        if "to" in proposal_arguments:
            carried |= {"path": proposal_arguments["to"], "copied": True}
            if not Copy.uses_sudo_on(proposal_arguments["to_hosts"], proposal_arguments["from_hosts"]):
                carried |= {"sudo": False}
        return carried | {
            "hosts": list(writes),
            "why": f"Undo: {proposal_arguments['why']}",
            "step": step_id,
            "writes": {host: write.as_mark() for host, write in writes.items()},
        }

    async def prepare(self, plan: Plan[UndoArguments]) -> Plan[UndoArguments]:
        return await (copier(self.context).prepare_undo(plan) if plan.arguments.copied else super().prepare(plan))

    async def recover(self, plan: Plan[UndoArguments], step: StepHandle) -> Outcome:
        return await (copier(self.context).recover if plan.arguments.copied else super().recover)(plan, step)

    async def intend(self, remote: Remote, arguments: UndoArguments) -> Intent:
        write = arguments.writes[remote.host]
        found = await remote.look(arguments.path, even_read_only=True)
        if found.target != write.target or write.machine not in ("", found.machine):
            raise FileProblem(f"The path no longer leads to {write.target} on the same machine.")
        if write.is_before(digest(found.content), found.access):
            return Intent(found, found.content)
        if not write.is_after(digest(found.content), found.access):
            raise FileProblem("The file has changed since it was written, and an undo would lose that.")
        if write.before == ABSENT:
            return Intent(found, None)
        backup = await remote.change("backup", change_name(arguments.step, remote.host))
        if digest(backup) != write.before:
            raise FileProblem("Its backup on the host is damaged.")
        return Intent(found, backup, Access.parse(write.before_access))

    def with_problems(self, plan: Plan[UndoArguments], problems: list[str]) -> Plan[UndoArguments]:
        """One host that has moved on does not keep the others from being restored."""
        hosts = tuple(plan.prepared)
        if not hosts:
            return super().with_problems(plan, problems)
        batches = in_batches(hosts, 1) if len(hosts) > 1 else ()
        return replace(
            plan, hosts=hosts, batches=batches, details=(*(f"Left out {p}" for p in problems), *plan.details)
        )

    async def execute(self, plan: Plan[UndoArguments], step: StepHandle) -> Outcome:
        outcome = await (copier(self.context).execute if plan.arguments.copied else super().execute)(plan, step)
        left_out = [host for host in plan.arguments.hosts if host not in plan.hosts]
        return replace(outcome, text=f"Not undone on {fold(left_out)}.") if left_out else outcome
