"""A copy as a whole: looking at both ends for the card, and going through the hosts."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tools.batches import in_batches, recover_batches, run_batches
from tools.files.change import listed
from tools.files.copying import card
from tools.files.copying.delivery import Delivery, reader_of
from tools.files.copying.progress import Progress
from tools.files.copying.sources import MAX_ENTRIES, PIECE, TOO_MANY, WINDOW, Entry, list_sources
from tools.files.copying.targets import Layout, lay_out
from tools.files.copying.undoing import lay_out_undo
from tools.files.document import FileProblem
from tools.files.remote import Remote
from tools.files.transaction import change_name
from tools.hosts.names import LOCAL, fold
from tools.policy.files import is_secret
from tools.step import HostResult, Outcome, Plan, StepHandle
from tools.tool import ToolContext

T = TypeVar("T")

_MEMORY = 48 << 20
"""For the bytes that are on their way, to all hosts together."""
_READERS = 8
"""At once on one source. sshd allows ten channels to a login."""


@dataclass(frozen=True)
class Prepared:
    layouts: Mapping[str, Layout]
    failures: Mapping[str, HostResult]
    """Of the targets that the copy goes on without."""
    unread: Sequence[str] = ()
    """A line on each source that it goes on without."""
    left_out: str = ""


class Copier:
    def __init__(self, context: ToolContext) -> None:
        self._context = context

    async def prepare(self, plan: Plan[Any]) -> Plan[Any]:
        """With commands, a copy that cannot be made everywhere is made nowhere. Without, it is made where it can be."""
        asked, source = plan.arguments, plan.source
        assert source
        listings, unread = await self._on_each(
            (reader_of(self._context, plan, host) for host in source.hosts),
            lambda remote: list_sources(remote, asked.paths, recursive=asked.recursive),
        )
        entries = [entry for listing in listings.values() for entry in listing.entries]
        paths = _unique(source.paths, (path for listing in listings.values() for path in listing.paths))
        plan = replace(plan, source=replace(source, paths=paths))
        if not listings or (unread and plan.commands):
            return _refused(plan, _lines(unread))
        if len(entries) > MAX_ENTRIES:
            return _refused(plan, [TOO_MANY])

        by_host = len(source.hosts) > 1
        layouts, failures = await self._on_each(
            (Remote(self._context, plan, host, purpose=f"look at {asked.to}") for host in plan.hosts),
            lambda remote: lay_out(remote, entries, asked.to, asked.mode or "", asked.owner or "", by_host=by_host),
        )
        plan = replace(plan, paths=_unique(plan.paths, _written(layouts.values())))
        if not layouts or (failures and plan.commands):
            return _refused(plan, _lines(failures))
        odd = [path for listing in listings.values() for path in listing.left_out]
        left_out = f"Left out, as no regular files: {', '.join(odd[:5])}{', …' * (len(odd) > 5)}." if odd else ""
        notes = [*(f"Left out {line}" for line in _lines(unread | failures)), *filter(None, [left_out])]
        return replace(
            plan,
            details=(
                *plan.details[:1],
                *card.describe(layouts, asked.to, asked.owner or ""),
                *notes,
                *plan.details[1:],
            ),
            caution=" ".join(filter(None, [plan.caution, _exposure(layouts.values())])),
            prepared=Prepared(layouts, failures, _lines(unread), left_out),
        )

    async def prepare_undo(self, plan: Plan[Any]) -> Plan[Any]:
        """One host that has moved on does not keep the others from being restored."""
        asked = plan.arguments
        layouts, failures = await self._on_each(
            (Remote(self._context, plan, host) for host in plan.hosts),
            lambda remote: lay_out_undo(remote, change_name(asked.step, remote.host), asked.writes[remote.host]),
        )
        if not layouts:
            return replace(plan, problem="\n".join(["Nothing was put back.", *_lines(failures)]))
        return replace(
            plan,
            hosts=tuple(layouts),
            batches=in_batches(tuple(layouts), 1) if len(layouts) > 1 else (),
            paths=_unique(plan.paths, _written(layouts.values())),
            details=(
                *(f"Left out {line}" for line in _lines(failures)),
                *card.describe(layouts, asked.path),
                *plan.details,
            ),
            prepared=Prepared(layouts, {}),
        )

    async def execute(self, plan: Plan[Any], step: StepHandle) -> Outcome:
        prepared: Prepared = plan.prepared
        progress = Progress(step)

        async def deliver(host: str) -> HostResult:
            if host in prepared.failures:
                return prepared.failures[host]
            return await Delivery(self._context, plan, step, host).run(prepared.layouts[host], progress)

        size = min(max(layout.size for layout in prepared.layouts.values()), WINDOW + PIECE)
        at_once = min(self._context.concurrency, _MEMORY // max(size, 1))
        if plan.source and plan.source.hosts != (LOCAL,):
            at_once = min(at_once, _READERS)
        outcome = await run_batches(plan.batches or [plan.hosts], deliver, step, at_once)
        text = "\n".join(filter(None, [*(f"Not copied from {line}" for line in prepared.unread), prepared.left_out]))
        return replace(outcome, text=text, status="failed" if prepared.unread else "ok")

    async def recover(self, plan: Plan[Any], step: StepHandle) -> Outcome:
        return await recover_batches(
            plan.hosts,
            lambda host: Delivery(self._context, plan, step, host).recover(),
            step,
            self._context.concurrency,
        )

    async def _on_each(
        self, remotes: Iterable[Remote], look: Callable[[Remote], Awaitable[T]]
    ) -> tuple[dict[str, T], dict[str, HostResult]]:
        """What was found and what went wrong, by host and in order."""
        slots = asyncio.Semaphore(self._context.concurrency)

        async def visit(remote: Remote) -> tuple[str, T | HostResult]:
            async with slots:
                try:
                    return remote.host, await look(remote)
                except FileProblem as problem:
                    failure = remote.failure(problem)
                    status = failure.status if failure.status == "unreachable" else "failed"
                    return remote.host, replace(failure, status=status, note=self._context.masker.mask(failure.note))

        seen = await asyncio.gather(*map(visit, remotes))
        found = {host: it for host, it in seen if not isinstance(it, HostResult)}
        return found, {host: it for host, it in seen if isinstance(it, HostResult)}


def _unique(first: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *more]))


def _written(layouts: Iterable[Layout]) -> Iterable[str]:
    for layout in layouts:
        yield from (*layout.named, *layout.folders, *layout.emptied)
        yield from (path for file in layout.files for path in (file.path, file.target))


def _lines(failures: Mapping[str, HostResult]) -> list[str]:
    return listed((host, failure.note) for host, failure in failures.items())


def _refused(plan: Plan[Any], lines: list[str]) -> Plan[Any]:
    return replace(plan, problem="\n".join([f"Nothing was copied to {fold(plan.hosts)}.", *lines]))


def _exposure(layouts: Iterable[Layout]) -> str:
    """Under another name, a secret file could from then on be read unasked."""
    for source, target in dict.fromkeys((file.source, file.target) for layout in layouts for file in layout.files):
        if isinstance(source, Entry) and any(map(is_secret, {source.path, source.real})) and not is_secret(target):
            return f"{source.path} is a secret file, but its copy {target} will not be known as one."
    return ""
