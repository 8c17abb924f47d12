"""Removing the receipts that have given their answer."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress

from tools.shell.command import Command, Ending
from tools.shell.receipts import Launch
from tools.step import StepHandle

_TIMEOUT = 10
REMOVAL_SECONDS_PER_HOST = 0.25
_AT_ONCE = 32


class SpentReceipts:
    """The receipts of each step, until its result is in the journal."""

    def __init__(self, run: Callable[[str, Command], Awaitable[object]], ask_for_codes: Container[str]) -> None:
        """On the hosts of `ask_for_codes`, each use of sudo costs the user a code, which no receipt is worth."""
        self._run, self._ask_for_codes = run, ask_for_codes
        self._by_step: dict[str, dict[str, list[Launch]]] = {}

    def note(self, host: str, step: StepHandle, part: str, ending: Ending) -> None:
        """An unknown receipt may still answer, and a claimed one is what bars a late launch: both stay."""
        launch = Launch.latest(step, host, part)
        if launch and launch.path and ending.status not in ("unknown", "not_started"):
            self._by_step.setdefault(step.id, {}).setdefault(host, []).append(launch)

    async def remove(self, step: StepHandle) -> None:
        async def take_turns() -> None:
            while spent:
                await self._remove_on(*spent.popitem())  # the latest first, since their logins are surely still open

        spent = self._by_step.pop(step.id, {})
        with suppress(TimeoutError):
            async with asyncio.timeout(3 * _TIMEOUT + len(spent) * REMOVAL_SECONDS_PER_HOST):
                await asyncio.gather(*(take_turns() for _ in range(min(len(spent), _AT_ONCE))))

    async def _remove_on(self, host: str, launches: list[Launch]) -> None:
        for sudo, user in {(launch.sudo, launch.sudo_user) for launch in launches}:
            if not (sudo and host in self._ask_for_codes):
                paths = [launch.path for launch in launches if (launch.sudo, launch.sudo_user) == (sudo, user)]
                text = shlex.join(["exec", "rm", "-rf", "--", *paths])
                await self._run(
                    host, Command(text, _TIMEOUT, sudo, user, purpose="remove the receipt of a finished change")
                )
