"""The tools of a session, and turning a model's call into a plan for one of them."""

from collections.abc import Container, Iterable
from typing import Any

from pydantic import ValidationError

from providers.base import ToolSpec
from providers.blocks import ToolCall
from tools.base import InvalidCall, Plan, Tool


class Toolbox:
    def __init__(self) -> None:
        self.tools: dict[str, Tool[Any]] = {}

    def add(self, *tools: Tool[Any]) -> None:
        self.tools |= {tool.name: tool for tool in tools}

    def specs(self, without: Container[str]) -> tuple[ToolSpec, ...]:
        offered = (tool for name, tool in self.tools.items() if name not in without)
        return tuple(
            ToolSpec(tool.name, tool.description, _lean(tool.arguments.model_json_schema())) for tool in offered
        )

    def plan_call(self, call: ToolCall, offered: Iterable[ToolSpec]) -> tuple[Tool[Any], Plan[Any]]:
        """Raises InvalidCall."""
        names = [spec.name for spec in offered if spec.name in self.tools]
        if call.name not in names:
            raise InvalidCall(f"There is no tool {call.name!r}. Choose from: {', '.join(names)}.")
        tool = self.tools[call.name]
        try:
            arguments = tool.arguments.model_validate_json(call.arguments.encode(errors="backslashreplace") or b"{}")
        except ValidationError as error:
            raise _invalid(error) from None
        return tool, tool.plan(arguments)


def replan(tool: Tool[Any], arguments: dict[str, Any]) -> Plan[Any]:
    """Raises InvalidCall."""
    try:
        return tool.plan(tool.arguments.model_validate(arguments))
    except ValidationError as error:
        raise _invalid(error) from None


def _invalid(error: ValidationError) -> InvalidCall:
    faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()[:5])
    return InvalidCall(f"Bad arguments. {'; '.join(faults)}.")


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop what costs tokens and tells a model nothing: titles, defaults, and null as a choice."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
    lean = {key: value for key, value in schema.items() if key in ("type", "description", "enum", "anyOf", "required")}
    if "properties" in schema:
        lean.pop("description", None)  # the class's docstring
        lean["properties"] = {name: _lean(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        lean["items"] = _lean(schema["items"])
    return lean
