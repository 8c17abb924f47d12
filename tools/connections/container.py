"""A container is its host plus a command prefix: the runtime's `exec`, run over the host's own connection."""

import asyncio
import re
import secrets
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from tools.connections.base import Process, Sink, Unreachable
from tools.connections.local import last_words
from tools.hosts.containers import Container

ABOUT_LOGS = "Its log can still be read: give `journal` as the source to `getssh logs` or read_logs."
START_TIMEOUT = 60
_LEAST_TIMEOUT = 20
_NOISE_KEPT = 4000
# A runtime's exit status may be its own, and kubectl can exit 0 on a lost link, so the true one is sent behind a tag.
# The line gets a process group of its own, as under sshd. With no setsid, a shell that cannot find a command's
# processes kills itself, and the runtime's group is then ended from here.
# With no newline, backslash or `!`, this means the same to any login shell that passes it on.
_WRAPPER = (
    'export GETSSH_CONTAINER=1; trap : HUP INT TERM; echo "<$0>2" >&2; echo "<$0>1"; '
    '(command -v setsid >/dev/null && exec setsid sh -c "$1"; exec sh -c "$1"); s=$?; '
    '[ $s = 137 ] && kill -s TERM -- -$$ 2>/dev/null; echo "<$0>exit $s" >&2'
)
_LOGIN_SHELL = "command -v bash >/dev/null && exec bash; exec sh"
_NO_SHELL = re.compile(r"""["`']sh["`']:? .*not found|executable file not found""")


@dataclass(frozen=True)
class Entrance:
    """The way into a container that its host has just been seen to run."""

    container: Container
    identity: str
    """The same for as long as its files last."""
    account: str = ""
    """Whom commands run as, if not the image's own user."""
    password: Callable[[], str | None] = field(default=lambda: None, repr=False, compare=False)
    """For sudo on its host."""

    def words(self, *options: str, account: str = "") -> list[str]:
        """Docker and Podman are given the ID, so that nothing meant for one container runs in its successor."""
        inside = self.container
        if inside.is_pod:
            return inside.exec_words(*options)
        if account := account or self.account:
            options = (*options, f"--user={'0' if account == 'root' else account.removeprefix('#')}")
        if inside.path[0] == "podman":  # which otherwise watches even a pipe for Ctrl+P Ctrl+Q
            options = (*options, "--detach-keys=")
        return inside._replace(path=(inside.path[0], self.identity)).exec_words(*options)

    def terminal_line(self, command_line: str, kind: str) -> str:
        """For a terminal on its host, where sudo can ask for itself."""
        inner = f"export TERM={shlex.quote(kind)}; {command_line or _LOGIN_SHELL}"
        return shlex.join(["exec", *(["sudo"] if self.container.sudo else []), *self.words("-it"), "sh", "-c", inner])


class ContainerProcess:
    """A `Process` inside a container. Nothing is sent to it until a shell there has answered."""

    def __init__(self, entrance: Entrance, on_stdout: Sink, on_stderr: Sink) -> None:
        self._entrance = entrance
        self._nonce = f"getssh-{secrets.token_hex(8)}"
        self._tag = f"<{self._nonce}>".encode()
        self._sinks = (on_stdout, on_stderr)
        self._held = [b"", b""]
        """Of stdout and stderr: all of it before the start, and afterwards what may be the start of the exit line."""
        self._messages: int | None = None
        """Which of the two carries the shell's stderr, once it has started. A login may merge that into stdout."""
        self._status: int | None = None
        self._news = asyncio.Event()
        self._outer: Process

    async def start(
        self, on_host: Callable[[str, Sink, Sink], Awaitable[Process]], line: str, account: str, timeout: float | None
    ) -> None:
        """Raises `Unreachable`."""
        # The prompt is a word that only sudo is told, or the container could ask for its host's password.
        prompt = secrets.token_hex(16) if self._entrance.container.sudo and self._entrance.password() else ""
        sudo = ["sudo", "-k", "-S", "-p", prompt] if prompt else ["sudo", "-n"]
        words = [*self._entrance.words("-i", account=account), "sh", "-c", _WRAPPER, self._nonce, line]
        prefixed = shlex.join(["exec", *(sudo if self._entrance.container.sudo else []), *words])
        self._outer = await on_host(prefixed, lambda data: self._take(0, data), lambda data: self._take(1, data))
        ended = asyncio.ensure_future(self._outer.wait())
        ended.add_done_callback(lambda _: self._news.set())
        limit = min(max(timeout or START_TIMEOUT, _LEAST_TIMEOUT), START_TIMEOUT)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(limit):
                    return await self._await_shell(ended, prompt.encode())
            raise Unreachable(f"{self._name} did not start a shell in {limit:g} s. {self._said()}".strip())
        except BaseException:
            self._outer.write_eof()
            self._outer.close()
            raise
        finally:
            ended.cancel()

    def write(self, data: bytes) -> None:
        self._outer.write(data)

    async def drain(self) -> None:
        await self._outer.drain()

    def write_eof(self) -> None:
        self._outer.write_eof()

    async def wait(self) -> int | None:
        await self._outer.wait()
        if self._messages is not None and (rest := self._held[self._messages]):
            self._held[self._messages] = b""
            self._sinks[self._messages](rest)
        return self._status

    def close(self) -> None:
        self._outer.close()

    @property
    def _name(self) -> str:
        inside = self._entrance.container
        return f"{inside.program[0]} on {inside.host}"

    async def _await_shell(self, ended: "asyncio.Future[int | None]", prompt: bytes) -> None:
        answered = False
        while self._messages is None:
            if ended.done():
                raise self._why_no_shell(ended.result())
            if prompt and any(prompt in noise for noise in self._held):
                if answered:
                    raise Unreachable(f"sudo for {self._name} refused the password, or wants more than that.")
                self._held, answered = [noise.replace(prompt, b"") for noise in self._held], True
                self._outer.write(f"{self._entrance.password()}\n".encode())
            await self._news.wait()
            self._news.clear()

    def _why_no_shell(self, status: int | None) -> Unreachable:
        if status is None:
            return Unreachable(f"The link to {self._entrance.container.host} was lost before the command was sent.")
        if _NO_SHELL.search(said := self._said()):
            return Unreachable(f"Its image has no shell (sh), so nothing can run in it. {ABOUT_LOGS}")
        return Unreachable(f"{self._name} could not enter it: {said or f'exit {status}'}")

    def _said(self) -> str:
        return last_words(b"\n".join(self._held).decode(errors="replace"))

    def _take(self, stream: int, data: bytes) -> None:
        if self._messages is None:
            self._held[stream] += data
            self._look_for_start()
            self._news.set()
        elif stream == self._messages:
            self._pass_on_but_for_exit(stream, self._held[stream] + data)
        else:
            self._sinks[stream](data)

    def _look_for_start(self) -> None:
        marks = self._tag + b"1\n", self._tag + b"2\n"
        messages = next((stream for stream, noise in enumerate(self._held) if marks[1] in noise), None)
        if messages is None or marks[0] not in self._held[0]:
            self._held = [noise if self._tag in noise else noise[-_NOISE_KEPT:] for noise in self._held]
            return
        held, self._held, self._messages = self._held, [b"", b""], messages
        for stream, noise in enumerate(held):
            _, _, after = noise.partition(self._tag)
            if data := after[2:].replace(marks[0], b"").replace(marks[1], b""):
                self._take(stream, data)

    def _pass_on_but_for_exit(self, stream: int, data: bytes) -> None:
        line = self._tag + b"exit "
        start = data.find(line)
        if start < 0:
            start = data.rfind(b"<", -len(line))
            start = start if start >= 0 and line.startswith(data[start:]) else len(data)
        elif found := re.match(rb"(\d{1,3})\n", data[start + len(line) :]):
            self._status, data = int(found[1]), data[:start] + data[start + len(line) + found.end() :]
            start = len(data)
        self._held[stream] = data[start:]
        if start:
            self._sinks[stream](data[:start])
