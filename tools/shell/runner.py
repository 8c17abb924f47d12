"""Running a command on one host. Tools need nothing below this."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tools.connections.base import Prompter
from tools.hosts.names import LOCAL
from tools.output.spool import Spool
from tools.shell.attached import run_attached
from tools.shell.capture import HOST_LIMIT, Capture
from tools.shell.channel import ScriptChannel, unless_stopped
from tools.shell.command import Command, Ending, NotRun, RawResult
from tools.shell.endings import Messages
from tools.shell.passwords import Passwords
from tools.shell.receipts import DetachedCommand, Launch, Turn, receipt_name
from tools.shell.scripts import source
from tools.shell.spent_receipts import SpentReceipts
from tools.shell.sudo import Sudo, SudoRoute, lift_sudo
from tools.step import HostResult, StepHandle

if TYPE_CHECKING:
    from tools.connections.pool import Connections
    from tools.output.masking import Masker
    from tools.shell.containers.finder import Finder


AnyResult = TypeVar("AnyResult", HostResult, RawResult)

_CHORE_TIMEOUT = 10
"""Seconds for facts or a boot ID."""
_FACTS_BYTES = 1000
_INNER_SUDO = re.compile(r"^sudo: (a terminal is required|no tty present|a password is required)", re.MULTILINE)
_INNER_SUDO_HINT = "sudo inside a command cannot ask for a password. Leave it out and use the sudo option instead."


class Shell:
    """Runs commands and scripts on any host, with their privilege, receipts and output."""

    def __init__(self, connections: Connections, prompter: Prompter, masker: Masker, outputs: Path) -> None:
        self.connections = connections
        self._masker = masker
        self._spool = Spool(outputs)
        self._passwords = Passwords(prompter, masker)
        self._sudo = Sudo(connections, self._passwords)
        connections.find_container = lambda name: self.containers.entrance(name)
        self.secret_may_come: Callable[[], AbstractContextManager[None]] = nullcontext
        """Entered for as long as a prompt for a password or a code may be about to appear."""
        self._asked_for: set[tuple[str, bool, str | None]] = {(LOCAL, False, None)}
        """Each host and privilege whose questions, if it has any, are over."""
        self.wants_facts: Callable[[str], bool] = lambda host: False
        """Whether `facts` will be asked for this host's, so that a read may as well bring them along."""
        self.read_denial: Callable[[str, Command], str | None] = lambda host, command: None
        """The rule, if any, against a read that looks for containers on a host."""
        self._facts: dict[str, str] = {}
        self._spent = SpentReceipts(partial(self.script, limit=1000), self._sudo.ask_for_codes)

    @cached_property
    def containers(self) -> Finder:
        from tools.shell.containers.finder import Finder

        return Finder(self, self._passwords.known.get, self._masker.mask)

    async def script(self, host: str, command: Command, *, limit: int) -> RawResult:
        """Run one of getssh's own scripts: attached, unmasked and unjournalled. `limit` bounds its stdout."""

        async def attempt(channel: ScriptChannel, command: Command, _retry: bool) -> RawResult:
            stdout, too_much = bytearray(), asyncio.Event()

            def take(data: bytes) -> None:
                if len(stdout) + len(data) > limit:
                    too_much.set()
                stdout.extend(data[: limit - len(stdout)])

            ending = await run_attached(channel, command, take, too_much, merge_stderr=False)
            if too_much.is_set():
                ending = Ending("failed", note=f"The output is longer than the limit of {limit:,} bytes.")
            return RawResult(ending.status, ending.exit, bytes(stdout), bytes(channel.stderr), ending.note)

        try:
            return await self._with_privilege(host, command, "", asyncio.Event(), attempt)
        except NotRun as error:
            return RawResult(error.status, note=self._masker.mask(error.note))

    async def open_channel(self, host: str, command: Command) -> ScriptChannel:
        """A shell with the command's privilege, for a `Stream`. Raises `NotRun`."""
        return (await self._find_route(host, command, "")).channel

    async def run(
        self,
        host: str,
        command: Command,
        step: StepHandle,
        *,
        part: str = "run",
        detached: bool = True,
        after: Turn | None = None,
    ) -> HostResult:
        """Run a decided command, streaming its masked output.

        In a step that changes things it is marked, and runs under a receipt: once for each step, host and part.
        With `detached=False` it runs as a read does: any number of times, leaving nothing, and ending with the link.
        With `after`, it is marked and started only once that has returned, which it must do again if called again.
        Meanwhile its receipt is made ready, if that needs no sudo and the login has a channel to spare.
        """

        text, command = command.text, lift_sudo(command)
        with_facts = not command.sudo and host not in self._facts and self.wants_facts(host)

        async def attempt(
            channel: ScriptChannel, command: Command, retry: bool, turn: Turn | None = None
        ) -> HostResult:
            capture = self._capture(host, step, part)
            if step.changes and detached:
                name = receipt_name(step.id, host, part, retry=retry)
                # A receipt on `local` shares the journal's disk.
                room = min(HOST_LIMIT, self._spool.free_space() // 4) if host == LOCAL else HOST_LIMIT
                job = self._detached(host, step, capture, text)
                ending = await job.launch(channel, command, part, name, room, turn)
                self._spent.note(host, step, part, ending)
            else:
                facts, hands_off = source("facts") if with_facts else "", partial(step.hands_off, text)
                ending = await run_attached(
                    channel, command, capture.feed, step.stop, hands_off=hands_off, afterword=facts
                )
                self._take_afterword(host, channel.messages)
            return capture.result(ending)

        async def in_turn() -> HostResult:
            may_prepare = step.changes and detached and not (command.sudo or command.fresh)
            if after and may_prepare and await self.connections.reserve_channel(host):
                with suppress(NotRun):  # nothing is lost but the head start
                    return await self._with_privilege(host, command, step.id, step.stop, partial(attempt, turn=after))
            if after:
                await unless_stopped(after(), step.stop)
            return await self._with_privilege(host, command, step.id, step.stop, attempt)

        if refusal := step.refusal(host, part, text):
            return HostResult(host, "denied", note=refusal)
        try:
            result = await in_turn()
        except NotRun as error:
            return HostResult(host, error.status, note=self._masker.mask(error.note))
        if _INNER_SUDO.search(result.output):
            return replace(result, note=f"{result.note} {_INNER_SUDO_HINT}".strip())
        return result

    async def recover(self, host: str, step: StepHandle, *, part: str = "run", text: str = "") -> HostResult:
        """Find out what an interrupted change came to, following it if it still runs. Starts nothing.

        `text` is the command, which says whether stopping it stopped its work.
        """
        launch = Launch.latest(step, host, part)
        if launch is None:
            return HostResult(host, "not_started", note="No launch was sent.")
        capture = self._capture(host, step, part)
        ending = await self._detached(host, step, capture, text).recover(launch)
        self._spent.note(host, step, part, ending)
        return capture.result(ending)

    async def forget(self, step: StepHandle) -> None:
        """Remove the step's receipts whose outcome is known, once it is journalled. Any that stay will expire."""
        await self._spent.remove(step)

    async def facts(self, host: str) -> str:
        """One masked line about the host's system, or nothing if it cannot be had."""
        if host not in self._facts:
            result = await self.script(host, Command(source("facts"), _CHORE_TIMEOUT), limit=_FACTS_BYTES)
            if result.exit is None:
                return ""
            self._facts[host] = self._masker.mask("; ".join(result.stdout.decode(errors="replace").splitlines()))
        return self._facts[host]

    async def boot_id(self, host: str, *, fresh: bool = False) -> str | None:
        """A word that changes with each boot: empty if the host has none, None if it cannot be reached."""
        command = Command(source("library") + 'gs_find_boot; echo "$gs_boot"', _CHORE_TIMEOUT, fresh=fresh)
        result = await self.script(host, command, limit=1000)
        return result.stdout.decode(errors="replace").strip() if result.status == "ok" else None

    async def _with_privilege(
        self,
        host: str,
        command: Command,
        step_id: str,
        stop: asyncio.Event,
        attempt: Callable[[ScriptChannel, Command, bool], Awaitable[AnyResult]],
    ) -> AnyResult:
        if stop.is_set():
            raise NotRun("not_started", "The step was cancelled first.")
        route = await unless_stopped(self._find_route(host, command, step_id), stop)
        with closing(route.channel):
            result = await attempt(route.channel, route.command, False)
        if not route.demand or not route.wants_password(result.exit, result.output):
            return result
        with self.secret_may_come():
            route = await unless_stopped(self._sudo.answer_demand(host, command, step_id), stop)
        with closing(route.channel):
            return await attempt(route.channel, route.command, True)

    async def _find_route(self, host: str, command: Command, step_id: str) -> SudoRoute:
        access = host, command.sudo, command.sudo_user
        may_ask = (
            access not in self._asked_for
            or (command.sudo and host in self._sudo.ask_for_codes)
            or self.connections.may_ask(host, fresh=command.fresh)
        )
        with self.secret_may_come() if may_ask else nullcontext():
            try:
                route = await self._sudo.find_route(host, command, step_id)
            except NotRun as error:
                if error.status == "unreachable" and not self.connections.login_refused(host):
                    self._asked_for.add(access)
                raise
        self._asked_for.add(access)
        return route

    def _take_afterword(self, host: str, messages: Messages) -> None:
        if facts := messages.get("afterword", "")[:_FACTS_BYTES].rstrip("\t"):
            self._facts[host] = self._masker.mask(facts.replace("\t", "; "))

    def _capture(self, host: str, step: StepHandle, part: str) -> Capture:
        encoding = self.connections.inventory.settings(host).encoding
        return Capture(host, step, part, encoding, self._masker, self._spool)

    def _detached(self, host: str, step: StepHandle, capture: Capture, text: str) -> DetachedCommand:
        async def connect(access: Command) -> ScriptChannel:
            return (await self._find_route(host, access, step.id)).channel

        return DetachedCommand(host, step, capture, connect, text)
