"""The providers that can be named: the entries of config.toml, the presets, and the offline one."""

import difflib

from getssh.config.preset_files import OFFLINE as OFFLINE
from getssh.config.preset_files import added_presets, unread_files
from getssh.config.schema import Config
from getssh.errors import UsageError
from providers.base import ProviderError
from providers.catalogue.preset import preset_for_model, presets
from providers.catalogue.settings import ProviderSettings
from providers.catalogue.target import Target
from providers.resolve import resolve


def find_target(
    config: Config, name: str, model: str | None = None, effort: str | None = None, *, may_be_listed: bool = False
) -> Target:
    settings = _settings(config, name)
    if _is_offline(settings):
        raise UsageError("The offline provider has no model and needs no key.")
    try:
        target = resolve(settings, model, effort, may_be_listed=may_be_listed, added=added_presets(config))
    except ProviderError as error:
        raise UsageError(str(error)) from None
    source = next((key for key in ("api_key_env", "api_key_command", "headers") if getattr(settings, key)), None)
    if source and target.preset and target.preset.is_included and not settings.base_url:
        raise UsageError(
            f"Provider {settings.name!r} has {source} and takes its address from {target.preset.file}, so a pull could"
            f' move the key. If that address is right, put base_url = "{target.base_url}" in the entry.'
        )
    return target


def implied_provider(config: Config, model: str) -> str | None:
    """The preset that a model's ID alone suggests. An added one takes no model from those that getssh ships."""
    return preset_for_model(model) or preset_for_model(model, added_presets(config))


def provider_names(config: Config) -> list[str]:
    """The user's own entries, then the presets that they do not replace."""
    own = {entry.name.lower(): entry.name for entry in config.providers}
    return [*own.values(), *(name for name in (*added_presets(config), *presets(), OFFLINE) if name not in own)]


def provider_labels(config: Config) -> dict[str, str]:
    """A few words on each of `provider_names`."""
    known = added_presets(config) | dict(presets())
    labels = {name: preset.label for name, preset in known.items()} | {OFFLINE: "Fixed checks, with no model"}
    labels |= {entry.name: "In your config" for entry in config.providers}
    return {name: labels[name] for name in provider_names(config)}


def has_model(config: Config, name: str) -> bool:
    """`Provider.has_model`, for a provider that is not open."""
    return not _is_offline(_settings(config, name))


def provider_for(current: str) -> str | None:
    """Who gets a bare model ID: the provider in use, since getssh never moves a conversation by itself."""
    return None if current == OFFLINE else current


def _settings(config: Config, name: str) -> ProviderSettings:
    wanted = name.strip().lower()
    if entry := next((entry for entry in config.providers if entry.name.lower() == wanted), None):
        return entry
    names = provider_names(config)
    if wanted in names:
        return ProviderSettings(name=wanted)
    close = difflib.get_close_matches(wanted, names, n=1)
    guess = f" Did you mean {close[0]}?" if close else ""
    if unread := unread_files(config):
        guess += f" {unread[0]} was not read, since it is no .toml file."
    raise UsageError(f"There is no provider named {name!r}.{guess} The choices are: {', '.join(names)}.")


def _is_offline(settings: ProviderSettings) -> bool:
    return (settings.preset or settings.name).lower() == OFFLINE and not settings.base_url
