"""The first entry of every session, and the page of help."""

from collections.abc import Iterable

from rich.text import Text
from textual.strip import Strip

from getssh import __version__
from getssh.agent.agent import Agent
from getssh.tui.transcript.entries import Drawn
from getssh.tui.transcript.step_text import host_list
from getssh.tui.widgets.layout import BLANK, clipped, row, wrapped
from getssh.tui.widgets.line_view import Entry
from tools.amounts import counted

MAX_HOST_ROWS = 3
KEYS = {
    "Enter": "send, also during a turn",
    "Ctrl+J": "add a line",
    "↑ ↓": "earlier messages",
    "Tab": "complete /command or @host",
    "Esc": "cancel the turn",
    "PgUp PgDn": "scroll; Ctrl+End follows again",
    "!command": "run it yourself; the model sees the output",
    "!@hosts command": "the same, on those hosts",
}


def welcome(agent: Agent, *, resumed: bool) -> Entry:
    title = Text.assemble(("getssh", "bold cyan"), (f" {__version__}", "dim"))
    if resumed:
        return Drawn(lambda width: [clipped(title + Text(f" · session {agent.session_id}", "dim"), width)])
    hosts = agent.scope.hosts
    remote = [host for host in hosts if host != "local"]
    found = (
        Text(host_list(hosts)) if remote else Text.assemble("local", ("  (no others found in your ssh config)", "dim"))
    )
    ideas = [f"why is {f'@{remote[0]}' if remote else 'this machine'} slow?"]
    ideas += ["is any disk nearly full?", "which services have failed, and why?"]
    has_model = agent.provider.has_model

    def draw(width: int) -> list[Strip]:
        named = wrapped(found, width, Text("Hosts  ", "dim"))
        if len(named) > MAX_HOST_ROWS:
            named[MAX_HOST_ROWS - 1 :] = [row(Text(f"       … {counted(len(hosts), 'host')} in all", "dim"))]
        rows = [clipped(Text.assemble(title, "  It proposes, you approve, it runs over your own SSH."), width), BLANK]
        rows += [*named, *wrapped(Text("\n".join(ideas)), width, Text("Try    ", "dim"))]
        if not has_model:
            words = Text.assemble("None yet, so fixed read-only checks answer. ", ("/setup", "bold"), " adds one.")
            rows += wrapped(words, width, Text("Model  ", "dim"))
        return rows + wrapped(Text("/help lists the commands and keys. Ctrl+Q quits."), width, Text("Help   ", "dim"))

    return Drawn(draw)


def table_entry(*tables: Iterable[tuple[str, str]]) -> Entry:
    """Names and what they mean, in two columns."""
    listed = [list(table) for table in tables]
    column = max(len(name) for table in listed for name, _ in table) + 2

    def draw(width: int) -> list[Strip]:
        rows = []
        for table in listed:
            rows.append(BLANK)
            for name, meaning in table:
                rows += wrapped(Text(meaning), width, Text(name.ljust(column), "cyan"))
        return rows

    return Drawn(draw, "\n".join(f"{name} {meaning}" for table in listed for name, meaning in table))
