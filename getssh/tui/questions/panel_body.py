"""The text of a question. If it is too long for the screen it scrolls, and its last rows stay in sight."""

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from getssh.tui.widgets.layout import clipped
from getssh.tui.widgets.line_view import Entry, LineView, Position
from tools.amounts import counted

ROWS_AROUND = 7
"""Left for the frame, the keys and the status line."""
ROWS_TO_TYPE_IN = 8
PINNED_ROWS = 2


class PanelBody(LineView):
    """One entry, as high as it needs or as the screen allows."""

    def __init__(self, entry: Entry) -> None:
        super().__init__([entry])
        self.end_seen = False

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        typing = not self.screen.has_class("asking") or any(field.display for field in self.siblings if field.can_focus)
        room = viewport.height - ROWS_AROUND - ROWS_TO_TYPE_IN * typing
        return min(len(self.entries[0].rows(max(width, 8), viewport.height)), max(room, 5))

    def rows_in_sight(self) -> list[tuple[Position, Strip]]:
        shown, rows = super().rows_in_sight(), self._rows(0)
        if not shown or shown[-1][0][1] == len(rows) - 1:
            self.end_seen |= bool(shown)
            return shown
        kept = shown[: -PINNED_ROWS - 1]
        hidden = len(rows) - shown[0][0][1] - len(kept) - PINNED_ROWS
        gap = clipped(Text(f"⋯ {counted(hidden, 'more line')}: ↓, PgDn or End ⋯", "bold reverse"), self.size.width)
        last = list(enumerate([gap, *rows[-PINNED_ROWS:]], len(rows) - PINNED_ROWS - 1))
        return [*kept, *(((0, number), strip) for number, strip in last)]

    def read_to_end(self) -> bool:
        """Whether the user has come to the last page. If not, this turns a page."""
        if seen := self.end_seen:
            return seen
        self.page(1)
        return False

    def start_over(self) -> None:
        """The text has changed, and must be read to its end again."""
        self.end_seen = False
        self.entries[0].changed()
        self.go_to((0, 0))
        self.refresh(layout=True)

    def move(self, count: int) -> None:
        if shown := super().rows_in_sight():
            self.go_to((0, max(shown[0][0][1] + count, 0)))

    def press(self, key: str) -> bool:
        return len(self._rows(0)) > self.size.height and self.scroll_by_key(key)
