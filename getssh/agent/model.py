"""Requests to the chosen model, and what the journal keeps of each."""

import contextlib
import time

from getssh.agent.tokens import seems_cut
from getssh.errors import GetsshError
from getssh.steps.events import Notice, Working
from getssh.steps.session import Session
from getssh.terminal_text import printable
from providers.base import Delta, Provider, ProviderError, Repaired, Request, Retrying
from providers.blocks import Reply, Text, UserMessage
from sessions.records import Interrupted, Repair, Replied, Spent
from tools.tool import SearchService


class _Arrivals:
    """What has come of one reply so far."""

    def __init__(self) -> None:
        self.pieces: dict[str, list[str]] = {"text": [], "thinking": []}
        self.began = self.last_thought = time.monotonic()
        self.was_repaired = False

    def add(self, delta: Delta) -> None:
        self.pieces[delta.kind].append(delta.text)
        if delta.kind == "thinking":
            self.last_thought = time.monotonic()


class Model:
    """The chosen provider, with each request journalled and counted against the spending limit."""

    def __init__(self, session: Session, provider: Provider, spending_limit: float | None, keep_retrying: bool) -> None:
        self._session = session
        self.provider = provider
        self._spending_limit = spending_limit
        self._keep_retrying = keep_retrying
        self._warned_of_price = False
        self._seen_to_cut: Provider | None = None
        self._asked_for_key: Provider | None = None

    async def load_key(self) -> ProviderError | None:
        """A key can be masked only once it is known. A failure is returned, so that the prompt can be kept first."""
        provider, problem = self.provider, None
        try:
            await provider.load_key()
        except ProviderError as error:
            problem = error
        self._asked_for_key = provider
        return problem

    async def learn(self) -> None:
        """Have the server say what no preset knows of the model, before anything is sized to its window."""
        for notice in await self.provider.learn_model():
            self._session.emit(Notice(notice))

    @property
    def key_was_sought(self) -> bool:
        return self._asked_for_key is self.provider or not self.provider.has_model

    async def try_key_once(self) -> None:
        """For work that needs the key only to mask it, and so must not wait for a locked keyring every time."""
        if not self.key_was_sought:
            await self.load_key()

    async def reply(self, request: Request) -> Reply:
        """The next reply of the conversation, shown as it streams."""
        saw = len(self._session.journal.records)
        self._check_spending()
        self._session.emit(Working("model"))
        arrivals = _Arrivals()
        try:
            reply = await self._stream(request, arrivals)
        except BaseException:
            if any(arrivals.pieces.values()):
                self._session.write(Interrupted("".join(arrivals.pieces["text"]), "".join(arrivals.pieces["thinking"])))
            raise
        thought_for = round(arrivals.last_thought - arrivals.began, 1)
        self._session.write(Replied(reply, self._cost(reply), thought_for, saw))
        if not (request.repairs or arrivals.was_repaired):
            self._warn_if_cut(request, reply)
        return reply

    async def aside(self, system: str, text: str, conversation: str) -> Reply:
        """One request outside the conversation, with no tools."""
        self._check_spending()
        reply = await self._stream(Request(system, (UserMessage((Text(text),)),), conversation=conversation), None)
        self._session.write(Spent(reply.origin, reply.usage, self._cost(reply)))
        return reply

    async def _stream(self, request: Request, arrivals: _Arrivals | None) -> Reply:
        stream = self.provider.stream(request, keep_retrying=self._keep_retrying and arrivals is not None)
        async with contextlib.aclosing(stream):
            async for event in stream:
                match event:
                    case Reply():
                        return event
                    case Retrying():
                        self._session.emit(event)
                    case Delta() if arrivals:
                        arrivals.add(event)
                        self._session.emit(event)
                    case Repaired() if arrivals:
                        arrivals.was_repaired = True
                        self._session.write(Repair(event.name, event.message))
        raise ProviderError("protocol", "The provider ended without a reply.")

    def _warn_if_cut(self, request: Request, reply: Reply) -> None:
        """Ollama behind a gateway drops the oldest messages, and only its count of tokens gives that away."""
        counted = reply.usage.input
        if counted and self._seen_to_cut is not self.provider and seems_cut(request.messages, counted):
            self._seen_to_cut = self.provider
            self._session.emit(
                Notice(
                    f"{reply.origin.provider} counted only {counted:,} tokens, fewer than it was sent. It may be"
                    " dropping your earlier messages. Set context_window in its entry to the window that it really has."
                )
            )

    def _cost(self, reply: Reply) -> float | None:
        return self.provider.cost(reply.usage) if reply.cost is None else reply.cost

    def _check_spending(self) -> None:
        totals, limit = self._session.totals, self._spending_limit
        if limit is None or not self.provider.has_model:
            return
        if totals.known_dollars >= limit:
            raise GetsshError(
                "limit",
                f"This session has cost {totals.money()}, and its spending limit is ${limit:g}. "
                "Raise spending_limit in config.toml and resume, or start a new session.",
            )
        if totals.unpriced and not self._warned_of_price:
            self._warned_of_price = True
            self._session.emit(Notice("Some requests have no known price, so the spending limit does not count them."))


def search_service(provider: Provider) -> SearchService | None:
    """The provider's web search, as the `web_search` tool takes it, if getssh has to send the queries."""

    async def search(query: str) -> list[str]:
        return [printable(f"{it.title}\n{it.url}\n{it.snippet}") for it in await provider.search(query)]

    return SearchService(provider.origin.endpoint, search) if provider.search_route else None
