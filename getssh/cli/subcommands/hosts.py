"""`getssh hosts`: the inventory, and the route to each host. Only a glob of containers contacts anybody."""

import asyncio
import contextlib
import json
from dataclasses import asdict, dataclass, replace

from getssh import paths
from getssh.cli.plain.questions import TerminalFrontend
from getssh.cli.plain.text_events import warn
from getssh.config.preset_files import key_variables
from getssh.config.schema import Config, load_config
from getssh.errors import Exit
from getssh.options import Options
from getssh.terminal_text import one_line
from tools.connections.base import Unreachable
from tools.connections.pool import Connections
from tools.hosts.inventory import Inventory
from tools.hosts.names import LOCAL, is_glob
from tools.hosts.scope import Scope
from tools.hosts.ssh_config import user_config


@dataclass(frozen=True)
class HostRow:
    host: str
    route: str | None
    groups: tuple[str, ...]
    production: bool
    transport: str
    problem: str | None
    notes: tuple[str, ...] = ()


def main(options: Options) -> int:
    config = load_config()
    inventory = config.inventory(options.ssh_config, key_variables(config))
    hosts = Scope(inventory).hosts if options.hosts is None else inventory.expand(options.hosts)
    if options.hosts is not None and any(map(is_glob, hosts)):
        rows = asyncio.run(_with_containers(config, Scope(inventory, hosts), interactive=not options.json))
    else:
        connections = Connections(inventory, TerminalFrontend(interactive=False), key_variables(config))
        rows = asyncio.run(describe_hosts(connections, hosts))
    if options.json:
        for row in rows:
            print(json.dumps(asdict(row)))
    else:
        print(_table(rows))
        if options.hosts is None and hosts == (LOCAL,) and not inventory.failures():
            sources = f"Host lines to {user_config(options.ssh_config)}, or [groups] to {paths.config_file()}"
            print(f"\nTo list more hosts, add {sources}. Any host that ssh can reach also works with -H.")
    for failure in inventory.failures():
        warn(f"getssh: {failure}")
    if inventory.failures() and options.hosts is None:
        return Exit.USAGE
    return Exit.FAILED if any(row.problem for row in rows) else Exit.DONE


async def _with_containers(config: Config, scope: Scope, *, interactive: bool) -> list[HostRow]:
    from getssh.steps.executor import Executor
    from getssh.steps.session import Session

    frontend = TerminalFrontend(interactive=interactive)
    async with contextlib.aclosing(Executor(Session.open(None, "exec"), config, scope, frontend, "none")) as executor:
        shell, globs = executor.context.shell, list(filter(is_glob, scope.hosts))
        shell.connections.expect(globs)
        with scope.knowing(await shell.containers.look(globs)):
            hosts = scope.resolve(scope.hosts)
        rows = []
        for row in await describe_hosts(shell.connections, hosts):
            found = shell.containers.known(row.host)
            notes = found.container.manner if found else ()
            rows.append(replace(row, problem=row.problem or shell.containers.trouble(row.host), notes=notes))
        return rows


async def describe_hosts(connections: Connections, hosts: tuple[str, ...]) -> list[HostRow]:
    inventory = connections.inventory

    async def describe(host: str) -> HostRow:
        route = problem = None
        try:
            route = await connections.route(host)
        except Unreachable as error:
            problem = str(error)
        settings = inventory.settings(host)
        transport = LOCAL if host == LOCAL else settings.transport
        groups, notes = inventory.groups_of(host), _ansible_notes(inventory, host)
        return HostRow(host, route, groups, settings.production, transport, problem, notes)

    return await asyncio.gather(*map(describe, hosts))


def _ansible_notes(inventory: Inventory, host: str) -> tuple[str, ...]:
    """What Ansible would do otherwise than getssh does."""
    if inventory.is_overridden(host):
        return ("the ssh alias wins over Ansible's route",)
    if (theirs := inventory.ansible_host(host)) is None:
        return ()
    becomes = [f"Ansible becomes {theirs.becomes}; getssh only with sudo"] if theirs.becomes else []
    return (*becomes, *(f"{setting} is not used" for setting in theirs.unused))


def _table(rows: list[HostRow]) -> str:
    table: list[tuple[str, ...]] = [("HOST", "ROUTE", "GROUPS", "NOTES")]
    for row in rows:
        notes = ["production" if row.production else "", "openssh" if row.transport == "openssh" else "", row.problem]
        groups = ",".join(group for group in row.groups if group not in ("all", "ungrouped"))  # Ansible's own two
        cells = (row.route or "?", groups, "; ".join(filter(None, [*notes, *row.notes])))
        table.append((row.host, *map(one_line, cells)))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
