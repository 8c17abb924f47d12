"""The survey's fixed reads: what `tables/probes/` says of each, one with its arguments, and what a host answered."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from tools.diagnosis.knowledge import table

Argument = str | int | tuple[str, ...]
Gap = Literal[
    "",
    "missing",
    "timeout",
    "denied",
    "secret",
    "unproven",
    "stranger",
    "moved",
    "too_deep",
    "needs_root",
    "cut",
    "refused",
]
"""Why an answer is absent or partial. `tables/findings/gaps.toml` words each."""

_SLOT = re.compile(r"\{\{(\w+)\}\}")
_PLAIN = re.compile(r"(?!-)[^\x00-\x1f\x7f\ufffd]{1,1000}")


@dataclass(frozen=True)
class ProbeSpec:
    name: str
    command: str
    """A shell line. `{{name}}` stands for an argument, which is always quoted."""
    what: list[str]
    """What goes unchecked without it, in English and in Chinese."""
    needs: str = "sh"
    optional: bool = False
    """A host that lacks the program has nothing of the kind to check."""
    tests_silence: bool = False
    """No answer in time is an answer, and leaves nothing unchecked."""
    waits: bool = False
    """It can block on a mount, a daemon or the network, so it runs beside the others."""
    reduced: bool = False
    """Its output is a log, which the host reduces to patterns."""
    seconds: int = 20
    """Generous, since a crowded host is slow at everything. Where no answer is itself a finding, it is short."""
    limit: int = 150_000
    files: list[str] = field(default_factory=list)
    """The fixed files that it reads, for path rules to judge."""
    opens: str = ""
    """The argument that names files to read, which must be real paths."""
    examines: str = ""
    """The argument that names paths to look at and not to open."""
    outside: bool = False
    """It is about a container, and runs on that container's host. `{{logs}}` is the runtime's command for its log."""
    follows: bool = False
    """It follows that one path through its links, so all that it prints is about where they lead."""
    contacts: str = ""
    """The argument that names whom it contacts or looks up."""


@cache
def specs() -> dict[str, ProbeSpec]:
    rows = table("probes").items()
    return {name: ProbeSpec(name, **(row | {"command": row["command"].strip()})) for name, row in rows}


@cache
def listed() -> tuple[str, ...]:
    """Every probe, for the card. Each argument has a stand-in from `tables/arguments.toml`."""
    return tuple(fill(spec.command, table("arguments")) for spec in specs().values())


@dataclass(frozen=True)
class Probe:
    name: str
    arguments: tuple[tuple[str, Argument], ...] = ()
    account: tuple[int, int] | None = None
    """The user and group to run it as."""

    @property
    def spec(self) -> ProbeSpec:
        return specs()[self.name]

    @property
    def program(self) -> str:
        return self.spec.needs if self.spec.needs != "sh" else self.command().split()[0]

    def values(self, name: str) -> tuple[str, ...]:
        return _words(dict(self.arguments).get(name, ()))

    def command(self, **replaced: Argument) -> str:
        line = fill(self.spec.command, dict(self.arguments) | replaced)
        if self.account is None:
            return line
        user, group = self.account
        return f"setpriv --reuid={user} --regid={group} --clear-groups sh -c {shlex.quote(line)}"


def is_plain(text: str) -> bool:
    """Whether text from a host can be an argument: not an option, and no control character or stray byte."""
    return _PLAIN.fullmatch(text) is not None


def fill(template: str, arguments: Mapping[str, Argument]) -> str:
    return _SLOT.sub(lambda slot: shlex.join(_words(arguments[slot[1]])), template)


def _words(argument: Argument) -> tuple[str, ...]:
    return tuple(argument) if isinstance(argument, tuple | list) else (str(argument),)


@dataclass(frozen=True)
class Answer:
    lines: tuple[str, ...] = ()
    """stdout and stderr, not yet masked."""
    exit: int | None = None
    gap: Gap = ""
    why: str = ""
    """The rule or the doubt behind the gap."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def ran(self) -> bool:
        return self.exit is not None

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """Of the lines that start as the pattern does. The others, such as a program's complaints, are passed over."""
        return list(filter(None, map(re.compile(pattern).match, self.lines)))
