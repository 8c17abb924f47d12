"""The words that every tool shares with the runner: a plan, the handle of a running step, and what came of it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, get_args

from tools.views import View

Risk = Literal["read", "change", "destructive"]
"""A step's class, mildest first."""

Status = Literal[
    "invalid", "denied", "unknown", "failed", "timeout", "unreachable", "reverted", "cancelled", "not_started", "ok"
]
STATUSES: tuple[Status, ...] = get_args(Status)
READ_TIMEOUT = 60.0
CHANGE_TIMEOUT = 1800.0
STEP_BUDGET = 16_000
"""The most bytes that a model is given for one step."""


def overall(statuses: Iterable[Status]) -> Status:
    """A step has the first status, in the order above, that any of its hosts has."""
    return min(statuses, key=STATUSES.index, default="ok")


@dataclass(frozen=True, slots=True)
class Effect:
    """One thing that a step would do, in words: "stops postgresql"."""

    words: str
    kind: Literal["destructive", "change", "unproven"]
    """`unproven` is not known to change anything, but could not be proven harmless."""


@dataclass(frozen=True, slots=True)
class HostResult:
    """What a step came to on one host."""

    host: str
    status: Status
    exit: int | None = None
    output: str = ""
    """stdout and stderr: decoded, masked and bounded."""
    note: str = ""
    """getssh's own words, such as why the host was unreachable."""
    digest: str = ""
    """Of the real bytes, less the host's own name, so that grouping sees a difference that masking hides."""
    full_size: int = 0
    """The bytes that `output` had before its middle was cut out. 0 if it is whole."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a tool returns. The runner masks and bounds all of it on the way to the journal."""

    hosts: tuple[HostResult, ...] = ()
    text: str = ""
    """The answer of a tool that touches no host, or a line that sums up the hosts."""
    status: Status = "ok"
    """Of a step that gives no result for each host."""
    full_text: str = ""
    """All that `text` sums up. It is kept on disk, where `read_output` finds it."""
    views: tuple[View, ...] = ()
    """What people are shown in place of `text`. A model reads them only if there is no `text`."""


@dataclass(frozen=True, slots=True)
class Mark:
    """A fact about one host that must be on disk before the next action there: all that recovery has to go on."""

    host: str
    kind: str
    data: dict[str, Any]
    """Plain JSON, free of secrets. Part of the session format."""


def _set_event() -> asyncio.Event:
    event = asyncio.Event()
    event.set()
    return event


@dataclass
class StepHandle:
    """A tool's hold on one run of a plan: its line to the journal and the screen.

    Setting `stop` ends the remote processes, and the tool then returns what it has. Cancelling the task instead lets
    go: whatever runs detached runs on, for `Tool.recover` to find.
    """

    id: str
    changes: bool
    """False for a proven read, which leaves nothing on the host."""
    save_mark: Callable[[Mark], None]
    """Returns once the mark is synced to disk. If it raises, the action must not start."""
    on_output: Callable[[str, str], None] = lambda host, text: None
    on_progress: Callable[[str, str], None] = lambda host, state: None
    """`state` is a word for a phase (`running`, `checking`, ...), or the host's final `Status`."""
    on_views: Callable[[tuple[View, ...]], None] = lambda views: None
    """Shows how things stand so far, in place of what it showed before."""
    refusal: Callable[[str, str, str], str] = lambda host, part, command: ""
    """Why the decision does not cover this command on this host, if so."""
    hands_off: Callable[[str], str] = lambda command: ""
    """Whom a command hands its work to, if anyone. Ending its processes then proves nothing."""
    budget: int = STEP_BUDGET
    """Bytes that the model may be given for this step."""
    marks: list[Mark] = field(default_factory=list)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    unpaused: asyncio.Event = field(default_factory=_set_event)

    def mark(self, host: str, kind: str, **data: Any) -> None:
        mark = Mark(host, kind, data)
        self.save_mark(mark)
        self.marks.append(mark)


Arguments = TypeVar("Arguments")


@dataclass(frozen=True, slots=True)
class Source:
    """The other end of a copy: files that a step reads on further hosts."""

    hosts: tuple[str, ...]
    paths: tuple[str, ...]
    """As named, then every file that they come to."""
    sudo: bool = False


@dataclass(frozen=True)
class Plan(Generic[Arguments]):
    """All that a step would do. The policy judges it and the card shows it."""

    arguments: Arguments
    hosts: tuple[str, ...] = ()
    why: str = ""
    service: str = ""
    """Whom a step with no hosts contacts."""
    commands: dict[str, str] = field(default_factory=dict)
    """Every command that could run, by the name of its argument: `command`, `check`, `revert`, ..."""
    probes: tuple[str, ...] = ()
    """getssh's own fixed reads, which the card lists on request."""
    paths: tuple[str, ...] = ()
    """The file as named, then any other path that it resolves to."""
    source: Source | None = None
    """The scope and the rules hold there too."""
    writes: bool = False
    """The step is a change whatever its commands are."""
    only_reads: bool = False
    """For a step with no hosts: getssh or the user's config knows that it changes nothing."""
    sudo: bool = False
    sudo_user: str | None = None
    timeout: float | None = None
    """None leaves it to `READ_TIMEOUT` or `CHANGE_TIMEOUT`."""
    background: bool = False
    """The step is a job from its start, so the conversation goes on beside it."""
    batches: tuple[tuple[str, ...], ...] = ()
    """The order of a rollout."""
    diffs: dict[str, str] = field(default_factory=dict)
    """Masked unified diffs, by the folded names of the hosts that they apply to."""
    details: tuple[str, ...] = ()
    """Further lines for the card."""
    caution: str = ""
    """Why the user must be asked, whoever started the step and whatever the flags allow."""
    problem: str = ""
    """Why the step cannot work, as `prepare` found on a host. Telling the model is a read, and needs a decision."""
    prepared: Any = None
    """The tool's own state, from `prepare` to `execute`. Never stored."""

    @property
    def says_what_it_does(self) -> bool:
        """Whether there is a command or a file for the policy to judge. If not, only the arguments tell."""
        return bool(self.commands or self.probes or self.paths)
