"""The reference's tables say what the code does. Sample commands are only judged, never run."""

import dataclasses
import json
import re
from typing import get_args

import pytest

from providers.catalogue.preset import presets
from sessions.records import Record
from tests.docs.manual import blocks, prose
from tools.builtin.registry import registered_tools
from tools.policy.analysis import analyse

OFFERED = {tool.name: tool for tool in registered_tools() if tool.name not in ("undo", "rollout_check", "shell")}


def rows(page, heading):
    """Of the table whose first heading this is: the code spans of each cell."""
    table = re.search(rf"^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", prose(page), re.MULTILINE)[1]
    return [[re.findall("`([^`]+)`", cell) for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in table.splitlines()]


def test_the_sample_commands_have_their_class():
    claims = {command: risk for [risk], _, commands in rows("security.md", "Class") for command in commands}
    claims |= {command: "change" for _, commands in rows("security.md", "A read does not") for command in commands}
    assert len(claims) > 30
    assert {command: analyse(command).risk for command in claims} == claims


def test_the_journals_records_have_these_fields():
    real = {kind.__dataclass_fields__["type"].default: kind for kind in get_args(Record)}
    listed = {name: fields or [name] for names, fields, _ in rows("sessions.md", "`type`") for name in names}
    assert {name: set(fields) | {"at", "type"} for name, fields in listed.items()} == {
        name: {field.name for field in dataclasses.fields(kind)} for name, kind in real.items()
    }


def arguments_of(tool):
    schema = tool.arguments.model_json_schema()
    return {name + "?" * (name not in schema.get("required", ())) for name in schema["properties"]}


def test_the_tools_take_these_arguments():
    listed = {name: arguments for names, arguments in rows("scripting.md", "Tool") for name in names}
    assert set(listed) == set(OFFERED)
    for name, arguments in listed.items():
        if name != "write_file" and "default" not in arguments:  # those rows are in words
            also = {"sudo_user?"} if "sudo?" in arguments and name not in ("survey", "read_logs", "copy") else set()
            assert {*arguments, *also} == arguments_of(OFFERED[name])


@pytest.mark.parametrize(
    "call", [it for it in blocks() if it.language == "json" and not it.name], ids=lambda it: it.page.stem
)
def test_a_sample_call_fits_a_tool(call):
    arguments = json.loads(call.text)
    [tool] = [it for it in OFFERED.values() if set(arguments) <= {name.rstrip("?") for name in arguments_of(it)}]
    tool.arguments.model_validate(arguments)


def test_the_vendors_have_these_key_variables_and_default_models():
    for names, variables, default, _ in rows("providers.md", "Provider"):
        real = [presets()[name] for name in names]
        assert variables == [variable for preset in real for variable in preset.key_variables]
        assert default == [preset.default_model for preset in real if preset.default_model]
    assert [name for name in presets() if f"`{name}`" not in prose("providers.md")] == []
