"""The rules that every wire protocol is held to, for an adapter's own tests."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from providers.base import ProviderError, Request, ToolSpec
from providers.blocks import Reply, Text, ToolResult, UserMessage
from providers.catalogue.settings import ProviderSettings
from providers.catalogue.target import Target
from providers.http.decoding import Decoding
from providers.http.transport import read_events
from providers.jsontext import dump
from providers.protocols.encoding import encode
from providers.resolve import resolve

__all__ = ["check_adapter"]


def check_adapter(kind: str, events: Sequence[dict[str, Any]], options: Mapping[str, Any] | None = None) -> Reply:
    """Raises `AssertionError` for a rule that the installed adapter breaks, and returns the decoded reply.

    `events` is one whole reply with a tool call, up to the event that ends it. Nobody is contacted.
    """
    address = "https://adapter.invalid"
    target = resolve(ProviderSettings(name="test", kind=kind, base_url=address, model="m", options=dict(options or {})))
    return asyncio.run(_check(target, "".join(f"data: {dump(event)}\n\n" for event in events).encode()))


async def _check(target: Target, stream: bytes) -> Reply:
    reply = await _decode(target, [stream])
    _require(bool(reply.calls), "the sample must decode to a complete reply with a tool call")
    again = await _decode(target, [bytes([byte]) for byte in stream.replace(b"\n", b"\r\n")])
    _require(_without_ids(again) == _without_ids(reply), "the same stream must decode to the same reply again")
    for cut in range(len(stream.rstrip())):
        with suppress(ProviderError):
            _require(not (await _decode(target, [stream[:cut]])).calls, f"a stream cut at byte {cut} must run nothing")

    tools = tuple(ToolSpec(call.name, "The tool's description.", {"type": "object"}) for call in reply.calls[:1])
    results = UserMessage(tuple(ToolResult(call.id, "The tool's result.") for call in reply.calls))
    request = Request("The system prompt.", (UserMessage((Text("The question."),)), reply, results), tools)
    sent = dump(encode(request, target).body)
    _require(sent == dump(encode(request, target).body), "the same request must encode to the same body again")
    for text in ("The system prompt.", "The question.", "The tool's description.", "The tool's result."):
        _require(text in sent, f"the request must hold {text.lower().rstrip('.')}")
    _require(
        not any(dump(call.id) in sent for call in reply.calls), "a call must go back under its wire_id, not its id"
    )
    for text in _strings([getattr(block, "native", {}) for block in reply.blocks]):
        _require(dump(text) in sent, f"replay data must go back untouched, and {text!r} did not")
    broken = tuple(replace(call, arguments='{"cut": ') for call in reply.calls)
    try:
        encode(replace(request, messages=(request.messages[0], replace(reply, blocks=broken), results)), target)
    except ProviderError as error:
        raise AssertionError("a call whose arguments are not JSON must still go back; see arguments_object") from error
    return reply


async def _decode(target: Target, chunks: list[bytes]) -> Reply:
    async def arriving() -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield chunk

    reply = [event async for event in Decoding(target).run(read_events(arriving()))][-1]
    assert isinstance(reply, Reply)
    return reply


def _without_ids(reply: Reply) -> object:
    return reply.text, reply.thinking, reply.usage, [(call.name, call.arguments) for call in reply.calls]


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
