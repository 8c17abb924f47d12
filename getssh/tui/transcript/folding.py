"""Output as rows that scroll sideways, and its folding into the room that there is."""

from collections.abc import Sequence

from rich.text import Text
from textual.strip import Strip

from getssh.terminal_text import printable
from getssh.tui.widgets.layout import row, wide
from tools.amounts import counted

GUTTER = Text("  │ ", "dim")


def output_lines(output: str) -> list[str]:
    """Of a line that was written over, as a progress bar is, only the last state."""
    if "\r" in output:
        output = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    return printable(output).strip("\n").split("\n") if output.strip() else []


def more(count: int, noun: str, margin: Text | str = GUTTER) -> Strip:
    return row(Text.assemble(margin, (f"… {counted(count, noun)} (Ctrl+O)", "dim")))


def folded(lines: Sequence[str] | Sequence[Text], room: int, *, head: int, gutter: Text = GUTTER) -> list[Strip]:
    """At most `room` rows. If the lines are more, `head` from the start and the others from the end."""
    if len(lines) <= room:
        return [wide(line, gutter) for line in lines]
    head = min(head, room - 1)
    start, end = lines[:head], lines[len(lines) - (room - 1 - head) :]
    gap = more(len(lines) - room + 1, "more line", gutter)
    return [*(wide(line, gutter) for line in start), gap, *(wide(line, gutter) for line in end)]


def shares(wants: Sequence[int], room: int) -> list[int]:
    """An equal share of the room for each, of which those that want less leave the rest to the others."""
    given = [0] * len(wants)
    for done, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        given[index] = min(wants[index], max(room, 0) // (len(wants) - done))
        room -= given[index]
    return given
