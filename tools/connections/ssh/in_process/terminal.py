"""A terminal on one channel of an asyncssh connection."""

import asyncio
import signal
from collections.abc import Mapping
from contextlib import suppress

import asyncssh

from tools.connections.base import Sink
from tools.connections.ssh.in_process.channels import Channels
from tools.connections.ssh.link import LinkUnusable
from tools.connections.terminal import Size, TerminalRequest


class AsyncsshTerminal(asyncssh.SSHClientSession[bytes]):
    """A `Terminal`. sshd closes a terminal's channel when its program ends, so nothing has to be drained."""

    _channel: asyncssh.SSHClientChannel[bytes]

    def __init__(self, on_output: Sink) -> None:
        self._on_output = on_output
        self._status: int | None = None
        self._ended = asyncio.Event()

    def write(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._channel.write(data)

    def resize(self, size: Size) -> None:
        with suppress(OSError):
            self._channel.change_terminal_size(*size)

    async def wait(self) -> int | None:
        await self._ended.wait()
        return self._status

    def close(self) -> None:
        self._ended.set()
        self._channel.abort()

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended.set()

    def data_received(self, data: bytes, datatype: int | None) -> None:
        if not self._ended.is_set():
            self._on_output(data)

    def exit_status_received(self, status: int) -> None:
        self._status = status

    def exit_signal_received(self, name: str, core_dumped: bool, msg: str, lang: str) -> None:
        self._status = 128 + getattr(signal, f"SIG{name}", 127)


async def open_terminal(
    channels: Channels, request: TerminalRequest, env: Mapping[bytes, bytes], timeout: float
) -> AsyncsshTerminal:
    """Raises `LinkUnusable`."""
    terminal = AsyncsshTerminal(request.on_output)
    try:
        async with asyncio.timeout(timeout):
            await channels.take().start(terminal, request.command_line or None, env, request)
    except asyncssh.Error as error:
        raise LinkUnusable(f"the server gives no terminal: {error.reason[:300]}") from None
    except OSError:
        raise LinkUnusable("the server did not answer the request for a terminal") from None
    return terminal
