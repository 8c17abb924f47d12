"""All that it takes to act on hosts within a session, with or without a model."""

import asyncio
import contextlib
import logging
import os
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from getssh.agent.approval import Approver, Candidate, Starter
from getssh.agent.channel import Channel
from getssh.agent.events import Event
from getssh.agent.frontend import Frontend
from getssh.agent.introductions import Introductions
from getssh.agent.recovery import Recovery
from getssh.agent.runbooks import Library
from getssh.agent.session import Session
from getssh.agent.steps import StepRunner, Stopped
from getssh.agent.toolbox import Toolbox
from getssh.config import Config
from getssh.errors import UsageError
from getssh.model_choice import key_variables
from getssh.options import Allow
from providers.base import ProviderError
from sessions.journal import StorageError, outputs_folder
from sessions.records import Failure, ScopeChosen
from tools.base import InvalidCall, Plan, Tool, Workbench
from tools.connections.pool import Connections
from tools.files.edit import EditFile, WriteFile
from tools.files.read import ReadFile
from tools.files.undo import Undo
from tools.inventory import InventoryError, Scope
from tools.list_hosts import ListHosts
from tools.masking import Masker
from tools.policy.judge import Policy
from tools.read_output import ReadOutput
from tools.rollout import Rollout
from tools.run import Run
from tools.shell.runner import Shell

HOST_TOOLS = (Run, ReadFile, EditFile, WriteFile, Rollout, ReadOutput, ListHosts, Undo)


class Executor:
    def __init__(
        self, session: Session, config: Config, scope: Scope, frontend: Frontend, allow: Allow, library: Library | None
    ) -> None:
        """With no `library`, there is no model to tell of a host's facts and notes."""
        self.session = session
        masker, outputs, hidden = Masker(), outputs_folder(session.journal.path), key_variables(config)
        for variable in hidden.intersection(os.environ):
            masker.add_secret(os.environ[variable].strip())
        self._connections = Connections(scope.inventory, frontend, hidden)
        shell = Shell(self._connections, frontend, masker, outputs)
        self.bench = Workbench(scope, shell, masker, outputs, config.concurrency)
        self.toolbox = Toolbox()
        self.toolbox.add(*(tool(self.bench) for tool in HOST_TOOLS))
        policy = Policy(config.rules, scope.inventory.matches)
        approver = Approver(session, self.bench, policy, frontend, allow)
        introductions = Introductions(self.bench, policy, library, session.history) if library else None
        self.steps = StepRunner(session, self.bench, self.toolbox, approver, introductions)
        self.recovery = Recovery(session, self.bench, policy, self.toolbox, self.steps)
        self._channel: Channel | None = None

    @property
    def busy(self) -> bool:
        return self._channel is not None

    async def perform(self, work: Callable[[], Awaitable[None]]) -> AsyncGenerator[Event, None]:
        """Do one piece of work and yield its events. Whatever goes wrong ends as a Failure."""
        if self._channel:
            raise RuntimeError("a turn is already under way")
        self._channel = Channel(self._guarded(work))
        self.session.emit = self._channel.send
        try:
            async with contextlib.aclosing(self._channel.events()) as events:
                async for event in events:
                    yield event
        finally:
            self._channel = None
            self.session.emit = lambda event: None

    async def run_own(self, tool: Tool[Any], plan: Plan[Any], starter: Starter) -> None:
        await self.steps.run(Candidate(secrets.token_hex(8), tool, plan, starter))

    def note_scope(self) -> None:
        scope, noted = self.bench.scope, self.session.scope
        ssh_config = str(scope.inventory.ssh_config) if scope.inventory.ssh_config else None
        if noted is None or (noted.hosts, noted.ssh_config) != (scope.chosen, ssh_config):
            self.session.write(ScopeChosen(scope.chosen, ssh_config))

    def cancel(self) -> None:
        """End the turn, and the remote processes of a step that is running."""
        if self.steps.running and self.steps.running[0].hosts:
            self.steps.running[1].stop.set()
        else:
            self.leave_running()

    def leave_running(self) -> None:
        """End the turn at once. A step that runs detached goes on, for recovery to find."""
        if self._channel and not self._channel.task.cancelling():
            self._channel.task.cancel()

    def pause(self, paused: bool) -> None:
        if self.steps.running:
            unpaused = self.steps.running[1].unpaused
            unpaused.clear() if paused else unpaused.set()

    async def aclose(self) -> None:
        if self._channel:
            self.leave_running()
            await asyncio.wait([self._channel.task])
        try:
            await self._connections.aclose()
        finally:
            self.session.journal.close()

    async def _guarded(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except (Exception, asyncio.CancelledError) as error:
            failure = _as_failure(error, self.bench.masker)
            if failure.code == "cancelled" and (left := self.recovery.interrupted()) and left[-1].risk != "read":
                failure = Failure("cancelled", "Stopped watching. The step may still be running; going on checks it.")
            try:
                if not self.session.journal.on_disk:
                    raise StorageError  # a refusal alone does not make a session
                self.steps.abandon("the turn ended first.")
                self.session.write(failure)
            except StorageError:
                self.session.emit(failure)


def _as_failure(error: BaseException, masker: Masker) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case asyncio.CancelledError() | Stopped():
            return Failure("cancelled", "Cancelled.")
        case ProviderError():
            return Failure(error.code, masker.mask(str(error)), error.status, error.vendor_code)
        case StorageError():
            return Failure("storage", str(error))
        case UsageError() | InvalidCall() | InventoryError():
            return Failure("unsupported", masker.mask(str(error)))
    logging.getLogger("getssh").error("unexpected error", exc_info=error)
    message = f"Unexpected {type(error).__name__}: {error}. Please report it, with the log from --debug."
    return Failure("internal", masker.mask(message))
