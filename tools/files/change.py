"""What every tool that changes a file does: show a real diff first, then go through the hosts one at a time."""

import asyncio
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from tools.batches import in_batches, recover_batches, refuse_placeholders, run_batches
from tools.files import diff
from tools.files.arguments import ChangeArguments, ProvenArguments
from tools.files.document import Document, FileProblem, Row
from tools.files.following import GRACE
from tools.files.intent import Intent, remarks
from tools.files.remote import Remote, require_changeable
from tools.files.transaction import Transaction
from tools.hosts.names import LOCAL, fold
from tools.hosts.scope import Scope
from tools.step import HostResult, Outcome, Plan, StepHandle
from tools.tool import Tool

Arguments = TypeVar("Arguments", bound=ChangeArguments)


def grouped(texts: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """(host, text) pairs, with each text once, beside the folded names of its hosts."""
    hosts: dict[str, list[str]] = defaultdict(list)
    for host, text in texts:
        hosts[text].append(host)
    return [(fold(names), text) for text, names in hosts.items()]


def listed(texts: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{hosts}: {text}" for hosts, text in grouped(texts)]


def resolve_with_local(scope: Scope, patterns: Sequence[str]) -> tuple[str, ...]:
    """For a tool that may name `local` outside the scope."""
    others = [pattern for pattern in patterns if pattern.strip().lower() != LOCAL]
    if len(others) == len(patterns):
        return scope.resolve(patterns)
    return tuple(dict.fromkeys([*(scope.resolve(others) if others else ()), LOCAL]))


def timer_remark(arguments: ProvenArguments, what: str = "file") -> tuple[str, ...]:
    remark = (
        f"A failure restores the old {what}. So does the host itself, if getssh has not logged in anew and "
        f"confirmed {arguments.wait + GRACE:g} s after the last command."
    )
    return (remark,) if arguments.commands else ()


class FileChange(Tool[Arguments]):
    """The base of the tools that change a file. Each says only what the file is to hold."""

    @abstractmethod
    async def intend(self, remote: Remote, arguments: Arguments) -> Intent:
        """What the file on this host is to become. Raises `FileProblem`."""

    def plan(self, arguments: Arguments) -> Plan[Arguments]:
        refuse_placeholders(arguments.commands)
        scope = self.context.scope
        hosts = resolve_with_local(scope, arguments.hosts) if self.may_name_local else scope.resolve(arguments.hosts)
        return Plan(
            arguments,
            hosts=hosts,
            why=arguments.why,
            commands=arguments.commands,
            paths=(arguments.path,),
            writes=True,
            sudo=arguments.sudo,
            sudo_user=arguments.sudo_user,
            timeout=arguments.timeout,
            batches=in_batches(hosts, 1) if len(hosts) > 1 else (),
            details=timer_remark(arguments),
        )

    async def prepare(self, plan: Plan[Arguments]) -> Plan[Arguments]:
        slots = asyncio.Semaphore(self.context.concurrency)
        intents: dict[str, Intent] = {}
        problems: dict[str, str] = {}
        diffs: dict[str, str] = {}
        made: dict[tuple[str, bytes | None, bytes | None], asyncio.Task[str]] = {}
        path = plan.arguments.path

        async def visit(host: str) -> None:
            remote = Remote(self.context, plan, host, purpose=f"read {path} and show the change")
            async with slots:
                try:
                    intent = await self.intend(remote, plan.arguments)
                    require_changeable(intent.content or b"")
                    if (sides := (remote.encoding, intent.found.content, intent.content)) not in made:
                        made[sides] = asyncio.create_task(asyncio.to_thread(self._diff, path, remote.encoding, intent))
                    diffs[host], intents[host] = await made[sides], replace(intent, rows=None)
                except FileProblem as problem:
                    problems[host] = self.context.masker.mask(str(problem))

        await asyncio.gather(*map(visit, plan.hosts))
        plan = _shown(plan, {host: intents[host] for host in plan.hosts if host in intents}, diffs)
        lines = listed((host, problems[host]) for host in plan.hosts if host in problems)
        return self.with_problems(plan, lines) if lines else plan

    def with_problems(self, plan: Plan[Arguments], problems: list[str]) -> Plan[Arguments]:
        """A change that cannot be made everywhere is made nowhere."""
        return replace(
            plan, diffs={}, problem="\n".join([f"{plan.arguments.path} was not changed anywhere.", *problems])
        )

    async def execute(self, plan: Plan[Arguments], step: StepHandle) -> Outcome:
        intents: Mapping[str, Intent] = plan.prepared

        async def write(host: str) -> HostResult:
            return await Transaction(self.context, plan, step, host).run(intents[host])

        return await run_batches(in_batches(plan.hosts, 1), write, step, self.context.concurrency)

    async def recover(self, plan: Plan[Arguments], step: StepHandle) -> Outcome:
        return await recover_batches(
            plan.hosts,
            lambda host: Transaction(self.context, plan, step, host).recover(),
            step,
            self.context.concurrency,
        )

    def _diff(self, path: str, encoding: str, intent: Intent) -> str:
        def rows(content: bytes | None) -> list[Row] | None:
            return None if content is None else Document(content, encoding, self.context.masker).rows()

        return diff.unified(path, rows(intent.found.content), intent.rows or rows(intent.content))


def _shown(plan: Plan[Arguments], intents: dict[str, Intent], diffs: Mapping[str, str]) -> Plan[Arguments]:
    path = plan.arguments.path
    lines = listed((host, text) for host, intent in intents.items() for text in remarks(path, intent))
    return replace(
        plan,
        paths=tuple(dict.fromkeys([path, *(intent.found.target for intent in intents.values())])),
        diffs=dict(grouped((host, diffs[host]) for host in intents if diffs[host])),
        details=(*lines, *plan.details),
        prepared=intents,
    )
