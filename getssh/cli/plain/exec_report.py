"""Prints what `getssh exec` or `cp` came to on its hosts."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from getssh.cli.plain.json_events import print_event
from getssh.cli.plain.text_events import warn
from getssh.steps.events import Event, LiveViews, Progress
from getssh.steps.results import as_host_result
from getssh.terminal_text import printable
from sessions.records import Failure, Result
from tools.output import spool
from tools.output.clipping import clip, size
from tools.output.grouping import report, sections, tally, without_own_name
from tools.output.host_table import HostTable, host_table, verdict
from tools.step import STATUSES, HostResult
from tools.views import Facts

REPORT_BYTES = 1_000_000
"""No model reads this report, so it can be far longer than a step's."""
_RED, _YELLOW, _BOLD = "31", "33", "1"
_FAILURES = ("failed", "timeout", "unreachable", "invalid")


def _table_lines(table: HostTable, *, colours: bool) -> Iterator[str]:
    """For a person at a terminal. A pipe gets the report, whose form scripts rely on."""

    def styled(text: str, style: str) -> str:
        return f"\x1b[{style}m{printable(text)}\x1b[0m" if colours and style else printable(text)

    for row in table.failed:
        first = row.results[0]
        yield styled(f"{row.names}: {verdict(first)}", _RED if first.status in _FAILURES else _YELLOW)
        yield from (f"  | {printable(line)}" for line in row.lines)
    margin = " " * (table.names_width + 2)
    if table.header:
        yield margin + styled(table.header, _BOLD)
    for row in table.rows:
        names = styled(row.names.ljust(table.names_width), _YELLOW if row.is_odd else "")
        lines = list(map(printable, row.lines)) or ["(no output)"]
        yield names if len(row.names) > table.names_width else f"{names}  {lines.pop(0)}"
        yield from (margin + line for line in lines)
    every = [result for row in (*table.failed, *table.rows) for result in row.results]
    yield f"{len(every)} hosts: {tally(every)}"


class ExecPrinter:
    """Follows the events of the one step, and prints its result."""

    def __init__(self, hosts: int, as_json: bool, kept: Path, asking: Callable[[], bool] = lambda: False) -> None:
        """`asking` says whether a question is open, on which no progress may be written."""
        self._asking = asking
        self._kept = kept
        self._hosts = hosts
        self._as_json = as_json
        self._finished: set[str] = set()
        self._has_status = False
        self.all_ok = False

    def show(self, event: Event) -> None:
        if isinstance(event, Progress) and event.state in STATUSES and self._hosts > 1:
            self._finished.add(event.host)
            self._status_line(f"{len(self._finished)}/{self._hosts} hosts done")
        elif isinstance(event, LiveViews):
            bars = [row for view in event.views if isinstance(view, Facts) for row in view.rows]
            done = f"{len(self._finished)}/{self._hosts} hosts done  " if self._hosts > 1 else ""
            self._status_line(done + (" ".join(bars[0]) if bars else ""))
        elif isinstance(event, Result):
            self._status_line("")
            self.all_ok = event.status == "ok"
            if self._as_json:
                print_event(event)
            elif event.status == "denied":
                warn(event.report)
            else:
                self._print_report(event)
        elif isinstance(event, Failure):
            warn(f"getssh: {event.message}")

    def _print_report(self, result: Result) -> None:
        """A result holds only the ends of a long output, so the report is made anew from what was kept."""
        hosts = [self._as_kept(result.call, as_host_result(host)) for host in result.hosts]
        if sys.stdout.isatty() and (table := host_table(hosts)):
            print(*_table_lines(table, colours=not os.environ.get("NO_COLOR")), sep="\n")
            return
        print(printable(report(hosts, REPORT_BYTES) if any(host.full_size for host in result.hosts) else result.report))
        too_long = sum(size(section.heading + section.body) for section in sections(hosts)) > REPORT_BYTES
        if (too_long or any(host.full_size for host in hosts)) and self._kept.exists():
            warn(f"getssh: the output was cut short. All that was kept is in {self._kept / result.call}")

    def _as_kept(self, call: str, host: HostResult) -> HostResult:
        if not host.full_size or not (whole := spool.read(self._kept, call, host.host)):
            return host
        digest = hashlib.sha256(without_own_name(whole, host.host).encode()).hexdigest()
        output = clip(whole, REPORT_BYTES, host.full_size)
        full_size = host.full_size if size(output) < host.full_size else 0
        return replace(host, output=output, digest=digest, full_size=full_size)

    def _status_line(self, text: str) -> None:
        """The cursor goes back to the start, so that a question simply writes over it."""
        if (text or self._has_status) and not self._as_json and sys.stderr.isatty() and not self._asking():
            self._has_status = bool(text)
            fitting = printable(text)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
            print(f"\x1b[K{fitting}\r", end="", file=sys.stderr, flush=True)
