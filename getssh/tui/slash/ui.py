"""All that a slash command may use."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from textual.screen import Screen

from getssh.agent.agent import Agent
from getssh.steps.events import Event
from getssh.tui.questions.panel import Panel
from getssh.tui.transcript.feed import Feed
from getssh.tui.widgets.composer import Composer
from getssh.tui.widgets.line_view import Entry, LineView
from providers.blocks import Image

T = TypeVar("T")


class Ui(Protocol):
    agent: Agent
    feed: Feed
    transcript: LineView
    composer: Composer
    images: list[Image]
    files: list[str]
    """Both for the next message."""

    async def ask(self, panel: Panel[T]) -> T:
        """Put a question in the dock."""

    def show(self, entry: Entry, *, from_top: bool = False) -> None:
        """Add to the transcript something that the session does not keep."""

    def say(self, text: str) -> None:
        """Show a remark."""

    async def view(self, screen: Screen[T]) -> T:
        """Show a whole screen until it is closed."""

    def run(self, events: AsyncIterator[Event], *, beside: bool = False) -> None:
        """Start one of the agent's turns, or a step of the user's own `beside` any turn."""

    def require_idle(self) -> None:
        """Raises `UsageError` during a turn."""

    async def open(self, resume: str | None) -> None:
        """Change to that session, or to a new one."""

    def lend_terminal(self) -> AbstractContextManager[None]: ...

    def copy(self, text: str) -> None: ...

    def exit(self) -> None: ...
