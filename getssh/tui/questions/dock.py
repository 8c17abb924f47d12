"""The place above the composer where questions appear, and the rules for who gets a key.

A question that the user did not call up never gets a key that was pressed before it was drawn, and takes a letter for
an answer only if that letter stands alone: not in a sentence, not at the start of a word, and not from a key held down.
"""

import asyncio
import math
import time
from typing import Any, NamedTuple

from rich.text import Text
from textual import events
from textual.containers import Vertical
from textual.timer import Timer

from getssh.tui.questions.panel import Answer, Panel
from getssh.tui.widgets.composer import Composer
from getssh.tui.widgets.line_view import LineView

KEY_REPEAT = 0.1
"""Seconds. Keys that come faster than this are held down."""
WORD_GAP = 0.3
"""A letter that another follows within this began a word. With a draft, twice this."""
PAUSE = 0.7
"""An answer that is pressed again within this is meant for the same question. Longer than a held key's first delay."""
PAUSE_IN_DRAFT = 1.5
EDITING_KEYS = ("enter", "backspace", "delete", "left", "right", "ctrl+j", "ctrl+w", "ctrl+u")
SPELT_OUT = ("yes", "no")


class Held(NamedTuple):
    """Letters that are an answer, unless more follow."""

    text: str
    panel: Panel[Any] | None
    """None if they only repeat the answer to a question that is gone."""
    timer: Timer
    again: str = ""
    """The same letter once more: impatience if nothing follows, and otherwise part of a word such as `22`."""


class Dock(Vertical):
    """Shows the questions, and routes each key to a question or to the composer."""

    def __init__(self, composer: Composer | None = None) -> None:
        super().__init__()
        self.composer = composer
        self.panels: list[Panel[Any]] = []
        self._engaged = False
        self._typed_at = -math.inf
        self._last_key = ""
        self._answered = ""  # the last key, if it was an answer
        self._stray = ""  # the last key, if it looked like an answer but went into a draft
        self._held: Held | None = None

    async def ask(self, panel: Panel[Answer]) -> Answer:
        """Show the panel over any other, until it is answered or this is cancelled."""
        if panel.unexpected:
            await asyncio.sleep(max(0, self._typed_at + PAUSE - time.monotonic()))
        self.panels.append(panel)
        self._hide_covered()  # a frame may be drawn while it is mounted, and must not offer another question's keys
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

    @property
    def _draft(self) -> str:
        return self.composer.text if self.composer else ""

    @property
    def _top(self) -> Panel[Any] | None:
        return self.panels[-1] if self.panels and self.panels[-1].is_mounted else None

    def route(self, event: events.Key | events.Paste) -> bool:
        """Whether the event was used. If not, the focus is now where it should go."""
        key = event if isinstance(event, events.Key) else None
        name, gap = key.key if key else "", event.time - self._typed_at
        typing = key is None or key.is_printable or name in EDITING_KEYS
        if typing:
            self._typed_at, self._last_key = event.time, name
        panel = self._top
        seen = panel if panel and not (typing and panel.unexpected and event.time < panel.keys.drawn_at) else None
        if self._follow_held(name, typing, gap) or self._take_letter(seen, name, gap):
            return True
        if seen and self._engaged:
            if key and (seen.press(key) or self._offer_word(seen, key.character)):
                return True
            if not (typing and seen.field is seen):
                self.screen.set_focus(seen.field)
                return False
        if panel is None:
            self.screen.set_focus(self.composer)  # a click may have taken it
        elif typing:
            self._give_way()
        return False

    def _take_letter(self, panel: Panel[Any] | None, letter: str, gap: float) -> bool:
        """Whether the key is an answer, or may yet turn out to be one."""
        again = bool(letter) and letter == self._answered and gap < PAUSE
        stray, self._stray, self._answered = self._stray, "", ""
        if again and (panel is None or (panel.unexpected and letter in panel.letters and gap < KEY_REPEAT)):
            self._hold(letter, None)
            return True
        if panel is None or letter not in panel.letters:
            return False
        if not self._engaged and self.composer:
            if gap < (KEY_REPEAT if letter == stray else WORD_GAP):
                return False
            if not self._draft.strip(letter):
                self.composer.clear()
            elif letter == stray:
                self.composer.call_later(self.composer.action_delete_left)  # the letter may still be on its way
            else:
                self._stray = letter
                return False
            self._engage(panel)
        if panel.is_weighty(letter) or (panel.unexpected and self._draft):
            self._hold(letter, panel)
        else:
            self._answer(panel, letter)
        return True

    def _answer(self, panel: Panel[Any], letter: str) -> None:
        self._answered = letter
        panel.press(events.Key(letter, letter))

    def _hold(self, text: str, panel: Panel[Any] | None) -> None:
        self._answered = text[0]
        self._held = Held(text, panel, self.set_timer(WORD_GAP * (2 if self._draft else 1), self._release))
        if panel:
            panel.keys.show(panel.hints(), Text(f" {text} ", "bold reverse"))

    def _drop_held(self) -> None:
        if held := self._held:
            self._held = None
            held.timer.stop()
            if held.panel and held.panel is self._top:
                held.panel.keys.show(held.panel.hints())

    def _release(self) -> None:
        held = self._held
        self._drop_held()
        if held and held.panel and held.panel is self._top:
            if len(held.text) == 1 or held.text in SPELT_OUT:
                self._answer(held.panel, held.text[0])
            else:
                self._type(held)

    def _follow_held(self, key: str, typing: bool, gap: float) -> bool:
        """Whether the key belongs with the letters that are held."""
        if not (held := self._held):
            return False
        if key == held.text:
            if held.panel and gap >= KEY_REPEAT:
                self._held = held._replace(again=held.again + key)
                return True
            self._drop_held()
            return False
        alone = held.panel is not None and not self._draft
        if alone and key == "enter":
            self._release()
            return True
        self._drop_held()
        if alone and len(key) == 1 and any(word.startswith(held.text + key) for word in SPELT_OUT):
            self._hold(held.text + key, held.panel)
            return True
        if typing:
            self._type(held)
        return False

    def _type(self, held: Held) -> None:
        self._answered = ""
        if self.composer and not self._offer_word(held.panel, held.text + held.again):
            self.composer.insert(held.text + held.again)
            self._give_way()

    def _offer_word(self, panel: Panel[Any] | None, start: str | None) -> bool:
        """A word that goes on with a draft is never the panel's."""
        return bool(panel and start and not self._draft and panel.take_word(start))

    def _give_way(self) -> None:
        """Let the composer have the keyboard until the next pause."""
        if self._engaged and self.composer:
            self._focus_composer()
            self._say_not_listening(self.panels[-1])
            self.set_timer(WORD_GAP, self._engage_after_pause)

    @staticmethod
    def _say_not_listening(panel: Panel[Any]) -> None:
        twice = f" or press its key twice ({' '.join(panel.letters)})" if panel.letters else ""
        panel.keys.show(Text(f"You are typing. To answer, pause{twice}.", "yellow"))

    def _hide_covered(self) -> None:
        for panel in self.children:
            panel.display = panel in self.panels[-1:]

    def _show_top(self) -> None:
        self._hide_covered()
        self._focus_composer()
        self.rearm()
        self._engage_after_pause()

    def _focus_composer(self) -> None:
        self._engaged = False
        self._hide_composer(False)
        self.screen.set_focus(self.composer)

    def _engage_after_pause(self) -> None:
        if self._engaged or not (panel := self._top):
            return
        pause = PAUSE_IN_DRAFT if self._draft else 0 if self._answered else WORD_GAP
        if panel.unexpected and (wait := self._typed_at + pause - time.monotonic()) > 0.01:
            self._say_not_listening(panel)
            self.set_timer(min(wait, WORD_GAP), self._engage_after_pause)  # the draft may be sent meanwhile
        else:
            self._engage(panel)

    def _engage(self, panel: Panel[Any]) -> None:
        self._engaged = True
        self._hide_composer(not self._draft)
        self.screen.set_focus(panel.field)
        panel.keys.show(panel.hints())

    def _hide_composer(self, hidden: bool) -> None:
        self.screen.set_class(hidden, "asking")
        self.query(LineView).refresh(layout=True)  # a long question takes what room there is

    def rearm(self) -> None:
        """Keys count from the next time that the panel is drawn."""
        if panel := self._top:
            panel.keys.drawn_at = math.inf
            panel.keys.refresh()
