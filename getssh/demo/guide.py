"""The real app with a guide: it says what to try next, types it for the user, and shows how the shop is doing."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from getssh.demo.script import Script
from getssh.demo.shop import Shop
from getssh.errors import UsageError
from getssh.options import Options
from getssh.terminal_text import printable
from getssh.tui.app import GetsshApp
from getssh.tui.controller import Controller
from getssh.tui.slash.commands import command
from getssh.tui.slash.ui import Ui
from getssh.tui.transcript.entries import Drawn
from getssh.tui.widgets.bars import Bar
from getssh.tui.widgets.layout import BLANK, PROSE_WIDTH, wrapped
from getssh.tui.widgets.line_view import Entry
from sessions.ledger import Ledger

TICK = 0.2
CUSTOMER_SECONDS = 1


class Stage(NamedTuple):
    title: str
    advice: str
    typed: str = ""


SURVEY = Stage(
    "1/5 · Find the cause",
    "The symptom is typed for you below. Press Enter to send it.",
    "the shop's checkout returns 502. Why?",
)
EDIT = Stage("2/5 · Fix it", "Ctrl+O shows all the evidence. Press Enter to ask for the fix.", "fix the shop")
UNDO = Stage("3/5 · Undo it", "Checkout works: see the top line. Press Enter to take the edit back.", "/undo")
QUIT = Stage("4/5 · Leave and come back", "The old file is back, and so is the 502. Now quit with Ctrl+Q.")
RESUMED = Stage(
    "5/5 · Go on",
    "All of the above was read back from disk, and nothing ran again. Press Enter to fix the shop for good.",
    "fix the shop again",
)
DONE = Stage(
    "· Done",
    "Look around: ask a real question, such as “what is using the memory?”, or run !cat shop.conf yourself. "
    "Ctrl+Q ends the demo and removes it all.",
)
_OPENING = """\
A small shop now runs on this machine, and its checkout is really broken.

Real      The shop, the app, the survey of this machine, and every step.
Scripted  The replies, which stand in for a model, and these hints.

Ctrl+Q ends the demo at any time. It then removes the shop, this session and {folder}."""


class GuidedApp(GetsshApp):
    CSS_PATH = "../tui/app.tcss"  # Textual looks for it beside the subclass

    def __init__(self, shop: Shop, *, resume: bool = False) -> None:
        options = Options(hosts="local", ssh_config=Path("none"), resume="last" if resume else None)
        options.stand_in = partial(Script, shop)
        super().__init__(options)
        self._shop, self._top_line = shop, Bar()
        self._status: int | None = None
        self.stage: Stage | None = None
        for name in ("setup", "model", "new"):
            command(name, "Not in the demo", "[…]")(_not_in_demo)

    def compose(self) -> Iterator[Widget]:
        yield self._top_line
        yield from super().compose()

    def on_ready(self) -> None:
        self.run_worker(self._be_a_customer())
        self.run_worker(self._guide())

    async def _be_a_customer(self) -> None:
        while True:
            self._status = await asyncio.to_thread(self._shop.checkout)
            self._show_top_line()
            await asyncio.sleep(CUSTOMER_SECONDS)

    async def _guide(self) -> None:
        while not (controller := self.controller):
            await asyncio.sleep(TICK / 10)
        if not self.options.resume:
            controller.feed.entries[0] = _opening(self._shop)  # in place of the usual welcome
        seen = -1
        while True:
            if not controller.busy and seen != len(controller.agent.records):
                seen = len(controller.agent.records)
                self._advise(controller)
            await asyncio.sleep(TICK)

    def _advise(self, controller: Controller) -> None:
        """After each turn, so also after one that went astray."""
        earlier, self.stage = self.stage, self._stage_of(Ledger(controller.agent.records))
        if self.stage is not earlier or self.stage is not DONE:
            controller.show(_hint(self.stage))
        if not self.composer.text.strip():  # an Enter during start-up leaves an empty line
            self.composer.fill(self.stage.typed)
        self._show_top_line()

    def _stage_of(self, ledger: Ledger) -> Stage:
        ended = [(it.decision.step.tool, it.result.status) for it in ledger.steps.values() if it.decision and it.result]
        write = next((it for it, status in reversed(ended) if it in ("edit_file", "undo") and status == "ok"), None)
        has_looked = ("survey", "ok") in ended or ("survey", "failed") in ended
        if self.options.resume:
            return DONE if write == "edit_file" or self.stage is DONE else RESUMED
        return QUIT if write == "undo" else UNDO if write else EDIT if has_looked else SURVEY

    def _show_top_line(self) -> None:
        title = Text(f" Demo {self.stage.title if self.stage else ''} ", "bold reverse cyan")
        status = (str(self._status or "no answer"), "bold green" if self._status == 200 else "bold red")
        self._top_line.show(title, Text.assemble((f"localhost:{self._shop.port}/checkout ", "dim"), status))


async def _not_in_demo(ui: Ui, _: str) -> None:
    raise UsageError("The demo has one scripted session, and keeps nothing. Quit it, run `getssh` and type that there.")


def _opening(shop: Shop) -> Entry:
    text = Text(_OPENING.format(folder=printable(str(shop.folder))))
    text.highlight_regex(r"(?m)^(?:Real|Scripted)\b", "bold")
    return Drawn(lambda width: [BLANK, *wrapped(text, min(width, PROSE_WIDTH))], text.plain)


def _hint(stage: Stage) -> Entry:
    def draw(width: int) -> list[Strip]:
        label = Text.assemble((" Demo ", "bold reverse cyan"), " ")
        return [BLANK, *wrapped(Text(stage.advice, "cyan"), min(width, PROSE_WIDTH), label)]

    return Drawn(draw, stage.advice)
