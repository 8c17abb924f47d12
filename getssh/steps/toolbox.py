"""The tools of a session, and turning a call into a plan for one of them."""

import secrets
from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from pydantic_core import from_json

from providers.base import ToolSpec
from providers.blocks import ToolCall
from providers.jsontext import parse_object
from tools.builtin.registry import registered_tools
from tools.errors import InvalidCall
from tools.hosts.names import LOCAL
from tools.schema import Json
from tools.step import Plan
from tools.tool import Tool, ToolContext

Starter = Literal["model", "typed", "menu", "exec", "recovery"]
"""Who started a step: the model; the user, by typing a command or by choosing one such as /undo; `getssh exec`; or
recovery, which offers the check that an interrupted rollout never came to."""

_LOCAL_IS_OUTSIDE = "This reaches your own machine, which is not among this session's hosts."


@dataclass(frozen=True)
class PlannedCall:
    """A step that has a plan and no decision yet."""

    tool: Tool[Any]
    plan: Plan[Any]
    starter: Starter
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    edited: bool = False


class Toolbox:
    """One instance of each registered tool."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context

    @cached_property
    def tools(self) -> dict[str, Tool[Any]]:
        """Loaded on first use, since `getssh exec` needs only one."""
        return {tool.name: tool for tool in (kind(self._context) for kind in registered_tools())}

    def specs(self) -> tuple[ToolSpec, ...]:
        """The tools as a new conversation offers them."""
        return tuple(
            ToolSpec(name, tool.description, tool.schema()) for name, tool in self.tools.items() if tool.offered
        )

    def plan_call(self, call: ToolCall, offered: Container[str]) -> PlannedCall:
        """Plan what a model asked for. Raises `InvalidCall`."""
        names = [name for name in self.tools if name in offered]
        if call.name not in names:
            raise InvalidCall(f"There is no tool {call.name!r}. Choose from: {', '.join(names)}.")
        try:
            arguments = from_json(call.arguments.encode(errors="backslashreplace") or b"{}")
        except ValueError as error:
            raise InvalidCall(f"Bad arguments. Invalid JSON: {error}.") from None
        if not isinstance(arguments := _unwrapped(arguments, self.tools[call.name]), dict):
            raise InvalidCall("Bad arguments. They should be a JSON object.")
        return PlannedCall(self.tools[call.name], self.plan(call.name, arguments), "model", call.id)

    def plan(self, name: str, arguments: Json) -> Plan[Any]:
        """A tool's plan for these arguments, held to the session's hosts. Raises `InvalidCall`."""
        tool = self.tools[name]
        plan = tool.plan(tool.parse(arguments))
        scope, hosts = self._context.scope, (*plan.hosts, *(plan.source.hosts if plan.source else ()))
        if tool.may_name_local and LOCAL in hosts and scope.chosen is not None and LOCAL not in scope.chosen:
            hosts, plan = tuple(host for host in hosts if host != LOCAL), replace(plan, caution=_LOCAL_IS_OUTSIDE)
        scope.require(hosts)
        return plan


def _unwrapped(arguments: Any, tool: Tool[Any]) -> Any:
    """Small models put the arguments inside a string, or inside the envelope of a whole call."""
    if isinstance(arguments, dict) and arguments.get("name", tool.name) == tool.name:
        keys = list(arguments.keys() - {"name"})
        if keys in (["arguments"], ["parameters"]) and keys[0] not in tool.schema().get("properties", {}):
            arguments = arguments[keys[0]]
    return parse_object(arguments) if isinstance(arguments, str) else arguments
