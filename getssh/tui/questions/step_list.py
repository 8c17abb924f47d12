"""The steps of one reply on a card, around the one in question."""

from rich.text import Text
from textual.strip import Strip

from getssh.steps.frontend import Listed, Question
from getssh.terminal_text import visible
from getssh.tui.questions import card_text
from getssh.tui.transcript import step_text
from getssh.tui.transcript.step_text import PRODUCTION_STYLE, RISK_STYLES, host_list, single_line, subject
from getssh.tui.widgets.layout import BLANK, clipped, dotted, row, wrapped
from sessions.records import Proposal
from tools.amounts import counted

MAX_EARLIER = 2

_INDENT = "    "
_STANDINGS = {
    "unasked": "runs unasked",
    "own": "asks separately",
    "denied": "denied by a rule",
    "approved": "approved",
    "struck": "struck out",
    "held": "will not start",
}


class StepList:
    """The steps around the one in question. A later one can be approved with it only if all of it is on the screen."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self.number = len(question.earlier) + 1
        self.total = self.number + len(question.later) + question.unlisted
        self.struck: set[str] = set()
        self.listed = 0
        """How many later steps were last drawn, in full or in brief."""
        self.whole: list[str] = []
        """The later steps that were last drawn in full and would be asked about."""

    def strike(self, number: int) -> bool:
        """Strike a later step out, or in again. Whether there is one of that number."""
        later = self._question.later
        if not 0 <= (place := number - self.number - 1) < self.listed or later[place].standing == "struck":
            return False
        self.struck ^= {later[place].step.call}
        return True

    @property
    def approved_together(self) -> str:
        """The numbers of this step and of those in `whole`."""
        later = enumerate(self._question.later, self.number + 1)
        numbers = [self.number, *(number for number, listed in later if listed.step.call in self.whole)]
        unbroken = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
        return f"{numbers[0]}-{numbers[-1]}" if unbroken else ",".join(map(str, numbers))

    def rows(self, width: int, room: int, *, probes: bool) -> list[Strip]:
        """The step in question in full. The others take only the room that it leaves, and so never cost a page."""
        if self.total == 1:
            return card_text.step_rows(self._question, width, room, probes=probes)
        label = row(_label(self.number, ("▶", "bold")))
        first, *rest = card_text.step_rows(self._question, width - label.cell_length, room - 1, probes=probes)
        rows = [Strip.join([label, first]), *(Strip.join([Strip.blank(label.cell_length), it]) for it in rest)]
        rows += self._rows_below(width, room - len(rows))
        earlier = list(enumerate(self._question.earlier, 1))[::-1][: max(min(room - len(rows), MAX_EARLIER), 0)]
        for number, listed in earlier:
            line = Text.assemble(_label(number, step_text.status_mark(listed.standing)), (_line(listed.step), "dim"))
            rows.insert(0, clipped(line, width))
        return rows

    def _rows_below(self, width: int, room: int) -> list[Strip]:
        later, count = self._question.later, self.total - self.number
        self.whole, blocked = [], step_text.goes_to_background(self._question.step)
        self.listed = count if count <= min(room, len(later)) else max(min(room - 1, len(later)), 0)
        rest = count - self.listed
        rows: list[Strip] = []
        for place, listed in enumerate(later[: self.listed]):
            standing = self._standing(listed, blocked)
            blocked |= standing in ("struck", "denied") or step_text.goes_to_background(listed.step)
            drawn = _in_full(self.number + 1 + place, listed.step, width) if standing == "asks" else []
            still_to_come = self.listed - place - 1 + min(rest, 1)
            if drawn and len(rows) + len(drawn) + still_to_come <= room:
                self.whole.append(listed.step.call)
                rows += drawn
            else:
                rows.append(_in_brief(self.number + 1 + place, listed.step, standing, width))
        if rest and room > 0:
            rows.append(clipped(Text(f"{_INDENT}and {counted(rest, 'more step')}", "dim"), width))
        return [BLANK, *rows] if rows and len(rows) < room else rows

    def _standing(self, listed: Listed, blocked: bool) -> str:
        if listed.step.call in self.struck:
            return "struck"
        return "held" if blocked and listed.step.risk != "read" and listed.standing != "struck" else listed.standing


def _label(number: int, mark: tuple[str, str] = (" ", "")) -> Text:
    return Text.assemble(mark, (f"{number:>2} ", "bold"))


def _line(step: Proposal) -> str:
    where = f" on {host_list(step.hosts)}" if step.hosts else ""
    return f"{step_text.verb(step)}{where}: {subject(step)}"


def _in_brief(number: int, step: Proposal, standing: str, width: int) -> Strip:
    words = _STANDINGS.get(standing, _STANDINGS["own"])
    out = standing in ("struck", "held", "denied")
    label = _label(number, step_text.status_mark("denied")) if out else _label(number)
    # The words stay in sight however long the command is.
    line = Text(_line(step), "dim strike" if out else "")
    line.truncate(max(width - len(label) - len(words) - 2, 1), overflow="ellipsis", pad=True)
    style = RISK_STYLES["destructive"] if step.risk == "destructive" and not out else "dim"
    return clipped(Text.assemble(label, line, "  ", (words, style)), width)


def _in_full(number: int, step: Proposal, width: int) -> list[Strip]:
    where = f" on {host_list(step.hosts)}" if step.hosts else f" at {single_line(step.service)}"
    heading: list[Text | str] = [
        Text(f"{step_text.verb(step)} {single_line(step.path)}".rstrip() + where, "bold"),
        Text("PRODUCTION" if step.production else "", f"bold {PRODUCTION_STYLE}"),
        *(Text.assemble("unsure: " if name == "Unsure" else "", words) for name, words in card_text.effects(step)),
        card_text.conditions(step),
        " → ".join(map(host_list, step.batches)),
        counted(len(step.probes), "fixed read") if step.probes else "",
    ]
    rows = wrapped(dotted(heading), width, _label(number))
    rows += (it for detail in step.details for it in wrapped(Text(visible(detail), "dim"), width, _INDENT))
    return [*rows, *step_text.diff_rows(step, width, _INDENT), *step_text.command_rows(step, width, _INDENT)]
