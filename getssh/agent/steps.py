"""Takes a step from plan to result: decide, write it down, run, write down what came of it."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from getssh.agent import results
from getssh.agent.approval import Approver, Candidate
from getssh.agent.events import Output, Progress
from getssh.agent.introductions import Introductions
from getssh.agent.session import Session
from getssh.agent.toolbox import Toolbox
from providers.base import ProviderError
from providers.blocks import ToolCall
from sessions.journal import StorageError
from sessions.records import Marked, Proposal, Result
from tools.base import HostResult, InvalidCall, Mark, Outcome, Plan, Step, Tool, Workbench
from tools.clipping import size

CLEAN_UP_SECONDS = 10


class Stopped(Exception):
    """The user stopped a step, which has its result. The turn ends here."""


class StepRunner:
    def __init__(
        self,
        session: Session,
        bench: Workbench,
        toolbox: Toolbox,
        approver: Approver,
        introductions: Introductions | None,
    ) -> None:
        self._session = session
        self._bench = bench
        self._toolbox = toolbox
        self._approver = approver
        self._introductions = introductions
        self.running: tuple[Proposal, Step] | None = None

    async def run_calls(self, calls: Sequence[ToolCall]) -> None:
        """In order, one at a time."""
        all_ok = True
        for call in calls:
            try:
                candidate = self._candidate(call)
            except InvalidCall as error:
                self._session.write(results.without_running(call.id, "invalid", (), str(error)))
            else:
                if all_ok or self._approver.is_read(candidate):
                    await self.run(candidate)
                else:
                    why = "an earlier call in the same reply did not succeed."
                    self._session.write(results.not_started(call.id, candidate.plan.hosts, why))
            result = self._session.ledger.steps[call.id].result
            all_ok = all_ok and result is not None and result.status == "ok"

    async def run(self, candidate: Candidate) -> None:
        self._bench.shell.connections.expect(candidate.plan.hosts)
        plan, decision = await self._approver.decide(candidate)
        proposal = decision.step
        try:
            self._session.write(decision)
        except StorageError:
            self._session.emit(results.not_started(proposal.call, plan.hosts, "it could not be written down first."))
            raise
        if not decision.allowed:
            self._session.write(results.denied(decision))
        elif plan.problem:
            self._session.write(results.without_running(proposal.call, "failed", plan.hosts, plan.problem))
        else:
            with self.watching(proposal) as step:
                outcome = await self._execute(candidate.tool, replace(plan, timeout=proposal.timeout), step)
                await self.finish(step, await self._briefed(proposal, outcome, step))

    def abandon(self, why: str, *, recovered: bool = False) -> None:
        """Answer the calls that were never allowed, so that the next request is valid."""
        for state in list(self._session.ledger.unanswered.values()):
            if state.decision and not state.decision.allowed:
                self._session.write(replace(results.denied(state.decision), recovered=recovered))
            elif state.call and not state.decision:
                hosts: tuple[str, ...] = ()
                with contextlib.suppress(InvalidCall):
                    hosts = self._candidate(state.call).plan.hosts
                self._session.write(replace(results.not_started(state.id, hosts, why), recovered=recovered))

    @contextlib.contextmanager
    def watching(self, proposal: Proposal) -> Iterator[Step]:
        """A step wired to the journal and the screen, which the user can stop or pause meanwhile."""
        call, session = proposal.call, self._session
        step = Step(
            call,
            changes=proposal.risk != "read",
            save_mark=lambda mark: session.write(Marked(call, mark.host, mark.kind, mark.data)),
            on_output=lambda host, text: session.emit(Output(call, host, text)),
            on_progress=lambda host, state: session.emit(Progress(call, host, state)),
            marks=[Mark(mark.host, mark.kind, mark.data) for mark in session.ledger.steps[call].marks],
        )
        self.running = (proposal, step)
        try:
            yield step
        finally:
            self.running = None
        if step.stop.is_set():
            raise Stopped

    async def finish(self, step: Step, result: Result) -> None:
        """Receipts go only once the journal holds what they said."""
        self.running = None
        try:
            self._session.write(result)
        except StorageError:
            self._session.emit(result)
            raise
        if step.marks:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CLEAN_UP_SECONDS):
                    await self._bench.shell.forget(step)

    def _candidate(self, call: ToolCall) -> Candidate:
        conversation = self._session.history.conversation
        return Candidate(call.id, *self._toolbox.plan_call(call, conversation.tools if conversation else ()))

    async def _execute(self, tool: Tool[Any], plan: Plan[Any], step: Step) -> Outcome:
        try:
            return await tool.execute(plan, step)
        except InvalidCall as error:
            return Outcome(text=str(error), status="invalid")
        except ProviderError as error:
            return Outcome(text=f"{error.code}: {error}", status="failed")
        except StorageError:
            launched = {mark.host for mark in step.marks}
            hosts = tuple(HostResult(host, "unknown" if host in launched else "not_started") for host in plan.hosts)
            self._session.emit(results.of_outcome(step.id, Outcome(hosts), self._bench.budget))
            raise

    async def _briefed(self, proposal: Proposal, outcome: Outcome, step: Step) -> Result:
        introduction = ""
        if self._introductions:
            introduction = await self._introductions.brief(outcome.hosts, probe=not step.stop.is_set())
        briefing = "\n\n".join(part for part in (results.edit_notice(proposal), introduction) if part)
        budget = max(self._bench.budget // 2, self._bench.budget - size(briefing))
        return replace(results.of_outcome(step.id, outcome, budget), briefing=briefing)
