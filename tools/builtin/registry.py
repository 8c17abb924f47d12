"""Every tool, in the order that a model is told of them. A new tool needs its module and a line here."""

from importlib import import_module
from typing import Any

from tools.tool import Tool

_TOOLS = (
    "survey.Survey",
    "run.Run",
    "read_logs.ReadLogs",
    "watch.Watch",
    "files.read_file.ReadFile",
    "files.edit_file.EditFile",
    "files.write_file.WriteFile",
    "files.copy.Copy",
    "rollout.Rollout",
    "read_output.ReadOutput",
    "list_hosts.ListHosts",
    "knowledge.read_runbook.ReadRunbook",
    "knowledge.remember.Remember",
    "knowledge.recall.Recall",
    "list_steps.ListSteps",
    "web_search.WebSearch",
    "mcp_describe.McpDescribe",
    "mcp_call.McpCall",
    "files.undo.Undo",
    "rollout_check.RolloutCheck",
    "shell.ShellTool",
)


def registered_tools() -> list[type[Tool[Any]]]:
    places = (entry.rpartition(".") for entry in _TOOLS)
    return [getattr(import_module(f"tools.builtin.{module}"), name) for module, _, name in places]
