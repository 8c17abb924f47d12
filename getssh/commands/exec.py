"""`getssh exec`: the user's own command on many hosts, with no model. It is journalled like any other step."""

import asyncio
import contextlib
import sys

from getssh.agent.choices import choose_scope
from getssh.agent.events import Event, Progress
from getssh.agent.executor import Executor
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
from tools.base import STATUSES, InvalidCall
from tools.run import Run

REPORT_BYTES = 1_000_000
"""No model reads this report, so it can be far longer than a step's."""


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

        printer = _Printer(len(plan.hosts), options.json)
        status = await follow(executor, executor.perform(work), printer.show)
    if session.ledger.unknown_changes or session.ledger.unanswered:
        warn(f"getssh: to find out later what happened: getssh resume {session.journal.path.stem}, then /recover")
    return Exit.FAILED if status == Exit.DONE and not printer.all_ok else status


class _Printer:
    def __init__(self, hosts: int, as_json: bool) -> None:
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
            else:
                print(printable(event.report), file=sys.stderr if event.status == "denied" else sys.stdout)
        elif isinstance(event, Failure):
            warn(f"getssh: {event.message}")

    def _status_line(self, text: str) -> None:
        """The cursor goes back to the start, so that a question simply writes over it."""
        if self._hosts > 1 and not self._as_json and sys.stderr.isatty():
            print(f"\x1b[K{text}\r", end="", file=sys.stderr, flush=True)
