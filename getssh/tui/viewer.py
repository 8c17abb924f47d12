"""A step on the whole screen, with all of its output that was kept."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from getssh.tui.questions.dock import Dock
from getssh.tui.questions.inputs import TextQuestion
from getssh.tui.questions.search import Search
from getssh.tui.transcript import step_text
from getssh.tui.transcript.step import StepEntry
from getssh.tui.transcript.step_page import KeptOutput, page_entries, page_text
from getssh.tui.widgets.layout import dotted
from getssh.tui.widgets.line_view import LineView
from getssh.tui.widgets.page import Page
from sessions.private import open_private
from tools.step import STATUSES

LIVE_SECONDS = 0.5
"""Between looks at a step that is still running."""
_PAGER_KEYS = {"j": "down", "k": "up", "space": "pagedown", "b": "pageup", "g": "home", "G": "end"}
_PAGER_KEYS |= {"h": "left", "l": "right"}


class Viewer(Page[None]):
    """A pager over the steps of a session."""

    def __init__(self, steps: Sequence[StepEntry], number: int, kept_output: KeptOutput, host: str = "") -> None:
        """`kept_output` gives the whole output of a call on a host."""
        super().__init__()
        self._steps = steps
        self._number = max(0, min(number, len(steps) - 1))
        self._kept_output = kept_output
        self._host = host if host in self._hosts else ""  # empty for the hosts together
        self._wraps = False
        self._view, self._dock = LineView(), Dock()

    def compose(self) -> ComposeResult:
        yield from (self.heading, self._view, self._dock, self.keys)

    def on_mount(self) -> None:
        self._open(self._number, self._host)

    @property
    def _entry(self) -> StepEntry:
        return self._steps[self._number]

    @property
    def _hosts(self) -> list[str]:
        """Those that can be looked at one by one, the failed ones first."""
        hosts = self._entry.result.hosts if self._entry.result else ()
        worst_first = sorted(hosts, key=lambda host: STATUSES.index(host.status) if host.status in STATUSES else -1)
        return [host.host for host in worst_first] if len(hosts) > 1 else []

    def _open(self, number: int, host: str = "") -> None:
        self._number, self._host = max(0, min(number, len(self._steps) - 1)), host
        self.run_worker(self._load, group="load", exclusive=True)  # type: ignore[arg-type]

    async def _load(self) -> None:
        entry = self._entry
        self._view.top, self._view.left = None if entry.status == "running" else (0, 0), 0
        while entry.status == "running":
            self._view.show(page_entries(entry, "", self._kept_output, wrap=self._wraps), self._view.top)
            self._show_title()
            await asyncio.sleep(LIVE_SECONDS)
        entries = await asyncio.to_thread(page_entries, entry, self._host, self._kept_output, wrap=self._wraps)
        self._view.show(entries, self._view.top)
        self._show_title()

    def _show_title(self) -> None:
        entry = self._entry
        host = (step_text.single_line(self._host) or "all hosts") if self._hosts else ""
        place = dotted([host, f"step {self._number + 1} of {len(self._steps)}"])
        self.heading.show(Text(f"{step_text.status_mark(entry.status)[0]} {entry.heading().plain}"), Text(place.plain))
        hints = [("/", "find"), ("←→", "pan"), ("w", "wrap")]
        hints += [("[ ]", "step")] if len(self._steps) > 1 else []
        hints += [("Tab", "host")] if self._hosts else []
        self.show_keys(*hints, ("c", "copy"), ("s", "save"), ("Esc", "close"))

    def on_key(self, event: events.Key) -> None:
        if self._dock.panels:
            return
        event.stop()
        event.prevent_default()
        match event.key:
            case "escape" | "q" | "ctrl+o" | "ctrl+c":
                self.dismiss()
            case "slash" | "ctrl+f":
                self.run_worker(self._dock.ask(Search(self._view, 1)))
            case "left_square_bracket" | "right_square_bracket":
                self._open(self._number + (1 if event.key.startswith("right") else -1))
            case "tab" | "shift+tab":
                hosts = ["", *self._hosts]
                following = hosts.index(self._host) + (1 if event.key == "tab" else -1)
                self._open(self._number, hosts[following % len(hosts)])
            case "w":
                self._wraps = not self._wraps
                self._open(self._number, self._host)
            case "c":
                self.run_worker(self._copy())
            case "s":
                self.run_worker(self._save())
            case key:
                self._view.scroll_by_key(_PAGER_KEYS.get(key, key))

    async def _text(self) -> str:
        if self._entry.result is None:
            return page_text(self._entry, "", self._kept_output)  # in this thread, where the output arrives
        return await asyncio.to_thread(page_text, self._entry, self._host, self._kept_output)

    async def _copy(self) -> None:
        self.app.copy_to_clipboard(await self._text())
        self.keys.flash("Copied.")

    async def _save(self) -> None:
        question, name = "Write the output to this new file, which only you can read:", f"step-{self._number + 1}.txt"
        while name := (await self._dock.ask(TextQuestion("Save", question, name)) or "").strip():
            try:
                path = await asyncio.to_thread(_write_new, name, await self._text())
            except (OSError, RuntimeError, ValueError) as error:
                question = f"Cannot write {name}: {getattr(error, 'strerror', error)}. Name another file:"
            else:
                self.keys.flash(f"Wrote {step_text.single_line(str(path))}")
                return


def _write_new(name: str, text: str) -> Path:
    path = Path(os.path.expanduser(name)).absolute()
    with open(path, "x", encoding="utf-8", errors="replace", opener=open_private) as file:
        file.write(text)
    return path
