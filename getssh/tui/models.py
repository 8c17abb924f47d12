"""/setup, /model and /effort. A provider is asked for its models only when the user says so."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from pydantic import ValidationError

from getssh import paths
from getssh.config import Config, load_config
from getssh.errors import UsageError
from getssh.model_choice import OFFLINE, find_target, provider_names
from getssh.tui.entries import Note
from getssh.tui.prompts import Choice, Item, Line, Picker
from getssh.tui.status import short_count
from providers.base import ModelInfo, ProviderError
from providers.catalogue import presets
from providers.settings import ProviderSettings, header_value
from providers.target import Target

if TYPE_CHECKING:
    from getssh.tui.controller import Controller

# Values that no model or provider is named.
_LIST, _OTHER = "\0list", "\0other"


class Abandoned(UsageError):
    def __init__(self) -> None:
        super().__init__("Setup was left. Nothing has changed.")


def known_models(config: Config, name: str) -> list[str]:
    try:
        target = find_target(config, name)
    except UsageError:
        return []
    known = [target.model.id, *target.settings.model_overrides, *(target.preset.models if target.preset else ())]
    return list(dict.fromkeys(filter(None, known)))


def _model_item(model: ModelInfo) -> Item:
    facts = [f"{short_count(model.window)} window" if model.window else "", "images" * bool(model.vision)]
    return Item(model.id, model.id, ", ".join(filter(None, facts)))


def _provider_items(config: Config) -> list[Item]:
    labels = {name: preset.label for name, preset in presets().items()} | {OFFLINE: "Fixed checks, with no model"}
    labels |= {entry.name: "In your config" for entry in config.providers}
    return [Item(name, name, labels[name]) for name in provider_names(config)]


async def _fetch_models(controller: Controller, target: Target, key: str | None) -> list[ModelInfo]:
    """Empty if the user stopped waiting."""
    from getssh.keys import find_key
    from providers.client import open_client

    async def give_key() -> str | None:
        return key or await find_key(target)

    client = open_client(target, give_key)
    listing = asyncio.ensure_future(client.list_models())
    waiting = Choice("Models", f"Asking {target.base_url} for its models…", {})
    listing.add_done_callback(lambda _: waiting.resolve(None))
    try:
        await controller.app.dock.ask(waiting)
        return listing.result() if listing.done() else []
    finally:
        listing.cancel()
        await client.aclose()


async def _pick_model(
    controller: Controller, config: Config, name: str, current: str, *, listed: list[ModelInfo], more: list[Item]
) -> str | None:
    from providers.resolve import describe

    target = find_target(config, name)
    found = listed or [
        describe(target, model) for model in dict.fromkeys([*known_models(config, name), current]) if model
    ]
    items = [*map(_model_item, found), *more]
    return await controller.app.dock.ask(Picker(f"Model of {name}", items, current or target.model.id, free="model ID"))


async def choose_model(controller: Controller, argument: str) -> None:
    controller.require_idle()
    config, origin = load_config(), controller.agent.provider.origin
    first, _, rest = argument.partition(" ")
    if first.lower() in map(str.lower, provider_names(config)):
        return await _switch(controller, first, rest.strip() or None)
    if argument:
        return await _switch(controller, None, argument)
    name: str | None = origin.provider
    listed: list[ModelInfo] = []
    model: str | None = _OTHER if origin.protocol == OFFLINE else None
    while True:
        if model == _OTHER:
            name, listed = await controller.app.dock.ask(Picker("Provider", _provider_items(config), name or "")), []
        if name is None:
            return None
        if name == OFFLINE:
            return await _switch(controller, name, None)
        if model == _LIST:
            listed = await _fetch_models(controller, find_target(config, name), None)
        more = [Item(_LIST, "List all models…", f"asks {name}")] * (not listed) + [Item(_OTHER, "Another provider…")]
        current = origin.model if name == origin.provider else ""
        model = await _pick_model(controller, config, name, current, listed=listed, more=more)
        if model not in (_LIST, _OTHER):
            return await _switch(controller, name, model) if model else None


async def _switch(controller: Controller, name: str | None, model: str | None) -> None:
    agent = controller.agent
    await agent.set_model(name, model)
    origin = agent.provider.origin
    controller.say(f"Now using {origin.model} ({origin.provider}), effort {agent.provider.effort}.")


async def choose_effort(controller: Controller, level: str) -> None:
    controller.require_idle()
    provider = controller.agent.provider
    items = [Item("auto", "auto", "the model's own default"), *(Item(name, name) for name in provider.model.efforts)]
    picked = None if level else await controller.app.dock.ask(Picker("Effort", items, provider.effort))
    if chosen := level or picked:
        controller.agent.set_effort(chosen)
        controller.say(f"Effort is now {controller.agent.provider.effort}.")


Ask = Callable[[Line], Awaitable[str]]


async def setup(controller: Controller, _: str) -> None:
    """Nothing is saved until the last question has its answer."""
    from getssh import keys
    from getssh.config_edit import save_provider

    async def ask(question: Line) -> str:
        if (answer := await controller.app.dock.ask(question)) is None:
            raise Abandoned
        return answer.strip()

    controller.require_idle()
    config = load_config()
    items = [*_provider_items(config), Item(_OTHER, "Another endpoint…", "Any OpenAI-compatible server")]
    name = await ask(Picker("Set up: provider", [item for item in items if item.value != OFFLINE]))
    name, address = await _ask_endpoint(ask, config) if name == _OTHER else (name, await _ask_region(ask, config, name))
    config = _with_entry(config, name, address)
    target = find_target(config, name)
    key, listed = await _ask_key_and_list(controller, ask, target)
    if not (model := await _pick_model(controller, config, name, "", listed=listed, more=[])):
        raise Abandoned
    find_target(config, name, model)  # refuses a model that the entry's effort does not suit
    save_provider(name, **address, model=model)
    if key:
        await keys.store_key(name, key)
    controller.say(f"Saved {name} as the default in {paths.config_file()}." + " Its key is in the keyring." * bool(key))
    await _switch(controller, name, model)


def _entry(config: Config, name: str) -> ProviderSettings:
    return next((entry for entry in config.providers if entry.name == name), ProviderSettings(name=name))


def _with_entry(config: Config, name: str, address: dict[str, str]) -> Config:
    try:
        entry = ProviderSettings.model_validate(_entry(config, name).model_dump(exclude_unset=True) | address)
    except ValidationError as error:
        raise UsageError(f"The address {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    return config.model_copy(update={"providers": [entry, *config.providers]})


async def _ask_endpoint(ask: Ask, config: Config) -> tuple[str, dict[str, str]]:
    url = await ask(Line("Set up: address", "The base URL, such as https://gateway.example.com/v1:"))
    question = "A short name for it:"
    while not (name := await ask(Line("Set up: name", question))) or name.lower() in map(
        str.lower, provider_names(config)
    ):
        question = "That name is taken or empty. Another:"
    return name, {"base_url": url}


async def _ask_region(ask: Ask, config: Config, name: str) -> dict[str, str]:
    entry, preset = _entry(config, name), find_target(config, name).preset
    if entry.base_url or preset is None or len(preset.regions) < 2:
        return {}
    items = [Item(region, region, url) for region, url in preset.regions.items()]
    return {"region": await ask(Picker("Set up: region", items, entry.region or ""))}


async def _ask_key_and_list(controller: Controller, ask: Ask, target: Target) -> tuple[str, list[ModelInfo]]:
    """A key that the provider refuses is asked for again."""
    from getssh import keys

    source = keys.overriding_source(target)
    problem = None if source else await keys.keyring_problem()
    if source:
        controller.say(f"The key for {target.name} comes from {source}.")
    elif problem:
        controller.show(Note(f"{problem} {keys.alternatives(target)}", "yellow"))
        if target.needs_key:
            return "", []
    question = f"The API key for {keys.endpoint(target)}. Leave it empty to keep the stored one, or if none is needed."
    while True:
        key = "" if source or problem else await ask(Line("Set up: key", question, secret=True))
        try:
            return key, await _fetch_models(controller, target, header_value(key))
        except ValueError as error:
            question = f"That key {error}. Another key:"
        except (ProviderError, UsageError) as error:
            if source or problem or (isinstance(error, ProviderError) and error.code != "auth"):
                controller.show(Note(f"The models could not be listed. {error}", "yellow"))
                return key, []
            question = f"{error} Another key:"
