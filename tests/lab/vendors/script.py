"""What a test tells the provider server to answer."""

import json
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    arguments: dict | str
    """A string is sent as it is, valid JSON or not."""
    id: str = ""
    """Left empty, the server makes one in the vendor's style."""

    @property
    def raw(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def call(name, /, **arguments):
    return Call(name, arguments)


def run(command, hosts=("local",), why="To check.", **more):
    """A call of the `run` tool."""
    return call("run", hosts=[hosts] if isinstance(hosts, str) else list(hosts), command=command, why=why, **more)


@dataclass
class Say:
    """One streamed reply."""

    text: str = ""
    thinking: str = ""
    calls: list[Call] | tuple[Call, ...] = ()
    piece: int = 12
    """Characters in each delta."""
    delay: float = 0.0
    """Seconds before each frame."""
    hold: str = ""
    """Wait for `release()` at the `start`, after the `thinking`, or before the `finish`."""
    cut: bool | int = False
    """End the body early: just before the finish, or after this many bytes."""
    drop: bool = False
    """With `cut`, close the connection as a lost link would. Otherwise the body ends in good order."""
    truncated: bool = False
    """Run out of output tokens, halfway through the last call if there is one."""
    refused: bool = False
    usage: bool = True
    search: str = ""
    """End with this web search, which Anthropic runs in its next reply. Without calls, the reply is paused."""

    def pieces(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]


@dataclass
class Fail:
    """An error in the vendor's own words: auth, billing, rate_limit, server, overflow or bad_request."""

    kind: str
    retry_after: float | None = 0
    """The hint that goes with `rate_limit` and `server`. None sends none, so the client waits its own time."""


@dataclass
class Raw:
    """Any response at all. A body that is not bytes is sent as JSON."""

    body: bytes | dict | list
    status: int = 200
    headers: dict = field(default_factory=dict)
