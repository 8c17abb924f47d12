"""What comes back on a script's channel, taken apart: the login's noise, the script's output and its messages."""

import asyncio
import secrets

from tools.connections.base import Sink
from tools.shell.merged import MergedStreams

_NOISE_KEPT = 2000
_STDERR_KEPT = 256 << 10
_MAX_MESSAGES = 32


class ScriptOutput:
    """The receiving half of a `ScriptChannel`. A message is a line on stderr behind a random tag, like `exit 0`."""

    def __init__(self) -> None:
        self.messages: dict[str, str] = {}
        self.stderr = bytearray()
        """Everything on stderr but the messages."""
        self._nonce = f"getssh-{secrets.token_hex(8)}"
        self.tag = f"<{self._nonce}>"
        self._tag = self.tag.encode()
        self.merged: MergedStreams | None = None
        """Set where the host merges stderr into stdout."""
        self._on_stdout: Sink = lambda data: None
        self._stdout_noise: bytes | None = b""
        self._stderr_noise = b""
        self._stderr_started = False
        self._unparsed = b""
        self._news = asyncio.Event()

    def _noise(self) -> str:
        """What the host has said since it was last answered."""
        return ((self._stdout_noise or b"") + self._stderr_noise).decode(errors="replace")

    async def _await_news(self) -> None:
        await self._news.wait()
        self._news.clear()

    def _take_stdout(self, data: bytes) -> None:
        if self._stdout_noise is not None:
            noise, started, data = (self._stdout_noise + data).partition(self._tag + b"\n")
            self._stdout_noise = None if started else noise[-_NOISE_KEPT:]
            if started and self._tag + b"2\n" in noise:
                self._stderr_started = True
                self.merged = MergedStreams(self._tag, self._pass_on, self._take_stderr)
            self._news.set()
        (self.merged.feed if self.merged else self._pass_on)(data)

    def _pass_on(self, data: bytes) -> None:
        if data:
            self._on_stdout(data)

    def _take_stderr(self, data: bytes) -> None:
        if not self._stderr_started:
            noise, started, data = (self._stderr_noise + data).partition(self._tag + b"2\n")
            self._stderr_noise, self._stderr_started = noise[-_NOISE_KEPT:], bool(started)
        *lines, self._unparsed = (self._unparsed + data).split(b"\n")
        for line in lines:
            text, tagged, message = line.partition(self._tag)
            self._keep_stderr(text if tagged else text + b"\n")
            if tagged and len(self.messages) < _MAX_MESSAGES:
                name, _, rest = message.decode(errors="replace").partition(" ")
                self.messages.setdefault(name, rest)
        self._keep_stderr(self._unparsed[:-_NOISE_KEPT])
        self._unparsed = self._unparsed[-_NOISE_KEPT:]
        self._news.set()

    def _keep_stderr(self, data: bytes) -> None:
        self.stderr += data[: _STDERR_KEPT - len(self.stderr)]
