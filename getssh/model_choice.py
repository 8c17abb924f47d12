"""Turns the config and `--provider`, `--model` and `--effort` into one provider."""

import difflib
from collections.abc import Callable

from getssh.config import Config
from getssh.errors import UsageError
from providers.base import Provider, ProviderError
from providers.catalogue import preset_for_model, presets
from providers.resolve import resolve
from providers.settings import ProviderSettings
from providers.target import Target

OFFLINE = "offline"


def open_provider(
    config: Config, provider: str | None, model: str | None, effort: str | None, on_key: Callable[[str], None]
) -> Provider:
    """Contacts nobody. The key is fetched on first use, and shown to `on_key` so that it can be masked."""
    name = provider or config.provider or _implied_by(model)
    if _is_offline(_settings(config, name)):
        return _open_offline(model, effort)

    # Only a real model needs HTTP and a keyring.
    from getssh.keys import find_key
    from providers.client import open_client

    target = find_target(config, name, model, effort)
    found: list[str | None] = []

    async def key() -> str | None:
        # Once only: a password manager may ask for a touch or a passphrase every time.
        if not found:
            found.append(await find_key(target))
            if found[0]:
                on_key(found[0])
        return found[0]

    return open_client(target, key)


def find_target(config: Config, name: str, model: str | None = None, effort: str | None = None) -> Target:
    settings = _settings(config, name)
    if _is_offline(settings):
        raise UsageError("The offline provider has no model and needs no key.")
    try:
        return resolve(settings, model, effort)
    except ProviderError as error:
        raise UsageError(str(error)) from None


def provider_names(config: Config) -> list[str]:
    """The user's own entries, then the presets that they do not replace."""
    own = {entry.name.lower(): entry.name for entry in config.providers}
    return [*own.values(), *(name for name in dict.fromkeys([*presets(), OFFLINE]) if name not in own)]


def key_variables(config: Config) -> set[str]:
    """Every environment variable that may hold a provider's key."""
    named = {entry.api_key_env for entry in config.providers if entry.api_key_env}
    return named.union(*(preset.key_variables for preset in presets().values()))


def _implied_by(model: str | None) -> str:
    if not model:
        return OFFLINE
    if preset := preset_for_model(model):
        return preset
    raise UsageError(f"No preset knows the model {model!r}. Say where it is served with --provider.")


def _settings(config: Config, name: str) -> ProviderSettings:
    wanted = name.strip().lower()
    if entry := next((entry for entry in config.providers if entry.name.lower() == wanted), None):
        return entry
    names = provider_names(config)
    if wanted in names:
        return ProviderSettings(name=wanted)
    close = difflib.get_close_matches(wanted, names, n=1)
    guess = f" Did you mean {close[0]}?" if close else ""
    raise UsageError(f"There is no provider named {name!r}.{guess} The choices are: {', '.join(names)}.")


def _is_offline(settings: ProviderSettings) -> bool:
    return (settings.preset or settings.name).lower() == OFFLINE and not settings.base_url


def _open_offline(model: str | None, effort: str | None) -> Provider:
    from providers.offline.provider import OfflineProvider

    offline = OfflineProvider()
    if model and model != offline.model.id:
        raise UsageError(f"The offline provider has no model, so it cannot run {model!r}. Add --provider.")
    if effort and effort.lower() != "auto":
        raise UsageError("The offline provider has no effort levels. The only choice is auto.")
    return offline
