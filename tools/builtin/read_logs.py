"""The `read_logs` tool: a log of any size, on one host or many, as patterns.

Every session loads this module, so what does the work is imported on first use.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from tools.arguments import Hosts, ToolArguments, Why
from tools.diagnosis.logs.times import TimeText, parse_time
from tools.fanout import fan_out
from tools.shell.channel import unless_stopped
from tools.shell.command import NotRun
from tools.step import HostResult, Outcome, Plan, StepHandle
from tools.tool import Tool, ToolContext

if TYPE_CHECKING:
    from tools.diagnosis.logs.reading import Located, LogReader
    from tools.diagnosis.logs.reducer import Reduced
    from tools.diagnosis.logs.report import LogReport

_MODEL_BYTES = 8000


class ReadLogsArguments(ToolArguments):
    hosts: Hosts
    source: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=1000),
        Field(description="Path, glob, unit, container or journal"),
    ]
    why: Why
    since: TimeText = Field("", description="30m, 2h, 3d or ISO")
    until: TimeText = ""
    search: Annotated[str, Field(max_length=200)] = ""
    sudo: bool = False

    @field_validator("source", "search")
    @classmethod
    def _one_line(cls, text: str) -> str:
        if "\0" in text or "\n" in text:
            raise ValueError("it cannot hold a NUL or a line end")
        return text

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        now = time.time()
        if self.since and self.until and parse_time(self.since, now) > parse_time(self.until, now):
            raise ValueError("since must be earlier than until")
        return self


class ReadLogs(Tool[ReadLogsArguments]):
    name = "read_logs"
    description = "Read a log of any size as patterns with counts, the new and surging first."
    arguments = ReadLogsArguments

    def __init__(self, context: ToolContext, on_report: Callable[[LogReport], None] = lambda report: None) -> None:
        """`on_report` gets every pattern, of which a result holds only the first."""
        super().__init__(context)
        self._on_report = on_report

    def plan(self, arguments: ReadLogsArguments) -> Plan[ReadLogsArguments]:
        from tools.diagnosis.logs.reducer import reducer
        from tools.diagnosis.logs.sources import is_path
        from tools.policy.files import is_secret

        source = arguments.source
        asked = [f"{name} {value}" for name in ("since", "until", "search") if (value := getattr(arguments, name))]
        plan = Plan(
            arguments,
            self.context.scope.resolve(arguments.hosts),
            arguments.why,
            # A secret file is never read, so it does not make the step a change.
            paths=(source,) if is_path(source) and not is_secret(source) else (),
            sudo=arguments.sudo,
            details=(", ".join([f"The log {source}", *asked]),),
        )
        return replace(plan, probes=(*self._reader(plan).finds, reducer()))

    async def prepare(self, plan: Plan[ReadLogsArguments]) -> Plan[ReadLogsArguments]:
        """Resolves globs and links, so that the rules and the card see the files that will be read."""
        reader, turns = self._reader(plan), asyncio.Semaphore(self.context.concurrency)

        async def locate(host: str) -> Located:
            async with turns:
                return await reader.locate(host)

        located = await asyncio.gather(*map(locate, plan.hosts))
        files = [file for each in located for file in each.files]
        paths = dict.fromkeys([*plan.paths, *(path for file in files for path in (file.path, file.named))])
        reads = dict.fromkeys(each.producer for each in located if each.producer)
        return replace(
            plan,
            paths=tuple(paths),
            probes=(*plan.probes[:-1], *reads, plan.probes[-1]),
            prepared=dict(zip(plan.hosts, located, strict=True)),
        )

    async def execute(self, plan: Plan[ReadLogsArguments], step: StepHandle) -> Outcome:
        from tools.diagnosis.logs.patterns import find_patterns
        from tools.diagnosis.logs.report import LogReport

        reader = self._reader(plan)
        logs: dict[str, Reduced] = {}

        async def read(host: str) -> HostResult:
            located: Located = plan.prepared[host]
            if not located.producer:
                return located.result
            if refusal := step.refusal(host, "read", located.command):
                return HostResult(host, "denied", note=refusal)
            try:
                result, log = await unless_stopped(reader.read(located), step.stop)
            except NotRun:
                return HostResult(host, "cancelled")
            if log:
                logs[host] = log
            return result

        results = await fan_out(plan.hosts, read, step, self.context.concurrency)
        if not logs:
            return Outcome(results)
        patterns = await asyncio.to_thread(find_patterns, {host: logs[host] for host in plan.hosts if host in logs})
        report = LogReport(sum(log.lines for log in logs.values()), patterns, len(plan.hosts) > 1)
        self._on_report(report)
        text = report.text(min(step.budget * 2 // 3, _MODEL_BYTES), f'read_output(step="{step.id}")')
        return Outcome(results, text, views=(report.view(),), full_text=report.whole_text())

    def _reader(self, plan: Plan[ReadLogsArguments]) -> LogReader:
        from tools.diagnosis.logs.reading import LogReader, Query

        given = plan.arguments
        return LogReader(self.context, plan, Query(given.source, given.since, given.until, given.search))
