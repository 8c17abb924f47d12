"""`getssh exec`: the user's own command on many hosts, with no model. It is journalled like any other step."""

import asyncio
import contextlib

from getssh.cli.plain import standard_input
from getssh.cli.plain.exec_report import REPORT_BYTES, ExecPrinter
from getssh.cli.plain.follow import follow
from getssh.cli.plain.questions import TerminalFrontend
from getssh.cli.plain.text_events import warn
from getssh.config.schema import Config, load_config
from getssh.errors import Exit, UsageError
from getssh.options import Options
from getssh.steps.executor import Executor
from getssh.steps.scope_choice import choose_scope
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall
from tools.builtin.run import Run
from tools.hosts.names import EXCEPT, fold
from tools.hosts.scope import Scope
from tools.policy.analysis import analyse
from tools.policy.behaviour import reads_stdin


def main(options: Options) -> int:
    if options.hosts is None:
        raise UsageError("exec needs hosts: getssh exec -H HOSTS -- COMMAND")
    if options.words[0].lower() == EXCEPT:
        raise UsageError(f"Quote a host list that has spaces, as in -H 'web {EXCEPT} web02'. Nothing was run.")
    config, session = load_config(), Session.open(None, "exec")
    scope = choose_scope(config, options, session)
    for failure in scope.inventory.failures():
        warn(f"getssh: some hosts may be missing. {failure}")
    for account, hosts in {} if options.sudo else scope.inventory.becoming(scope.hosts).items():
        warn(f"getssh: Ansible becomes {account} on {fold(hosts)}, but getssh uses sudo only with --sudo.")
    if not options.stdin:
        _refuse_to_drop_input(" ".join(options.words))
    return asyncio.run(_exec(options, config, session, scope, standard_input.read_all() if options.stdin else b""))


def _refuse_to_drop_input(command: str) -> None:
    """Given nothing, `tee app.conf` would empty the file and succeed. Other commands leave the input to a loop."""
    if standard_input.look(0) == "none" or not reads_stdin(command) or (found := standard_input.look()) == "none":
        return
    # A pipe that stays silent may be a slow program's or one that the caller forgot. Only a change must not guess.
    if found == "silent" and analyse(command).risk == "read":
        return
    state = "input is waiting" if found == "waiting" else "standard input is an open pipe"
    raise UsageError(
        f"The command reads its input, and {state}. Add --stdin to give that to every host, "
        "or < /dev/null to give it none. Nothing was run."
    )


async def _exec(options: Options, config: Config, session: Session, scope: Scope, stdin: bytes) -> Exit:
    frontend = TerminalFrontend(interactive=not options.json)
    async with contextlib.aclosing(Executor(session, config, scope, frontend, "none")) as executor:
        tool = Run(executor.context)
        command = " ".join(options.words)
        plan = tool.plan_own(scope.hosts, command, sudo=options.sudo, timeout=options.timeout, stdin=stdin)

        async def work() -> None:
            executor.note_scope()
            await executor.runner.run(PlannedCall(tool, plan, "exec"), REPORT_BYTES)

        printer = ExecPrinter(len(plan.hosts), options.json, executor.context.outputs, frontend.asking)
        status = await follow(executor, executor.perform(work), printer.show)
    if session.ledger.unknown_changes or session.ledger.unanswered:
        warn(f"getssh: to find out later what happened: getssh resume {session.journal.path.stem}, then /recover")
    return Exit.FAILED if status == Exit.DONE and not printer.all_ok else status
