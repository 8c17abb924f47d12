"""One session, as the app and `getssh run` drive it. This class only wires."""

import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import replace

from getssh import paths
from getssh.agent import instructions, own_steps, recap
from getssh.agent.choices import choose_provider, choose_scope, provider_for
from getssh.agent.context import Context
from getssh.agent.events import Event, Notice, Working
from getssh.agent.executor import Executor
from getssh.agent.frontend import Frontend
from getssh.agent.loop import Loop, require_complete
from getssh.agent.model import Model
from getssh.agent.prompts import accept_prompt
from getssh.agent.runbooks import Library, ReadRunbook
from getssh.agent.session import Session
from getssh.agent.session_tools import ListSteps, WebSearch
from getssh.config import load_config
from getssh.errors import UsageError
from getssh.model_choice import open_provider
from getssh.options import Options
from providers.base import Provider, ToolSpec
from providers.blocks import Image
from sessions.journal import StorageError
from sessions.records import EffortChosen, Postmortem, Proposal, Renamed
from tools import outputs
from tools.files.undo import Undo
from tools.inventory import InventoryError, Scope

Events = AsyncGenerator[Event, None]


class Agent:
    def __init__(self, options: Options, frontend: Frontend, *, patient: bool = False) -> None:
        """Contacts nobody. With `patient`, a busy provider is waited for until the user cancels."""
        self.config = load_config()
        self._session = session = Session.open(options.resume)
        with contextlib.ExitStack() as on_error:
            on_error.callback(session.journal.close)
            self._library = Library(paths.config_dir())
            scope = choose_scope(self.config, options, session)
            self._executor = Executor(session, self.config, scope, frontend, options.allow, self._library)
            self._bench = bench = self._executor.bench
            provider = choose_provider(self.config, options, session, bench.masker.add_secret)
            on_error.pop_all()
        self._model = Model(session, provider, self.config.spending_limit, patient)
        self._context = Context(session, self._model, self._fixed_parts)
        self._loop = Loop(self._executor, self._model, self._context, self.config.max_steps)
        self._executor.toolbox.add(
            ReadRunbook(bench, self._library), ListSteps(bench, session.ledger), WebSearch(bench, lambda: self.provider)
        )
        self._replaced_providers: list[Provider] = []
        self.records = session.journal.records
        self.totals = session.totals
        self.path = session.journal.path
        self.session_id = self.path.stem
        self.mask = bench.masker.mask
        self.cancel = self._executor.cancel
        self.leave_running = self._executor.leave_running
        self.pause = self._executor.pause

    @property
    def provider(self) -> Provider:
        return self._model.provider

    @property
    def scope(self) -> Scope:
        return self._bench.scope

    @property
    def context_used(self) -> int:
        return self._context.used

    @property
    def interrupted(self) -> list[Proposal]:
        return self._executor.recovery.interrupted()

    @property
    def running(self) -> Proposal | None:
        running = self._executor.steps.running
        return running[0] if running else None

    def ask(self, text: str, images: Sequence[Image] = (), piped: str = "") -> Events:
        async def turn() -> None:
            session = self._session
            key_problem = await self._model.load_key()
            prompt = accept_prompt(text, images, piped, self.provider, self._bench.masker, session.emit)
            await self._begin()
            self._begin_conversation(keeps_prompt=False)
            briefing = instructions.describe_scope(self.scope) if session.scope_is_news else ""
            session.write(replace(prompt, briefing=briefing))
            if key_problem:
                raise key_problem
            await self._loop.run()

        return self._executor.perform(turn)

    def retry(self) -> Events:
        """Ask the model again from where the conversation stands. No step is rerun."""

        async def turn() -> None:
            history = self._session.history
            if history.conversation is None:
                raise UsageError("There is nothing to ask again.")
            await self._begin()
            if not history.awaits_reply:
                raise UsageError("The model has answered; there is nothing to ask again.")
            self._begin_conversation(keeps_prompt=True)
            await self._loop.run()

        return self._executor.perform(turn)

    def run_own(self, command: str, hosts: str | None = None) -> Events:
        """Without `hosts`: on the hosts that the user chose for the session, or else on `local`."""
        where = [hosts] if hosts else self.scope.chosen or ["local"]
        return self._after_recovery(lambda: own_steps.run_command(self._executor, command, where))

    def undo(self) -> Events:
        return self._after_recovery(lambda: own_steps.undo_last_write(self._executor))

    def continue_rollout(self) -> Events:
        return self._after_recovery(lambda: own_steps.continue_rollout(self._executor))

    def recover(self) -> Events:
        async def check() -> None:
            ledger = self._session.ledger
            if not (ledger.unanswered or ledger.unknown_changes):
                self._session.emit(Notice("No step is interrupted or unknown."))
                return
            await self._model.try_key_once()
            await self._executor.recovery.run(again=True)
            if ledger.unknown_changes:
                self._session.emit(Notice(f"Still unknown:\n{recap.unknown_outcomes(ledger)}"))

        return self._executor.perform(check)

    def compact(self) -> Events:
        async def compact() -> None:
            if self._session.history.conversation:
                self._begin_conversation(keeps_prompt=False)
            if not await self._context.compact(mid_turn=False):
                self._session.emit(Notice("The conversation is too short to compact."))

        return self._after_recovery(compact)

    def postmortem(self) -> Events:
        async def draft() -> None:
            if self._model.is_offline:
                raise UsageError("A postmortem needs a model: see /setup. /export works without one.")
            record = self._context.retell("This is the incident's record.")
            self._session.emit(Working("model"))
            reply = await self._model.aside(instructions.POSTMORTEM, record, self.session_id)
            self._session.write(Postmortem(require_complete(reply).text, reply.origin.model))

        return self._after_recovery(draft)

    async def set_model(self, provider: str | None, model: str | None) -> None:
        """The next request hands the conversation over."""
        self.config = load_config()  # /setup may just have added the provider
        self._use(provider or provider_for(self.provider.origin.provider), model, None)

    def set_effort(self, level: str) -> None:
        self._use(self.provider.origin.provider, self.provider.origin.model, level)

    def set_hosts(self, hosts: str | None) -> None:
        inventory = self.scope.inventory
        try:
            self._bench.scope = Scope(inventory, inventory.expand(hosts) if hosts else None)
            if self._session.journal.on_disk:
                self._executor.note_scope()
        except (InventoryError, StorageError) as error:
            raise UsageError(str(error)) from None

    def rename(self, title: str) -> None:
        try:
            self._session.write(Renamed(self.mask(title)))
        except StorageError as error:
            raise UsageError(str(error)) from None

    def step_output(self, call: str, host: str) -> str:
        state = self._session.ledger.steps.get(call)
        stored = (entry.output for entry in state.result.hosts if entry.host == host) if state and state.result else ()
        return outputs.read(self._bench.outputs, call, host) or next(iter(stored), "")

    async def aclose(self) -> None:
        await self._executor.aclose()
        for provider in (*self._replaced_providers, self.provider):
            await provider.aclose()

    def _use(self, provider: str | None, model: str | None, effort: str | None) -> None:
        if self._executor.busy:
            raise UsageError("Wait for this turn to end, or cancel it, first.")
        chosen = open_provider(self.config, provider, model, effort, self._bench.masker.add_secret)
        self._replaced_providers.append(self.provider)
        self._model.provider = chosen

    def _after_recovery(self, work: Callable[[], Awaitable[None]]) -> Events:
        async def both() -> None:
            await self._begin()
            await work()

        return self._executor.perform(both)

    async def _begin(self) -> None:
        await self._model.try_key_once()
        self._bench.budget = self._context.step_budget
        self._executor.note_scope()
        await self._executor.recovery.run()

    def _begin_conversation(self, *, keeps_prompt: bool) -> None:
        while self._library.problems:
            self._session.emit(Notice(self._library.problems.pop(0)))
        self._context.ensure_conversation(keeps_prompt=keeps_prompt)
        if self._session.effort != self.provider.effort:
            self._session.write(EffortChosen(self.provider.effort))

    def _fixed_parts(self, room: int) -> tuple[str, tuple[ToolSpec, ...]]:
        system = self.mask(instructions.system_prompt(self.scope, self._library.runbooks(), room))
        hidden = [Undo.name] if self.provider.search_route else [Undo.name, WebSearch.name]
        return system, self._executor.toolbox.specs(without=hidden)
