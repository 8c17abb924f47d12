"""Takes a step from plan to result: decide, write it down, run, write down what came of it.

Every tool's steps pass through here, so this is where the promises are kept.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from getssh.errors import Stopped
from getssh.failures import EXPECTED
from getssh.steps import results
from getssh.steps.deciding.approver import Approver
from getssh.steps.events import LiveViews, Output, Progress
from getssh.steps.jobs import Jobs
from getssh.steps.memory import SessionMemory
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall, Toolbox
from sessions.errors import StorageError
from sessions.records import Decision, Marked, Proposal, Result
from tools.errors import InvalidCall
from tools.output.clipping import clip, size
from tools.output.spool import Spool
from tools.shell.channel import unless_stopped
from tools.shell.command import NotRun
from tools.shell.spent_receipts import REMOVAL_SECONDS_PER_HOST
from tools.step import CHANGE_TIMEOUT, STEP_BUDGET, HostResult, Mark, Outcome, Plan, StepHandle
from tools.tool import Tool, ToolContext

CLEAN_UP_SECONDS = 10
MAX_FULL_TEXT_BYTES = 8 << 20


class Briefing(Protocol):
    """What a model is told along with a result, beyond the result itself."""

    async def __call__(self, results: Sequence[HostResult], *, budget: int, probe: bool) -> str: ...


@dataclass
class RunningStep:
    """A step that has been decided and has no result yet."""

    proposal: Proposal
    handle: StepHandle
    owner: asyncio.Task[Any] | None = field(default_factory=asyncio.current_task)
    """The piece of work that started it."""
    task: asyncio.Task[None] | None = None
    """None while it is being recovered, which its owner does itself."""
    released: asyncio.Event = field(default_factory=asyncio.Event)
    """Nobody need wait for it any longer: it has ended, or has become a job."""


class StepRunner:
    """Runs decided steps, and knows which are running."""

    def __init__(
        self, session: Session, context: ToolContext, toolbox: Toolbox, approver: Approver, memory: SessionMemory
    ) -> None:
        self._session = session
        self._context = context
        self._toolbox = toolbox
        self._approver = approver
        self._memory = memory
        self.briefing: Briefing | None = None
        self.clean_ups: set[asyncio.Task[None]] = set()
        """The removals of receipts, which go on while the model reads the result."""
        self.running: dict[str, RunningStep] = {}
        self.jobs = Jobs(session, context.masker)

    async def run(self, planned: PlannedCall, budget: int) -> None:
        """Decide one step and see it through. A model is given at most `budget` bytes of what it comes to."""
        plan, decision = await self._approver.decide(planned)
        if step := self.start(replace(planned, plan=plan), decision, budget):
            await self.wait([step])

    def start(
        self, planned: PlannedCall, decision: Decision, budget: int, after: Sequence[RunningStep] = ()
    ) -> RunningStep | None:
        """Write the decision down, and start the step if it may run. Its result is written after those of `after`."""
        call, plan, recovered = planned.id, planned.plan, planned.starter == "recovery"
        try:
            self._session.write(decision)
        except StorageError:
            outcome = results.not_started(plan.hosts, "it could not be written down first.")
            self._session.emit(self.seal(call, plan.hosts, outcome))
            raise
        if not decision.allowed or plan.problem:
            outcome = Outcome(text=plan.problem, status="failed") if decision.allowed else results.denied(decision)
            self._session.write(replace(self.seal(call, plan.hosts, outcome, budget), recovered=recovered))
            return None
        step = self._attend(decision.step, budget)
        step.handle.refusal = partial(self._approver.refusal, planned)
        step.task = asyncio.create_task(self._carry_out(planned, step, tuple(after)))
        step.task.add_done_callback(lambda _: self._release(step))
        if plan.background:
            self.send_to_background(step)
        return step

    async def wait(self, steps: Sequence[RunningStep]) -> None:
        """Until each has its result or is a job. Raises what ended one early, and `Stopped` if the user did."""
        try:
            for step in steps:
                await step.released.wait()
                if step.task and not self.is_job(step):
                    step.task.result()
        finally:
            await self.let_go(steps)
        if any(step.handle.stop.is_set() and not self.is_job(step) for step in steps):
            raise Stopped

    async def let_go(self, steps: Sequence[RunningStep]) -> None:
        """Stop following all but the jobs. What runs detached goes on, for recovery to find."""
        if tasks := [step.task for step in steps if step.task and not self.is_job(step) and step.task.cancel()]:
            await asyncio.wait(tasks)

    def is_job(self, step: RunningStep) -> bool:
        return self._session.ledger.steps[step.proposal.call].is_job

    def send_to_background(self, step: RunningStep) -> None:
        assert step.task
        try:
            self.jobs.adopt(step.proposal.call, step.task)
        except StorageError:
            return  # it stays in the foreground, where the full disk will be reported
        step.released.set()

    def abandon(self, why: str, *, recovered: bool = False) -> None:
        """Answer the calls that were never allowed, so that the next request is valid."""
        for state in list(self._session.ledger.unanswered.values()):
            if state.decision and not state.decision.allowed:
                hosts, outcome = state.decision.step.hosts, results.denied(state.decision)
            elif state.call and not state.decision:
                hosts = ()
                with contextlib.suppress(Exception):  # planning it may be what ended the turn
                    hosts = self._toolbox.plan_call(state.call, self._toolbox.tools).plan.hosts
                outcome = results.not_started(hosts, why)
            else:
                continue
            self._session.write(replace(self.seal(state.id, hosts, outcome), recovered=recovered))

    @contextlib.contextmanager
    def attending(self, proposal: Proposal, budget: int) -> Iterator[StepHandle]:
        """A handle wired to the journal and the screen. Meanwhile the user can stop or pause the step."""
        step = self._attend(proposal, budget)
        try:
            yield step.handle
        finally:
            self._release(step)
        if step.handle.stop.is_set():
            raise Stopped

    def seal(self, call: str, hosts: Sequence[str], outcome: Outcome, budget: int = STEP_BUDGET) -> Result:
        return results.seal(call, hosts, outcome, self._context.masker, budget, self._context.outputs)

    async def finish(self, step: StepHandle, result: Result) -> None:
        """Write the result down, and only then remove the receipts that it came from."""
        self.running.pop(step.id, None)
        try:
            self._session.write(result)
        except StorageError:
            self._session.emit(result)
            raise
        if step.marks:
            clean_up = asyncio.create_task(self._forget(step))
            self.clean_ups.add(clean_up)
            clean_up.add_done_callback(self.clean_ups.discard)

    async def _forget(self, step: StepHandle) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLEAN_UP_SECONDS + len(step.marks) * REMOVAL_SECONDS_PER_HOST):
                await self._context.shell.forget(step)

    def answer(self, call: str, hosts: Sequence[str], outcome: Outcome, budget: int = STEP_BUDGET) -> None:
        """Write the result of a step that did not run."""
        self._session.write(self.seal(call, hosts, outcome, budget))

    def _attend(self, proposal: Proposal, budget: int) -> RunningStep:
        from tools.policy.behaviour import hands_off

        call, session, mask = proposal.call, self._session, self._context.masker.mask
        handle = StepHandle(
            call,
            changes=proposal.risk != "read",
            save_mark=lambda mark: session.write(Marked(call, mark.host, mark.kind, mark.data)),
            on_output=lambda host, text: session.emit(Output(call, host, text)),
            on_progress=lambda host, state: session.emit(Progress(call, host, state)),
            on_views=lambda views: session.emit(LiveViews(call, results.sealed_views(views, mask))),
            refusal=lambda host, part, command: "Nothing is started while an interrupted step is checked.",
            hands_off=hands_off,
            budget=budget,
            marks=[Mark(mark.host, mark.kind, mark.data) for mark in session.ledger.steps[call].marks],
        )
        self.running[call] = RunningStep(proposal, handle)
        return self.running[call]

    def _release(self, step: RunningStep) -> None:
        self.running.pop(step.proposal.call, None)
        step.released.set()

    async def _carry_out(self, planned: PlannedCall, step: RunningStep, after: Sequence[RunningStep]) -> None:
        outcome = await self._execute(planned.tool, replace(planned.plan, timeout=step.proposal.timeout), step.handle)
        for earlier in after:
            if not self.is_job(step):
                await earlier.released.wait()
        result = await self._briefed(step.proposal, await self._memory.recognise(outcome), step.handle)
        await self.finish(step.handle, replace(result, recovered=planned.starter == "recovery"))

    async def _execute(self, tool: Tool[Any], plan: Plan[Any], step: StepHandle) -> Outcome:
        # Each command has a timeout of its own. A step that lists none gets one as a whole.
        limit = None if plan.says_what_it_does else plan.timeout or CHANGE_TIMEOUT
        try:
            async with asyncio.timeout(limit):
                # On a host, stopping has processes to end, and so is the tool's to do.
                work = tool.execute(plan, step)
                return await (work if plan.hosts else unless_stopped(work, step.stop))
        except NotRun:
            return Outcome(text="The user stopped it.", status="unknown" if step.changes else "cancelled")
        except TimeoutError:
            return Outcome(text="It gave no answer in time.", status="unknown")
        except StorageError:
            launched = {mark.host for mark in step.marks}
            hosts = tuple(HostResult(host, "unknown" if host in launched else "not_started") for host in plan.hosts)
            self._session.emit(self.seal(step.id, plan.hosts, Outcome(hosts), step.budget))
            raise
        except EXPECTED as error:
            if step.marks:
                return Outcome(text=str(error), status="unknown")
            if isinstance(error, InvalidCall):
                return Outcome(text=str(error), status="invalid")
            return Outcome(text=f"{error.code}: {error}", status="failed")

    async def _briefed(self, proposal: Proposal, outcome: Outcome, step: StepHandle) -> Result:
        parts = [results.edit_notice(proposal), results.unproven_notice(proposal)]
        if self.briefing:
            parts.append(await self.briefing(outcome.hosts, budget=step.budget, probe=not step.stop.is_set()))
        briefing = "\n\n".join(filter(None, parts))
        budget = max(step.budget // 2, step.budget - size(briefing))
        if outcome.full_text:
            with contextlib.suppress(OSError):  # `read_output` then says that nothing is kept
                kept = clip(self._context.masker.mask(outcome.full_text), MAX_FULL_TEXT_BYTES)
                Spool(self._context.outputs).write(step.id, proposal.tool, "text", kept, append=False)
        return replace(self.seal(step.id, proposal.hosts, outcome, budget), briefing=briefing)
