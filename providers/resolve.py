"""The `Target` that a config entry, a model and an effort come to. Contacts nobody."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from providers.base import ModelInfo, ProviderError
from providers.catalogue.preset import Preset, preset_for_host, presets
from providers.catalogue.pricing import Price
from providers.catalogue.settings import CLOUD_KEYS, ModelSettings, ProviderSettings
from providers.catalogue.target import Target
from providers.catalogue.traits import Traits, merged, with_tuples
from providers.jsontext import Json
from providers.protocols.registry import default_traits, protocol_named

BORROWED_TRAITS = (
    "efforts",
    "thinking_off",
    "reasoning_replay",
    "omits_empty_content",
    "calls_last",
    "max_tokens_field",
    "builtin_search",
    "error_codes",
)
"""What a gateway takes over from a vendor through `reasoning_protocol`."""
_NO_TRAITS = ("reasoning_protocol", "path", "price", "kind", "retires")
LISTED_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
"""The levels that a server's list of models may name."""


def resolve(
    settings: ProviderSettings,
    model: str | None = None,
    effort: str | None = None,
    *,
    may_be_listed: bool = False,
    added: Mapping[str, Preset] | None = None,
) -> Target:
    """With `may_be_listed`, an effort that only the server could vouch for is left to `check_effort`.

    `added` holds the presets that getssh did not ship.
    """
    preset = _preset(settings, added or {})
    model_id = _model_id(settings, preset, model)
    own = _own_settings(settings, model_id)
    known_id = own.base_model or model_id
    cloud = preset if preset and preset.cloud else None
    for key in settings.cloud_keys:
        if not cloud or key not in CLOUD_KEYS[cloud.cloud]:
            takers = (name for name, each in presets().items() if key in CLOUD_KEYS.get(each.cloud, ()))
            raise _unsupported(f"Provider {settings.name!r} has {key}, which needs another preset", takers)
    if cloud:
        from providers.catalogue.clouds import cloud_address, maker_of

        kind, base_url, region = cloud_address(settings, cloud, known_id)
        maker, makers_id = maker_of(known_id)
    else:
        kind, base_url = _address(settings, preset, known_id)
        maker, makers_id, region = preset, known_id, ""
    protocol_named(kind, settings.options)  # so that a broken adapter is heard of before the first prompt
    traits = _traits(own, preset, kind, model_id)
    is_catalogued = bool(cloud) or _vendor_traits(preset, kind, known_id).window is not None
    chosen = (effort or own.effort or traits.default_effort).strip().lower()
    if not (may_be_listed and chosen in LISTED_EFFORTS and not is_catalogued and _takes_listed_efforts(own, preset)):
        _require_effort(chosen, traits.efforts, model_id or settings.name)
    official = None if cloud else _official(preset, base_url)
    # A key that is stored for an added preset or a cloud stays with one endpoint: the others are not all the user's.
    is_keyed = preset and (cloud or (preset.file and preset.key_variables)) and _serves(preset, base_url)
    keyed = preset if is_keyed else official
    listed_price = maker.entry(makers_id).get("price") if maker else None
    search, search_route = _search(settings, traits)
    cap = _field(traits.max_tokens_field, traits.max_tokens) if traits.max_tokens else {}
    return Target(
        settings=settings,
        preset=preset,
        kind=kind,
        base_url=base_url,
        root_url=_without_path(base_url, _route_path(preset, kind)),
        official_preset=official.name if official and keyed is official else None,
        key_variables=keyed.key_variables if keyed else (),
        needs_key=bool(keyed and base_url.startswith("https:")),
        model=_info(model_id, traits),
        effort=chosen,
        traits=traits,
        price=own.price or (Price.model_validate(listed_price) if listed_price else None),
        controls=merged(merged(traits.body, cap), _thinking(traits, chosen)),
        search=search,
        search_route=search_route,
        is_catalogued=is_catalogued,
        has_own_price=own.price is not None,
        region=region,
        signs_in=bool(cloud and (is_keyed or settings.sign_in)),
    )


def informed(target: Target, said: ModelInfo, *, is_ollama: bool = False) -> Target:
    """The target with its server's word on the model. The config wins, but for a window that Ollama cannot give."""
    own, traits = _own_settings(target.settings, target.model.id), target.traits
    efforts = traits.efforts
    if said.efforts and _takes_listed_efforts(own, target.preset):
        efforts = _with_switch(said.efforts, efforts)
    traits = replace(
        traits,
        window=said.window if is_ollama else traits.window or said.window,
        vision=said.vision if traits.vision is None else traits.vision,
        efforts=efforts,
    )
    return replace(target, traits=traits, model=_info(target.model.id, traits), is_ollama=is_ollama)


def check_effort(target: Target, configured: Target) -> None:
    """Raises `ProviderError` for an effort that neither the config, the preset nor the server knows."""
    if target.effort not in configured.model.efforts:
        _require_effort(target.effort, target.model.efforts, target.model.id)


def completed(target: Target, listed: ModelInfo) -> ModelInfo:
    """An entry of a listing, with its gaps filled from the presets and the config."""
    known = describe(target, listed.id)
    efforts = _with_switch(listed.efforts, known.efforts) if listed.efforts else known.efforts
    vision = known.vision if listed.vision is None else listed.vision
    return ModelInfo(listed.id, listed.window or known.window, efforts, vision)


def _with_switch(listed: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...]:
    """A listing gives levels of effort, but not whether thinking can be switched off."""
    return ("off", *listed) if "off" in known and "off" not in listed else listed


def _takes_listed_efforts(own: ModelSettings, preset: Preset | None) -> bool:
    is_declared = own.supported_efforts is not None or own.reasoning_protocol or own.thinking
    return not is_declared and not (preset and preset.families)


def describe(target: Target, model_id: str) -> ModelInfo:
    """What the presets and the config say of another model at the same endpoint."""
    return _info(model_id, _traits(_own_settings(target.settings, model_id), target.preset, target.kind, model_id))


def _info(model_id: str, traits: Traits) -> ModelInfo:
    return ModelInfo(model_id, traits.window, traits.efforts, traits.vision)


def _unsupported(problem: str, choices: Iterable[str]) -> ProviderError:
    return ProviderError("unsupported", f"{problem}. Choose from: {', '.join(choices)}.")


def _preset(settings: ProviderSettings, added: Mapping[str, Preset]) -> Preset | None:
    known = {**presets(), **added}
    preset = known.get(settings.preset or settings.name.lower())
    # An entry that is merely named `azure`, with an address and nothing of a cloud, has always been a plain gateway.
    if preset and not (preset.cloud and settings.base_url and not settings.preset and not settings.cloud_keys):
        return preset
    if settings.preset:
        raise _unsupported(f"Provider {settings.name!r} names an unknown preset, {settings.preset!r}", known)
    if settings.base_url is None:
        raise _unsupported(f"Provider {settings.name!r} needs a base_url or a preset", known)
    host = urlsplit(settings.base_url).hostname or ""
    return next(
        (preset for preset in known.values() if not (preset.is_included or preset.cloud) and preset.owns(host)), None
    )


def _model_id(settings: ProviderSettings, preset: Preset | None, model: str | None) -> str:
    return (model or settings.model or (preset.default_model if preset else "")).strip()


def _route_path(preset: Preset | None, kind: str) -> str:
    return str(preset.routes.get(kind, {}).get("path", "")) if preset else ""


def _without_path(url: str, path: str) -> str:
    return url.removesuffix(path) if urlsplit(url).path.endswith(path) else url


def _address(settings: ProviderSettings, preset: Preset | None, model_id: str) -> tuple[str, str]:
    """The protocol and its base URL."""
    if preset is None:
        return settings.kind or "openai", settings.base_url or ""
    kind = settings.kind or preset.entry(model_id).get("kind", preset.kind)
    usual_path = _route_path(preset, preset.kind)
    if settings.base_url is None:
        region = settings.region or next(iter(preset.regions))
        if region not in preset.regions:
            raise _unsupported(f"{preset.label} has no region {region!r}", preset.regions)
        if kind != preset.kind and kind not in preset.routes:
            raise _unsupported(f"{preset.label} has no {kind!r} endpoint", dict.fromkeys([preset.kind, *preset.routes]))
        return kind, _without_path(preset.regions[region], usual_path) + _route_path(preset, kind)

    url = urlsplit(settings.base_url)
    if not settings.kind and kind != preset.kind and url.path.endswith(usual_path):
        return kind, settings.base_url.removesuffix(usual_path) + _route_path(preset, kind)
    if preset.owns(url.hostname or ""):
        if not url.path:
            return kind, settings.base_url + _route_path(preset, kind)
        if not settings.kind:
            kind = next((name for name in (kind, *preset.routes) if _route_path(preset, name) == url.path), kind)
    return kind, settings.base_url


def _official(preset: Preset | None, base_url: str) -> Preset | None:
    url = urlsplit(base_url)
    if url.scheme == "https":
        owner = preset_for_host(url.hostname or "")
        return owner if owner and not owner.cloud else None
    # A local server's key may go to its own default address, though that has no TLS.
    return preset if preset and not preset.file and _serves(preset, base_url) else None


def _serves(preset: Preset, base_url: str) -> bool:
    url = urlsplit(base_url)
    return preset.owns(url.hostname or "") if url.scheme == "https" else base_url in preset.regions.values()


def _own_settings(settings: ProviderSettings, model_id: str) -> ModelSettings:
    overrides = {name.lower(): table for name, table in settings.model_overrides.items()}
    override = overrides.get(model_id.lower(), ModelSettings())
    # The entry's own `base_model` speaks of the entry's own model, and of no other that is chosen.
    other = {"base_model": None} if settings.model and settings.model.lower() != model_id.lower() else {}
    return settings.model_copy(update=other | {key: value for key, value in override if value is not None})


def _layered(traits: Traits, layer: Json, kind: str, model_id: str) -> Traits:
    if "reasoning_protocol" in layer:
        traits = _borrow(traits, layer["reasoning_protocol"], kind, model_id)
    fields = {key: value for key, value in layer.items() if key not in _NO_TRAITS}
    return replace(traits, **with_tuples(fields))


def _vendor_traits(preset: Preset | None, kind: str, model_id: str) -> Traits:
    traits = default_traits(kind, model_id)
    if preset and preset.cloud:
        from providers.catalogue.clouds import maker_of

        maker, makers_id = maker_of(model_id)
        traits = _vendor_traits(maker, kind, makers_id)
        # Not every cloud takes a cache mark for the whole request, or the maker's own search.
        body = {name: value for name, value in traits.body.items() if name != "cache_control"}
        traits = replace(traits, body=body, search={})
    for layer in (preset.traits, preset.routes.get(kind, {}), preset.entry(model_id)) if preset else ():
        traits = _layered(traits, layer, kind, model_id)
    return replace(traits, efforts=tuple(level for level in traits.efforts if level not in traits.refused_efforts))


def _borrow(traits: Traits, protocol: str, kind: str, model_id: str) -> Traits:
    if protocol == "kimi-k3":
        vendor = _vendor_traits(presets()["kimi"], kind, protocol)
        traits = replace(traits, max_tokens=vendor.max_tokens)
    else:
        vendor = _vendor_traits(presets().get(protocol), kind, model_id.rpartition("/")[2])
    return replace(
        traits,
        **{name: getattr(vendor, name) for name in BORROWED_TRAITS},
        thinking_on={"thinking": {"type": "enabled"}} if "thinking" in vendor.thinking_on else {},
        thinks_on_auto=False,
        default_effort="auto",
    )


def _traits(own: ModelSettings, preset: Preset | None, kind: str, model_id: str) -> Traits:
    model_id = own.base_model or model_id
    traits = _vendor_traits(preset, kind, model_id)
    if own.reasoning_protocol:
        traits = _borrow(traits, own.reasoning_protocol, kind, model_id)
    if own.thinking in ("enabled", "disabled"):
        has_own_rules = own.reasoning_protocol not in (None, "standard") or (preset and preset.families)
        if not has_own_rules and "off" not in traits.efforts:
            traits = replace(traits, efforts=(), thinking_on={"thinking": {"type": own.thinking}})
        elif own.thinking == "disabled":
            traits = replace(traits, default_effort="off")
        traits = replace(traits, thinks_on_auto=True)
    if own.supported_efforts is not None and own.reasoning_protocol != "kimi-k3":
        traits = replace(traits, efforts=tuple(level for level in own.supported_efforts if level != "auto"))
        if traits.default_effort not in (*traits.efforts, "off"):
            traits = replace(traits, default_effort="auto")
    return replace(
        traits,
        window=own.context_window or traits.window,
        max_tokens=own.max_tokens or traits.max_tokens,
        vision=traits.vision if own.vision is None else own.vision,
    )


def _require_effort(chosen: str, efforts: tuple[str, ...], subject: str) -> None:
    if chosen not in (choices := ("auto", *efforts)):
        problem = "cannot switch thinking off" if chosen == "off" else f"has no effort {chosen!r}"
        raise _unsupported(f"{subject} {problem}", choices)


def _thinking(traits: Traits, effort: str) -> Json:
    if effort == "auto":
        return traits.thinking_on if traits.thinks_on_auto else {}
    # With no table for either switch, `on` and `off` are levels that the user declared, and go out as they are.
    if effort in ("on", "off") and (traits.thinking_on or traits.thinking_off):
        return traits.thinking_on if effort == "on" else traits.thinking_off
    return merged(traits.thinking_on, _field(traits.effort_field, effort))


def _field(path: str, value: str | int) -> Json:
    outer, _, inner = path.partition(".")
    return {outer: {inner: value} if inner else value}


def _search(settings: ProviderSettings, traits: Traits) -> tuple[Json, bool]:
    if not settings.web_search:
        return {}, False
    if settings.web_search is True and traits.search_route:
        return {}, True
    if not (search := traits.search if settings.web_search is True else traits.builtin_search):
        problem = f"Provider {settings.name!r} has no web search of that kind. Remove web_search from it."
        raise ProviderError("unsupported", problem)
    return search, False
