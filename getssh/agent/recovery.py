"""Finds out what interrupted steps came to. It only ever looks: nothing is started again."""

from dataclasses import replace

from getssh.agent import results
from getssh.agent.events import Working
from getssh.agent.proposals import plan_of
from getssh.agent.session import Session
from getssh.agent.steps import StepRunner
from getssh.agent.toolbox import Toolbox
from sessions.records import Proposal
from sessions.steps import StepState
from tools.base import HostResult, InvalidCall, Outcome, Step, Workbench
from tools.policy.judge import Policy


class Recovery:
    def __init__(self, session: Session, bench: Workbench, policy: Policy, toolbox: Toolbox, steps: StepRunner) -> None:
        self._session = session
        self._bench = bench
        self._policy = policy
        self._toolbox = toolbox
        self._steps = steps
        self._checked: set[str] = set()

    def interrupted(self) -> list[Proposal]:
        decisions = (state.decision for state in self._session.ledger.unanswered.values())
        return [decision.step for decision in decisions if decision and decision.allowed]

    async def run(self, *, again: bool = False) -> None:
        """Each unknown change is looked at once more by itself, so that a dead host does not slow every turn."""
        ledger = self._session.ledger
        unknown = [state for state in ledger.unknown_changes.values() if again or state.id not in self._checked]
        for state in [*unknown, *ledger.unanswered.values()]:
            if state.decision and state.decision.allowed:
                await self._recover(state, state.decision.step)
                self._checked.add(state.id)
        self._steps.abandon("getssh stopped before it was approved.", recovered=True)

    async def _recover(self, state: StepState, proposal: Proposal) -> None:
        self._session.emit(Working("recovering"))
        with self._steps.watching(proposal) as step:
            outcome = await self._look(state, proposal, step)
            found = {host.host for host in outcome.hosts if host.status != "unknown"}
            if state.result is None or found.intersection(state.hosts_with("unknown")):
                result = results.of_outcome(state.id, outcome, self._bench.budget)
                await self._steps.finish(step, replace(result, briefing=results.edit_notice(proposal), recovered=True))

    async def _look(self, state: StepState, proposal: Proposal, step: Step) -> Outcome:
        if not step.changes or not proposal.hosts:
            hosts = tuple(HostResult(host, "unknown") for host in proposal.hosts)
            return Outcome(
                hosts, "getssh stopped during this step. It changes no host, and can be asked again.", "unknown"
            )
        # The receipts of hosts that already have an outcome are gone, so asking them again would prove nothing.
        known = {host.host: host for host in state.result.hosts if host.status != "unknown"} if state.result else {}
        standing = {name: results.as_host_result(host) for name, host in known.items()}
        marked = {mark.host for mark in step.marks}
        for host in proposal.hosts:
            if host not in known and host in marked and (reason := self._off_limits(host, proposal)):
                standing[host] = HostResult(host, "unknown", note=f"not checked: {reason}")
        outcome = Outcome()
        if to_ask := tuple(host for host in proposal.hosts if host not in standing):
            self._bench.shell.connections.expect(to_ask)
            tool = self._toolbox.tools[proposal.tool]
            outcome = await tool.recover(plan_of(proposal, tool, to_ask), step)
        text = outcome.text if not standing else ""
        standing |= {host.host: host for host in outcome.hosts}
        lead = "This step was interrupted. This is where it stands; nothing was run again."
        return Outcome(tuple(standing[host] for host in proposal.hosts), f"{lead}\n{text}".strip())

    def _off_limits(self, host: str, proposal: Proposal) -> str:
        try:
            self._bench.scope.resolve([host])
        except InvalidCall:
            return "the host is no longer in this session's scope"
        command = proposal.commands.get("command", "")
        return self._policy.denial([host], command=command, path=proposal.path, sudo=proposal.sudo) or ""
