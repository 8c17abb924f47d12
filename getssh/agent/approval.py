"""Gets a decision on a plan: from a rule, a flag, a grant or the user. It runs nothing but a tool's fixed reads."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from getssh.agent.events import Notice, Working
from getssh.agent.frontend import Approve, Deny, Edit, Frontend, Question
from getssh.agent.proposals import propose, without_secrets
from getssh.agent.repeats import repeat_warning
from getssh.agent.session import Session
from getssh.agent.toolbox import replan
from getssh.options import Allow
from sessions.records import DecidedBy, Decision, Proposal
from tools.base import InvalidCall, Plan, Tool, Workbench
from tools.policy.judge import Policy, Ruling, decide

Starter = Literal["model", "typed", "menu", "exec"]
"""Who started a step: the model; the user, by typing a command or by choosing /undo or /continue; or `getssh exec`."""

NOBODY_TO_ASK = "It needs approval, and there is nobody to ask."


@dataclass(frozen=True)
class Candidate:
    call: str
    tool: Tool[Any]
    plan: Plan[Any]
    starter: Starter = "model"
    edited: bool = False


class Approver:
    def __init__(self, session: Session, bench: Workbench, policy: Policy, frontend: Frontend, allow: Allow) -> None:
        self._session = session
        self._bench = bench
        self._policy = policy
        self._frontend = frontend
        self._allow = allow
        self._reads_granted: set[str] = set()

    def is_read(self, candidate: Candidate) -> bool:
        return not candidate.tool.needs_decision or self._policy.judge(candidate.plan).risk == "read"

    async def decide(self, candidate: Candidate) -> tuple[Plan[Any], Decision]:
        """The plan as it was decided on, which the user may have edited."""
        if not candidate.tool.needs_decision:
            arguments = candidate.plan.arguments.model_dump(mode="json", exclude_defaults=True)
            step = Proposal(candidate.call, candidate.tool.name, arguments, why=candidate.plan.why)
            return candidate.plan, Decision(step, allowed=True, by="default")
        while True:
            candidate = await self._prepared(candidate)
            step, ruling = self._judge(candidate)
            if ruling.action in ("allow", "deny"):
                return candidate.plan, self._decision(step, ruling.action == "allow", ruling.by, ruling.why)
            if not self._frontend.available:
                return candidate.plan, self._decision(step, False, "default", f"{ruling.why} {NOBODY_TO_ASK}".strip())
            match await self._frontend.approve(self._question(step, ruling)):
                case Approve(grant_reads):
                    self._reads_granted.update(step.hosts if grant_reads else ())
                    return candidate.plan, self._decision(step, True, "user")
                case Deny(note):
                    return candidate.plan, self._decision(step, False, "user", note)
                case Edit(changes):
                    candidate = self._edited(candidate, step, changes)

    async def _prepared(self, candidate: Candidate) -> Candidate:
        """A step that cannot be allowed gets no fixed reads either."""
        action = self._judge(candidate)[1].action
        if not candidate.plan.paths or action == "deny" or (action != "allow" and not self._frontend.available):
            return candidate
        self._session.emit(Working("preparing"))
        return replace(candidate, plan=await candidate.tool.prepare(candidate.plan))

    def _judge(self, candidate: Candidate) -> tuple[Proposal, Ruling]:
        plan = candidate.plan
        # All that is left of a step with a problem is to tell the model what was found in the file.
        verdict = self._policy.judge(replace(plan, writes=False, commands={}) if plan.problem else plan)
        step = propose(candidate.call, candidate.tool.name, plan, verdict, self._bench.scope.inventory)
        step = replace(step, own=candidate.starter != "model", edited=candidate.edited)
        warning = repeat_warning(step, self._session.ledger, self._bench.masker)
        granted = bool(step.hosts) and self._reads_granted.issuperset(step.hosts)
        ruling = decide(verdict, allow=self._allow, granted=granted, repeat=bool(warning))
        if ruling.action == "deny":
            return replace(step, diffs={}, details=()), ruling  # a symlink may have led to a denied file
        if candidate.starter == "exec":
            return step, Ruling("allow", "user", "")
        if warning:
            return step, replace(ruling, why=warning)
        if ruling.action == "allow" and (candidate.edited or candidate.starter == "menu"):
            return step, Ruling("ask", "user", "")  # the user has yet to see it
        plainly_meant = candidate.starter == "typed" and (step.risk == "read" or len(step.hosts) == 1)
        if plainly_meant and ruling.action == "ask" and not ruling.why and not candidate.edited:
            return step, Ruling("allow", "user", "")
        return step, ruling

    def _question(self, step: Proposal, ruling: Ruling) -> Question:
        confirmation = ""
        if ruling.action == "confirm":
            confirmation = step.hosts[0] if len(step.hosts) == 1 else f"{len(step.hosts)} hosts"
        warning = "" if ruling.why == step.reason else ruling.why
        return Question(step, confirmation, warning, step.risk == "read" and bool(step.hosts) and not warning)

    def _edited(self, candidate: Candidate, step: Proposal, changes: dict[str, str | float]) -> Candidate:
        try:
            return replace(candidate, plan=replan(candidate.tool, step.arguments | changes), edited=True)
        except InvalidCall as error:
            self._session.emit(Notice(f"The edit was not taken. {error}"))
            return candidate

    def _decision(self, step: Proposal, allowed: bool, by: DecidedBy, note: str = "") -> Decision:
        masker = self._bench.masker
        return Decision(without_secrets(step, masker), allowed, by, masker.mask(note))
