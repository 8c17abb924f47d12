"""All that it takes to act on hosts within a session, with or without a model."""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace

from getssh import paths
from getssh.config.mcp_files import mcp_servers
from getssh.config.preset_files import key_variables
from getssh.config.schema import Config
from getssh.errors import Stopped
from getssh.failures import as_failure
from getssh.knowledge.library import Library
from getssh.options import Allow
from getssh.steps.deciding.approver import Approver
from getssh.steps.deciding.containers import contexts_of
from getssh.steps.event_stream import EventStream
from getssh.steps.events import Event, Notice
from getssh.steps.frontend import Frontend
from getssh.steps.memory import SessionMemory
from getssh.steps.recovery import Recovery
from getssh.steps.reply_calls import ReplyCalls
from getssh.steps.runner import RunningStep, StepRunner
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall, Toolbox
from sessions.errors import StorageError
from sessions.journal import outputs_folder
from sessions.records import Failure, Proposal, ScopeChosen
from tools.connections.pool import Connections
from tools.errors import InvalidCall
from tools.hosts.containers import Container
from tools.hosts.scope import Scope
from tools.mcp.servers import Servers
from tools.output.masking import Masker
from tools.policy.judge import Policy
from tools.shell.runner import Shell
from tools.tool import ToolContext

STOP_SECONDS = 20


class Executor:
    """Wires the step engine together, and runs one turn at a time, with the user's own commands beside it."""

    def __init__(self, session: Session, config: Config, scope: Scope, frontend: Frontend, allow: Allow) -> None:
        self.session = session
        masker, outputs, hidden = Masker(), outputs_folder(session.journal.path), key_variables(config)
        for variable in hidden.intersection(os.environ):
            masker.add_secret(os.environ[variable].strip())
        self._connections = Connections(scope.inventory, frontend, hidden, paths.state_dir() / "hashed-names")
        shell = Shell(self._connections, frontend, masker, outputs)
        self.context = ToolContext(scope, shell, masker, outputs, config.concurrency)
        self.library = Library(paths.config_dir(), config.included_folders, config.mcp_files)
        memory = self.context.memory = SessionMemory(self.library, self.context, session.journal.path)
        servers, self.mcp_problems = mcp_servers(config)
        self.context.mcp = Servers(servers, masker, hidden)
        self.toolbox = Toolbox(self.context)
        self.policy = self.context.policy = Policy(
            config.rules,
            scope.inventory.matches,
            internal=config.internal,
            session_hosts=lambda: self.context.scope.hosts,
            never_internal=config.hosts_of_others(scope.inventory),
            container=self._container,
        )
        shell.read_denial = lambda host, read: self.policy.denial([host], command=read.text, sudo=read.sudo)
        if contexts := contexts_of(session.ledger, self.context):
            shell.containers.contexts.update(contexts)
        approver = Approver(session, self.context, self.toolbox, self.library, frontend, allow)
        self.runner = StepRunner(session, self.context, self.toolbox, approver, memory)
        self.recovery = Recovery(session, self.context, self.policy, self.toolbox, self.runner)
        self.calls = ReplyCalls(session, self.toolbox, approver, self.runner, self.end_if_cancelled)
        self.grants = approver.grants
        self.jobs_end_with_turn = False
        """For a command that exits when its turn does, and so has no later moment to stop a job in."""
        self._frontend = frontend
        self._turn: EventStream | None = None
        self._beside: list[EventStream] = []
        self._catching_up = asyncio.Lock()

    @property
    def busy(self) -> bool:
        """Whether a turn is under way."""
        return self._turn is not None

    async def perform(
        self, work: Callable[[], Awaitable[None]], *, beside: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Do a turn's work, or some `beside` any turn, and yield the session's events meanwhile.

        Whatever goes wrong ends as a Failure.
        """
        if self._turn and not beside:
            raise RuntimeError("a turn is already under way")
        stream = EventStream(self._guarded(work, beside))
        if beside:
            self._beside.append(stream)
        else:
            self._turn = stream
        try:
            with self.session.subscribe(stream.send):
                async with contextlib.aclosing(stream.events()) as events:
                    async for event in events:
                        yield event
        finally:
            if beside:
                self._beside.remove(stream)
            else:
                self._turn = None

    async def catch_up(self, budget: int, *, again: bool = False) -> None:
        """Find out what became of the steps that an earlier getssh left. Jobs are followed without waiting for them."""
        async with self._catching_up:
            self.note_scope()
            left = [self.session.ledger.steps[step.call] for step in self.stranded]
            lapsed = []
            for state, step in ((state, state.decision.step) for state in left if state.is_job and state.decision):
                if state.is_change:
                    self.runner.jobs.adopt(state.id, asyncio.create_task(self.recovery.recover(state, step, budget)))
                elif (tool := self.toolbox.tools.get(step.tool)) and tool.offered_again and self._frontend.available:
                    lapsed.append((tool, step))
            await asyncio.sleep(0)  # each job is now running, so recovery passes it over
            await self.recovery.run(budget, again=again)
            for tool, step in lapsed:
                try:
                    plan = self.toolbox.plan(tool.name, step.arguments)
                except InvalidCall as error:
                    self.session.emit(Notice(f"A {tool.name} that was running cannot be taken up again. {error}"))
                else:
                    await self.runner.run(PlannedCall(tool, plan, "menu"), budget)

    @property
    def stranded(self) -> list[Proposal]:
        """The steps that were started and have no result, and that nothing is following."""
        return [step for step in self.recovery.interrupted() if step.call not in self.runner.running]

    @property
    def foreground(self) -> list[RunningStep]:
        """The running steps that `cancel` would stop: of the user's latest own command, or else of the turn."""
        owner = stream.task if (stream := self._nearest) else None
        steps = self.runner.running.values()
        return [it for it in steps if self.jobs_end_with_turn or (it.owner is owner and not self.runner.is_job(it))]

    @property
    def _nearest(self) -> EventStream | None:
        return self._beside[-1] if self._beside else self._turn

    def note_scope(self) -> None:
        scope, noted = self.context.scope, self.session.scope
        ssh_config = str(scope.inventory.ssh_config) if scope.inventory.ssh_config else None
        if noted is None or (noted.hosts, noted.ssh_config) != (scope.chosen, ssh_config):
            self.session.write(ScopeChosen(scope.chosen, ssh_config))

    def cancel(self) -> None:
        """End the nearest piece of work, once the remote processes of its steps have been ended."""
        if not (stream := self._nearest):
            return
        stream.stopping, steps = True, self.foreground
        # A step that is being recovered in the foreground has no task of its own, and ends the work itself.
        tasks = [step.task or self.runner.jobs.tasks.get(step.proposal.call) or stream.task for step in steps]

        def end_if_all_have_stopped(_: object = None) -> None:
            if all(task.done() for task in tasks):
                stream.cancel()

        for step, task in zip(steps, tasks, strict=True):
            step.handle.stop.set()
            task.add_done_callback(end_if_all_have_stopped)
        end_if_all_have_stopped()

    def end_if_cancelled(self) -> None:
        """Jobs may be slow to stop, and a library can swallow a cancellation that comes just as its own wait ends."""
        if self._turn and self._turn.stopping:
            raise Stopped

    def leave_running(self) -> None:
        """End all work at once. A step that runs detached goes on, for recovery to find."""
        for stream in self._streams:
            stream.cancel()

    def pause(self, paused: bool) -> None:
        for step in self.runner.running.values():
            step.handle.unpaused.clear() if paused else step.handle.unpaused.set()

    async def turn_end(self) -> None:
        """Wait for work that was cancelled to wind up."""
        if stream := self._nearest:
            await asyncio.wait([stream.task], timeout=STOP_SECONDS)

    async def aclose(self) -> None:
        self.leave_running()
        if tasks := [stream.task for stream in self._streams]:
            await asyncio.wait(tasks)
        try:
            await self.runner.jobs.aclose()
            await asyncio.gather(*self.runner.clean_ups, return_exceptions=True)
            await asyncio.gather(self._connections.aclose(), self.context.mcp.aclose())
        finally:
            self.session.journal.close()

    def _container(self, host: str) -> Container | None:
        """With how it is entered, once that is known."""
        inside = self.context.scope.inventory.container(host)
        return found.container if inside and (found := self.context.shell.containers.known(host)) else inside

    @property
    def _streams(self) -> list[EventStream]:
        return [*self._beside, self._turn] if self._turn else self._beside

    async def _guarded(self, work: Callable[[], Awaitable[None]], beside: bool) -> None:
        try:
            await work()
            await asyncio.gather(*self.runner.clean_ups)
        except (Exception, asyncio.CancelledError) as error:
            failure = as_failure(error)
            failure = replace(failure, message=self.context.masker.mask(failure.message))
            if failure.code == "cancelled" and (left := self.stranded) and left[-1].risk != "read":
                failure = Failure("cancelled", "Stopped watching. The step may still be running; going on checks it.")
            try:
                # A refusal alone does not make a session, and work beside a turn is not that turn's end.
                if not self.session.journal.on_disk or (beside and self.busy):
                    raise StorageError
                self.runner.abandon("the turn ended first.")
                self.session.write(failure)
            except StorageError:
                self.session.emit(failure)
