"""What the offline provider needs to know of a session, as data. It is given this when it is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class HostAnswer:
    """What a step came to on some hosts that agree."""

    where: str
    status: str
    output: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Found:
    """A survey's finding, or a log's pattern."""

    where: str
    severity: str
    summary: str
    evidence: Sequence[str] = ()
    next: str = ""
    command: str = ""
    inferred: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """A call of this turn, and what came of it."""

    status: str
    """Empty while it runs in the background."""
    report: str = ""
    answers: Sequence[HostAnswer] = ()
    edited: bool = False
    by_rule: bool = False
    """A rule decided it."""
    hosts: tuple[str, ...] = ()
    sudo: bool = False
    asks_again: bool = False
    """The user approved it on a card, and would be asked about another read there."""
    title: str = ""
    findings: Sequence[Found] = ()
    """The likeliest cause first."""
    changes: Sequence[str] = ()
    """The oldest first."""
    unchecked: Sequence[str] = ()


class Surroundings(Protocol):
    """The session, as far as fixed rules need it."""

    @property
    def hosts(self) -> tuple[str, ...]:
        """Those in scope."""

    @property
    def targeted(self) -> bool:
        """Whether the user chose `hosts`, as opposed to their being the whole inventory."""

    @property
    def prompts(self) -> Sequence[str]:
        """The user's own words, the latest last."""

    @property
    def piped(self) -> bool:
        """Whether the latest prompt came with piped input."""

    @property
    def steps(self) -> Sequence[Step]:
        """Those that were proposed since the latest prompt."""

    def resolve(self, name: str) -> tuple[str, ...]:
        """The hosts in scope that a name, a group, a glob or a range means, if any."""

    def is_known(self, name: str) -> bool:
        """Whether the inventory has this host, in scope or not."""

    def fold(self, hosts: Sequence[str]) -> str:
        """Their names, in short."""
