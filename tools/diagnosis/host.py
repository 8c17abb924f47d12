"""One host under survey: the checks ask it for reads, which travel together in a few rounds, and report to it.

A check is a coroutine that needs no event loop. `Host.next_round` runs every check until each waits for a read.
"""

import logging
import re
import traceback
from collections.abc import Callable, Coroutine, Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from tools.diagnosis.findings import Found, Happening, Value
from tools.diagnosis.probes import Answer, Argument, Gap, Probe, is_plain
from tools.views import Severity

MAX_ROUNDS = 4
MAX_PROBES = 60
"""In one round."""
_REFUSED = re.compile(r"Permission denied|permission denied|not permitted|must be root|insufficient permissions")

T = TypeVar("T")
P = ParamSpec("P")


class Later(Generic[T]):
    """A value that is on its way. It was asked for when this was made, so several can share a round."""

    done = False
    _value: T
    _error: Exception | None = None

    def __await__(self) -> Generator[None, None, T]:
        while not self.done:
            yield
        if self._error:
            raise self._error
        return self._value

    def settle(self, value: T, error: Exception | None = None) -> None:
        self.done, self._value, self._error = True, value, error


@dataclass
class Host:
    name: str
    mask: Callable[[str], str]
    window: float
    """How many seconds back counts as recent."""
    among_peers: bool = False
    symptom: str = ""
    is_container: bool = False
    found: list[Found] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)
    gaps: dict[tuple[str, Gap], str] = field(default_factory=dict)
    """By probe and gap, the detail if there is one."""
    broken: list[str] = field(default_factory=list)
    """The checks that could not make sense of what they read."""
    contacts: set[str] = field(default_factory=set)
    """The resolvers and back ends that its own config names, and its own addresses."""
    now: float = 0.0
    """By its own clock."""
    skew: float = 0.0
    """How far that is ahead of getssh's."""
    is_root: bool = False
    has_sudo: bool = True
    system: str = "Linux"
    leans_on: list[tuple[str, str, str]] = field(default_factory=list)
    """For each back end with no known port: the service, the address, and where the config names it."""
    addresses: list[str] = field(default_factory=list)
    lines: dict[str, dict[str, str]] = field(default_factory=dict)
    """Its config by file: each line with the host's own name and addresses blanked, and as it is."""
    edited: set[str] = field(default_factory=set)
    traits: dict[tuple[str, str], str] = field(default_factory=dict)
    """By the kind of finding that a difference would be, and the thing's name. These last four are for its peers."""
    _answers: dict[Probe, Later[Answer]] = field(default_factory=dict)
    _facts: dict[Hashable, Later[Any]] = field(default_factory=dict)
    _running: list[tuple[Coroutine[Any, Any, Any], Later[Any]]] = field(default_factory=list)
    rounds_left: int = MAX_ROUNDS

    @property
    def since(self) -> float:
        return self.now - self.window

    @property
    def lacks_root(self) -> bool:
        """Whether root would have been shown more."""
        return any(gap == "needs_root" for _, gap in self.gaps)

    def is_asked_about(self, service: str) -> bool:
        """Whether the symptom names it. Where a limit leaves some services out, these go first."""
        return re.split(r"[@.]", service.lower())[0] in re.findall(r"[\w-]+", self.symptom.lower(), re.ASCII)

    def at_most(self, limit: int, things: Sequence[T], probe: str) -> Sequence[T]:
        """The first of them. If that leaves some out, the result names what the probe would have checked."""
        if len(things) > limit:
            self.gaps[probe, "cut"] = ""
        return things[:limit]

    def read(self, probe: str, *, account: tuple[int, int] | None = None, **arguments: Argument) -> Later[Answer]:
        plain = {
            name: tuple(filter(is_plain, value)) if isinstance(value, tuple) else value
            for name, value in arguments.items()
        }
        asked = Probe(probe, tuple(plain.items()), account if self.is_root and account and account[0] else None)
        if asked not in self._answers:
            self._answers[asked] = Later()
            if any(value == () or (isinstance(value, str) and not is_plain(value)) for value in plain.values()):
                self._answers[asked].settle(Answer())
        return self._answers[asked]

    def start(self, work: Coroutine[Any, Any, T]) -> Later[T]:
        later: Later[T] = Later()
        self._running.append((work, later))
        return later

    async def all(self, works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        return [await later for later in [self.start(work) for work in works]]

    def report(
        self,
        kind: str,
        *evidence: str,
        service: str = "",
        at: float | None = None,
        severity: Severity | None = None,
        **values: Value,
    ) -> Found:
        """A finding of a kind in `tables/findings/`. `at` is when it began."""
        found = Found(kind, {"service": service, **values}, list(filter(None, evidence)), at, severity)
        self.found.append(found)
        return found

    def changed(self, kind: str, at: float, *, service: str = "", **values: Value) -> None:
        if at >= self.since:
            self.happenings.append(Happening(kind, {"service": service, **values}, at))

    def next_round(self) -> list[Probe]:
        """Runs the checks until each waits, and gives the probes to send. With none, they have all ended."""
        while (waiting := self._run_until_waiting()) and not self.rounds_left:
            self.take(dict.fromkeys(waiting, Answer(gap="too_deep")))
        if not waiting:
            self._answers.clear()  # the facts hold what is still needed, and a fleet's answers add up
        self.rounds_left = max(self.rounds_left - 1, 0)
        return waiting[:MAX_PROBES]

    def take(self, answers: Mapping[Probe, Answer]) -> None:
        for probe, answer in answers.items():
            self._answers[probe].settle(answer)
            self._note_gap(probe, answer)

    def finish(self) -> None:
        """Carries what was started to its end, with no further read."""
        self.rounds_left = 0
        self.next_round()

    def _run_until_waiting(self) -> list[Probe]:
        moved = True
        while moved:
            moved = False
            for entry in list(self._running):
                count = len(self._running)
                if self._has_ended(*entry):
                    self._running.remove(entry)
                    moved = True
                moved = moved or len(self._running) != count
        return [probe for probe, answer in self._answers.items() if not answer.done]

    def _has_ended(self, work: Coroutine[Any, Any, Any], later: Later[Any]) -> bool:
        try:
            work.send(None)
        except StopIteration as ended:
            later.settle(ended.value)
        except Exception as error:  # A host can print anything. That costs one check, and the result says so.
            logging.getLogger(__name__).debug("a check failed on %s", self.name, exc_info=True)
            where = traceback.extract_tb(error.__traceback__)[-1]
            self.broken.append(f"{type(error).__name__} in {where.name}")
            later.settle(None, error)
        return later.done

    def _note_gap(self, probe: Probe, answer: Answer) -> None:
        if (answer.gap == "missing" and probe.spec.optional) or (answer.gap == "timeout" and probe.spec.tests_silence):
            return
        if answer.gap:
            self.gaps[probe.name, answer.gap] = probe.program if answer.gap == "missing" else answer.why
        elif not (self.is_root or probe.spec.reduced) and any(map(_is_refusal, answer.lines[:50])):
            self.gaps[probe.name, "needs_root"] = ""


def _is_refusal(line: str) -> bool:
    return len(line) < 300 and _REFUSED.search(line) is not None


def fact(learn: Callable[Concatenate[Host, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Host, P], Later[T]]:
    """Something that several checks need to know of a host. It is worked out once, from when it is first asked for."""

    @wraps(learn)
    def ask(host: Host, /, *arguments: P.args, **named: P.kwargs) -> Later[T]:
        key = (learn, arguments, tuple(named.items()))
        if key not in host._facts:
            host._facts[key] = host.start(learn(host, *arguments, **named))
        return host._facts[key]

    return ask
