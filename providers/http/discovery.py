"""What a server says of a model that no preset knows: above all, the window that it is really loaded with."""

import asyncio
import re
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from providers.base import ModelInfo, ProviderError
from providers.catalogue.target import Target
from providers.http import listing
from providers.http.failures import Rejection
from providers.http.link import Link
from providers.jsontext import Json, count, dig

OLLAMA_WINDOW = 16_384
"""What Ollama is asked for unless more is set or loaded. Its own default leaves no room beside the tools."""
OLLAMA_DEFAULT_WINDOW = 4096
SMALL_WINDOW = 8000

# Each local server by its preset: its usual port, and the owner that it lists for every model.
_SIGNS = {"ollama": (11434, "library"), "lmstudio": (1234, "organization_owner"), "llamacpp": (None, "llamacpp")}


@dataclass(frozen=True)
class Found:
    """A server's word on one model."""

    model: ModelInfo
    is_ollama: bool = False
    is_final: bool = True
    """False if the server was down, or had yet to load the model."""


def expected_server(target: Target) -> str:
    """The local server that the preset or the port suggests, if any."""
    if target.needs_key:  # Ollama's cloud gives every model its whole window
        return ""
    preset, port = target.preset.name if target.preset else "", urlsplit(target.base_url).port
    return next((name for name, signs in _SIGNS.items() if name == preset or (port and port == signs[0])), "")


def notices(target: Target, earlier_window: int | None, *, is_final: bool) -> Iterator[str]:
    """What the user should hear of what the server has just said."""
    model, window = target.model, target.model.window
    if window and window < (earlier_window or SMALL_WINDOW):
        advice = "Give it 16,384 or more, or the conversation will often be compacted"
        if target.settings.context_window:
            advice = "That is all that it was trained for, whatever context_window says"
        yield f"{model.id} has a window of only {window:,} tokens. {advice}."
    if is_final and target.effort not in ("auto", *model.efforts):
        yield f"{model.id} lists no effort {target.effort!r}. Its choices are: {', '.join(model.efforts)}."


class Discovery:
    """One round of questions to a server."""

    def __init__(self, link: Link) -> None:
        self._link, self._target = link, link.target
        self._unknown = ModelInfo(link.target.model.id)
        self._was_down = False

    async def run(self) -> Found:
        """A server that will not say is no error: the request itself may still work."""
        server = expected_server(self._target)
        if server == "ollama" and (found := await self._ollama()):
            return found
        entries = await self._answer(listing.fetch_entries(self._link)) or []
        owners = [entry.get("owned_by") for entry in entries]
        listed_by = next((name for name, signs in _SIGNS.items() if signs[1] in owners), server)
        if listed_by == "ollama" != server and not self._target.needs_key and (found := await self._ollama()):
            return found
        # llama.cpp answers with its one model, whatever name it is asked for.
        own = (entry for entry in entries if self._is_own(entry) or (listed_by == "llamacpp" and len(entries) == 1))
        model = listing.reported(next(own, {})) or self._unknown
        if listed_by == "lmstudio":
            return await self._lm_studio(model)
        if listed_by == "llamacpp":
            settings = await self._ask("/props")
            window = count(settings, "default_generation_settings.n_ctx") or model.window
            model = replace(model, window=window, vision=_flag(dig(settings, "modalities", "vision")))
        return Found(model, is_final=not self._was_down)

    async def _ollama(self) -> Found | None:
        running = dig(await self._ask("/api/ps"), "models")
        # One that is down is still taken for Ollama, since its other route would cut the conversation.
        if not (isinstance(running, list) or self._was_down or dig(await self._ask("/api/version"), "version")):
            return None
        shown = await self._ask("/api/show", {"model": self._target.model.id})
        loaded = next((count(each, "context_length") for each in running or () if self._is_own(each)), None)
        preferred = re.search(r"(?m)^num_ctx +(\d{1,9})$", str(dig(shown, "parameters")))
        capabilities = dig(shown, "capabilities")
        vision = "vision" in capabilities if isinstance(capabilities, list) else None
        if self._target.kind != "openai":  # no other route can ask for a window
            window = loaded or (int(preferred[1]) if preferred else OLLAMA_DEFAULT_WINDOW)
            return Found(replace(self._unknown, window=window, vision=vision), is_final=bool(loaded))
        wanted = self._target.model.window or max(OLLAMA_WINDOW, loaded or 0, int(preferred[1]) if preferred else 0)
        facts = dig(shown, "model_info")
        trained = dig(facts, f"{dig(facts, 'general.architecture')}.context_length")
        window = min(wanted, trained) if isinstance(trained, int) and trained > 0 else wanted
        return Found(replace(self._unknown, window=window, vision=vision), is_ollama=True, is_final=bool(shown))

    async def _lm_studio(self, listed: ModelInfo) -> Found:
        models = dig(await self._ask("/api/v1/models"), "models")
        for model in models if isinstance(models, list) else ():
            instances = dig(model, "loaded_instances")
            instances = instances if isinstance(instances, list) else []
            named = [each for each in instances if self._is_own(each)]
            if named or self._is_own(model):
                window = count(dig(named or instances, 0), "config.context_length") or None
                vision = _flag(dig(model, "capabilities", "vision"))
                return Found(replace(listed, window=window, vision=vision), is_final=bool(window))
        return Found(listed, is_final=not self._was_down)

    def _is_own(self, entry: Any) -> bool:
        names = (str(dig(entry, field) or "") for field in ("id", "key", "model", "name"))
        return _plain(self._target.model.id) in map(_plain, names)

    async def _ask(self, path: str, body: Json | None = None) -> Any:
        return await self._answer(self._fetch(path, body))

    async def _fetch(self, path: str, body: Json | None) -> Any:
        headers = await self._link.auth.headers("authorization")
        try:
            async with asyncio.timeout(listing.LISTING_SECONDS):
                return await self._link.fetch(self._target.server_url + path, headers, body)
        except TimeoutError:
            raise Rejection("network", f"{self._target.name} gave no answer.") from None

    async def _answer(self, asking: Awaitable[Any]) -> Any:
        try:
            return await asking
        except ProviderError as error:
            # One that is only slow to list is not asked again, or every request would wait for it.
            self._was_down |= (error.code == "network" and isinstance(error, Rejection)) or error.status == 503
            return None


def _plain(name: str) -> str:
    return name.lower().removeprefix("models/").removesuffix(":latest")


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None
