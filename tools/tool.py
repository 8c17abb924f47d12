"""What a tool is: it plans a step, and runs it once the step has been decided and written down.

A tool keeps none of the promises itself. The runner applies the scope, the rules, the decision, the journal, masking,
bounds and the guard against a repeat to whatever a tool plans and returns.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, cast

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from tools.errors import InvalidCall
from tools.hosts.scope import Scope
from tools.mcp.servers import Servers
from tools.output.masking import Masker
from tools.policy.judge import Policy
from tools.schema import Json, lean_schema
from tools.shell.runner import Shell
from tools.step import Arguments, HostResult, Outcome, Plan, StepHandle


class SearchService(NamedTuple):
    """A provider's web search, for a model that cannot search by itself."""

    endpoint: str
    search: Callable[[str], Awaitable[list[str]]]


class Memory(Protocol):
    """What the user has written down, and what past sessions came to."""

    @property
    def runbooks(self) -> Mapping[str, str]:
        """Their texts, by name."""

    def place_for(self, about: str, runbook: str) -> Path:
        """The file of a note, or else of a runbook. Raises `InvalidCall`."""

    def save(self, path: Path, text: str, *, append: bool) -> None: ...

    async def recall(self, query: str) -> Outcome: ...


@dataclass
class ToolContext:
    """What a session lends to its tools."""

    scope: Scope
    shell: Shell
    masker: Masker
    outputs: Path
    """The session's private folder for long output. Created on first use."""
    concurrency: int = 64
    memory: Memory | None = None
    earlier_steps: Callable[[], list[str]] = list
    """A line on each step that this session has run on hosts, oldest first."""
    policy: Policy = field(default_factory=lambda: Policy((), lambda patterns, host: False))
    """For a tool that chooses its fixed reads as it goes, and leaves out those that a rule denies."""
    mcp: Servers = field(default_factory=lambda: Servers({}, Masker()))
    web: SearchService | None = None


class Tool(ABC, Generic[Arguments]):
    """One thing that a model can ask for. List it in `tools/builtin/registry.py`."""

    name: str
    description: str
    arguments: ClassVar[type[BaseModel]]
    """A tool whose arguments are no pydantic class overrides `schema` and `parse` instead."""
    needs_decision: ClassVar[bool] = True
    """False for a tool that only looks at the session. It counts for nothing if the plan touches anything else."""
    may_destroy: ClassVar[bool] = False
    """Nothing tells its changes from destructive ones, so `--allow changes` does not cover them."""
    offered_again: ClassVar[bool] = False
    """A job of this tool that getssh quit in is put to the user again, since it cannot go on by itself."""
    may_name_local: ClassVar[bool] = False
    """Its plan may name `local` where that is outside the scope. The user is then asked, whatever else allows it."""

    def __init__(self, context: ToolContext) -> None:
        self.context = context

    @property
    def offered(self) -> bool:
        """Whether the model is told of this tool. Offer one only where it can work."""
        return True

    def schema(self) -> Json:
        return _schema_of(self.arguments)

    def parse(self, arguments: Json) -> Arguments:
        """Raises `InvalidCall`."""
        try:
            return cast(Arguments, self.arguments.model_validate(arguments))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()[:5])
            raise InvalidCall(f"Bad arguments. {'; '.join(faults)}.") from None

    @abstractmethod
    def plan(self, arguments: Arguments) -> Plan[Arguments]:
        """Say what would happen, contacting nobody. Raises `InvalidCall`."""

    async def prepare(self, plan: Plan[Arguments]) -> Plan[Arguments]:
        """Make the fixed reads that the card needs. Called only if no rule denies the plan."""
        return plan

    @abstractmethod
    async def execute(self, plan: Plan[Arguments], step: StepHandle) -> Outcome:
        """Run the decided plan."""

    async def recover(self, plan: Plan[Arguments], step: StepHandle) -> Outcome:
        """Find out from `step.marks` what an interrupted change came to, starting nothing. `plan` is unprepared."""
        return Outcome(tuple(HostResult(host, "unknown") for host in plan.hosts), status="unknown")


@cache
def _schema_of(arguments: type[BaseModel]) -> Json:
    return lean_schema(arguments.model_json_schema())


def as_json(arguments: Any) -> Json:
    """Parsed arguments as the journal stores them, and as `Tool.parse` takes them back."""
    if isinstance(arguments, BaseModel):
        return arguments.model_dump(mode="json", exclude_defaults=True)
    return dict(to_jsonable_python(arguments))
