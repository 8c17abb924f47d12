"""The body of a reply as JSON events: paced, bounded, and checked for errors and for a cut."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, Protocol

from providers.base import ProviderError
from providers.http.failures import RETRIES, Rejection, holds_error
from providers.jsontext import Json, parse
from providers.protocols.assembler import cut_off
from providers.protocols.base import DONE, VendorError

MAX_EVENT_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 256 * 2**20
GATHER_SECONDS = 0.03
FRAMES_BETWEEN_PAUSES = 24
BACKLOG_FRAMES = 150


class Frame(Protocol):
    """One server-sent event."""

    @property
    def event(self) -> str: ...

    @property
    def data(self) -> str: ...


async def gathered(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Waking for each frame costs more than decoding it, so every few frames there is a pause for more to gather."""
    until_pause, without_waiting, asked = FRAMES_BETWEEN_PAUSES, 0, time.monotonic()
    async for chunk in chunks:
        waited = time.monotonic() - asked > 0.0002
        yield chunk
        until_pause -= 1
        without_waiting = 0 if waited else without_waiting + 1
        if without_waiting > BACKLOG_FRAMES:
            until_pause = 10 * BACKLOG_FRAMES  # a reader that is behind must not pause
        elif waited and until_pause <= 0:
            await asyncio.sleep(GATHER_SECONDS)
            until_pause = FRAMES_BETWEEN_PAUSES
        asked = time.monotonic()


async def as_frames(lines: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """One JSON value a line, as an event stream."""
    yield b"data: "
    async for chunk in lines:
        yield chunk.replace(b"\n", b"\n\ndata: ")


def _too_large(what: str, limit: int) -> ProviderError:
    return ProviderError("limit", f"The provider sent {what} of more than {limit // 2**20} MiB, which is the limit.")


def whole_body(body: bytes) -> Any:
    if len(body) > MAX_EVENT_BYTES:
        raise _too_large("an answer", MAX_EVENT_BYTES)
    value = parse(body.decode("utf-8-sig", "replace"))
    if not isinstance(value, dict | list):
        raise ProviderError("protocol", "The endpoint did not answer as an API. Check base_url, kind and any proxy.")
    if holds_error(value[0] if value and isinstance(value, list) else value):
        raise VendorError(200, value)
    return value


class Feed:
    """The bytes of a stream, bounded, and closed with the blank line that its last event may lack."""

    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._head = bytearray()
        """All that came before the first event. If none comes, this was not a stream."""
        self._has_events = False
        self._ended = False
        self._since_event = 0
        self._chunks = chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        total = 0
        async for chunk in self._chunks:
            total += len(chunk)
            self._since_event += len(chunk)
            if self._since_event > MAX_EVENT_BYTES:
                raise _too_large("an event", MAX_EVENT_BYTES)
            if total > MAX_STREAM_BYTES:
                raise _too_large("a stream", MAX_STREAM_BYTES)
            if not self._has_events:
                self._head += chunk
            yield chunk
        self._ended = True
        yield b"\n\n"

    async def events(self, frames: AsyncIterator[Frame]) -> AsyncGenerator[Json, None]:
        """Takes the frames that these bytes were split into."""
        async for frame in frames:
            if not (data := frame.data.strip()):
                continue
            self._has_events, self._since_event = True, 0
            event = DONE if data == "[DONE]" else parse(data)
            if event is None and self._ended:
                raise cut_off()
            if frame.event == "error" or holds_error(event):
                raise VendorError(200, event or data)
            if isinstance(event, dict):
                yield event
            elif data.startswith("{"):
                raise ProviderError("protocol", "The provider sent an event that is not JSON, so nothing was run.")
        if not self._has_events:
            if not self._head.decode("utf-8-sig", "replace").lstrip().startswith(("{", "[", "<")):
                silence = Rejection("empty", "The provider sent no reply. Try again, or with a shorter conversation.")
                silence.retries = RETRIES
                raise silence
            if isinstance(whole := whole_body(bytes(self._head)), dict):
                yield whole
