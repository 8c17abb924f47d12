"""The records of a journal. Every view of a session is built from these; docs/sessions.md describes the format."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from providers.base import ToolSpec
from providers.blocks import Image, Origin, Reply, Usage
from tools.step import Effect, Risk
from tools.views import View

FORMAT_VERSION = 2

DecidedBy = Literal["user", "rule", "flag", "default"]


class Shelvable:
    """Its fields may have been left on disk (shelf.py), and are then read back when they are asked for."""

    __slots__ = ("_fetch",)

    if not TYPE_CHECKING:  # or any misspelt name would pass

        def __getattr__(self, name):
            if name not in self.__dataclass_fields__:
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return self._fetch(self, name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Stamped(Shelvable):
    at: float = field(default_factory=lambda: round(time.time(), 3))
    """Seconds since the epoch."""


@dataclass(frozen=True, slots=True)
class Header(Stamped):
    """The first record of every journal."""

    id: str
    user: str
    """The local account, which is who approves steps."""
    kind: Literal["chat", "exec"] = "chat"
    version: int = FORMAT_VERSION
    type: Literal["session"] = "session"


@dataclass(frozen=True, slots=True)
class ScopeChosen(Stamped):
    """The hosts that the session may touch from here on."""

    hosts: tuple[str, ...] | None
    """The expanded list, or None for the inventory and `local`."""
    ssh_config: str | None = None
    type: Literal["scope"] = "scope"


@dataclass(frozen=True, slots=True)
class Conversation(Stamped):
    """A fresh start of the requests: at first, and after a change of model or a compaction."""

    id: str
    origin: Origin
    system: str
    tools: tuple[ToolSpec, ...]
    cause: Literal["start", "handover", "renewal", "compaction"] = "start"
    opening: str = ""
    """What the model is told, as plain text, of everything before this record."""
    summary: str = ""
    """The part of `opening` that is narrative, which the next compaction builds on."""
    keeps_prompt: bool = False
    """The last prompt had no reply yet, and follows `opening` as it was."""
    type: Literal["conversation"] = "conversation"


@dataclass(frozen=True, slots=True)
class EffortChosen(Stamped):
    effort: str
    type: Literal["effort"] = "effort"


@dataclass(frozen=True, slots=True)
class Prompt(Stamped):
    """What the user sent, masked."""

    text: str
    images: tuple[Image, ...] = ()
    piped: str = ""
    briefing: str = ""
    """What getssh told the model along with it, such as a change of scope."""
    steering: bool = False
    """It was sent during a turn."""
    type: Literal["prompt"] = "prompt"


@dataclass(frozen=True, slots=True)
class Replied(Stamped):
    """A model's reply, verbatim."""

    reply: Reply
    cost: float | None = None
    """US dollars, or None if unknown."""
    thinking_seconds: float = 0.0
    saw: int | None = None
    """How many records the journal had when the request was made. Later ones go to the model after this reply."""
    type: Literal["reply"] = "reply"


@dataclass(frozen=True, slots=True)
class Interrupted(Stamped):
    """What had arrived of a reply that never finished. It is shown, and never sent to a model."""

    text: str
    thinking: str
    type: Literal["interrupted"] = "interrupted"


@dataclass(frozen=True, slots=True)
class Spent(Stamped):
    """A request outside the conversation: a summary or a postmortem."""

    origin: Origin
    usage: Usage
    cost: float | None
    type: Literal["spent"] = "spent"


@dataclass(frozen=True, slots=True)
class Repair(Stamped):
    """A mending of later requests, after the vendor rejected a replay."""

    name: str
    message: str
    type: Literal["repair"] = "repair"


@dataclass(frozen=True, slots=True)
class Proposal:
    """A step as the card shows it."""

    call: str
    tool: str
    arguments: dict[str, Any]
    """After any edit by the user: what really runs."""
    hosts: tuple[str, ...] = ()
    why: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    """By the name of the argument: `command`, `check`, `revert`, `validate`, `reload`."""
    path: str = ""
    diffs: dict[str, str] = field(default_factory=dict)
    """By folded host names."""
    batches: tuple[tuple[str, ...], ...] = ()
    details: tuple[str, ...] = ()
    sudo: bool = False
    sudo_user: str | None = None
    timeout: float | None = None
    risk: Risk = "read"
    reason: str = ""
    """Why the policy gave it that risk."""
    production: tuple[str, ...] = ()
    own: bool = False
    """The user started it (`!command`, `/undo`, `/continue`), so it answers no call of the model's."""
    edited: bool = False
    service: str = ""
    """Whom a step with no hosts contacts."""
    probes: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    """Worst first."""
    containers: dict[str, dict[str, str]] = field(default_factory=dict)
    """Of each host that is a container, the `id` that it had, and for a pod kubectl's `context`."""


@dataclass(frozen=True, slots=True)
class Decision(Stamped):
    """Whether a step may run, and who said so. An allowed step starts only once this is on disk."""

    step: Proposal
    allowed: bool
    by: DecidedBy
    note: str = ""
    """The user's note to the model, or the rule that decided."""
    type: Literal["decision"] = "decision"


@dataclass(frozen=True, slots=True)
class Marked(Stamped):
    """What recovery needs to know about one host, written before the action that it describes."""

    call: str
    host: str
    kind: str
    data: dict[str, Any]
    type: Literal["mark"] = "mark"


@dataclass(frozen=True, slots=True)
class Deferred(Stamped):
    """A call that the conversation goes on without. Its result comes later."""

    call: str
    cause: Literal["job", "message"]
    """It runs in the background, or its card was set aside so that the model could answer the user first."""
    report: str
    """What the model is told meanwhile."""
    type: Literal["deferred"] = "deferred"


@dataclass(frozen=True, slots=True)
class HostOutput(Shelvable):
    """What one step came to on one host."""

    host: str
    status: str
    exit: int | None = None
    output: str = ""
    note: str = ""
    """getssh's own words, such as why the host was unreachable."""
    group: int | None = None
    """Hosts with the same number gave the same bytes, which masked output alone cannot show."""
    full_size: int = 0
    """The bytes that `output` had before its middle was cut out. 0 if it is whole."""

    def as_json(self) -> dict[str, Any]:
        """The fields that programs are given."""
        return {name: getattr(self, name) for name in ("host", "status", "exit", "output", "note")}


@dataclass(frozen=True, slots=True)
class Result(Stamped):
    """What a step came to. A later result for the same call replaces an `unknown` one."""

    call: str
    status: str
    hosts: tuple[HostOutput, ...] = ()
    report: str = ""
    """The hosts grouped by difference and cut to the model's budget, or the text of a step with no hosts."""
    briefing: str = ""
    """What else the model was told: host facts, the user's notes on a host, an edit to the command."""
    recovered: bool = False
    text: str = ""
    """What `report` says before it comes to the hosts. Empty if it has none."""
    views: tuple[View, ...] = ()
    """What people are shown in place of `text`."""
    type: Literal["result"] = "result"

    @property
    def has_unknown(self) -> bool:
        """`status` alone can hide one: `invalid` on one host outranks `unknown` on another."""
        return self.status == "unknown" or any(host.status == "unknown" for host in self.hosts)


@dataclass(frozen=True, slots=True)
class Failure(Stamped):
    """The turn ended early. `code` is an error code, or `cancelled`."""

    code: str
    message: str
    status: int | None = None
    vendor_code: str = ""
    type: Literal["failure"] = "failure"


@dataclass(frozen=True, slots=True)
class Postmortem(Stamped):
    """The model's draft of cause and follow-ups, for the export."""

    text: str
    model: str
    type: Literal["postmortem"] = "postmortem"


@dataclass(frozen=True, slots=True)
class Renamed(Stamped):
    title: str
    type: Literal["title"] = "title"


Record = (
    Header
    | ScopeChosen
    | Conversation
    | EffortChosen
    | Prompt
    | Replied
    | Interrupted
    | Spent
    | Repair
    | Decision
    | Marked
    | Deferred
    | Result
    | Failure
    | Postmortem
    | Renamed
)
