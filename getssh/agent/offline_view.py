"""The session as the offline provider sees it. A model reads the same things as prose, in its messages."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from getssh.steps.executor import Executor
from providers.offline.surroundings import Found, HostAnswer, Step
from sessions.ledger import StepState
from sessions.records import HostOutput, Prompt, Replied, Result
from tools.errors import InvalidCall
from tools.hosts.names import fold
from tools.views import Findings

_LONGEST_HOST_LIST = 300


class OfflineView:
    """The `Surroundings` of a real session."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    @property
    def hosts(self) -> tuple[str, ...]:
        return self._executor.context.scope.hosts

    @property
    def targeted(self) -> bool:
        return self._executor.context.scope.chosen is not None

    @property
    def prompts(self) -> Sequence[str]:
        return [record.text for record in self._executor.session.journal.records if isinstance(record, Prompt)]

    @property
    def piped(self) -> bool:
        records = reversed(self._executor.session.journal.records)
        return bool(next((record.piped for record in records if isinstance(record, Prompt)), ""))

    @property
    def steps(self) -> Sequence[Step]:
        session = self._executor.session
        turn = takewhile(lambda record: not isinstance(record, Prompt), reversed(session.journal.records))
        replies = [it.reply for it in turn if isinstance(it, Replied) and it.reply.origin.protocol == "offline"]
        return [self._step(session.ledger.steps[call.id]) for reply in reversed(replies) for call in reply.calls]

    def resolve(self, name: str) -> tuple[str, ...]:
        scope = self._executor.context.scope
        # Most words are no host, and a refusal takes long to word in a large inventory.
        if name.isalpha() and name.lower() not in " ".join(scope.hosts).lower() and not scope.inventory.members(name):
            return ()
        try:
            return scope.resolve([name])
        except InvalidCall:
            return ()

    def is_known(self, name: str) -> bool:
        return name.lower() in map(str.lower, self._executor.context.scope.inventory.names())

    def fold(self, hosts: Sequence[str]) -> str:
        names = fold(hosts)
        return names if len(names) <= _LONGEST_HOST_LIST else f"{names[:_LONGEST_HOST_LIST]}... ({len(hosts)} hosts)"

    def _step(self, state: StepState) -> Step:
        result, decision = state.result, state.decision
        if not result:
            return Step("")
        answers = [
            HostAnswer(self.fold([it.host for it in group]), group[0].status, group[0].output, group[0].note)
            for group in _agreeing(result)
        ]
        step = Step(result.status, result.report, answers)
        if decision:
            step = replace(step, edited=decision.step.edited, by_rule=decision.by == "rule")
            hosts = tuple(decision.step.hosts)
            asks_again = decision.by == "user" and not self._executor.grants.cover_reads(hosts)
            step = replace(step, hosts=hosts, sudo=decision.step.sudo, asks_again=asks_again)
        if not (view := next((view for view in result.views if isinstance(view, Findings)), None)):
            return step
        return replace(
            step,
            title=view.title,
            findings=[
                Found(it.where, it.severity, it.summary, it.evidence, it.next, it.command, it.inferred)
                for it in view.findings
            ],
            changes=[f"{it.at} {it.where}: {it.summary}" for it in view.changes],
            unchecked=[f"{it.where}: {it.what}: {it.why}" for it in view.unchecked],
        )


def _agreeing(result: Result) -> list[list[HostOutput]]:
    """To the letter, since the answer quotes one host for all. Failures come first."""
    alike: dict[tuple[str, str, str], list[HostOutput]] = {}
    for host in result.hosts:
        alike.setdefault((host.status, host.output, host.note), []).append(host)
    return sorted(alike.values(), key=lambda group: (group[0].status == "ok", -len(group)))
