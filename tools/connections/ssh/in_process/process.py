"""Commands on an asyncssh connection."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import asyncssh

from tools.connections.base import Sink, Unreachable
from tools.connections.ssh.hop import Hop
from tools.connections.ssh.in_process.channels import Channels
from tools.connections.ssh.in_process.terminal import open_terminal
from tools.connections.ssh.link import LinkUnusable
from tools.connections.terminal import Terminal, TerminalRequest

_DRAIN_PAUSE = 0.1
_DRAIN_ROUNDS = 8
_REFUSAL_PAUSES = (0.01, 0.03, 0.1, *[0.25] * 12)


class AsyncsshProcess(asyncssh.SSHClientSession[bytes]):
    """A `Process` on one channel of an asyncssh connection."""

    def __init__(self, on_stdout: Sink, on_stderr: Sink, on_heard: Callable[[], None]) -> None:
        self._on_heard = on_heard
        self._on_stdout = on_stdout
        self._on_stderr = on_stderr
        self._channel: asyncssh.SSHClientChannel[bytes] | None = None
        self._status: int | None = None
        self._packets = 0
        self._output_ended = False
        self._draining: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()
        self._writable = asyncio.Event()
        self._writable.set()
        self._on_close: Callable[[], None] = lambda: None

    @property
    def opened(self) -> bool:
        """From here on, the host may have been sent the command."""
        return self._channel is not None

    def when_closed(self, action: Callable[[], None]) -> None:
        self._on_close = action
        if self._ended.is_set():
            action()

    def write(self, data: bytes) -> None:
        if self._channel:
            with suppress(BrokenPipeError):
                self._channel.write(data)

    async def drain(self) -> None:
        await self._writable.wait()

    def write_eof(self) -> None:
        if self._channel:
            with suppress(BrokenPipeError):
                self._channel.write_eof()

    async def wait(self) -> int | None:
        await self._ended.wait()
        return self._status

    def close(self) -> None:
        if self._ended.is_set():
            return
        self._ended.set()
        self._writable.set()
        if self._draining:
            self._draining.cancel()
        if self._channel:
            self._channel.close()
        self._on_close()

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def connection_lost(self, exc: Exception | None) -> None:
        if exc and not self._ended.is_set():
            self._status = None  # a status must not vouch for output that was cut short
        self.close()

    def pause_writing(self) -> None:
        if not self._ended.is_set():
            self._writable.clear()

    def resume_writing(self) -> None:
        self._on_heard()
        self._writable.set()

    def data_received(self, data: bytes, datatype: int | None) -> None:
        self._on_heard()
        self._packets += 1
        (self._on_stdout if datatype is None else self._on_stderr)(data)

    def eof_received(self) -> bool:
        self._output_ended = True
        if self._status is not None:
            self.close()
        return True  # stdin stays open: a command may close its output and still be running

    def exit_status_received(self, status: int) -> None:
        self._status = status
        if self._output_ended:
            self.close()
        else:
            self._draining = asyncio.create_task(self._drain())

    def exit_signal_received(self, name: str, core_dumped: bool, msg: str, lang: str) -> None:
        self.exit_status_received(128 + getattr(signal, f"SIG{name}", 127))

    async def _drain(self) -> None:
        """sshd sends the status ahead of the last output, and no end of output while a daemon holds the pipes.

        A round trip that brings no more output shows that none is on its way, however slow the link.
        """
        assert self._channel
        connection = self._channel.get_connection()
        for _ in range(_DRAIN_ROUNDS):
            before = self._packets
            await asyncio.sleep(_DRAIN_PAUSE)
            await connection._make_global_request(b"keepalive@openssh.com")  # no public call waits for a reply
            if self._packets == before:
                break
        self.close()


class AsyncsshLink:
    """A `Link` over an asyncssh connection."""

    def __init__(self, connection: asyncssh.SSHClientConnection, hop: Hop, env: dict[str, str]) -> None:
        self.connection = connection
        self._hop = hop
        self._env = {os.fsencode(name): os.fsencode(value) for name, value in hop.environment(env).items()}
        self._channels = Channels(connection)
        self._lost = False
        self._signs_of_life = 0

    @property
    def alive(self) -> bool:
        return not (self._lost or self.connection.is_closed())

    async def start(
        self, command_line: str, on_stdout: Sink, on_stderr: Sink, *, last: bool, timeout: float | None
    ) -> AsyncsshProcess:
        # Past MaxSessions sshd refuses a channel, and it frees the slot of one that has ended a moment late.
        for pause in _REFUSAL_PAUSES:
            channel = AsyncsshProcess(on_stdout, on_stderr, self._note_life)
            try:
                await self._open(channel, command_line, replace(self._hop, step_timeout=timeout).connect_timeout)
            except asyncssh.ChannelOpenError as error:
                refusal = f"the server refuses to start a command: {error.reason[:300]}"
                if channel.opened:
                    refusal += ". One cause is that sshd cannot fork, at the limit of processes"
                await asyncio.sleep(pause)
                continue
            if last:
                channel.when_closed(self.connection.close)
            else:
                self._channels.open_ahead()
            return channel
        raise LinkUnusable(refusal)

    async def reserve_channel(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._hop.connect_timeout):
                return await self._channels.reserve()
        return False

    async def terminal(self, request: TerminalRequest) -> Terminal:
        return await open_terminal(self._channels, request, self._env, self._hop.connect_timeout)

    async def _open(self, channel: AsyncsshProcess, command_line: str, timeout: float) -> None:
        signs_of_life, was_spare = self._signs_of_life, False
        try:
            async with asyncio.timeout(timeout) as deadline:
                session = self._channels.take()
                was_spare = session.is_spare
                await session.start(channel, command_line, self._env)
        except asyncio.CancelledError:
            channel.close()
            raise
        except (OSError, asyncssh.Error) as error:
            if isinstance(error, asyncssh.ChannelOpenError) and self.alive:
                raise
            channel.close()
            answered = channel.opened and not was_spare  # a spare says nothing of a link that died while idle
            if deadline.expired() and answered:
                silence = f"the server opened a channel, but did not start a shell on it within {timeout:g} s"
                raise Unreachable(f"{self._hop.label}: {silence}") from None
            if deadline.expired() and signs_of_life != self._signs_of_life:
                raise LinkUnusable("the connection is too busy") from None  # with another step, which must not lose it
            self._lost = True
            self.connection.abort()
            # A link that was alive just now has probably carried the command, so that is no reason to try again.
            if not answered:
                raise LinkUnusable("the connection was lost") from None

    def _note_life(self) -> None:
        self._signs_of_life += 1

    async def aclose(self) -> None:
        self._channels.close()
        self.connection.close()
        await self.connection.wait_closed()
