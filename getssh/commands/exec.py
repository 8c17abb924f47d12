"""`getssh exec`: the user's own command on many hosts, with no model. It is journalled like any other step."""

import asyncio
import contextlib
import hashlib
import sys
from dataclasses import replace
from pathlib import Path

from getssh.agent.choices import choose_scope
from getssh.agent.events import Event, Progress
from getssh.agent.executor import Executor
from getssh.agent.results import as_host_result
from getssh.agent.session import Session
from getssh.commands.headless import follow
from getssh.commands.json_events import print_event
from getssh.commands.plain_events import warn
from getssh.commands.terminal import TerminalFrontend
from getssh.config import load_config
from getssh.errors import Exit, UsageError
from getssh.options import Options
from getssh.terminal_text import printable
from sessions.records import Failure, Result
from tools import outputs
from tools.base import STATUSES, InvalidCall
from tools.clipping import clip
from tools.grouping import report, without_own_name
from tools.run import Run

REPORT_BYTES = 1_000_000
"""No model reads this report, so it can be far longer than a step's."""
_LEFT_OUT = " bytes left out ...]"


def main(options: Options) -> int:
    if options.hosts is None:
        raise UsageError("exec needs hosts: getssh exec -H HOSTS -- COMMAND")
    return asyncio.run(_exec(options))


async def _exec(options: Options) -> Exit:
    config, session = load_config(), Session.open(None, "exec")
    scope = choose_scope(config, options, session)
    frontend = TerminalFrontend(interactive=not options.json)
    async with contextlib.aclosing(Executor(session, config, scope, frontend, "none", None)) as executor:
        executor.bench.budget = REPORT_BYTES
        tool = Run(executor.bench)
        try:
            plan = tool.plan_own(scope.hosts, " ".join(options.words), sudo=options.sudo, timeout=options.timeout)
        except InvalidCall as error:
            raise UsageError(str(error)) from None

        async def work() -> None:
            executor.note_scope()
            await executor.run_own(tool, plan, "exec")

        printer = _Printer(len(plan.hosts), options.json, executor.bench.outputs)
        status = await follow(executor, executor.perform(work), printer.show)
    if session.ledger.unknown_changes or session.ledger.unanswered:
        warn(f"getssh: to find out later what happened: getssh resume {session.journal.path.stem}, then /recover")
    return Exit.FAILED if status == Exit.DONE and not printer.all_ok else status


class _Printer:
    def __init__(self, hosts: int, as_json: bool, kept: Path) -> None:
        self._kept = kept
        self._hosts = hosts
        self._as_json = as_json
        self._finished: set[str] = set()
        self.all_ok = False

    def show(self, event: Event) -> None:
        if isinstance(event, Progress) and event.state in STATUSES:
            self._finished.add(event.host)
            self._status_line(f"{len(self._finished)}/{self._hosts} hosts done")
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
        if not any(_LEFT_OUT in text for text in (result.report, *(host.output for host in result.hosts))):
            print(printable(result.report))
            return
        hosts = []
        for host in result.hosts:
            whole = outputs.read(self._kept, result.call, host.host)
            digest = hashlib.sha256(without_own_name(whole or host.output, host.host).encode()).hexdigest()
            hosts.append(replace(as_host_result(host), output=clip(whole, REPORT_BYTES) or host.output, digest=digest))
        text = report(hosts, REPORT_BYTES)
        print(printable(text))
        if _LEFT_OUT in text and self._kept.exists():
            warn(f"getssh: the output was cut short. All that was kept is in {self._kept / result.call}")

    def _status_line(self, text: str) -> None:
        """The cursor goes back to the start, so that a question simply writes over it."""
        if self._hosts > 1 and not self._as_json and sys.stderr.isatty():
            print(f"\x1b[K{text}\r", end="", file=sys.stderr, flush=True)
