"""A command on an asyncssh connection."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress

import asyncssh

from tools.connections.base import Sink

_DRAIN_PAUSE = 0.1
_DRAIN_ROUNDS = 8


class Channel(asyncssh.SSHClientSession[bytes]):
    """A `Process`."""

    def __init__(self, on_stdout: Sink, on_stderr: Sink) -> None:
        self._on_stdout = on_stdout
        self._on_stderr = on_stderr
        self._channel: asyncssh.SSHClientChannel[bytes] | None = None
        self._status: int | None = None
        self._packets = 0
        self._output_ended = False
        self._draining: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()
        self.on_close: Callable[[], None] = lambda: None

    @property
    def opened(self) -> bool:
        """From here on, the host may have been sent the command."""
        return self._channel is not None

    def write(self, data: bytes) -> None:
        if self._channel:
            with suppress(BrokenPipeError):
                self._channel.write(data)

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
        if self._draining:
            self._draining.cancel()
        if self._channel:
            self._channel.close()
        self.on_close()

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes, datatype: int | None) -> None:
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

    def exit_signal_received(self, name: str, core_dumped: bool, msg: str, lang: str) -> None:  # type: ignore[override]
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
            with suppress(asyncssh.Error):
                await connection._make_global_request(b"keepalive@openssh.com")  # no public call waits for a reply
            if self._packets == before:
                break
        self.close()
