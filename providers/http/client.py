"""A provider over HTTP, for any protocol: a reply with its retries, its renewed key and its repair."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from datetime import UTC, datetime

from providers.base import ModelInfo, Provider, ProviderError, Repaired, Request, Retrying, StreamEvent
from providers.blocks import Image, Source, Usage, UserMessage
from providers.catalogue.target import Target
from providers.http.auth import Auth, KeySource
from providers.http.decoding import Decoding
from providers.http.discovery import Discovery, expected_server, notices
from providers.http.images import check_images
from providers.http.link import Link, join
from providers.http.listing import list_models
from providers.http.retries import delay
from providers.http.search import search
from providers.protocols.base import VendorError
from providers.protocols.encoding import encode, mend_replay
from providers.protocols.registry import protocol_of
from providers.resolve import check_effort, informed


def open_client(
    target: Target,
    key: KeySource,
    forget_key: Callable[[], bool] = lambda: False,
    on_secret: Callable[[str], None] = lambda secret: None,
) -> Provider:
    """Contacts nobody. `key` is awaited before each request, and the rest are as `Auth` takes them."""
    return Client(target, Auth(target, key, forget_key, on_secret))


class Client:
    """The `Provider` for every model that is reached over HTTP."""

    has_model = True

    def __init__(self, target: Target, auth: Auth) -> None:
        self.target = target
        """With all that the server has said of the model. The link keeps it as it was configured."""
        self.link = Link(target, auth)
        self.origin = target.origin
        self.model = target.model
        self.effort = target.effort
        self.search_route = target.search_route
        self._has_learnt = target.is_catalogued or not target.model.id
        self._must_learn = expected_server(target) == "ollama" or target.effort not in ("auto", *target.model.efforts)
        self._untold: list[str] = []

    async def learn_model(self) -> list[str]:
        await self._learn()
        untold, self._untold = self._untold, []
        return untold

    async def _learn(self) -> None:
        if self._has_learnt:
            return
        earlier, found = self.model.window, await Discovery(self.link).run()
        self.target = informed(self.link.target, found.model, is_ollama=found.is_ollama)
        self.model = self.target.model
        check_effort(self.target, self.link.target)
        self._has_learnt, self._must_learn = found.is_final, not found.is_final
        self._untold += notices(self.target, earlier, is_final=found.is_final)

    async def stream(self, request: Request, *, keep_retrying: bool = False) -> AsyncGenerator[StreamEvent, None]:
        if self._must_learn:
            await self._learn()
        asked = (message for message in request.messages if isinstance(message, UserMessage))
        self.check_images(block for message in asked for block in message.blocks if isinstance(block, Image))
        target, link, protocol = self.target, self.link, protocol_of(self.target)
        call = encode(request, target)
        attempt, may_repair, may_renew = 0, True, True
        repaired: Repaired | None = None
        while True:
            url = target.server_url + call.path if target.is_ollama else join(target.base_url, call.path)
            headers = await link.auth.headers(protocol.key_header, request.conversation, url, call.body)
            decoding = Decoding(target)
            try:
                sent = link.events(url, call, headers, json_lines=protocol.json_lines)
                async with aclosing(decoding.run(sent)) as events:
                    async for event in events:
                        # A repair lasts for the whole conversation, so it is reported only once it has worked.
                        if repaired:
                            yield repaired
                            repaired = None
                        yield event
                return
            except (VendorError, ProviderError) as error:
                rejection = link.rejection(error)
            if decoding.has_output:
                raise rejection
            is_mendable = may_repair and rejection.code == "bad_request" and not rejection.retries
            if may_renew and rejection.code == "auth" and await link.auth.renew():
                may_renew = False
            elif is_mendable and (repair := mend_replay(request, target, call, rejection.evidence)):
                repaired, call = repair
                may_repair = False
            else:
                attempt += 1
                may_renew = True  # a long wait can outlast one more token
                seconds = delay(rejection, attempt, keep_retrying)
                yield Retrying(seconds, attempt, rejection.code, str(rejection))
                await asyncio.sleep(seconds)

    async def load_key(self) -> None:
        await self.link.auth.load()

    def check_images(self, images: Iterable[Image]) -> None:
        check_images(images, self.target)

    async def list_models(self) -> list[ModelInfo]:
        return await list_models(self.link)

    async def search(self, query: str) -> list[Source]:
        return await search(self.link, query)

    def cost(self, usage: Usage) -> float | None:
        return self.target.price.cost(usage, datetime.now(UTC)) if self.target.price else None

    async def aclose(self) -> None:
        await self.link.aclose()
