"""The place above the composer where questions appear, and the rules for who gets a key.

A question that the user did not call up gets the keyboard only after a pause in their typing, and never gets a key
that was pressed before it was drawn.
"""

import asyncio
import math
import time
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from getssh.tui.bars import Bar
from getssh.tui.composer import Composer
from getssh.tui.line_view import LineView

Answer = TypeVar("Answer")

PAUSE = 0.7
"""Seconds without a key. Longer than the delay before a held key repeats."""
PAUSE_IN_DRAFT = 1.5
NOT_LISTENING = Text("Waiting for you to stop typing…", "dim italic")
EDITING_KEYS = ("enter", "backspace", "delete", "left", "right", "ctrl+j", "ctrl+w", "ctrl+u")


class KeysBar(Bar):
    drawn_at = math.inf

    def render_line(self, y: int) -> Strip:
        self.drawn_at = min(self.drawn_at, time.monotonic())
        return super().render_line(y)


class Panel(Vertical, Generic[Answer], can_focus=True):
    """One question. Subclasses compose their content and then `keys`."""

    unexpected = False

    def __init__(self, title: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.border_title = Content(title)
        self.keys = KeysBar()
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()

    def resolve(self, answer: Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    @property
    def field(self) -> Widget:
        """What gets the focus. While it is the panel itself, typing that the panel has no use for is the composer's."""
        return self

    def hints(self) -> Text:
        raise NotImplementedError

    def press(self, event: events.Key) -> bool:
        """Whether the panel used the key. Called before any binding, in the order that keys were pressed."""
        raise NotImplementedError


class Dock(Vertical):
    def __init__(self, composer: Composer | None = None) -> None:
        super().__init__()
        self.composer = composer
        self.panels: list[Panel] = []  # type: ignore[type-arg]
        self._engaged = False
        self._typed_at = -math.inf
        self._last_key = ""

    async def ask(self, panel: Panel[Answer]) -> Answer:
        """Show the panel over any other, until it is answered or this is cancelled."""
        if panel.unexpected:
            await asyncio.sleep(max(0, self._typed_at + PAUSE - time.monotonic()))
        self.panels.append(panel)
        try:
            await self.mount(panel)
            self._show_top()
            return await panel.answer
        finally:
            self.panels.remove(panel)
            if self.app.is_running and self.is_attached:
                self._show_top()
                panel.remove()

    def forget_enter(self) -> None:
        """The Enter that starts a turn ends the typing, so the turn's first question need not wait for a pause."""
        if self._last_key == "enter":
            self._typed_at = -math.inf

    def route(self, event: events.Key | events.Paste) -> bool:
        """Whether a panel used the event. If not, the focus is now where it should go."""
        key = event if isinstance(event, events.Key) else None
        typing = key is None or key.is_printable or key.key in EDITING_KEYS
        if typing:
            self._typed_at, self._last_key = event.time, key.key if key else ""
        if not self.panels or not self.panels[-1].is_mounted:
            self.screen.set_focus(self.composer)  # a click may have taken it
            return False
        panel = self.panels[-1]
        early = panel.unexpected and event.time < panel.keys.drawn_at
        if self._engaged and not (typing and early):
            if key and panel.press(key):
                return True
            if not (typing and panel.field is panel):
                self.screen.set_focus(panel.field)
                return False
        if typing:
            self._give_way()
        return False

    def _give_way(self) -> None:
        """Let the composer have the keyboard until the next pause."""
        if self._engaged and self.composer:
            self._focus_composer()
            self.panels[-1].keys.show(NOT_LISTENING)
            self.set_timer(PAUSE, self._engage_after_pause)

    def _show_top(self) -> None:
        for panel in self.panels:
            panel.display = panel is self.panels[-1]
        self._focus_composer()
        self._engage_after_pause()

    def _focus_composer(self) -> None:
        self._engaged = False
        self._hide_composer(False)
        self.screen.set_focus(self.composer)

    def _engage_after_pause(self) -> None:
        if self._engaged or not self.panels or not self.panels[-1].is_mounted:
            return
        panel, drafting = self.panels[-1], bool(self.composer and self.composer.text)
        wait = self._typed_at + (PAUSE_IN_DRAFT if drafting else PAUSE) - time.monotonic()
        if panel.unexpected and wait > 0.01:
            panel.keys.show(NOT_LISTENING)
            self.set_timer(min(wait, PAUSE), self._engage_after_pause)  # the draft may be sent meanwhile
            return
        self._engaged = True
        self._hide_composer(not drafting)
        self.screen.set_focus(panel.field)
        self.rearm()

    def _hide_composer(self, hidden: bool) -> None:
        self.screen.set_class(hidden, "asking")
        self.query(LineView).refresh(layout=True)  # a long question takes what room there is

    def rearm(self) -> None:
        """Keys count from the next time that the panel is drawn."""
        if self._engaged:
            keys = self.panels[-1].keys
            keys.show(self.panels[-1].hints())
            keys.drawn_at = math.inf
            keys.refresh()
