"""/hosts: the session's hosts as a table to search, or a new choice of them."""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

from rich.text import Text

from getssh.terminal_text import one_line, visible
from getssh.tui.slash.shell import open_shell
from getssh.tui.slash.ui import Ui
from getssh.tui.transcript import step_text
from getssh.tui.transcript.host_results import tally
from getssh.tui.transcript.step import StepEntry
from getssh.tui.transcript.welcome import table_entry
from getssh.tui.viewer import Viewer
from getssh.tui.widgets.layout import dotted
from getssh.tui.widgets.table_page import Cell, Listing, Row, TablePage
from tools.amounts import counted
from tools.hosts.names import split_user
from tools.hosts.scope import Scope

COLUMNS = ("", "HOST", "GROUPS", "KIND", "LOGIN", "OUTCOME", "AGO", "LAST STEP")
ACTIONS = {"enter": "mention", "ctrl+o": "output", "ctrl+t": "shell"}


class _Host(NamedTuple):
    """What does not change while the table is open."""

    name: str
    groups: str
    production: bool


class _Last(NamedTuple):
    step: StepEntry
    status: str
    exit: int | None


async def show_hosts(ui: Ui, chosen: str) -> None:
    if chosen:
        _choose(ui, chosen)
        return
    entered = [name for entry in ui.feed.steps.values() for name in entry.step.containers]
    hosts = await asyncio.to_thread(_hosts_of, ui.agent.scope, entered)
    page = TablePage(COLUMNS, lambda: _listing(ui, hosts), ACTIONS)
    while picked := await ui.view(page):
        key, host = picked
        if key == "enter":
            ui.composer.insert(f"@{host} ")
            return
        if key == "ctrl+t":
            await open_shell(ui, host)
            return
        if last := _last_steps(ui.feed.steps.values()).get(host):
            await ui.view(Viewer([last.step], 0, ui.agent.step_output, host))
        page = page.again()


def _choose(ui: Ui, chosen: str) -> None:
    ui.require_idle()
    ui.agent.set_hosts(None if chosen.lower() == "all" else chosen)
    ui.agent.steps.forget_contexts()
    scope = ui.agent.scope
    rows = [(counted(len(scope.hosts), "host"), step_text.host_list(scope.hosts))]
    in_scope = set(scope.hosts)
    for group, members in scope.inventory.groups().items():
        if inside := [member for member in members if member in in_scope]:
            rows.append((f"@{one_line(group)}", step_text.host_list(inside)))
    ui.show(table_entry(rows))


def _hosts_of(scope: Scope, entered: Iterable[str]) -> list[_Host]:
    """With the containers that steps have entered, which the scope may hold without naming them."""
    groups: dict[str, dict[str, None]] = {}
    for group, members in scope.inventory.groups().items():
        for member in members:
            groups.setdefault(split_user(member)[1], {})[one_line(group)] = None
    return [
        _Host(host, ",".join(groups.get(split_user(host)[1], ())), bool(scope.inventory.settings(host).production))
        for host in dict.fromkeys([*scope.hosts, *filter(scope.has_container, dict.fromkeys(entered))])
    ]


def _last_steps(steps: Iterable[StepEntry]) -> dict[str, _Last]:
    last: dict[str, _Last] = {}
    for entry in steps:
        if entry.result is None:
            last |= dict.fromkeys(entry.step.hosts, _Last(entry, entry.status, None))
        else:  # a step that never reached a host says nothing of its state
            reached = (host for host in entry.result.hosts if host.status not in ("denied", "not_started"))
            last |= {host.host: _Last(entry, host.status, host.exit) for host in reached}
    return last


def _listing(ui: Ui, hosts: list[_Host]) -> Listing:
    last, connected = _last_steps(ui.feed.steps.values()), ui.agent.connected_hosts()
    told = {
        entry: (Cell(_ago(entry), "dim"), Cell(step_text.label(entry.step)[:200], "dim"))
        for entry in {it.step for it in last.values()}
    }
    rows = []
    for host in sorted(hosts, key=lambda host: host.name not in last or last[host.name].status == "ok"):
        mark, outcome, step = Cell("·", "dim"), Cell(""), (Cell(""), Cell(""))
        if it := last.get(host.name):
            mark = Cell(*step_text.status_mark(it.status))
            outcome = Cell(step_text.status_words(it.status) + (f", exit {it.exit}" if it.exit else ""), mark.style)
            step = told[it.step]
        cells = (
            mark,
            Cell(visible(host.name), "bold"),
            Cell(host.groups),
            Cell("production" if host.production else "", step_text.PRODUCTION_STYLE),
            Cell("connected", "cyan") if _login_of(ui, host) in connected else Cell("-", "dim"),
            outcome,
            *step,
        )
        rows.append(Row(host.name, cells))
    logins = sum(_login_of(ui, host) in connected for host in hosts)
    statuses = [last[host.name].status for host in hosts if host.name in last]
    return Listing(dotted([counted(len(hosts), "host"), f"{logins:,} connected", Text(tally(statuses).plain)]), rows)


def _login_of(ui: Ui, host: _Host) -> str:
    return inside.host if (inside := ui.agent.scope.inventory.container(host.name)) else host.name


def _ago(entry: StepEntry) -> str:
    record = entry.result or entry.decision
    seconds = max(int(time.time() - record.at), 0) if record else 0
    unit, length = next((it for it in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= it[1]), ("s", 1))
    return f"{seconds // length}{unit}"
