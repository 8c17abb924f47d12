"""Checks a request body against the request types of the protocol's official SDK.

pydantic will not do: it leaves `Iterable` fields unchecked, and these SDKs use one for every list.
"""

import importlib
import types
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import TypeAliasType, get_type_hints, is_typeddict

REQUEST_TYPES = {
    "openai": "openai.types.chat.completion_create_params.CompletionCreateParamsStreaming",
    "responses": "openai.types.responses.response_create_params.ResponseCreateParamsStreaming",
    "anthropic": "anthropic.types.message_create_params.MessageCreateParamsStreaming",
    "gemini": "google.genai._gaos.types.interactions.createmodelinteraction.CreateModelInteractionParam",
}


def departures(protocol, body):
    """Each unknown key, missing key and wrong value, as `unknown .messages[].name`."""
    module, _, name = REQUEST_TYPES[protocol].rpartition(".")
    return _check(body, getattr(importlib.import_module(module), name), "")


@cache
def _fields(kind):
    hints = get_type_hints(kind, include_extras=True)
    required = {key for key, hint in hints.items() if get_origin(hint) is Required}
    optional = {key for key, hint in hints.items() if get_origin(hint) is NotRequired}
    return hints, (required | kind.__required_keys__) - optional


def _check(value, kind, path):
    origin, inner = get_origin(kind), get_args(kind)
    if isinstance(kind, TypeAliasType):
        return _check(value, kind.__value__, path)
    if origin in (Annotated, Required, NotRequired):
        return _check(value, inner[0], path)
    if origin in (Union, types.UnionType):
        return min((_check(value, choice, path) for choice in inner), key=_distance)
    if is_typeddict(kind) and isinstance(value, dict):
        return _check_fields(value, *_fields(kind), path)
    if origin in (list, Iterable, Sequence) and isinstance(value, list):
        return {fault for item in value for fault in _check(item, inner[0], f"{path}[]")}
    return set() if _fits(value, kind) else {f"wrong {path}"}


def _fits(value, kind):
    origin = get_origin(kind) or kind
    if origin is Literal:
        return value in get_args(kind)
    if origin in (Any, object):
        return True
    if is_typeddict(origin) or origin is Iterable:
        return False
    return isinstance(value, {Mapping: dict, float: (int, float)}.get(origin, origin))


def _check_fields(value, hints, required, path):
    faults = {f"missing {path}.{key}" for key in required - set(value)}
    for key, item in value.items():
        faults |= _check(item, hints[key], f"{path}.{key}") if key in hints else {f"unknown {path}.{key}"}
    return faults


def _distance(faults):
    """The nearest member of a union is the one of the right shape, type and role, however much else is amiss."""
    return sum(1000 / len(fault) if fault.startswith("wrong") else 0.01 for fault in faults)
