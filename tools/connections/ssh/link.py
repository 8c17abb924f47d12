"""A login that can start any number of commands."""

from typing import Protocol

from tools.connections.base import Process, Sink
from tools.connections.terminal import Terminal, TerminalRequest


class LinkUnusable(Exception):
    """This login cannot start the command, and has sent it no input. Another login may.

    A link that died while idle cannot tell whether the command line arrived. So that line must only read, or else wait
    for its input, as the shell of a `ScriptChannel` does.
    """


class Link(Protocol):
    """A login, over either transport."""

    @property
    def alive(self) -> bool:
        """False once it is known to be lost."""

    async def start(
        self, command_line: str, on_stdout: Sink, on_stderr: Sink, *, last: bool, timeout: float | None
    ) -> Process:
        """Raises `LinkUnusable`. With `last`, the login ends when the process does."""

    async def reserve_channel(self) -> bool:
        """Whether one more command is sure of a channel, beside those that run or have reserved theirs."""

    async def terminal(self, request: TerminalRequest) -> Terminal:
        """Raises `LinkUnusable`."""

    async def aclose(self) -> None: ...
