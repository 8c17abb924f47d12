"""Every protocol, under the name that `kind` gives it in config.toml. Each is imported when it is first needed."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from providers.base import ModelInfo, ProviderError
from providers.catalogue.target import Target
from providers.catalogue.traits import Traits
from providers.protocols.base import WireProtocol

MODULES = {
    "openai": "chat",
    "responses": "responses",
    "anthropic": "messages",
    "gemini": "interactions",
    "dashscope": "dashscope",
}


def protocol_of(target: Target) -> WireProtocol:
    return _protocol_in("ollama") if target.is_ollama else protocol_named(target.kind, target.settings.options)


def protocol_named(kind: str, options: Mapping[str, Any]) -> WireProtocol:
    """Raises `ProviderError` for a broken adapter, or for options that do not suit."""
    if kind not in MODULES:
        from providers.protocols.installed import adapter_protocol

        return adapter_protocol(kind, options)
    if options:
        raise ProviderError("unsupported", f"options is for adapters, and {kind!r} is built in. Remove it.")
    return _protocol_in(MODULES[kind])


def default_traits(kind: str, model_id: str) -> Traits:
    if kind in MODULES:
        return _protocol_in(MODULES[kind]).traits
    from providers.protocols.installed import adapter_traits

    return adapter_traits(kind, model_id)


def declared_models(kind: str) -> tuple[ModelInfo, ...]:
    if kind in MODULES:
        return ()
    from providers.protocols.installed import adapter_models

    return adapter_models(kind)


def _protocol_in(module: str) -> WireProtocol:
    protocol: WireProtocol = import_module(f"{__package__}.{module}").PROTOCOL
    return protocol
