"""Finds out what interrupted steps came to. It starts nothing again, and a rollout's check only once decided."""

from dataclasses import replace

from getssh.steps import results
from getssh.steps.events import Working
from getssh.steps.proposals import plan_of
from getssh.steps.runner import StepRunner
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall, Toolbox
from sessions.ledger import StepState
from sessions.records import Proposal, Result
from tools.builtin.rollout import Rollout
from tools.builtin.rollout_check import RolloutCheck, after_check
from tools.errors import InvalidCall
from tools.hosts.names import LOCAL
from tools.policy.judge import Policy
from tools.step import HostResult, Mark, Outcome, StepHandle
from tools.tool import ToolContext

_LEAD = "This step was interrupted. This is where it stands; nothing was run again."
_REPLACED = "The container has been replaced, and the record of what happened in it has gone with it."


class Recovery:
    """Settles the steps of a session that have no result, or an unknown one."""

    def __init__(
        self, session: Session, context: ToolContext, policy: Policy, toolbox: Toolbox, steps: StepRunner
    ) -> None:
        self._session = session
        self._context = context
        self._policy = policy
        self._toolbox = toolbox
        self._steps = steps
        self._checked: set[str] = set()

    def interrupted(self) -> list[Proposal]:
        decisions = (state.decision for state in self._session.ledger.unanswered.values())
        return [decision.step for decision in decisions if decision and decision.allowed]

    async def run(self, budget: int, *, again: bool = False) -> None:
        """Each unknown change is looked at once more by itself, so that a dead host does not slow every turn."""
        ledger = self._session.ledger
        unknown = [state for state in ledger.unknown_changes.values() if again or state.id not in self._checked]
        looked_at = []
        for state in [*unknown, *ledger.unanswered.values()]:
            # A step that ran beside this loop may have ended since the list was made.
            unsettled = state.id in ledger.unanswered or state.id in ledger.unknown_changes
            if state.decision and state.decision.allowed and unsettled and state.id not in self._steps.running:
                await self.recover(state, state.decision.step, budget)
                self._checked.add(state.id)
                looked_at.append((state, state.decision.step))
        self._steps.abandon("getssh stopped before it was approved.", recovered=True)
        for state, proposal in looked_at:
            if proposal.tool == Rollout.name and state.hosts_with("unknown") and (again or not self._declined(state)):
                await self._offer_check(state, proposal, budget)

    async def recover(self, state: StepState, proposal: Proposal, budget: int) -> None:
        """Find out what one step came to, following it for as long as it still runs."""
        self._session.emit(Working("recovering"))
        with self._steps.attending(proposal, budget) as step:
            outcome = await self._look(state, proposal, step)
            if state.result is None or _is_news(outcome, state):
                await self._steps.finish(step, self._result(proposal, outcome, budget))

    def _result(self, proposal: Proposal, outcome: Outcome, budget: int) -> Result:
        result = self._steps.seal(proposal.call, proposal.hosts, outcome, budget)
        return replace(result, briefing=results.edit_notice(proposal), recovered=True)

    async def _offer_check(self, state: StepState, proposal: Proposal, budget: int) -> None:
        """A check is the user's command like any other, so it is a step of its own, and needs its own decision."""
        tool, standing = RolloutCheck(self._context), _stored(state)
        unknown = [standing[host] for host in state.hosts_with("unknown") if not self._off_limits(host, proposal)]
        marks = [Mark(mark.host, mark.kind, mark.data) for mark in state.marks]
        rollout = plan_of(proposal, Rollout(self._context), proposal.hosts)
        plan = await tool.plan_for(rollout, StepHandle(state.id, False, lambda mark: None, marks=marks), unknown)
        if plan is None:
            return
        check = PlannedCall(tool, plan, "recovery")
        await self._steps.run(check, budget)
        checked = _stored(self._session.ledger.steps[check.id])
        hosts = tuple(after_check(result, checked.get(host)) for host, result in standing.items())
        outcome = Outcome(hosts, "This rollout was interrupted, and its check has now been tried.")
        if _is_news(outcome, state):
            self._session.write(self._result(proposal, outcome, budget))

    def _declined(self, rollout: StepState) -> bool:
        """Whether the user has said no to this rollout's check. Only /recover asks them again."""
        decisions = (state.decision for state in self._session.ledger.steps.values() if state.decision)
        return any(
            (it.step.tool, it.allowed, it.by) == (RolloutCheck.name, False, "user")
            and it.step.arguments["step"] == rollout.id
            for it in decisions
        )

    async def _look(self, state: StepState, proposal: Proposal, step: StepHandle) -> Outcome:
        tool = self._toolbox.tools.get(proposal.tool)
        if not step.changes:
            hosts = tuple(HostResult(host, "unknown") for host in proposal.hosts)
            return Outcome(hosts, "getssh stopped during this step. It only reads, and can be asked again.", "unknown")
        if tool is None:
            return Outcome(text=f"{_LEAD} This getssh has no {proposal.tool} tool to check it with.", status="unknown")
        if not proposal.hosts:
            outcome = await tool.recover(plan_of(proposal, tool, ()), step)
            return replace(outcome, text=f"{_LEAD}\n{outcome.text or f'Its outcome is {outcome.status}.'}")
        # The receipts of hosts that already have an outcome are gone, so asking them again would prove nothing.
        earlier = _stored(state)
        standing = {host: result for host, result in earlier.items() if result.status != "unknown"}
        marked = {mark.host for mark in step.marks}
        for host in proposal.hosts:
            if host not in standing and host in marked and (reason := self._off_limits(host, proposal)):
                standing[host] = HostResult(host, "unknown", note=f"not checked: {reason}")
        standing |= await self._replaced(proposal, [host for host in proposal.hosts if host not in standing], marked)
        outcome = Outcome()
        if to_ask := tuple(host for host in proposal.hosts if host not in standing):
            self._context.shell.connections.expect(to_ask)
            outcome = await tool.recover(plan_of(proposal, tool, to_ask), step)
        text = outcome.text if not standing else ""
        standing |= {host.host: host for host in outcome.hosts}
        hosts = tuple(
            _best(earlier.get(host), standing.get(host) or HostResult(host, "unknown")) for host in proposal.hosts
        )
        return Outcome(hosts, f"{_LEAD}\n{text}".strip())

    async def _replaced(self, proposal: Proposal, hosts: list[str], marked: set[str]) -> dict[str, HostResult]:
        """Names are reused, and what a container's successor holds says nothing of a step that was begun in it."""
        if not (begun := [host for host in hosts if host in marked and host in proposal.containers]):
            return {}
        shell = self._context.shell
        shell.connections.expect(begun)
        replaced = await shell.containers.replaced({host: proposal.containers[host]["id"] for host in begun})
        return {host: HostResult(host, "unknown", note=_REPLACED) for host in replaced}

    def _off_limits(self, host: str, proposal: Proposal) -> str:
        tool = self._toolbox.tools.get(proposal.tool)
        try:
            if not (host == LOCAL and tool and tool.may_name_local):
                self._context.scope.resolve([host])
        except InvalidCall:
            return "the host is no longer in this session's scope"
        command = proposal.commands.get("command", "")
        return (
            self._policy.denial([host], command=command, path=proposal.path, sudo=proposal.sudo, tool=proposal.tool)
            or ""
        )


def _stored(state: StepState) -> dict[str, HostResult]:
    return {host.host: results.as_host_result(host) for host in state.result.hosts} if state.result else {}


def _best(earlier: HostResult | None, now: HostResult) -> HostResult:
    """What was seen of a command holds, though its receipt is gone by now or its host is out of reach."""
    if earlier is None or earlier.exit is None or now.exit is not None:
        return now
    return earlier if now.status == "unknown" else replace(now, exit=earlier.exit)


def _is_news(outcome: Outcome, earlier: StepState) -> bool:
    """Whether anything that was unknown is now known: a host's outcome, or at least its command's."""
    if not outcome.hosts:
        return outcome.status != "unknown"
    unknown = {host: result for host, result in _stored(earlier).items() if result.status == "unknown"}
    return any(
        now.status != "unknown" or now.exit != unknown[now.host].exit for now in outcome.hosts if now.host in unknown
    )
