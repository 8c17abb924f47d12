"""sudo passwords: asked for once, kept in memory by host, and tried on one host at a time."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from tools.connections.base import Prompter
from tools.hosts.containers import container_of
from tools.shell.channel import ScriptChannel
from tools.shell.command import Command, NotRun
from tools.shell.startup import Refused, WrongPassword

if TYPE_CHECKING:
    from tools.output.masking import Masker

_LONGEST_PURPOSE = 120

Attempt = Callable[[str], Awaitable[ScriptChannel]]


def _unlike_ordinary_text(password: str) -> bool:
    """Masking `postgres` or `12345678` everywhere would mangle output, and give the password away by its gaps."""
    kinds = (str.islower, str.isupper, str.isdigit, lambda character: not character.isalnum())
    count = sum(any(map(kind, password)) for kind in kinds)
    return (len(password) >= 8 and count >= 3) or (len(password) >= 12 and count >= 2)


class Passwords:
    """The sudo passwords of a session, in memory only."""

    def __init__(self, prompter: Prompter, masker: Masker) -> None:
        self.known: dict[str, str] = {}
        self._prompter, self._masker = prompter, masker
        self._one_at_a_time = asyncio.Lock()
        self._typed_for: str | None = None
        """The host whose password may be offered to others."""
        self._reuse: bool | None = None
        self._halts: dict[str, list[str]] = defaultdict(list)
        """By step, why no more passwords are tried for it. getssh's own scripts belong to no step, and are under ""."""

    @property
    def can_ask(self) -> bool:
        return self._prompter.available

    async def open(self, host: str, command: Command, step_id: str, attempt: Attempt) -> ScriptChannel:
        """Open a channel with the host's password. Raises `NotRun`; `Refused` means that the password was right.

        After its last try, the attempts end for every host of the step: many would lock a shared account.
        """
        for number in range(command.password_tries):
            with suppress(WrongPassword):
                return await self._open(host, command, step_id, attempt, is_retry=number > 0)
        self._halts[step_id].append(f"it was rejected on {host}")
        raise NotRun("failed", "sudo rejected the password. Nothing was run.")

    async def ask_more(self, host: str, command: Command, prompt: str) -> str:
        """The answer to a further prompt of sudo's, such as for a one-time code. It is never kept. Raises `NotRun`."""
        shown = "".join(char for char in prompt[-1000:] if char.isprintable() or char == "\n")
        answer = await self._prompter.secret(f"sudo on {host}, to {self._purpose(command)}, asks: {shown}")
        if not answer or "\n" in answer or "\r" in answer:
            raise NotRun("failed", "sudo asked for more than the password, and got no answer. Nothing was run.")
        return answer

    async def _open(
        self, host: str, command: Command, step_id: str, attempt: Attempt, *, is_retry: bool
    ) -> ScriptChannel:
        halts = self._halts[step_id]
        over_and_done = 0 if step_id else len(halts)  # a script is halted only along with those that queued with it
        if host in self.known:
            return await self._try(host, self.known[host], attempt)
        async with self._one_at_a_time:
            if len(halts) > over_and_done:
                raise NotRun("not_started", f"sudo needs a password, and none was tried here: {halts[-1]}.")
            password = self.known.get(host) or await self._obtain(host, command, step_id, is_retry)
            return await self._try(host, password, attempt)

    async def _obtain(self, host: str, command: Command, step_id: str, is_retry: bool) -> str:
        if not self.can_ask:
            raise NotRun("failed", "sudo needs a password, and there is no terminal to ask on. Nothing was run.")
        is_pod = container_of(host) is not None  # no password goes from a host to a pod, or the other way
        if self._typed_for in self.known and not is_pod:
            if self._reuse is None:
                self._reuse = await self._prompter.confirm(
                    f"Use the sudo password of {self._typed_for} on {host}, and on other hosts that ask for one?"
                )
            # Another step may have found it to be stale meanwhile.
            if self._reuse and self._typed_for in self.known:
                return self.known[self._typed_for]
        question = f"sudo password on {host}, to {self._purpose(command)}"
        password = await self._prompter.secret(f"That was refused. {question}" if is_retry else question)
        if not password or "\n" in password or "\r" in password:
            self._halts[step_id].append(f"none was given for {host}")
            raise NotRun("failed", "sudo needs a password, and none was given. Nothing was run.")
        if _unlike_ordinary_text(password):
            self._masker.add_secret(password)
        self._typed_for = self._typed_for if is_pod else host
        return password

    async def _try(self, host: str, password: str, attempt: Attempt) -> ScriptChannel:
        try:
            channel = await attempt(password)
        except WrongPassword:
            self.known.pop(host, None)
            self._typed_for = self._reuse = None
            raise
        except Refused:
            self.known[host] = password
            raise
        self.known[host] = password
        return channel

    def _purpose(self, command: Command) -> str:
        """The words come from a model, so they are kept to one short line that cannot pass for another prompt."""

        def brief(text: str) -> str:
            line = "".join(filter(str.isprintable, " ".join(self._masker.mask(text).split())))
            return line if len(line) <= _LONGEST_PURPOSE else f"{line[:_LONGEST_PURPOSE]}..."

        purpose = brief(command.purpose) or f"run `{brief(command.text)}`"
        return f"{purpose} ({brief(command.why)})" if command.why.strip() else purpose
