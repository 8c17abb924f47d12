"""The `copy` tool: files and folders from hosts to hosts. Their bytes reach neither the model nor the journal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tools.arguments import Timeout
from tools.batches import DEFAULT_WAIT, Wait, in_batches, refuse_placeholders
from tools.files.arguments import FilePath, Mode, Owner, ProvenArguments
from tools.files.change import resolve_with_local, timer_remark
from tools.hosts.names import LOCAL, fold
from tools.step import Outcome, Plan, Source, StepHandle
from tools.tool import Tool, ToolContext

if TYPE_CHECKING:
    from tools.files.copying.copier import Copier

MAX_PATHS = 5000
_NAMED = 8

HostNames = Annotated[list[str], Field(min_length=1)]


class CopyArguments(ProvenArguments):
    from_hosts: HostNames
    paths: Annotated[list[FilePath], Field(min_length=1, max_length=MAX_PATHS)]
    to_hosts: HostNames
    to: Annotated[FilePath, Field(description="A folder if it ends in /")]
    why: str
    mode: Mode = None
    owner: Owner = None
    # Every request carries the schema, so it leaves out what a model seldom needs.
    sudo_user: SkipJsonSchema[None] = None
    wait: SkipJsonSchema[Wait] = DEFAULT_WAIT
    timeout: SkipJsonSchema[Timeout] = None
    recursive: SkipJsonSchema[bool] = True

    @property
    def path(self) -> str:
        return self.to


def copier(context: ToolContext) -> Copier:
    from tools.files.copying.copier import Copier  # most sessions copy nothing

    return Copier(context)


class Copy(Tool[CopyArguments]):
    name = "copy"
    description = "Copy files or folders between hosts or `local`, unseen by you. Otherwise as edit_file."
    arguments = CopyArguments
    may_name_local = True

    @staticmethod
    def uses_sudo_on(end: Sequence[str], other_end: Sequence[str]) -> bool:
        """On this machine alone, `sudo` is meant only if no other takes part."""
        return list(end) != [LOCAL] or list(other_end) == [LOCAL]

    def plan(self, arguments: CopyArguments) -> Plan[CopyArguments]:
        refuse_placeholders(arguments.commands)
        scope = self.context.scope
        sources, hosts = (resolve_with_local(scope, names) for names in (arguments.from_hosts, arguments.to_hosts))
        # A group may have other members tomorrow.
        arguments = arguments.model_copy(update={"from_hosts": list(sources), "to_hosts": list(hosts)})
        reads_as_root = arguments.sudo and self.uses_sudo_on(sources, hosts)
        writes_as_root = arguments.sudo and self.uses_sudo_on(hosts, sources)
        more = f" and {len(arguments.paths) - _NAMED:,} more" if arguments.paths[_NAMED:] else ""
        origin = f"from {fold(sources)}{', with sudo' * reads_as_root}: {', '.join(arguments.paths[:_NAMED])}{more}"
        return Plan(
            arguments,
            hosts,
            why=arguments.why,
            commands=arguments.commands,
            paths=(arguments.to,),
            source=Source(sources, tuple(arguments.paths), reads_as_root),
            writes=True,
            sudo=writes_as_root,
            timeout=arguments.timeout,
            batches=in_batches(hosts, 1) if arguments.commands and len(hosts) > 1 else (),
            details=(origin, *timer_remark(arguments, "files")),
        )

    async def prepare(self, plan: Plan[CopyArguments]) -> Plan[CopyArguments]:
        return await copier(self.context).prepare(plan)

    async def execute(self, plan: Plan[CopyArguments], step: StepHandle) -> Outcome:
        return await copier(self.context).execute(plan, step)

    async def recover(self, plan: Plan[CopyArguments], step: StepHandle) -> Outcome:
        return await copier(self.context).recover(plan, step)
