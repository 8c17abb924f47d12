"""Turns styled text into rows of the screen.

Styles name the sixteen terminal colours only, so that a cached row is right in every theme.
"""

import io
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

CONSOLE = Console(file=io.StringIO(), color_system="standard", markup=False, emoji=False, highlight=False)
BLANK = Strip([], 0)
PROSE_WIDTH = 120
"""Longer lines of prose are hard to read, however wide the terminal."""
_CUT = Strip([Segment("…", Style(dim=True))], 1)


class WideRow(Strip):
    """A row that is never broken. It scrolls sideways, but for its first cells."""

    __slots__ = ("pinned",)

    def __init__(self, margin: Strip, body: Strip) -> None:
        super().__init__([*margin, *body])
        self.pinned = margin.cell_length

    def in_sight(self, left: int, width: int) -> Strip:
        """What fits, with `left` cells scrolled away, and an ellipsis where something is out of sight."""
        strip: Strip = self
        if left and self.cell_length > self.pinned:
            strip = Strip.join([self.crop(0, self.pinned), _CUT, self.crop(self.pinned + left + 1)])
        return strip if strip.cell_length <= width else Strip.join([strip.crop(0, width - 1), _CUT])

    def broken(self, width: int) -> list[Strip]:
        """As rows that fit, each behind a margin as wide as its own."""
        body, margin = self.crop(self.pinned), self.crop(0, self.pinned)
        cuts = accumulate(map(cell_len, break_line(body.text, width - self.pinned)))
        pieces = body.divide(cuts) or [BLANK]
        return [Strip.join([Strip.blank(self.pinned) if n else margin, piece]) for n, piece in enumerate(pieces)]


def row(text: Text) -> Strip:
    text = text.copy()
    if text.style:
        text.stylize_before(text.style)  # Rich leaves out the base style of a text that has no spans
    return Strip(text.render(CONSOLE))


def break_line(line: str, width: int) -> Iterator[str]:
    """Pieces that fit, cut after a space or else a comma. Unlike word wrap, this drops no character."""
    width, start = max(width, 2), 0
    while True:
        window = line[start : start + 2 * width]
        if window.isascii():
            piece = window[:width]
        else:
            piece = window if cell_len(window) <= width else chop_cells(window, width)[0]
        if start + len(piece) >= len(line):
            yield piece
            return
        half = len(piece) // 2
        piece = piece[: piece.rfind(" ", half) + 1 or piece.rfind(",", half) + 1] or piece or window[0]
        yield piece
        start += len(piece)


def wrapped(
    text: Text, width: int, first: Text | str = "", rest: Text | str | None = None, soft: Text | None = None
) -> list[Strip]:
    """Rows that begin with `first`, and then with `rest` or as many spaces. `soft` marks a line that was broken."""
    margin = cell_len(str(first))
    rest = " " * margin if rest is None else rest
    rows: list[Strip] = []
    for line in text.split("\n", allow_blank=True):
        line.expand_tabs(8)
        cuts = list(accumulate(map(len, break_line(line.plain, width - margin))))[:-1]
        for number, piece in enumerate(line.divide(cuts)):
            rows.append(row(Text.assemble(soft if number and soft else rest if rows else first, piece)))
    return rows


def clipped(text: Text, width: int) -> Strip:
    """One row, with an ellipsis if the text is too long for it."""
    text = text[: 4 * width] if len(text) > 4 * width else text.copy()
    text.expand_tabs(8)
    text.truncate(max(width, 1), overflow="ellipsis")
    return row(text)


def wide(text: Text | str, margin: Text | str = "") -> Strip:
    """A row that scrolls sideways behind its margin."""
    text = Text.assemble(text)
    text.expand_tabs(8)
    return WideRow(row(Text.assemble(margin)), row(text))


def dotted(parts: Iterable[Text | str]) -> Text:
    return Text(" ").join(Text.assemble(("· " if n else "", "dim"), p) for n, p in enumerate(filter(None, parts)))


def key_hints(*hints: tuple[str, str]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold"), (f" {does}", "dim")) for key, does in hints)
