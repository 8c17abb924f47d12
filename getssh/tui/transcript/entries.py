"""The entries of a transcript, but for steps and Markdown."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from getssh.attachments import attached_names
from getssh.terminal_text import duration, one_line, printable
from getssh.tui.transcript.folding import GUTTER
from getssh.tui.widgets.layout import BLANK, PROSE_WIDTH, break_line, clipped, row, wrapped
from getssh.tui.widgets.line_view import Entry
from providers.blocks import Source
from sessions.cost import totals
from sessions.records import Prompt, Record
from tools.amounts import counted

PROMPT_LINES = 12


class Drawn(Entry):
    """Rows from a function of the width."""

    def __init__(self, draw: Callable[[int], list[Strip]], text: str = "") -> None:
        self._draw = draw
        self.text = text

    def draw(self, width: int) -> list[Strip]:
        return self._draw(width)


class Note(Entry):
    """A remark of getssh's own, with details that unfold."""

    def __init__(self, text: str, style: str = "", mark: str = "•", details: str = "") -> None:
        self.text = f"{text}\n{details}"
        self._parts = text, style, mark, details

    def draw(self, width: int) -> list[Strip]:
        text, style, mark, details = self._parts
        width = min(width, PROSE_WIDTH)
        mark = mark if not details else "▾" if self.unfolded else "▸"
        rows = [BLANK, *wrapped(Text(printable(text), style), width, Text(f"{mark} ", style or "dim"))]
        if details and self.unfolded:
            rows += wrapped(Text(printable(details)), width, GUTTER, GUTTER)
        return rows


class PromptEntry(Entry):
    """What the user said."""

    def __init__(self, prompt: Prompt) -> None:
        self.text = prompt.text
        self._prompt = prompt

    def draw(self, width: int) -> list[Strip]:
        lines = printable(self.text).strip("\n").split("\n")
        shown = lines if self.unfolded or len(lines) <= PROMPT_LINES else lines[: PROMPT_LINES - 2]
        hidden = len(lines) - len(shown)
        extras = [f"… {counted(hidden, 'more line')} (click to unfold)"] if hidden else []
        extras += [f"+ image {one_line(image.name)}" for image in self._prompt.images]
        if self._prompt.steering:
            extras.append("sent during the turn")
        if names := attached_names(self._prompt.piped):
            extras += [f"+ file {one_line(name)}" for name in names]
        elif self._prompt.piped:
            extras.append(f"+ {counted(len(self._prompt.piped.splitlines()), 'line')} of piped input")
        text = Text("\n").join([Text("\n".join(shown), "bold"), *(Text(extra, "dim") for extra in extras)])
        return [BLANK, *wrapped(text, min(width, PROSE_WIDTH), Text("❯ ", "bold cyan"))]


class Thought(Entry):
    """Thinking: one row with its latest line, or all of it. What was wrapped once is not wrapped again."""

    def __init__(self, text: str, seconds: float | None, unfolded: bool) -> None:
        self.text = text
        self.seconds = seconds
        self.live = False
        self.unfolded = unfolded
        self._wrapped: list[Strip] = []
        self._wrapped_to = 0
        self._wrapped_width = 0
        self._last_row = ""

    def draw(self, width: int) -> list[Strip]:
        width = min(width, PROSE_WIDTH)
        elapsed = "" if self.seconds is None else f" {duration(self.seconds)}" if self.seconds >= 1 else " <1s"
        head = f"{'▾' if self.unfolded else '▸'} {'Thinking' if self.live else 'Thought'}{elapsed}"
        if self.unfolded:
            return [BLANK, row(Text(head, "dim")), *self._all_rows(width)]
        latest, room = one_line(self.text[-2 * width :].rstrip().rpartition("\n")[2]), width - len(head) - 3
        if cell_len(latest) > room:
            latest = "…" + next(break_line(latest[::-1], room - 1))[::-1].lstrip()
        return [BLANK, clipped(Text.assemble(f"{head} · ", (latest, "italic"), style="dim"), width)]

    def _all_rows(self, width: int) -> list[Strip]:
        if width != self._wrapped_width:
            self._wrapped, self._wrapped_to, self._wrapped_width, self._last_row = [], 0, width, ""
        fresh = self._last_row + printable(self.text[self._wrapped_to :]).expandtabs(4)
        *whole, self._last_row = (piece for line in fresh.split("\n") for piece in break_line(line, width - 4))
        self._wrapped_to = len(self.text)
        self._wrapped += map(self._row, whole)
        return [*self._wrapped, self._row(self._last_row)] if self._last_row else self._wrapped

    @staticmethod
    def _row(piece: str) -> Strip:
        return row(Text.assemble(GUTTER, (piece, "dim italic")))


def sources_entry(queries: Sequence[str], sources: Sequence[Source]) -> Entry:
    lines = [Text(f"Searched the web for “{one_line(query)}”", "dim") for query in queries]
    lines += [
        Text.assemble((f"[{number}] ", "dim"), f"{one_line(source.title)} ".lstrip(), (one_line(source.url), "cyan"))
        for number, source in enumerate(sources, 1)
    ]
    text = Text("\n").join(lines)
    return Drawn(lambda width: [BLANK, *wrapped(text, width)], text.plain)


def cost_entry(records: Sequence[Record]) -> Entry:
    def draw(width: int) -> list[Strip]:
        total = totals(records)
        return [clipped(Text(total.describe(), "dim"), width)] if total.tokens else []

    return Drawn(draw)
