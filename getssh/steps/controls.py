"""What the user can see of the running steps, and do with them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from getssh.errors import UsageError
from getssh.steps.executor import Executor
from sessions.ledger import StepState
from sessions.records import Proposal
from tools.builtin.shell import ShellTool


class StepControls:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._runner = executor.runner
        self.pause = executor.pause
        self.wound_up = executor.turn_end

    async def containers(self, glob: str) -> list[str]:
        """The running containers that a glob stands for. Nothing is asked of the user."""
        return await self._executor.context.shell.containers.glance(glob)

    def forget_contexts(self) -> None:
        """Pods are next looked for in kubectl's current context, unless a step is still at work in the old one."""
        if not self._runner.running:
            self._executor.context.shell.containers.contexts.clear()

    @property
    def foreground(self) -> list[Proposal]:
        """The steps that cancelling would stop."""
        return [step.proposal for step in self._executor.foreground]

    @property
    def running_change(self) -> Proposal | None:
        """The change that cancelling would cut short."""
        changes = (step for step in self.foreground if step.risk != "read")
        return None if self.stopping else next(changes, None)

    @property
    def running(self) -> list[Proposal]:
        return [step.proposal for step in self._runner.running.values()]

    @property
    def stranded(self) -> list[Proposal]:
        return self._executor.stranded

    @property
    def jobs(self) -> list[StepState]:
        """Those with no result, whether or not they are being followed yet."""
        return [state for state in self._executor.session.ledger.unanswered.values() if state.is_job]

    def job(self, call: str) -> Proposal | None:
        """The step, if it is or was a job."""
        state = self._executor.session.ledger.steps.get(call)
        return state.decision.step if state and state.is_job and state.decision else None

    @property
    def stopping(self) -> bool:
        return any(step.handle.stop.is_set() for step in self._executor.foreground)

    @property
    def paused(self) -> bool:
        return any(not step.handle.unpaused.is_set() for step in self._runner.running.values())

    def before_secrets(self, guard: Callable[[], AbstractContextManager[None]]) -> None:
        """Have `guard` entered for as long as a login or sudo may be about to ask for a secret."""
        self._executor.context.shell.secret_may_come = guard

    def send_to_background(self) -> None:
        """Make jobs of the steps in the foreground."""
        going_on = (step for step in self._executor.foreground if step.task and not step.handle.stop.is_set())
        if not (steps := [step for step in going_on if step.proposal.tool != ShellTool.name]):
            raise UsageError("No step is running in the foreground.")
        for step in steps:
            self._runner.send_to_background(step)

    def stop(self, job: str) -> None:
        """End a job's processes on its hosts."""
        if step := self._runner.running.get(job):
            step.handle.stop.set()
        elif job in self._executor.session.ledger.unanswered:
            raise UsageError("That job is not being followed yet. /recover takes it up again.")
