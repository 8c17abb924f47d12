"""Settles which containers a step is about, before it is decided: for the rules, the card and the journal."""

from dataclasses import replace
from typing import Any

from getssh.steps.toolbox import PlannedCall, Toolbox
from sessions.ledger import Ledger
from sessions.records import Proposal
from tools.builtin.run import Run
from tools.errors import InvalidCall
from tools.hosts.containers import Container
from tools.hosts.names import fold
from tools.step import Plan
from tools.tool import ToolContext, as_json


class StepContainers:
    """Costs nothing, and loads nothing, until a step names a container."""

    def __init__(self, context: ToolContext, toolbox: Toolbox) -> None:
        self._context = context
        self._toolbox = toolbox

    def among(self, plan: Plan[Any]) -> list[str]:
        hosts = (*plan.hosts, *(plan.source.hosts if plan.source else ()))
        return list(filter(self._context.scope.inventory.container, hosts))

    async def settle(self, planned: PlannedCall) -> PlannedCall:
        """Looks each one up, and plans the step anew for what its globs now stand for."""
        plan, scope = planned.plan, self._context.scope
        if not (listings := await self._context.shell.containers.look(self.among(plan))):
            return planned
        try:
            with scope.knowing(listings):
                if isinstance(planned.tool, Run):  # the user's own command has input and a timeout to keep
                    return replace(planned, plan=replace(plan, hosts=scope.resolve(plan.arguments.hosts)))
                return replace(planned, plan=self._toolbox.plan(planned.tool.name, as_json(plan.arguments)))
        except InvalidCall as error:
            return replace(planned, plan=replace(plan, problem=str(error), probes=("true",)))

    def described(self, step: Proposal, plan: Plan[Any]) -> Proposal:
        """With the identity of each container that has been found, and a line on each way in."""
        identities, ways = {}, dict[str, list[str]]()
        production = set(step.production)
        for name in self.among(plan):
            if found := self._context.shell.containers.known(name):
                inside = found.container
                identities[name] = {"id": found.identity, **({"context": inside.context} if inside.context else {})}
                if self._context.scope.inventory.settings(str(inside)).production:  # a pod's default container may be
                    production.add(name)
                ways.setdefault(self._way_into(inside), []).append(inside.host)
        if not identities:
            return step
        step = replace(step, production=tuple(host for host in step.hosts if host in production))
        lines = (way.replace("HOSTS", fold(hosts), 1) for way, hosts in ways.items())
        return replace(step, containers=identities, details=(*step.details, *lines))

    async def replaced(self, step: Proposal) -> list[str]:
        """Those whose names have passed to other containers since the step was described."""
        if not step.containers:
            return []
        return await self._context.shell.containers.replaced({name: it["id"] for name, it in step.containers.items()})

    def _way_into(self, inside: Container) -> str:
        way = f"Through {'sudo ' * inside.sudo}{inside.program[0]} exec on HOSTS"
        current = self._context.shell.containers.current_contexts.get(inside.host, inside.context)
        if not inside.context:
            return way
        return f"{way}, in the context {inside.context}" + (
            f" (not kubectl's current one, {current})" if current and current != inside.context else ""
        )


def contexts_of(ledger: Ledger, context: ToolContext) -> dict[str, str]:
    """By host, the kubectl context that a resumed session last used."""
    inventory, found = context.scope.inventory, dict[str, str]()
    for decision in filter(None, (state.decision for state in ledger.steps.values())):
        for name, identity in decision.step.containers.items():
            if "context" in identity and (inside := inventory.container(name)):
                theirs = inventory.ansible_host(name)
                found |= {} if theirs and theirs.context else {inside.host: identity["context"]}
    return found
