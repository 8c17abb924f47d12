"""Session channels, of which one is opened before it is needed. That takes a round trip off every command.

A spare channel runs nothing on the host. So it holds no process, a command still gets a login shell of the moment, and
any command line can use it, sudo's included.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import asyncssh
from asyncssh.packet import SSHPacket

from tools.connections.terminal import TerminalRequest

IDLE_SECONDS = 300
"""For how long a spare is kept, since sshd's UnusedConnectionTimeout counts it as use."""
_WINDOW, _PACKET = 2 << 20, 32 << 10  # as in ssh and asyncssh


class SessionChannel(asyncssh.SSHClientChannel[bytes]):
    """Asks to be opened at once. asyncssh's `create_session` would do that only when it has the command."""

    def __init__(self, connection: asyncssh.SSHClientConnection, *, is_spare: bool = False) -> None:
        self.is_spare = is_spare
        connection._update_recv_pktlen(_PACKET)
        super().__init__(connection, asyncio.get_running_loop(), "replace", None, "strict", _WINDOW, _PACKET)
        self.opening = asyncio.create_task(self._ask())
        """Comes to the server's confirmation, or to why there is none."""

    @property
    def is_open(self) -> bool:
        return not self.is_closing()

    async def start(
        self,
        session: asyncssh.SSHClientSession[bytes],
        command_line: str | None,
        env: Mapping[bytes, bytes],
        terminal: TerminalRequest | None = None,
    ) -> None:
        """Raises what `create_session` does."""
        kind, size = (terminal.kind, terminal.size) if terminal else (None, None)
        pty, no_forwarding = terminal is not None, (False, None, None, False, False)
        try:
            await self.create(lambda: session, command_line, None, dict(env), pty, kind, size, {}, *no_forwarding)
        except BaseException:
            self.give_back()
            raise

    def give_back(self) -> None:
        """Free its place among the server's MaxSessions, also if the confirmation is still on its way."""
        self.opening.add_done_callback(lambda _: self.close())

    async def _ask(self) -> SSHPacket | asyncssh.Error:
        if self._conn is None:
            return asyncssh.ConnectionLost("the connection was closed")
        try:
            return await super()._open(b"session")
        except asyncssh.Error as error:
            return error

    async def _open(self, chantype: bytes, *args: bytes) -> SSHPacket:
        answer = await asyncio.shield(self.opening)
        if isinstance(answer, asyncssh.Error):
            raise answer
        return answer


class Channels:
    """The session channels of one connection."""

    def __init__(self, connection: asyncssh.SSHClientConnection) -> None:
        self._connection = connection
        self._spares: dict[SessionChannel, asyncio.TimerHandle] = {}
        """With its expiry. One that was refused stays until then, so that the server is not asked with each command."""

    def take(self) -> SessionChannel:
        """A spare if there is one, so that none keeps a command from the last of the server's MaxSessions.

        Raises `ChannelOpenError` if the connection is closed.
        """
        for spare in self._spares:
            if spare.is_open or not spare.opening.done():
                self._spares.pop(spare).cancel()
                return spare
        return SessionChannel(self._connection)

    def open_ahead(self) -> None:
        if not self._spares:
            with suppress(asyncssh.ChannelOpenError):
                self._add_spare()

    async def reserve(self) -> bool:
        """Open one more spare. Whether the server had room for it."""
        if any(spare.opening.done() and not spare.is_open for spare in self._spares):
            return False
        with suppress(asyncssh.ChannelOpenError):
            return not isinstance(await asyncio.shield(self._add_spare().opening), asyncssh.Error)
        return False

    def close(self) -> None:
        for spare in list(self._spares):
            self._expire(spare)

    def _add_spare(self) -> SessionChannel:
        spare = SessionChannel(self._connection, is_spare=True)
        self._spares[spare] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._expire, spare)
        return spare

    def _expire(self, spare: SessionChannel) -> None:
        self._spares.pop(spare).cancel()
        spare.give_back()
