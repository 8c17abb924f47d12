"""What a check reports, and the kinds in `tables/findings/` and `tables/signs/` that say how much it matters."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tools.diagnosis.knowledge import table
from tools.views import Severity

Value = str | int | float
"""Text names a thing, and a number measures it: findings that differ only in numbers are the same finding."""
Values = dict[str, Any]
"""Some of them, on their way to `Host.report` as keywords."""


@dataclass(frozen=True)
class Kind:
    en: list[str]
    """The summary and the next step. `{name:format}` is a value, and `[...]` is left out if a value in it is empty."""
    zh: list[str]
    severity: Severity = "problem"
    weight: int = 50
    """How near it is to a root cause: about 30 for a symptom, 60 for a link in the chain and 90 for a cause."""
    about: str = ""
    """Its topics, from `tables/topics.toml`. The user's words and live errors raise the findings on their topics."""
    suspect: bool = False
    """It can be harmless. A live error or the user's words on its first topic make it one step more severe."""
    circumstantial: bool = False
    """A note that becomes a warning if there is a problem anywhere, or the user has described one."""
    inferred: bool = False
    see: str = ""
    """A read that shows it again, in the form of a probe's command."""
    match: str = ""
    """Of a sign: what a log line says."""
    follow: str = ""
    """Of a sign: the trail that leads from the line to the thing that it names."""
    setting: str = ""
    """Of a sign: the line of config that governs it."""
    line: str = ""
    """Of a risky setting: what a line says, in a config file that has just changed."""


@cache
def kinds() -> dict[str, Kind]:
    return {name: Kind(**row) for name, row in (table("findings") | table("signs")).items()}


@dataclass
class Found:
    name: str
    values: dict[str, Value]
    evidence: list[str]
    at: float | None = None
    severity: Severity | None = None
    """In place of its kind's."""
    bonus: int = 0
    """Added to its kind's weight."""
    is_live: bool = False
    """It is an error that happens now, and so bears out other findings on its topics."""
    can_rise: bool = False
    """It is a suspect, whatever its kind is."""
    is_old: bool = False
    """It has long been so. Only the user's naming its service makes it more severe."""
    topic: str = ""
    """Comes before its kind's topics."""
    shown_by: str = ""
    """A read that shows it again, in place of its kind's."""
    sequels: list["Found"] = field(default_factory=list)
    """Clauses that follow its summary, such as the change that came just before it."""

    @property
    def kind(self) -> Kind:
        return kinds()[self.name]

    @property
    def service(self) -> str:
        return str(self.values.get("service", ""))

    @property
    def topics(self) -> list[str]:
        return f"{self.topic} {self.kind.about}".split()

    @property
    def level(self) -> Severity:
        return self.severity or self.kind.severity

    @property
    def identity(self) -> tuple[Value, ...]:
        """A log's message differs from line to line and from host to host, so it does not count either."""
        aside = ("message", "place")
        names = (value for name, value in self.values.items() if isinstance(value, str) and name not in aside)
        return (self.name, *names)


@dataclass(frozen=True)
class Happening:
    """A recent change on a host."""

    name: str
    values: dict[str, Value]
    at: float
