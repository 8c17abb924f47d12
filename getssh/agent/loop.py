"""The one agent loop: ask the model, run what it proposes, and ask again until it answers."""

from dataclasses import replace

from getssh.agent.context import Context
from getssh.agent.events import Notice
from getssh.agent.executor import Executor
from getssh.agent.model import Model
from providers.base import ProviderError, Request
from providers.blocks import Reply


class Loop:
    def __init__(self, executor: Executor, model: Model, context: Context, max_steps: int) -> None:
        self._executor = executor
        self._model = model
        self._context = context
        self._max_steps = max_steps

    async def run(self) -> None:
        steps = 0
        while True:
            reply = require_complete(await self._next_reply())
            if not reply.calls and not reply.paused:
                if not reply.text.strip():
                    self._executor.session.emit(Notice("The model ended its turn without saying anything."))
                return
            allowed = reply.calls[: self._max_steps - steps]
            self._executor.bench.budget = self._context.step_budget
            await self._executor.steps.run_calls(allowed)
            steps += len(reply.calls) or 1
            if steps > self._max_steps:
                raise ProviderError(
                    "limit",
                    f"This turn reached its limit of {self._max_steps} steps. "
                    "Say `continue` to go on, or raise max_steps in config.toml.",
                )

    async def _next_reply(self) -> Reply:
        history = self._executor.session.history
        # A paused reply must go back as it is.
        if self._context.nearly_full and history.pending().blocks:
            await self._context.compact(mid_turn=True)
        try:
            return await self._model.reply(self._request())
        except ProviderError as error:
            if error.code != "context_overflow":
                raise
            self._context.note_overflow()
            if not await self._context.compact(mid_turn=True, overflowed=True):
                raise _still_too_long(error) from error
        try:
            return await self._model.reply(self._request())
        except ProviderError as error:
            raise _still_too_long(error) if error.code == "context_overflow" else error from None

    def _request(self) -> Request:
        history, scope = self._executor.session.history, self._executor.bench.scope
        conversation = history.conversation
        assert conversation is not None
        request = Request(
            conversation.system, history.messages(), conversation.tools, conversation.id, frozenset(history.repairs)
        )
        if not self._model.is_offline:
            return request
        hosts = scope.hosts
        in_scope = set(hosts).__contains__
        groups = {name: tuple(filter(in_scope, members)) for name, members in scope.inventory.groups().items()}
        return replace(request, hosts=hosts, targeted=scope.chosen is not None, groups=groups)


def require_complete(reply: Reply) -> Reply:
    if reply.finish == "length":
        raise ProviderError(
            "truncated",
            f"The reply was cut off ({reply.raw_finish}), so none of it was run. Ask again, or use a lower effort.",
        )
    if reply.finish == "refusal":
        raise ProviderError(
            "refusal", f"The provider refused this request ({reply.raw_finish}), so none of it was run. Rephrase it."
        )
    return reply


def _still_too_long(error: ProviderError) -> ProviderError:
    return ProviderError(
        "context_overflow",
        "The conversation does not fit this model's window even when compacted. Send less at once, set "
        f"context_window for this provider, or choose a larger model. The provider said: {error}",
        status=error.status,
        vendor_code=error.vendor_code,
    )
