"""What a tool is: it plans a step, and runs it once the step has been decided and written down."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel

if TYPE_CHECKING:
    from tools.inventory import Scope
    from tools.masking import Masker
    from tools.shell.runner import Shell

Status = Literal[
    "invalid", "denied", "unknown", "failed", "timeout", "unreachable", "reverted", "cancelled", "not_started", "ok"
]
STATUSES: tuple[Status, ...] = get_args(Status)
READ_TIMEOUT = 60.0
CHANGE_TIMEOUT = 1800.0


def overall(statuses: Iterable[Status]) -> Status:
    """A step has the first status, in the order above, that any of its hosts has."""
    return min(statuses, key=STATUSES.index, default="ok")


class InvalidCall(Exception):
    """The arguments cannot work. The message goes to the model, so it holds nothing that was read from a host."""


@dataclass(frozen=True, slots=True)
class HostResult:
    host: str
    status: Status
    exit: int | None = None
    output: str = ""
    """stdout and stderr: decoded, masked and bounded."""
    note: str = ""
    """getssh's own words, such as why the host was unreachable."""
    digest: str = ""
    """Of the real bytes, less the host's own name, so that grouping sees a difference that masking hides."""


@dataclass(frozen=True, slots=True)
class Outcome:
    hosts: tuple[HostResult, ...] = ()
    text: str = ""
    """The answer of a tool that touches no host, or a line that sums up the hosts."""
    status: Status = "ok"
    """Of a step with no hosts to have one."""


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
class Step:
    """One run of a plan, and its line to the journal and the screen.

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
    marks: list[Mark] = field(default_factory=list)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    unpaused: asyncio.Event = field(default_factory=_set_event)

    def mark(self, host: str, kind: str, **data: Any) -> None:
        mark = Mark(host, kind, data)
        self.save_mark(mark)
        self.marks.append(mark)


Arguments = TypeVar("Arguments", bound=BaseModel)


@dataclass(frozen=True)
class Plan(Generic[Arguments]):
    """All that a step would do. The policy judges it and the card shows it."""

    arguments: Arguments
    hosts: tuple[str, ...] = ()
    why: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    """Every command that could run, by the name of its argument: `command`, `check`, `revert`, ..."""
    paths: tuple[str, ...] = ()
    """The file as named, then any other path that it resolves to."""
    writes: bool = False
    """The step is a change whatever its commands are."""
    sudo: bool = False
    sudo_user: str | None = None
    timeout: float | None = None
    """None leaves it to `READ_TIMEOUT` or `CHANGE_TIMEOUT`."""
    batches: tuple[tuple[str, ...], ...] = ()
    """The order of a rollout."""
    diffs: dict[str, str] = field(default_factory=dict)
    """Masked unified diffs, by the folded names of the hosts that they apply to."""
    details: tuple[str, ...] = ()
    """Further lines for the card."""
    problem: str = ""
    """Why the step cannot work, as `prepare` found on a host. Telling the model is a read, and needs a decision."""
    prepared: Any = None
    """The tool's own state, from `prepare` to `execute`. Never stored."""


@dataclass
class Workbench:
    """What every tool works with."""

    scope: Scope
    shell: Shell
    masker: Masker
    outputs: Path
    """The session's private folder for long output. Created on first use."""
    concurrency: int = 64
    budget: int = 16_000
    """Bytes that the model may be given for one step."""


class Tool(ABC, Generic[Arguments]):
    name: ClassVar[str]
    description: ClassVar[str]
    arguments: type[Arguments]
    needs_decision: ClassVar[bool] = True
    """False only for a tool that contacts nobody and reveals nothing that a decision has not already covered."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench

    @abstractmethod
    def plan(self, arguments: Arguments) -> Plan[Arguments]:
        """Say what would happen, contacting nobody. Raises `InvalidCall`."""

    async def prepare(self, plan: Plan[Arguments]) -> Plan[Arguments]:
        """Make the fixed reads that the card needs. Called only if no rule denies the plan."""
        return plan

    @abstractmethod
    async def execute(self, plan: Plan[Arguments], step: Step) -> Outcome: ...

    async def recover(self, plan: Plan[Arguments], step: Step) -> Outcome:
        """Find out from `step.marks` what an interrupted change came to, starting nothing. `plan` is unprepared."""
        return Outcome(tuple(HostResult(host, "unknown") for host in plan.hosts))
