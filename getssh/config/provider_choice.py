"""Turns the config and `--provider`, `--model` and `--effort` into one provider."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from getssh.config.provider_lookup import OFFLINE, find_target, has_model, implied_provider
from getssh.config.schema import Config
from getssh.errors import UsageError
from providers.base import Provider

if TYPE_CHECKING:
    from providers.offline.surroundings import Surroundings


def open_provider(
    config: Config,
    provider: str | None,
    model: str | None = None,
    effort: str | None = None,
    on_key: Callable[[str], None] = lambda key: None,
    around: Callable[[], "Surroundings | None"] = lambda: None,
) -> Provider:
    """The chosen provider, not yet contacted. Its key is fetched on first use, and shown to `on_key` for masking."""
    name = provider or config.provider or _implied_by(config, model)
    if not has_model(config, name):
        return _open_offline(model, effort, around())

    # Only a real model needs HTTP and a keyring.
    from getssh.config.keys import find_key, overriding_source
    from providers.http.client import open_client

    target = find_target(config, name, model, effort, may_be_listed=True)
    found: list[str | None] = []

    async def key() -> str | None:
        # Once only: a password manager may ask for a touch or a passphrase every time.
        if not found:
            found.append(await find_key(target))
            if found[0]:
                on_key(found[0])
        return found[0]

    def forget_key() -> bool:
        if overriding_source(target) == "api_key_command":
            found.clear()
        return not found

    return open_client(target, key, forget_key, on_key)


def _implied_by(config: Config, model: str | None) -> str:
    if not model:
        return OFFLINE
    if preset := implied_provider(config, model):
        return preset
    raise UsageError(f"No preset knows the model {model!r}. Say where it is served with --provider.")


def _open_offline(model: str | None, effort: str | None, around: "Surroundings | None") -> Provider:
    from providers.offline.provider import OfflineProvider

    offline = OfflineProvider(around)
    if model and model != offline.model.id:
        raise UsageError(f"The offline provider has no model, so it cannot run {model!r}. Add --provider.")
    if effort and effort.lower() != "auto":
        raise UsageError("The offline provider has no effort levels. The only choice is auto.")
    return offline
