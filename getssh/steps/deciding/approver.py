"""Gets a decision on a plan: from a rule, a flag, a grant or the user. It runs nothing but a tool's fixed reads."""

import contextlib
from dataclasses import replace
from typing import Any

from getssh import paths
from getssh.errors import UsageError
from getssh.knowledge.library import Library
from getssh.options import Allow
from getssh.steps.deciding.agenda import MAX_PREVIEWS, Agenda
from getssh.steps.deciding.containers import StepContainers
from getssh.steps.deciding.grants import Grant, Grants, can_be_granted
from getssh.steps.deciding.repeats import repeat_warning, running_beside
from getssh.steps.events import Notice, Working
from getssh.steps.frontend import Answer, Approve, Deny, Edit, Frontend, Listed, Question
from getssh.steps.proposals import propose, without_secrets
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall, Toolbox
from sessions.records import DecidedBy, Decision, Proposal
from tools.errors import InvalidCall
from tools.hosts.names import fold
from tools.output.clipping import clip
from tools.policy.judge import PolicyRuling, decide, literal_rules
from tools.shell.channel import unless_stopped
from tools.shell.command import NotRun
from tools.step import Plan
from tools.tool import ToolContext, as_json

NOBODY_TO_ASK = "It needs approval, and there is nobody to ask."
NOTES_ON_CARD = 1500
_OWN_FILES = "This touches getssh's own config, notes or runbooks, which steer every later session."
_HAS_CHANGED = "It has changed since you approved it with an earlier step."


class Withdrawn(Exception):
    """A question that was taken back or never put, because the user wrote to the model."""


class Approver:
    """Decides each step, asking the user where no rule, flag or grant does."""

    def __init__(
        self,
        session: Session,
        context: ToolContext,
        toolbox: Toolbox,
        library: Library,
        frontend: Frontend,
        allow: Allow,
    ) -> None:
        self._session = session
        self._context = context
        self._toolbox = toolbox
        self._policy = context.policy
        self._library = library
        self._frontend = frontend
        self._allow = allow
        self._containers = StepContainers(context, toolbox)
        self.grants = Grants(context.scope.inventory.container)

    def is_read(self, planned: PlannedCall) -> bool:
        return _touches_nothing(planned) or self._policy.judge(planned.plan, planned.tool.name).risk == "read"

    async def decide(self, planned: PlannedCall, agenda: Agenda | None = None) -> tuple[Plan[Any], Decision]:
        """The decision, and the plan that it is about, which the user may have edited. Raises `Withdrawn`."""
        agenda = agenda or Agenda([planned])
        if planned.id in agenda.struck:
            return planned.plan, self._decision(self._judge(planned)[0], False, "user")
        self._context.shell.connections.expect(planned.plan.hosts)
        while True:
            planned = await self._prepared(planned)
            step, ruling = self._judge(planned, agenda)
            if ruling.action in ("allow", "deny"):
                return planned.plan, self._decision(step, ruling.action == "allow", ruling.by, ruling.why)
            if not self._frontend.available:
                return planned.plan, self._decision(step, False, "default", f"{ruling.why} {NOBODY_TO_ASK}".strip())
            warned = self._repeat_warning(step)
            question = await self._with_other_steps(self._question(planned, step, ruling), planned, agenda)
            match answer := await self._ask(question, agenda):
                case Approve() if not warned and self._repeat_warning(step):
                    continue  # the user ran the same thing while the card waited
                case Approve() if replaced := await self._containers.replaced(step):
                    self._session.emit(
                        Notice(f"{fold(replaced)[:300]} was replaced meanwhile, so you are asked again.")
                    )
                case Approve():
                    self._take_approval(question, answer, agenda)
                    return planned.plan, self._decision(step, True, "user")
                case Deny(note):
                    return planned.plan, self._decision(step, False, "user", note)
                case Edit(changes):
                    planned = self._edited(planned, step, changes)

    def refusal(self, planned: PlannedCall, host: str, part: str, command: str) -> str:
        """Why a running step may not start this command, if so. Beyond its plan it may only read, within the rules."""
        plan = planned.plan
        if host not in plan.hosts:
            return "The step was not decided for this host."
        if part in plan.commands or command in plan.commands.values():
            return ""
        extra = self._policy.judge_probe(host, command, sudo=plan.sudo, tool=planned.tool.name)
        if extra.denial:
            return f"Not run: {extra.denial}."
        return "" if extra.risk == "read" else "Not run: the step's plan did not list this command."

    async def _prepared(self, planned: PlannedCall) -> PlannedCall:
        """A step that cannot be allowed gets no fixed reads either."""
        action = self._judge(planned)[1].action
        if _touches_nothing(planned) or action == "deny" or (action != "allow" and not self._frontend.available):
            return planned
        if self._containers.among(planned.plan):
            self._session.emit(Working("preparing"))
            planned = await self._containers.settle(planned)
            if planned.plan.problem or self._judge(planned)[1].action == "deny":
                return planned
        if planned.plan.paths or planned.plan.service:
            self._session.emit(Working("preparing"))
        plan = await planned.tool.prepare(planned.plan)
        if plan.hosts != planned.plan.hosts:
            self._context.scope.require(plan.hosts)
        return replace(planned, plan=plan)

    def _judge(self, planned: PlannedCall, agenda: Agenda | None = None) -> tuple[Proposal, PolicyRuling]:
        plan, name = planned.plan, planned.tool.name
        if _touches_nothing(planned):
            ruling = self._policy.restriction_on(name) or PolicyRuling("allow", "default")
            return Proposal(planned.id, name, as_json(plan.arguments), why=plan.why), ruling
        # All that is left of a step with a problem is to tell the model what was found in the file.
        assessment = self._policy.judge(replace(plan, writes=False, commands={}) if plan.problem else plan, name)
        step = propose(planned.id, name, plan, assessment, self._context.scope.inventory)
        step = replace(self._containers.described(step, plan), own=planned.starter != "model", edited=planned.edited)
        step = replace(step, details=(*step.details, *self._notes_for(step)))
        cautions = (self._repeat_warning(step), plan.caution)
        warning = " ".join(filter(None, cautions)) or self._caution(planned, step)
        sources = plan.source.hosts if plan.source else ()
        granted = self.grants.cover_reads((*step.hosts, *sources) or (step.service,))
        allow = "reads" if self._allow == "changes" and planned.tool.may_destroy else self._allow
        ruling = decide(assessment, allow=allow, granted=granted, repeat=bool(warning))
        if ruling.action == "deny":
            return replace(step, diffs={}, details=()), ruling  # a symlink may have led to a denied file
        if planned.starter == "exec":
            return step, PolicyRuling("allow", "user")
        if warning:
            return step, replace(ruling, why=warning)
        return step, self._by_circumstance(planned, step, ruling, agenda or Agenda([planned]))

    def _repeat_warning(self, step: Proposal) -> str:
        return repeat_warning(step, self._session.ledger, self._context.masker)

    def _notes_for(self, step: Proposal) -> list[str]:
        """What the user has written about the hosts of a change. Long notes are cut, to keep the step in sight."""
        notes = self._library.notes.covering(step.hosts if step.risk != "read" else (), self._context.scope.inventory)
        shown = [f"Notes on {name}: {clip(text, NOTES_ON_CARD // len(notes) + 200)}" for name, text in notes.items()]
        return shown if len(shown) <= 5 else [*shown[:5], f"There are also notes on {fold(list(notes)[5:])}."]

    def _caution(self, planned: PlannedCall, step: Proposal) -> str:
        """A model that could write to the config unasked could give itself orders and permissions."""
        if planned.starter != "model" or step.risk == "read":
            return ""
        named = (*(planned.plan.paths if planned.plan.writes else ()), *step.commands.values())
        return _OWN_FILES if any(map(self._library.steers_getssh, named)) else ""

    def _by_circumstance(
        self, planned: PlannedCall, step: Proposal, ruling: PolicyRuling, agenda: Agenda
    ) -> PolicyRuling:
        """The policy's ruling, given who started the step and what the user has already seen and said."""
        plain_question = ruling.action == "ask" and not ruling.why
        if plain_question and self.grants.cover_command(step):
            ruling = PolicyRuling("allow", "user", "this command is allowed on these hosts")
        unseen = planned.edited or planned.starter == "menu" or (agenda.set_aside and step.risk != "read")
        if unseen and step != agenda.approved.get(step.call):
            return PolicyRuling("ask", "user") if ruling.action == "allow" else ruling
        if shown := agenda.approved.get(step.call):
            if step == shown:
                return PolicyRuling("allow", "user")
            return ruling if ruling.why and ruling.action != "allow" else PolicyRuling("ask", "user", _HAS_CHANGED)
        if plain_question and planned.starter == "typed" and (step.risk == "read" or len(step.hosts) == 1):
            return PolicyRuling("allow", "user")
        return ruling

    def _question(self, planned: PlannedCall, step: Proposal, ruling: PolicyRuling) -> Question:
        confirmation = ""
        if ruling.action == "confirm":
            confirmation = step.hosts[0] if len(step.hosts) == 1 else f"{len(step.hosts)} hosts"
        warning = "" if ruling.why == step.reason else ruling.why
        grantable = can_be_granted(step) and not warning
        return Question(
            step,
            confirmation,
            warning,
            can_grant_reads=step.risk == "read" and not warning,
            can_grant_command=grantable,
            rules=self._rules_text(planned) if grantable else "",
            beside=running_beside(step, self._session.ledger),
        )

    def _rules_text(self, planned: PlannedCall) -> str:
        from getssh.config.edit import rules_as_toml

        rules = literal_rules(planned.plan, self._policy.judge(planned.plan, planned.tool.name), planned.tool.name)
        text = "" if isinstance(rules, str) else rules_as_toml(rules)
        return text if self._context.masker.mask(text) == text else ""  # the config is no place for a secret

    def _save_rules(self, text: str) -> None:
        from getssh.config.edit import save_rules

        try:
            save_rules(text)
            self._session.emit(Notice(f"Saved the rule in {paths.config_file()}."))
        except UsageError as error:
            self._session.emit(Notice(f"The rule was not saved, and holds for this session only. {error}"))

    async def _with_other_steps(self, question: Question, planned: PlannedCall, agenda: Agenda) -> Question:
        before, after = agenda.around(planned)
        earlier = []
        for call in before:
            state = self._session.ledger.steps[call.id]
            step = state.decision.step if state.decision else self._judge(call)[0]
            earlier.append(Listed(step, state.result.status if state.result else "running"))
        later = [await self._preview(call, agenda) for call in after[:MAX_PREVIEWS]]
        unlisted, returned = len(after) - len(later), agenda.set_aside and not before
        return replace(question, earlier=tuple(earlier), later=tuple(later), unlisted=unlisted, returned=returned)

    async def _preview(self, planned: PlannedCall, agenda: Agenda) -> Listed:
        """A later step as it would be judged now. It is judged anew when its turn comes."""
        if planned.id not in agenda.previews:
            prepared = await self._prepared(planned)
            step, ruling = self._judge(prepared, agenda)
            standing = {"allow": "unasked", "deny": "denied", "confirm": "own"}.get(ruling.action, "asks")
            alone = standing == "asks" and (ruling.why or prepared.plan.problem or step.risk == "destructive")
            agenda.previews[planned.id] = Listed(step, "own" if alone else standing)
        listed = agenda.previews[planned.id]
        answered = "struck" if planned.id in agenda.struck else "approved" if planned.id in agenda.approved else ""
        return replace(listed, standing=answered or listed.standing)

    async def _ask(self, question: Question, agenda: Agenda) -> Answer:
        if not agenda.message_waiting.is_set():
            with contextlib.suppress(NotRun):
                return await unless_stopped(self._frontend.approve(question), agenda.message_waiting)
            agenda.withdrawn = True
        raise Withdrawn

    def _take_approval(self, question: Question, answer: Approve, agenda: Agenda) -> None:
        step = question.step
        agenda.answered.add(step.call)
        agenda.struck.update(answer.struck)
        shown = (listed.step for listed in question.later if listed.standing == "asks")
        agenda.approved |= {later.call: later for later in shown if later.call in answer.also}
        if answer.grant_reads or (answer.grant == "all_reads" and step.containers):
            self.grants.add(Grant(step.hosts or (step.service,)))
        if answer.grant == "all_reads":
            self.grants.add(Grant(None))
        elif answer.grant and question.can_grant_command:
            self.grants.add(Grant.for_command(step))
        if answer.grant == "rule" and question.rules:
            self._save_rules(question.rules)

    def _edited(self, planned: PlannedCall, step: Proposal, changes: dict[str, str | float]) -> PlannedCall:
        try:
            return replace(planned, plan=self._toolbox.plan(planned.tool.name, step.arguments | changes), edited=True)
        except InvalidCall as error:
            self._session.emit(Notice(f"The edit was not taken. {error}"))
            return planned

    def _decision(self, step: Proposal, allowed: bool, by: DecidedBy, note: str = "") -> Decision:
        masker = self._context.masker
        return Decision(without_secrets(step, masker), allowed, by, masker.mask(note))


def _touches_nothing(planned: PlannedCall) -> bool:
    plan = planned.plan
    return not (planned.tool.needs_decision or plan.hosts or plan.service or plan.says_what_it_does or plan.writes)
