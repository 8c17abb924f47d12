"""How a step is worded and drawn, on the card and in the transcript alike."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.text import Text
from textual.strip import Strip

from getssh.terminal_text import one_line, visible
from getssh.tui.transcript.diff import draw_diff
from getssh.tui.widgets import highlight
from getssh.tui.widgets.layout import wrapped
from sessions.records import Proposal
from tools.hosts.names import fold

# Red is for failure alone. What calls for care is magenta.
RISK_STYLES = {"read": "cyan", "change": "yellow", "destructive": "bold magenta"}
PRODUCTION_STYLE = "magenta"
STATUS_MARKS = {
    "ok": ("✓", "green"),
    "failed": ("✗", "red"),
    "timeout": ("✗", "red"),
    "unreachable": ("✗", "red"),
    "invalid": ("✗", "red"),
    "reverted": ("↩", "yellow"),
    "unknown": ("?", "bold yellow"),
    "denied": ("⊘", "yellow"),
    "cancelled": ("■", "yellow"),
    "not_started": ("○", "dim"),
    "waiting": ("○", "dim"),
}
_VERBS = {
    "rollout": "Roll out",
    "read_file": "Read",
    "edit_file": "Edit",
    "write_file": "Write",
    "undo": "Restore",
    "mcp_call": "Call a tool",
    "shell": "Shell",
}
_CONTINUED = "↪ "


def status_mark(state: str) -> tuple[str, str]:
    """A sign and its style. Any state that is not listed is a phase of a running step."""
    return STATUS_MARKS.get(state, ("●", "cyan"))


def status_words(state: str) -> str:
    return one_line(state).replace("_", " ")


def host_list(hosts: Iterable[str]) -> str:
    return _folded(tuple(hosts))


@lru_cache(maxsize=256)  # the status line and a running step ask again in every frame
def _folded(hosts: tuple[str, ...]) -> str:
    return visible(fold(hosts))


def verb(step: Proposal) -> str:
    return _VERBS.get(step.tool) or one_line(step.tool).replace("_", " ").capitalize()


def is_copy(step: Proposal) -> bool:
    """Or the undoing of one. Its path may then be a folder."""
    return step.tool == "copy" or bool(step.arguments.get("copied"))


def copy_facts(step: Proposal) -> list[tuple[str, str]]:
    """A copy's ends and details under their labels, for the card."""
    details = list(step.details)
    ends = [("From", details.pop(0).removeprefix("from "))] if step.tool == "copy" and details else []
    labelled = (("" if at else "Files", detail) for at, detail in enumerate(details))
    return [*ends, ("To" if ends else "Path", step.path), *labelled]


def action(step: Proposal) -> str:
    """What a card asks about: the verb, and "a file" where that completes it."""
    if is_copy(step):
        return f"{verb(step)} files"
    return f"{verb(step)} a file" if step.path and " " not in verb(step) else verb(step)


def single_line(text: str) -> str:
    return visible(text).replace("\n", "␊")


def files(step: Proposal) -> str:
    """What follows the verb in a heading."""
    if step.tool != "copy" or step.risk == "read":  # one that was invalid, or could not be made
        return single_line(step.path)
    first, *others = step.arguments["paths"]
    more = f" and {len(others):,} more" if others else ""
    return single_line(f"{first}{more} from {host_list(step.arguments['from_hosts'])} to {step.path}")


def subject(step: Proposal) -> str:
    """What tells a step from its neighbours, on one line: its file, its command or its purpose."""
    return single_line(step.path or step.commands.get("command") or step.why or step.tool)


def label(step: Proposal) -> str:
    """A step in a table: a command as it is, and anything else after its verb."""
    return subject(step) if step.tool == "run" else f"{verb(step)} {subject(step)}".removesuffix(f" {step.tool}")


def goes_to_background(step: Proposal) -> bool:
    return step.tool == "watch" or bool(step.arguments.get("background"))


def sudo_words(step: Proposal) -> str:
    return f"sudo as {single_line(step.sudo_user or 'root')}" if step.sudo or step.sudo_user else ""


def command_rows(step: Proposal, width: int, margin: str = "") -> Iterator[Strip]:
    """Every command in full. A line that had to be broken is marked, so that it cannot pass for two."""
    column = max((len(name) + 1 for name in step.commands), default=0) if list(step.commands) != ["command"] else 0
    for name, command in step.commands.items():
        label = margin + name.ljust(column) if column else margin
        soft = Text(" " * len(label) + _CONTINUED, "dim")
        yield from wrapped(highlight.code(visible(command), "bash"), width, Text(f"{label}$ ", "dim"), soft=soft)


def diff_rows(step: Proposal, width: int, margin: str = "", *, context: int = 1) -> Iterator[Strip]:
    """Every changed line in full, with `context` unchanged lines on each side."""
    for hosts, diff in step.diffs.items():
        if len(step.diffs) > 1:
            yield from wrapped(Text(f"On {single_line(hosts)}:", "bold"), width, margin)
        yield from draw_diff(diff, width, margin, context)
