"""A step in the transcript: what runs and where, its output while it runs, and its result."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from rich.text import Text
from textual.strip import Strip

from getssh.steps.results import as_host_result
from getssh.terminal_text import duration, one_line, printable
from getssh.tui.transcript import step_text
from getssh.tui.transcript.entries import Drawn
from getssh.tui.transcript.folding import GUTTER, folded, output_lines
from getssh.tui.transcript.host_progress import progress_rows
from getssh.tui.transcript.host_results import HostResults, tally
from getssh.tui.transcript.live_output import LiveOutput
from getssh.tui.transcript.views import view_rows
from getssh.tui.widgets.layout import BLANK, dotted, row, wide, wrapped
from getssh.tui.widgets.line_view import Entry
from providers.blocks import ToolCall
from sessions.records import Decision, HostOutput, Proposal, Result
from tools.views import View

UNFOLDED_ROWS = 2_000
"""The viewer has the rest."""
LEAST_ROWS = 6
_DECIDERS = {"rule": "a rule", "flag": "--allow"}


class StepEntry(Entry):
    """One step, from its decision to its result."""

    def __init__(self, step: Proposal, decision: Decision | None = None) -> None:
        self.step = step
        self.decision = decision
        self.result: Result | None = None
        self.stranded = False
        """It has no result, and nothing is following it."""
        self.paused = False
        self.in_background = False
        self.live = LiveOutput(several_hosts=len(step.hosts) > 1)
        self.live_views: tuple[View, ...] = ()
        self.states: dict[str, str] = {}
        self._definition: tuple[tuple[int, int], list[Strip]] | None = None

    @property
    def text(self) -> str:  # type: ignore[override]
        """Not kept, so that an old result's output can stay on disk."""
        step, result = self.step, self.result
        told = [result.hosts[0].output if len(result.hosts) == 1 else "", result.report] if result else []
        return "\n".join([step.path, *step.commands.values(), *step.diffs.values(), *step.hosts, *told])

    def finish(self, result: Result) -> None:
        self.result, self.stranded = result, False
        self.live, self.live_views = LiveOutput(several_hosts=False), ()
        self.changed()

    def put_away(self) -> None:
        """Let go of all that drawing it has made, the output among it."""
        vars(self).pop("host_results", None)
        self._rows, self._definition, self.states = [], None, {}
        self.changed()

    @property
    def status(self) -> str:
        if self.result:
            return self.result.status
        return "unknown" if self.stranded else "denied" if self.decision and not self.decision.allowed else "running"

    @property
    def seconds(self) -> float | None:
        """How long it took or has run, if getssh saw that."""
        if not self.decision or self.stranded or (self.result and self.result.recovered):
            return None
        return max((self.result.at if self.result else time.time()) - self.decision.at, 0)

    @property
    def views(self) -> tuple[View, ...]:
        return self.result.views if self.result else self.live_views

    @property
    def _telling_hosts(self) -> Sequence[HostOutput]:
        """The hosts whose own results are worth showing. Views stand for those that were silent and did well."""
        hosts = self.result.hosts if self.result else ()
        if self.views:
            return [host for host in hosts if host.output or host.note or host.status != "ok"]
        tell = any(host.output or host.note or host.exit is not None or host.status != self.status for host in hosts)
        return hosts if tell else ()

    @cached_property
    def host_results(self) -> HostResults | None:
        """Of a finished step on several hosts."""
        assert self.result
        hosts = self._telling_hosts if len(self.result.hosts) > 1 else ()
        return HostResults([as_host_result(host) for host in hosts]) if hosts else None

    @property
    def answer(self) -> str:
        """The text of a finished step that has neither views nor a result for each host."""
        if not self.result or self.views or self._telling_hosts or (self.status == "denied" and self.decision):
            return ""  # the report of a denial is the wording for the model
        return self.result.report

    def draw(self, width: int) -> list[Strip]:
        room = (
            UNFOLDED_ROWS
            if self.unfolded
            else max(LEAST_ROWS, min(self.screen_height - 10, self.screen_height * 3 // 5))
        )
        rows = [BLANK, *self._heading_rows(width), *self._definition_rows(width, room)]
        share = max(room // 3, 4) if self.views else room
        output = self._result_rows(self.result, width, share) if self.result else self._live_rows(width, share)
        if self.views:
            rows += view_rows(self.views, width, max(room - len(output), LEAST_ROWS))
        rows += output
        for remark in filter(None, self._remarks()):
            rows += wrapped(Text(printable(remark), "dim" if self.status == "ok" else "yellow"), width, "  ")
        return rows

    def as_started(self) -> Entry:
        """A line for the place where a job began, once its result has moved to where it ended."""
        words = dotted([self._title().plain, "went to the background, and ends below"]).plain
        return Drawn(lambda width: [BLANK, *wrapped(Text(words, "dim"), width, Text("↓ ", "dim"))])

    def heading(self) -> Text:
        production = Text("production", step_text.PRODUCTION_STYLE) if self.step.production else ""
        return dotted([self._title(), production, self._outcome(), *(Text(fact, "dim") for fact in self._facts())])

    def _title(self) -> Text:
        step = self.step
        title = Text(f"{step_text.verb(step)} {step_text.files(step)}".rstrip(), "bold")
        if step.hosts:
            title = Text.assemble(title, " on ", (step_text.host_list(step.hosts), "bold"))
        if step.service:
            title = Text.assemble(title, " at ", (step_text.single_line(step.service), "bold"))
        return title

    def _outcome(self) -> Text:
        hosts = self.result.hosts if self.result else ()
        if len({host.status for host in hosts}) > 1:  # "not started" alone would hide the hosts that did change
            return tally([host.status for host in hosts])
        if self.status == "ok":
            return Text(f"{len(hosts):,} ok" if len(hosts) > 1 and not self.views else "", "green")
        words = "waiting to be checked" if self.stranded else step_text.status_words(self.status)
        if self.status == "running" and self.in_background:
            words = "in the background"
        if len(hosts) == 1 and hosts[0].exit:
            words += f", exit {hosts[0].exit}"
        return Text(words, step_text.status_mark(self.status)[1])

    def _facts(self) -> Iterator[str]:
        step, decision = self.step, self.decision
        yield step_text.sudo_words(step)
        if step.edited:
            yield "edited"
        if not (step.commands or step.path):
            told = (str(value) for name, value in step.arguments.items() if name not in ("hosts", "why", "sudo"))
            yield one_line(" ".join(told)[:100])
        if decision and decision.by in _DECIDERS:
            yield f"{'allowed by' if decision.allowed else 'by'} {_DECIDERS[decision.by]}"
        if self.result and self.result.recovered:
            yield "checked afterwards"

    def _timing(self) -> tuple[str, str]:
        """How long it took or has run, and when it started."""
        if not (self.decision and self.decision.allowed):
            return "", ""
        started = time.strftime("%H:%M:%S", time.localtime(self.decision.at))
        if (seconds := self.seconds) is None:
            return "", started
        return f"{seconds:.1f}s" if self.result and seconds < 10 else duration(seconds), started

    def _heading_rows(self, width: int) -> list[Strip]:
        rows = wrapped(self.heading(), width, Text.assemble(step_text.status_mark(self.status), " "))
        taken, started = self._timing()
        timing, spare = dotted([taken, started]).plain, width - rows[-1].cell_length - 2
        if not (timing := timing if len(timing) <= spare else taken):
            return rows
        if len(timing) > spare:
            rows.append(BLANK)
        return [*rows[:-1], Strip.join([rows[-1].crop_extend(0, width - len(timing), None), row(Text(timing, "dim"))])]

    def _definition_rows(self, width: int, room: int) -> list[Strip]:
        """Kept, since a running step is drawn in every frame and highlighting is slow."""
        if self._definition is None or self._definition[0] != (width, room):
            diffs = step_text.diff_rows(self.step, width, "  ", context=3 if self.unfolded else 1)
            rows = [*_first_rows(diffs, room), *_first_rows(step_text.command_rows(self.step, width, "  "), room)]
            self._definition = (width, room), rows
        return self._definition[1]

    def _remarks(self) -> Iterable[str]:
        if self.decision and not self.decision.allowed and self.decision.note:
            yield f"Your note: {self.decision.note}" if self.decision.by == "user" else self.decision.note
        if self.result and len(self.result.hosts) == 1:
            yield self.result.hosts[0].note.strip("\n")
        if self.result and self._telling_hosts and not (self.views or self.result.recovered):
            yield self.result.text
        if self.stranded and self.in_background and self.step.risk != "read":
            yield "It runs on without getssh. /recover, or your next message, follows it again."
        elif self.stranded:
            yield "It will not run again. /recover, or your next message, finds out what became of it."

    @property
    def _views_cover_hosts(self) -> bool:
        """A copy has a bar only for the hosts that are receiving."""
        receiving = sum(state == "copying" for state in self.states.values())
        return bool(self.views) and (not step_text.is_copy(self.step) or receiving == len(self.step.hosts))

    def _live_rows(self, width: int, room: int) -> list[Strip]:
        rows = []
        if self.status == "running" and len(self.step.hosts) > 1 and not self._views_cover_hosts:
            rows = progress_rows(self.step.hosts, self.states, width, paused=self.paused)
        # A job makes way for the conversation that goes on below it.
        count = 3 if self.in_background and not self.unfolded else max(min(room, self.screen_height) - len(rows), 3)
        return rows + [wide(line, GUTTER) for line in self.live.last(count)]

    def _result_rows(self, result: Result, width: int, room: int) -> list[Strip]:
        if self.host_results:
            return self.host_results.rows(width, room)
        if self.answer and self.status != "ok":
            return wrapped(Text(printable(self.answer).strip("\n")), width, GUTTER, GUTTER)
        lines = output_lines(self.answer or (result.hosts[0].output if result.hosts else ""))
        return folded(lines, room, head=room * 2 // 3 if self.status == "ok" else 0)


def _first_rows(rows: Iterable[Strip], room: int) -> list[Strip]:
    shown = list(islice(rows, room + 1))
    return shown if len(shown) <= room else [*shown[: room - 1], row(Text("  … more (Ctrl+O)", "dim"))]


def undecided_step(call: ToolCall, result: Result) -> Proposal:
    """What can be told of a call that came to no decision, because it was invalid or never reached."""
    try:
        arguments = dict(json.loads(call.arguments))
    except (ValueError, TypeError, RecursionError):
        arguments = {}
    command, path = arguments.get("command"), arguments.get("path")
    return Proposal(
        call.id,
        call.name,
        arguments,
        tuple(host.host for host in result.hosts),
        commands={"command": command} if isinstance(command, str) else {},
        path=path if isinstance(path, str) else "",
    )
