"""What the model is told along with a host's first result: facts about it, and the user's notes on it."""

import asyncio
import contextlib
from collections.abc import Sequence

from getssh.agent.history import REACHED, History
from getssh.knowledge.library import Library
from tools.hosts.names import fold
from tools.output.clipping import clip, first_that_fit, size
from tools.step import HostResult
from tools.tool import ToolContext

FACTS_TIMEOUT = 3.0
"""Seconds that a finished step waits for facts."""
_TITLE = 300
"""Bytes that the line above a note may take."""


class HostBriefing:
    """Words the facts and notes that go with a host's first result."""

    def __init__(self, context: ToolContext, library: Library, history: History) -> None:
        self._context = context
        self._policy = context.policy
        self._library = library
        self._history = history
        context.shell.wants_facts = lambda host: host not in history.introduced and self._may_probe(host)

    async def __call__(self, results: Sequence[HostResult], *, budget: int, probe: bool) -> str:
        new = [host.host for host in results if host.status in REACHED and host.host not in self._history.introduced]
        facts = self._context.masker.mask("\n".join(await self._facts(new) if probe else []))
        unsent = [note for note in self._notes(new, budget) if not self._history.holds(note, answered=False)]
        return "\n\n".join(filter(None, [clip(facts, budget // 8), *first_that_fit(unsent, budget // 2 + _TITLE)]))

    def unread_notes(self, hosts: Sequence[str], budget: int) -> str:
        """Why a change on these hosts must wait, with the notes that the model has yet to read, or nothing."""
        notes = self._notes(hosts, budget)
        if not (unread := [note for note in notes if not self._history.holds(note, answered=True)]):
            return ""
        if sum(map(size, notes)) > 2 * budget:
            return "there are more notes on these hosts than you can be given at once. Change fewer hosts at a time."
        unsent = first_that_fit(
            [note for note in unread if not self._history.holds(note, answered=False)], budget - 400
        )
        return "\n\n".join(
            ["read the user's notes on these hosts first, and propose it again if it fits them.", *unsent]
        )

    async def _facts(self, hosts: list[str]) -> list[str]:
        by_host: dict[str, str] = {}
        limit = asyncio.Semaphore(self._context.concurrency)

        async def probe(host: str) -> None:
            async with limit:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(FACTS_TIMEOUT):
                        by_host[host] = await self._context.shell.facts(host)

        await asyncio.gather(*map(probe, filter(self._may_probe, hosts)))
        alike: dict[str, list[str]] = {}
        for host in filter(by_host.get, hosts):
            alike.setdefault(by_host[host], []).append(host)
        return [f"Facts about {fold(members)}: {facts}" for facts, members in alike.items()]

    def _may_probe(self, host: str) -> bool:
        return not self._policy.denial([host], path="/etc/os-release")

    def _notes(self, hosts: Sequence[str], budget: int) -> list[str]:
        notes = self._library.notes.covering(hosts, self._context.scope.inventory)
        masked = ((name, self._context.masker.mask(text)) for name, text in notes.items())
        return [f"The user's notes on {name}:\n{clip(text, budget // 2)}" for name, text in masked]
