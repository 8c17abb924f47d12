"""The tools that need the journal or the provider, which the tools package cannot import."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import BaseModel, Field

from getssh.agent import recap
from getssh.agent.fitting import last_that_fit
from getssh.terminal_text import printable
from providers.base import Provider
from sessions.steps import Ledger
from tools.base import Outcome, Plan, Step, Tool, Workbench
from tools.clipping import clip


class StepSearch(BaseModel):
    search: str = ""
    skip: int = Field(default=0, ge=0, description="newest to skip")


class ListSteps(Tool[StepSearch]):
    name = "list_steps"
    description = "Look up this session's earlier steps and their outcomes."
    arguments = StepSearch
    needs_decision: ClassVar[bool] = False

    def __init__(self, bench: Workbench, ledger: Ledger) -> None:
        super().__init__(bench)
        self._ledger = ledger

    def plan(self, arguments: StepSearch) -> Plan[StepSearch]:
        return Plan(arguments)

    async def execute(self, plan: Plan[StepSearch], step: Step) -> Outcome:
        wanted = plan.arguments.search.casefold()
        on_hosts = (step for step in self._ledger.steps.values() if step.result and step.result.hosts)
        lines = [line for line in map(recap.step_line, on_hosts) if wanted in line.casefold()]
        shown = last_that_fit(lines[: max(0, len(lines) - plan.arguments.skip)], self.bench.budget - 100)
        return Outcome(text="\n".join([f"{len(shown)} of {len(lines)} matching steps, oldest first:", *shown]))


class Query(BaseModel):
    query: str = Field(min_length=1, max_length=400)


class WebSearch(Tool[Query]):
    name = "web_search"
    description = "Search the web. Leave host names and private details out of the query."
    arguments = Query

    def __init__(self, bench: Workbench, provider: Callable[[], Provider]) -> None:
        super().__init__(bench)
        self._provider = provider

    def plan(self, arguments: Query) -> Plan[Query]:
        details = (f"Query: {arguments.query}", f"Sent to {self._provider().origin.endpoint}")
        return Plan(arguments, details=details)

    async def execute(self, plan: Plan[Query], step: Step) -> Outcome:
        sources = await self._provider().search(plan.arguments.query)
        share = self.bench.budget // max(1, len(sources))
        found = (printable(f"{source.title}\n{source.url}\n{source.snippet}") for source in sources)
        return Outcome(text="\n\n".join(clip(self.bench.masker.mask(text), share) for text in found) or "No results.")
