"""One session, as the app and `getssh run` drive it. This class only wires."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from getssh.agent import instructions, summary
from getssh.agent.context_window import ContextWindow
from getssh.agent.history import History
from getssh.agent.host_briefing import HostBriefing
from getssh.agent.loop import Loop, require_complete
from getssh.agent.model import Model, search_service
from getssh.agent.user_input import accept_prompt
from getssh.config.provider_choice import open_provider
from getssh.config.provider_lookup import provider_for
from getssh.config.schema import load_config
from getssh.errors import UsageError
from getssh.failures import EXPECTED
from getssh.options import Options
from getssh.steps import own_steps
from getssh.steps.controls import StepControls
from getssh.steps.events import Event, Notice, Working
from getssh.steps.executor import Executor
from getssh.steps.frontend import Frontend
from getssh.steps.scope_choice import choose_scope
from getssh.steps.session import Session
from getssh.steps.toolbox import PlannedCall
from providers.base import Provider, ToolSpec
from providers.blocks import Image
from sessions.records import EffortChosen, Postmortem, Prompt, Renamed
from tools.builtin.shell import Seat
from tools.hosts.scope import Scope
from tools.output import spool
from tools.output.clipping import clip

if TYPE_CHECKING:
    from getssh.agent.offline_view import OfflineView

Events = AsyncGenerator[Event, None]


class Agent:
    """One session with its model. Making one contacts nobody."""

    def __init__(self, options: Options, frontend: Frontend, *, in_app: bool = False) -> None:
        """`in_app`, a busy provider is waited for until the user cancels, and jobs go on between turns."""
        self.config, self._stand_in = load_config(), options.stand_in
        self._session = session = Session.open(options.resume)
        self.history = History(session.ledger)
        session.add_view(self.history.add)
        with contextlib.ExitStack() as on_error:
            on_error.callback(session.journal.close)
            scope = choose_scope(self.config, options, session)
            self._executor = Executor(session, self.config, scope, frontend, options.allow)
            self._tools = tools = self._executor.context
            provider = self._resumed_provider(options)
            on_error.pop_all()
        self._model = Model(session, provider, self.config.spending_limit, keep_retrying=in_app)
        self._window = ContextWindow(session, self.history, self._model, self._fixed_parts)
        self._loop = Loop(self._executor, self.history, self._model, self._window, self.config.max_steps)
        self.library = self._executor.library
        self.mcp, self.mcp_problems = tools.mcp, self._executor.mcp_problems
        self._problems_told: set[str] = set()
        briefing = self._executor.runner.briefing = HostBriefing(tools, self.library, self.history)
        self._executor.calls.unread_notes = briefing.unread_notes
        tools.earlier_steps = lambda: summary.steps_on_hosts(session.ledger)
        tools.web = search_service(provider)
        self._replaced_providers: list[Provider] = []
        self.records = session.journal.records
        self.totals = session.totals
        self.path = session.journal.path
        self.session_id = self.path.stem
        self.mask = tools.masker.mask
        self.know_keys = self._model.try_key_once
        self.subscribe = session.subscribe
        self.cancel = self._executor.cancel
        self.leave_running = self._executor.leave_running
        self.grants = self._executor.grants
        self.steps = StepControls(self._executor)
        self._executor.jobs_end_with_turn = not in_app
        self._away_since = self.records[-1].at if options.resume else None

    @property
    def provider(self) -> Provider:
        return self._model.provider

    @property
    def scope(self) -> Scope:
        return self._tools.scope

    @property
    def context_used(self) -> int:
        return self._window.used

    @property
    def conversing(self) -> bool:
        """Whether a message would steer the turn, as opposed to starting one."""
        return self._loop.under_way

    @property
    def knows_keys(self) -> bool:
        """Whether `mask` would catch the provider's key."""
        return self._model.key_was_sought

    def ask(self, text: str, images: Sequence[Image] = (), piped: str = "") -> Events:
        async def turn() -> None:
            if not (key_problem := await self._model.load_key()):
                await self._model.learn()
            prompt = self._accept(text, images, piped)
            await self._begin()
            self._begin_conversation(keeps_prompt=False)
            self._send(prompt)
            if key_problem:
                raise key_problem
            await self._converse()

        return self._executor.perform(turn)

    def steer(self, text: str, images: Sequence[Image] = (), piped: str = "") -> None:
        """Put a message into the turn's next request. Until then no change starts, and a card is set aside."""
        self._send(replace(self._accept(text, images, piped), steering=True))
        self._executor.calls.message_waiting.set()

    def wake(self) -> Events:
        """Tell the model of the jobs that have ended, and let it carry on."""

        async def turn() -> None:
            await self._begin()
            await self._model.learn()
            self._begin_conversation(keeps_prompt=True)
            await self._converse()

        return self._executor.perform(turn)

    def wait_for(self, job: str) -> Events:
        async def wait() -> None:
            self._session.emit(Working("job"))
            if task := self._executor.runner.jobs.tasks.get(job):
                await asyncio.wait([task])

        return self._executor.perform(wait)

    def retry(self) -> Events:
        """Ask the model again from where the conversation stands. No step is rerun."""

        async def turn() -> None:
            history = self.history
            if history.conversation is None:
                raise UsageError("There is nothing to ask again.")
            await self._begin()
            if not history.awaits_reply:
                raise UsageError("The model has answered; there is nothing to ask again.")
            await self._model.learn()
            self._begin_conversation(keeps_prompt=True)
            self._loop.steps = 0
            await self._converse()

        return self._executor.perform(turn)

    def run_own(self, command: str, hosts: str | None = None) -> Events:
        """The user's own command, beside whatever else is going on. See `own_hosts` for where."""
        return self._beside(lambda: own_steps.typed_command(self._executor, command, self.own_hosts(hosts)))

    def own_hosts(self, hosts: str | None) -> Sequence[str]:
        """Without `hosts`: those that the user chose for the session, or else `local`."""
        return [hosts] if hosts else self.scope.chosen or ["local"]

    def open_shell(self, host: str, command: str, seat: Seat) -> Events:
        return self._beside(lambda: own_steps.shell(self._executor, host, command, seat))

    def connected_hosts(self) -> set[str]:
        return self._tools.shell.connections.connected()

    def undo(self) -> Events:
        return self._own_step(lambda: own_steps.undo_last_write(self._executor))

    def continue_rollout(self) -> Events:
        return self._own_step(lambda: own_steps.continue_rollout(self._executor))

    def recover(self) -> Events:
        async def check() -> None:
            ledger = self._session.ledger
            if not (ledger.unanswered or ledger.unknown_changes):
                self._session.emit(Notice("No step is interrupted or unknown."))
                return
            await self.know_keys()
            await self._executor.catch_up(self._window.step_budget, again=True)
            if ledger.unknown_changes:
                self._session.emit(Notice(f"Still unknown:\n{summary.unknown_outcomes(ledger)}"))

        return self._executor.perform(check)

    def compact(self) -> Events:
        async def compact() -> None:
            await self._model.learn()
            if self.history.conversation:
                self._begin_conversation(keeps_prompt=False)
            if not await self._window.compact(mid_turn=False):
                self._session.emit(Notice("The conversation is too short to compact."))

        return self._after_recovery(compact)

    def postmortem(self) -> Events:
        async def draft() -> None:
            if not self.provider.has_model:
                raise UsageError("A postmortem needs a model: see /setup. /export works without one.")
            await self._model.learn()
            record = self._window.retell("This is the incident's record.")
            self._session.emit(Working("model"))
            reply = await self._model.aside(instructions.POSTMORTEM, record, self.session_id)
            self._session.write(Postmortem(require_complete(reply).text, reply.origin.model))

        return self._after_recovery(draft)

    async def set_model(self, provider: str | None, model: str | None) -> None:
        """The next request hands the conversation over."""
        self.config = load_config()  # /setup may just have added the provider
        self._use(provider or provider_for(self.provider.origin.provider), model, None)

    def set_effort(self, level: str) -> None:
        if level.strip().lower() not in (choices := ("auto", *self.provider.model.efforts)) and self.provider.has_model:
            raise UsageError(f"{self.provider.model.id} has no effort {level!r}. Choose from: {', '.join(choices)}.")
        self._use(self.provider.origin.provider, self.provider.origin.model, level)

    def set_hosts(self, hosts: str | None) -> None:
        inventory = self.scope.inventory
        self._tools.scope = Scope(inventory, inventory.expand(hosts) if hosts else None)
        if self._session.journal.on_disk:
            self._executor.note_scope()

    def rename(self, title: str) -> None:
        self._session.write(Renamed(self.mask(title)))

    def step_output(self, call: str, host: str) -> str:
        state = self._session.ledger.steps.get(call)
        stored = (entry.output for entry in state.result.hosts if entry.host == host) if state and state.result else ()
        return spool.read(self._tools.outputs, call, host) or next(iter(stored), "")

    async def aclose(self) -> None:
        await self._executor.aclose()
        for provider in (*self._replaced_providers, self.provider):
            await provider.aclose()

    def _use(self, provider: str | None, model: str | None, effort: str | None) -> None:
        if self._executor.busy:
            raise UsageError("Wait for this turn to end, or cancel it, first.")
        chosen = self._open_provider(provider, model, effort)
        self._replaced_providers.append(self.provider)
        self._model.provider, self._tools.web = chosen, search_service(chosen)

    def _open_provider(self, name: str | None, model: str | None, effort: str | None) -> Provider:
        def around() -> "OfflineView":
            from getssh.agent.offline_view import OfflineView

            return OfflineView(self._executor)

        if self._stand_in:
            return self._stand_in(around())
        return open_provider(self.config, name, model, effort, self._tools.masker.add_secret, around)

    def _resumed_provider(self, options: Options) -> Provider:
        """The flags decide, then the resumed session, then the config."""
        name, model, effort = options.provider, options.model, options.effort
        conversation = self.history.conversation
        if conversation is None or name not in (None, conversation.origin.provider):
            return self._open_provider(name, model, effort)
        earlier = conversation.origin
        if model not in (None, earlier.model):
            return self._open_provider(name or provider_for(earlier.provider), model, effort)
        try:
            return self._open_provider(earlier.provider, earlier.model, effort or self.history.effort)
        except UsageError as error:
            if effort:
                raise
            advice = f"This session last used {earlier.provider}; --provider chooses another."
            raise UsageError(f"{error} {advice}") from None

    def _beside(self, plan: Callable[[], PlannedCall]) -> Events:
        async def run() -> None:
            await (self.know_keys() if self._executor.busy else self._begin())  # a turn catches up by itself
            await self._executor.runner.run(plan(), self._window.step_budget)

        return self._executor.perform(run, beside=True)

    def _own_step(self, plan: Callable[[], PlannedCall]) -> Events:
        return self._after_recovery(lambda: self._executor.runner.run(plan(), self._window.step_budget))

    def _after_recovery(self, work: Callable[[], Awaitable[None]]) -> Events:
        async def both() -> None:
            await self._begin()
            await work()

        return self._executor.perform(both)

    async def _begin(self) -> None:
        await self.know_keys()
        await self._executor.catch_up(self._window.step_budget)

    def _accept(self, text: str, images: Sequence[Image], piped: str) -> Prompt:
        return accept_prompt(text, images, piped, self.provider, self._tools.masker, self._session.emit)

    def _send(self, prompt: Prompt) -> None:
        briefing = instructions.with_prompt(self.scope if self.history.scope_is_news else None, self._away_since)
        self._session.write(replace(prompt, briefing=briefing))
        self._away_since, self._loop.steps = None, 0

    async def _converse(self) -> None:
        """Without the app there is no later turn for a job to wake, so this one waits for them all."""
        jobs = self._executor.runner.jobs
        try:
            await self._loop.run()
            while self._executor.jobs_end_with_turn and (jobs.tasks or self.history.job_has_ended):
                await (self._loop.run() if self.history.job_has_ended else jobs.any_end())
        except EXPECTED:
            while self._executor.jobs_end_with_turn and jobs.tasks:
                await jobs.any_end()
            raise

    def _begin_conversation(self, *, keeps_prompt: bool) -> None:
        standing = self._standing_text()
        problems = [*self.library.problems, *self.mcp_problems]
        if standing != self.mask(self.library.notes.standing):
            problems.append("instructions.md and notes/all.md are too long for this model, and lose their middle.")
        for problem in problems:
            if problem not in self._problems_told:
                self._problems_told.add(problem)
                self._session.emit(Notice(problem))
        self._window.ensure_conversation(standing, keeps_prompt=keeps_prompt)
        if self.history.effort != self.provider.effort:
            self._session.write(EffortChosen(self.provider.effort))

    def _standing_text(self) -> str:
        """At most a fifth of the window, even at two and a half bytes a token."""
        return clip(self.mask(self.library.notes.standing), self._window.window // 2)

    def _fixed_parts(self, room: int) -> tuple[str, tuple[ToolSpec, ...]]:
        system = self.mask(
            instructions.system_prompt(self.scope, self.library.runbooks.runbooks(), self._standing_text(), room)
        )
        return system, self._executor.toolbox.specs()
