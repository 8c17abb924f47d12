"""`getssh cp`: the user's own copy, with no model. It is journalled like any other step, so it can be undone."""

import asyncio
import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from getssh.cli.plain.exec_report import REPORT_BYTES, ExecPrinter
from getssh.cli.plain.follow import follow
from getssh.cli.plain.questions import TerminalFrontend
from getssh.cli.plain.text_events import warn
from getssh.config.preset_files import key_variables
from getssh.config.schema import Config, load_config
from getssh.errors import Exit, UsageError
from getssh.options import Options
from getssh.steps.events import Event
from getssh.steps.executor import Executor
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall
from getssh.terminal_text import printable
from sessions.records import Result
from tools.builtin.files.copy import Copy
from tools.errors import InvalidCall
from tools.hosts.names import LOCAL
from tools.hosts.scope import Scope
from tools.schema import Json

# A colon inside a range's brackets is part of the hosts. Before a container's name, there may be a slash.
_ON_HOSTS = re.compile(r"((?:\[[^\[\]]*\]|[^\[\]:/])+(?:/(?:docker|podman|kube)/[^:]+)?):(.*)", re.DOTALL)


class End(NamedTuple):
    hosts: str
    path: str

    @classmethod
    def parse(cls, word: str) -> "End":
        if found := _ON_HOSTS.fullmatch(word):
            return cls(found[1], found[2] or ".")
        if not word:
            raise UsageError("A path is empty. Nothing was copied.")
        # Its end says whether a folder is meant, and whether only what is in it, so it is not tidied.
        return cls(LOCAL, word if word.startswith(("/", "~/")) else f"{Path.cwd()}/{word}")


def main(options: Options) -> int:
    sources, target = list(map(End.parse, options.sources)), End.parse(options.target)
    if options.hosts is not None:
        raise UsageError("cp takes its hosts before each path, as in web1:/etc/hosts, and no -H.")
    if len({source.hosts for source in sources}) > 1:
        raise UsageError("All sources must be on the same hosts. Use one cp for each, or a list: 'web1,web2:PATH'.")
    config = load_config()
    inventory = config.inventory(options.ssh_config, key_variables(config))
    from_hosts, to_hosts = inventory.expand(sources[0].hosts), inventory.expand(target.hosts)
    for failure in inventory.failures():
        warn(f"getssh: some hosts may be missing. {failure}")
    arguments = {
        "from_hosts": list(from_hosts),
        "paths": [source.path for source in sources],
        "to_hosts": list(to_hosts),
        "to": target.path,
        "why": "getssh cp",
        **{name: getattr(options, name) for name in ("sudo", "mode", "owner", "recursive")},
    }
    scope = Scope(inventory, tuple(dict.fromkeys([*from_hosts, *to_hosts])))
    return asyncio.run(_copy(options, config, scope, arguments))


async def _copy(options: Options, config: Config, scope: Scope, arguments: Json) -> Exit:
    session, frontend = Session.open(None, "exec"), TerminalFrontend(interactive=not options.json)
    async with contextlib.aclosing(Executor(session, config, scope, frontend, "none")) as executor:
        try:
            plan = executor.toolbox.plan(Copy.name, arguments)
        except InvalidCall as error:
            raise UsageError(re.sub(r"\w+(\.\d+)?: Value error, ", "", str(error))) from None
        printer = ExecPrinter(len(plan.hosts), options.json, executor.context.outputs, frontend.asking)

        async def work() -> None:
            executor.note_scope()
            await executor.runner.run(PlannedCall(executor.toolbox.tools[Copy.name], plan, "exec"), REPORT_BYTES)

        def show(event: Event) -> None:
            is_refusal = isinstance(event, Result) and not any(host.note for host in event.hosts)
            if isinstance(event, Result) and is_refusal and not options.json:
                warn(f"getssh: {printable(event.report)}")
            else:
                printer.show(event)

        status = await follow(executor, executor.perform(work), show)
    if session.ledger.unknown_changes or session.ledger.unanswered:
        warn(f"getssh: to find out later what happened: getssh resume {session.journal.path.stem}, then /recover")
    return Exit.FAILED if status == Exit.DONE and not printer.all_ok else status
