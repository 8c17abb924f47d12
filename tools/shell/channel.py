"""A POSIX shell on a host, waiting for its script: past the login shell, its noise and sudo's prompt."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from tools.connections.base import Process, Sink, Unreachable
from tools.shell import startup
from tools.shell.command import Command, NotRun
from tools.shell.script_output import ScriptOutput
from tools.shell.startup import NO_POSIX_SHELL, Refused, WrongPassword

if TYPE_CHECKING:
    from tools.connections.pool import Connections

T = TypeVar("T")

Ask = Callable[[str], Awaitable[str]]
"""Gives the user's answer to a prompt of sudo's, or raises `NotRun`."""

_MENU_WAIT = 3
"""Seconds for which a login may stand at a prompt of its own."""
_UPLOAD_PIECE = 128 << 10
_UPLOAD_STALL = 120
_NUL_BEFORE_DIGIT = re.compile(rb"\0(?![^0-7])")


async def unless_stopped(work: Awaitable[T], stop: asyncio.Event) -> T:
    """Await something that comes before a launch. Raises `NotRun` if `stop` is set first."""
    task, stopped = asyncio.ensure_future(work), asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([task, stopped], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        raise NotRun("not_started", "The step was cancelled first.")
    finally:
        task.cancel()
        stopped.cancel()


def _for_printf(data: bytes) -> bytes:
    """Any bytes as part of one line, for `printf %b`. A NUL takes its long form only where a digit may follow."""
    data = data.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
    return _NUL_BEFORE_DIGIT.sub(rb"\\0000", data).replace(b"\0", b"\\0")


class ScriptChannel(ScriptOutput):
    """The line to one script on a host."""

    def __init__(self) -> None:
        super().__init__()
        self._process: Process
        self._exit: asyncio.Task[int | None]

    @classmethod
    async def open(
        cls,
        connections: Connections,
        host: str,
        command: Command,
        password: str | None = None,
        *,
        ask: Ask | None = None,
        terminal: bool = False,
        only_list: bool = False,
    ) -> ScriptChannel:
        """Raises `NotRun`, `WrongPassword` or `AsksForMore`. Without a password, sudo is told not to ask for one.

        With `ask`, sudo words its prompts itself, and those that are not for the password go to the user.
        """
        channel, account = cls(), ""
        if command.sudo and connections.chooses_account(host):
            command, account = replace(command, sudo=False), command.sudo_user or "root"
        prompt = f"{channel._nonce}-password"
        options = ["-n"] if password is None else ["-k", "-S", *([] if ask else ["-p", prompt])]
        try:
            channel._process = await connections.start(
                host,
                startup.command_line(command, channel._nonce, options, terminal=terminal, only_list=only_list),
                channel._take_stdout,
                channel._take_stderr,
                fresh=command.fresh,
                timeout=command.timeout,
                account=account,
            )
        except Unreachable as error:
            raise NotRun("unreachable", str(error)) from error
        channel._exit = asyncio.ensure_future(channel._process.wait())
        channel._exit.add_done_callback(channel._on_exit)
        try:
            least = 10 if command.sudo else 5  # PAM takes its time, above all over a wrong password
            await channel._await_shell(prompt, password, ask, min(max(command.timeout, least), 60), sudo=command.sudo)
        except BaseException:
            channel.close()
            raise
        return channel

    async def _await_shell(
        self, prompt: str, password: str | None, ask: Ask | None, timeout: float, *, sudo: bool
    ) -> None:
        clock, answered = asyncio.get_running_loop().time, False
        give_up = clock() + timeout
        try:
            async with asyncio.timeout_at(give_up) as deadline:
                while self._stdout_noise is not None:
                    said = self._noise()
                    asking = "" if self._stderr_started else startup.open_prompt(said)
                    wants_password = startup.is_password_prompt(asking) if ask else prompt in said
                    if wants_password and answered:
                        raise WrongPassword if ask else startup.second_prompt(said.partition(prompt)[0])
                    if self._exit.done():
                        raise self._why_no_shell(said.rpartition(prompt)[2].strip(), sudo)
                    if self._tag + b"\r" in self._stdout_noise:
                        raise NotRun("failed", "The login forces a terminal, which would garble data. Nothing was run.")
                    if wants_password:
                        # Only now: had sudo not asked, the shell would have read the password.
                        self._answer(password or "")
                        answered = True
                    elif ask and asking:
                        deadline.reschedule(None)
                        self._answer(await ask(said.strip()))
                        deadline.reschedule(clock() + timeout)
                    elif password is None:
                        deadline.reschedule(min(give_up, clock() + _MENU_WAIT) if asking else give_up)
                    await self._await_news()
        except TimeoutError:
            said = self._noise().rpartition(prompt)[2]
            last_line = said.strip().rpartition("\n")[2]
            if password is None and startup.open_prompt(said):
                raise NotRun("failed", f'The login waits at "{last_line[-80:]}". {NO_POSIX_SHELL}') from None
            note = f"The login shell did not get to the command in {timeout:g} s. {last_line}"
            raise NotRun("unreachable", note.strip()) from None

    def _answer(self, line: str) -> None:
        self._stdout_noise, self._stderr_noise = self._stdout_noise and b"", b""
        self.write_line(line)

    def _why_no_shell(self, said: str, sudo: bool) -> Exception:
        exit = self._exit.result()
        if exit is None:
            return NotRun("unreachable", "The link was lost before the command was sent.")
        # sudo's own words are compared later, so a login's greeting on stdout stays out of them.
        said = said[-len(self._stderr_noise.decode(errors="replace").strip()) :]
        return WrongPassword() if "incorrect password" in said else Refused(said, exit, sudo=sudo)

    def _on_exit(self, _: object) -> None:
        if self.merged and not self._exit.cancelled() and self.exit is not None:
            self.merged.finish()
        self._keep_stderr(self._unparsed)
        self._news.set()

    def send(self, script: str, on_stdout: Sink) -> None:
        """Send the script as one line, so that the shell runs all of it or none."""
        self._on_stdout = on_stdout
        quoted = script.replace("'", "'\\''").replace("\n", "'\"$gs_newline\"'")
        # The third character of the default IFS is a newline, which costs no fork to get.
        self.write_line(f"gs_newline=${{IFS#??}}; eval '{quoted}'")

    async def upload(self, data: bytes) -> None:
        """Send what input.sh reads, no faster than the link takes it. Raises `NotRun`, and then nothing has started."""
        for start in range(0, len(data), _UPLOAD_PIECE):
            try:
                async with asyncio.timeout(_UPLOAD_STALL):
                    await self._process.drain()
            except TimeoutError:
                raise NotRun("unreachable", f"The upload stood still for {_UPLOAD_STALL} s. Nothing was run.") from None
            if self._exit.done():
                raise self.why_unstarted()
            self._process.write(_for_printf(data[start : start + _UPLOAD_PIECE]))
            await asyncio.sleep(0)
        self.write_line(f"\\c{self._nonce}")

    async def feed(self, data: bytes) -> None:
        """Send bytes as they are, and wait until they have all but left or the script has ended."""
        self._process.write(data)
        await self._process.drain()

    def write_line(self, line: str) -> None:
        self._process.write(line.encode(errors="surrogateescape") + b"\n")

    @property
    def exit(self) -> int | None:
        """The script's own exit status, once it and all the output have arrived."""
        return self._exit.result() if self._exit.done() else None

    @property
    def has_ended(self) -> bool:
        """The script has, or its link."""
        return self._exit.done()

    def why_unstarted(self) -> NotRun:
        """For a script that is known not to have got as far as its command."""
        if self.exit is None:
            return NotRun("unreachable", "The host stopped answering before the command was started.")
        said = self.stderr.decode(errors="replace").strip().rpartition("\n")[2].replace(self._nonce, "sh")
        return NotRun("failed", f"The host's shell ended (exit {self.exit}), and nothing was run. {said}".strip())

    async def await_message(self, *names: str, timeout: float, stop: asyncio.Event) -> None:
        """Until the script has sent one of these, has ended or has had its time, or `stop` is set."""
        with suppress(TimeoutError, NotRun):
            async with asyncio.timeout(timeout):
                while self.messages.keys().isdisjoint(names) and not self._exit.done():
                    await unless_stopped(self._await_news(), stop)

    async def ends_within(self, timeout: float, stop: asyncio.Event) -> bool:
        """Wait for the end of the script or of its link, unless `stop` is set first."""
        stopped = asyncio.ensure_future(stop.wait())
        try:
            await asyncio.wait([self._exit, stopped], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopped.cancel()
        return self._exit.done()

    async def stop_command(self, timeout: float) -> None:
        """Tell the script to stop its command, and wait until the script has ended or has said `settled`."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout
        while not self._exit.done() and "settled" not in self.messages and clock() < deadline:
            # Repeated, since a script that is still starting may miss one.
            self.write_line("stop")
            await asyncio.wait([self._exit], timeout=0.5)

    def close(self) -> None:
        """Let go. The script sees the end of its input, as it would if the link were lost."""
        self._on_stdout = lambda data: None
        self._exit.cancel()
        self._process.write_eof()
        self._process.close()
