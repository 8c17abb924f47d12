"""What a step came to on several hosts, as rows: failed and odd hosts first, with their evidence, and then the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip

from getssh.terminal_text import printable, visible
from getssh.tui.transcript import diff
from getssh.tui.transcript.folding import folded, more, output_lines, shares
from getssh.tui.transcript.step_text import host_list, status_mark, status_words
from getssh.tui.widgets.layout import dotted, row, wide
from tools.amounts import counted
from tools.output.grouping import Section, sections, shared_text
from tools.output.host_table import HostRow, HostTable, host_table, verdict
from tools.step import HostResult

ODD_MARK = ("◆", "yellow")
LEAST_ROWS = 3
"""Of a block: its heading, that there is more, and the last line."""
MAX_NAMES = 40
_GUTTER = Text("    │ ", "dim")


class Block(NamedTuple):
    """Like hosts, and their output."""

    hosts: list[HostResult]
    heading: Text
    output: str
    note: str = ""
    difference: str = ""
    """The lines that set them apart from most hosts: `-` the others', `+` theirs."""
    is_rest: bool = False


class HostResults:
    """The results of a step on several hosts. Comparing them is costly, so it is done once."""

    def __init__(self, results: Sequence[HostResult]) -> None:
        self.table = host_table(results)
        self.blocks = [] if self.table else _blocks(sections(results))

    def rows(self, width: int, room: int) -> list[Strip]:
        return table_rows(self.table, width, room) if self.table else _block_rows(self.blocks, width, room)


def tally(statuses: Sequence[str]) -> Text:
    """How many hosts came to what, with what went wrong first, and what never started last."""
    counts = Counter(statuses)
    ordered = sorted(counts, key=lambda status: (status == "not_started", status == "ok"))
    return Text(", ").join(Text(f"{counts[it]:,} {status_words(it)}", status_mark(it)[1]) for it in ordered)


def table_rows(table: HostTable, width: int, room: int, margin: str = "  ") -> list[Strip]:
    column = table.names_width
    # The hosts that agree come last, and stay in sight: they are what the others are read against.
    usual = table.rows[-1] if table.rows and len(table.rows[-1].results) > 1 else None
    listed = [*table.failed, *(table.rows[:-1] if usual else table.rows)]
    last = list(_answer_rows(usual, None, column, margin)) if usual else []
    rows: list[Strip] = []
    for number, host in enumerate(listed):
        if number < len(table.failed):
            drawn = _failure_rows(host, width, margin)
        else:
            drawn = list(_answer_rows(host, usual, column, margin))
        if table.header and number == len(table.failed):
            drawn.insert(0, wide(Text(printable(table.header), "bold dim"), f"{margin}  {'':{column}}  "))
        if number and len(rows) + len(drawn) + len(last) > (room if host is listed[-1] else room - 1):
            rows.append(more(sum(len(left.results) for left in listed[number:]), "more host", margin))
            break
        rows += drawn
    return rows + last


def _failure_rows(host: HostRow, width: int, margin: str) -> list[Strip]:
    sign, style = status_mark(host.results[0].status)
    lines = output_lines("\n".join(host.lines))
    heading = _heading((sign, style), Text(visible(host.names), "bold"), Text(verdict(host.results[0]), style))
    if len(lines) == 1 and (whole := dotted([heading, lines[0]])).cell_len + len(margin) <= width:
        return [_heading_row(whole, margin, width)]
    return [_heading_row(heading, margin, width), *(wide(line, Text(f"{margin}  │ ", "dim")) for line in lines)]


def _answer_rows(host: HostRow, usual: HostRow | None, column: int, margin: str) -> Iterator[Strip]:
    lines = [Text(line) for line in output_lines("\n".join(host.lines))] or [Text(_silence(host.results[0]), "dim")]
    if host.is_odd and usual:
        for line, other in zip(lines, usual.lines, strict=False):
            diff.mark_changes(Text(printable(other)), line, "bold yellow")
        if host.lines == usual.lines:
            lines[-1].append("  (differs only in masked text)", "dim")
    mark = Text.assemble(margin, ODD_MARK if host.is_odd else status_mark("ok"), " ")
    names = Text(visible(host.names).ljust(column), "bold" if host.is_odd else "")
    yield wide(names, mark) if len(host.names) > column else wide(lines.pop(0), Text.assemble(mark, names, "  "))
    for line in lines:
        yield wide(line, f"{margin}  {'':{column}}  ")


def _silence(result: HostResult) -> str:
    return "no output" if result.exit is not None else "ok" if result.status == "ok" else ""


def _heading(mark: tuple[str, str], names: Text, *facts: Text) -> Text:
    """What happened comes before a long list of names, which would push it out of sight."""
    return Text.assemble(mark, " ", dotted([names, *facts] if len(names) <= MAX_NAMES else [*facts, names]))


def _heading_row(heading: Text, margin: str, width: int) -> Strip:
    """One that fits stays put while the output under it scrolls sideways."""
    return row(Text.assemble(margin, heading)) if heading.cell_len + len(margin) <= width else wide(heading, margin)


def _blocks(told: list[Section]) -> list[Block]:
    fine = [section for section in told if section.results[0].status == "ok"]
    rest = fine[0] if fine and len(fine[0].results) > 1 and len(told) > 1 else None
    if rest and 2 * len(rest.results) <= sum(len(section.results) for section in fine):
        rest = None
    ordered = [*(section for section in told if section is not rest), *filter(None, [rest])]
    return [_block(section, rest) for section in ordered]


def _block(section: Section, rest: Section | None) -> Block:
    group, first = section.results, section.results[0]
    is_odd = rest is not None and section is not rest and first.status == "ok"
    sign, style = ODD_MARK if is_odd else status_mark(first.status)
    output = shared_text(group, [result.output for result in group])
    names, count = host_list(result.host for result in group), counted(len(group), "host") if len(group) > 1 else ""
    words = Text(verdict(first), style)
    if is_odd:
        words = Text(section.remark if section.remark and not section.is_difference else "differs from the rest", style)
    elif section is rest and len(names) > MAX_NAMES:
        names, count = f"the other {len(group):,}", ""
    size = counted(output.count("\n"), "line") if output.strip() else _silence(first)
    facts = [Text(count, "dim"), Text(size if section is rest or not output.strip() else "", "dim")]
    heading = _heading((sign, style), Text(names, "" if section is rest else "bold"), words, *facts)
    note = shared_text(group, [result.note for result in group])
    difference = section.output if is_odd and section.is_difference else ""
    return Block(group, heading, output, note, difference, is_rest=section is rest)


def difference_lines(difference: str) -> list[Text]:
    signed = [(line[:1], line[1:]) for line in printable(difference).rstrip("\n").split("\n")]
    return [
        Text.assemble(("here " if sign == "+" else "rest ", "dim"), text)
        for (sign, _), text in zip(signed, diff.changed_lines(signed), strict=True)
    ]


def _evidence(block: Block) -> list[Text] | list[str]:
    if block.difference:
        return difference_lines(block.difference)
    return output_lines(block.output) + output_lines(block.note)


def _block_rows(blocks: Sequence[Block], width: int, room: int) -> list[Strip]:
    rest = [block for block in blocks if block.is_rest]
    others = blocks[: len(blocks) - len(rest)]
    room -= len(rest)
    shown = others if len(others) * LEAST_ROWS <= room else others[: max((room - 1) // LEAST_ROWS, 1)]
    hidden = sum(len(block.hosts) for block in others[len(shown) :])
    evidence = [_evidence(block) for block in shown]
    given = shares(list(map(len, evidence)), room - len(shown) - (1 if hidden else 0))
    rows: list[Strip] = []
    for block, lines, share in zip(shown, evidence, given, strict=True):
        # A difference reads from its start. An error is at the end of an output.
        head = share if block.difference else share // 2 if len(blocks) == 1 else 0
        rows += [
            _heading_row(block.heading, "  ", width),
            *folded(lines, max(share, LEAST_ROWS - 1), head=head, gutter=_GUTTER),
        ]
    if hidden:
        rows.append(more(hidden, "more host", "  "))
    return rows + [_heading_row(block.heading, "  ", width) for block in rest]
