"""Bytes of any amount to or from a script on a host, in bounded memory.

The script's functions are called a line at a time, with no wait for their answers. One that takes data reads it from
stdin, right after its line. Nothing holds a host's output back, so a script that has much must send it on request.
"""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING

from tools.shell import endings
from tools.shell.channel import ScriptChannel
from tools.shell.command import Command, RawResult
from tools.shell.merged import with_errors_aside

if TYPE_CHECKING:
    from tools.shell.runner import Shell

MAX_UNREAD = 32 << 20
MAX_FIELD = 16 << 10

# A call starts with the channel's random name, so no data can ever pass for one.
_SERVE = """
unset TMOUT
trap 'exit 1' HUP PIPE TERM
while IFS= read -r gs_call; do
    case $gs_call in "<$0>"*) eval "${gs_call#*>}" || exit ;; *) exit 1 ;; esac
done
"""


class StreamEnded(Exception):
    """The script ended, or was given up, while more was expected of it."""

    def __init__(self, stream: Stream, result: RawResult) -> None:
        super().__init__(result.note)
        self.stream, self.result = stream, result


@asynccontextmanager
async def open_stream(shell: Shell, host: str, command: Command) -> AsyncIterator[Stream]:
    """`command.text` defines the functions, and `command.timeout` is the longest silence. Raises `NotRun`.

    Leaving ends the script's input, as a lost link would.
    """
    with closing(await shell.open_channel(host, command)) as channel:
        stream = Stream(channel, command)
        try:
            yield stream
        finally:
            stream.ended.cancel()


class Stream:
    """Whatever waits here raises `StreamEnded`."""

    def __init__(self, channel: ScriptChannel, command: Command) -> None:
        self._channel, self._patience = channel, command.timeout
        self._unread = bytearray()
        self._flooded = False
        self._news = asyncio.Event()
        self.ended = asyncio.ensure_future(self._await_end())
        script = command.text + _SERVE
        if channel.merged:
            script = with_errors_aside(script, channel.tag)
        channel.send(f'(\n{script}\n)\necho "<$0>exit $?" >&2', self._take)

    def call(self, *words: str | int) -> None:
        """A function that fails ends the script."""
        line = shlex.join(map(str, words)).replace("\n", "'\"$gs_newline\"'")
        self._channel.write_line(self._channel.tag + line)

    async def write(self, data: bytes) -> None:
        if self.ended.done():
            raise self._ending()
        try:
            async with asyncio.timeout(self._patience):
                await self._channel.feed(data)
        except TimeoutError:
            raise self._stalled() from None
        await asyncio.sleep(0)

    async def read(self, most: int) -> bytes:
        """At least one byte."""
        while not self._unread:
            await self._await_news()
        data = bytes(self._unread[:most])
        del self._unread[:most]
        return data

    async def fields(self, count: int) -> list[str]:
        """The next words, each of which ends in NUL."""
        found: list[str] = []
        while len(found) < count:
            if (end := self._unread.find(0, 0, MAX_FIELD)) >= 0:
                found.append(self._unread[:end].decode(errors="surrogateescape"))
                del self._unread[: end + 1]
            elif len(self._unread) >= MAX_FIELD:
                raise StreamEnded(self, RawResult("unknown", note="The host's answer was not understood."))
            else:
                await self._await_news()
        return found

    def _take(self, data: bytes) -> None:
        self._flooded = self._flooded or len(self._unread) + len(data) > MAX_UNREAD
        if not self._flooded:
            self._unread += data
        self._news.set()

    async def _await_end(self) -> None:
        while not await self._channel.ends_within(3600, asyncio.Event()):
            pass
        self._news.set()

    async def _await_news(self) -> None:
        if self._flooded:
            raise StreamEnded(self, RawResult("unknown", note="The host sent more than it was asked for."))
        if self.ended.done():
            raise self._ending()
        self._news.clear()
        try:
            async with asyncio.timeout(self._patience):
                await self._news.wait()
        except TimeoutError:
            raise self._stalled() from None

    def _stalled(self) -> StreamEnded:
        return StreamEnded(self, RawResult("unknown", note=f"The host stood still for {self._patience:g} s."))

    def _ending(self) -> StreamEnded:
        if (exit := endings.number(self._channel.messages, "exit")) is None:
            return StreamEnded(self, RawResult("unknown", note="The link was lost."))
        return StreamEnded(self, RawResult("failed", exit, stderr=bytes(self._channel.stderr)))
