"""Anthropic Messages, which DeepSeek, MiniMax and many gateways also speak."""

from collections.abc import Iterator
from typing import Literal

from providers.base import Request
from providers.blocks import Image, Reply, ReplyBlock, ServerTool, Text, Thinking, ToolCall, ToolResult, Usage
from providers.catalogue.target import Target
from providers.catalogue.traits import Traits, merged
from providers.jsontext import Json, count, dig, dump, parse_object
from providers.protocols.assembler import BlockKind, Finished, Part, Piece
from providers.protocols.base import (
    Call,
    Decoder,
    Repair,
    WireProtocol,
    arguments_object,
    calls_by_id,
    charge_in,
    drop_thinking,
    retell,
    sources_in,
    unknown_finish,
    with_controls,
)

UNBIND = "unbind_thinking"
UNBIND_BODY = {"thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}
UNBIND_HEADERS = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
NO_CACHE = "no_cache_marks"

OUTCOMES: dict[str, Literal["done", "calls", "paused", "length", "refusal"]] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "calls",
    "pause_turn": "paused",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


def encode(request: Request, target: Target) -> Call:
    calls = calls_by_id(request)
    messages: list[Json] = []
    for message in request.messages:
        content = [part for block in message.blocks if (part := _block(block, calls))]
        if isinstance(message, Reply) and _lacks_required_thinking(message, request, target.traits):
            content.insert(0, {"type": "thinking", "thinking": ""})
        if content:
            messages.append({"role": "assistant" if isinstance(message, Reply) else "user", "content": content})
    _close_searches(messages)
    if _needs_cache_mark(target) and request.tools and NO_CACHE not in request.repairs:
        last = next(message["content"] for message in reversed(messages) if message["role"] == "user")
        last[-1] = last[-1] | {"cache_control": {"type": "ephemeral"}}
    body = {
        "model": target.model.id,
        "stream": True,
        "system": request.system,
        "messages": messages,
        "tools": [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools],
    }
    body = with_controls(body, request, target)
    if UNBIND in request.repairs and dig(body, "thinking", "type") == "adaptive":
        return Call("/v1/messages", merged(body, UNBIND_BODY), UNBIND_HEADERS)
    return Call("/v1/messages", body)


def _close_searches(messages: list[Json]) -> None:
    """A search that ends a reply is run in the next, and only tool results may come between.

    A message or a job's result must not wait for it, so the search then goes back as a line that says it was not run.
    """
    answered = {block.get("tool_use_id") for message in messages for block in message["content"]}
    has_spoken = False
    for message in reversed(messages):
        content = message["content"]
        if message["role"] == "user":
            has_spoken |= any(block["type"] != "tool_result" for block in content)
        searches = (block for block in content if block["type"] == "server_tool_use")
        if has_spoken and (unrun := [block for block in searches if block.get("id") not in answered]):
            kept = [block for block in content if block not in unrun]
            queries = ", ".join(dump(dig(block, "input", "query")) for block in unrun)
            told = {"type": "text", "text": f"[The search for {queries} was not run, since a message came first]"}
            message["content"] = sorted([*kept, told], key=lambda block: block["type"] == "tool_use")


def _needs_cache_mark(target: Target) -> bool:
    """Claude caches only what is marked, and not every gateway passes on the mark for a whole request."""
    may_be_claude = target.preset is None or bool(target.cloud) or "claude" in target.model.id.lower()
    return may_be_claude and "cache_control" not in target.controls


def _lacks_required_thinking(reply: Reply, request: Request, traits: Traits) -> bool:
    """DeepSeek wants to be told that a turn did not think."""
    required = traits.reasoning_replay != "as_received" and bool(request.tools)
    return required and not any(isinstance(block, Thinking) for block in reply.blocks)


def _block(block: ReplyBlock | ToolResult | Image, calls: dict[str, ToolCall]) -> Json | None:
    match block:
        case Text():
            return {"type": "text", "text": block.text} | block.native if block.text else None
        case Thinking() if "data" in block.native:
            return {"type": "redacted_thinking"} | block.native
        case Thinking():
            return {"type": "thinking", "thinking": block.text} | block.native
        case ToolCall():
            return {"type": "tool_use", "id": block.wire_id, "name": block.name, "input": arguments_object(block)}
        case ServerTool():
            return block.native
        case ToolResult():
            wire_id = calls[block.call_id].wire_id
            return {"type": "tool_result", "tool_use_id": wire_id, "content": block.text, "is_error": block.is_error}
        case Image():
            return {"type": "image", "source": {"type": "base64", "media_type": block.media_type, "data": block.data}}


class MessagesDecoder(Decoder):
    def __init__(self, traits: Traits) -> None:
        super().__init__(traits)
        self._starts: list[Json] = []
        self._key_at_index: dict[int, int] = {}
        self._inputs: dict[int, list[str]] = {}
        self._signatures: dict[int, list[str]] = {}
        self._citations: dict[int, list[Json]] = {}
        self._counts: dict[str, int] = {}
        self._stop: Json = {}

    def feed(self, event: Json) -> Iterator[Piece]:
        match event.get("type"):
            case "message_start":
                yield self._usage(dig(event, "message", "usage"))
            case "content_block_start":
                self._key_at_index[event["index"]] = len(self._starts)
                self._starts.append(event["content_block"])
                yield self._start(len(self._starts) - 1, event["content_block"])
            case "content_block_delta":
                yield from self._delta(self._key_at_index[event["index"]], event["delta"])
            case "message_delta":
                if dig(event, "delta", "stop_reason"):
                    self._stop = event["delta"]
                yield self._usage(event.get("usage"))
                yield from charge_in(event.get("usage"))
            case "message_stop":
                yield from self._finish()

    def _start(self, key: int, block: Json) -> Part:
        match block["type"]:
            case "text":
                self._citations[key] = list(block.get("citations") or ())
                return Part(key, "text", block.get("text") or "")
            case "thinking":
                return Part(key, "thinking", block.get("thinking") or "")
            case "redacted_thinking":
                return Part(key, "thinking", native={"data": block["data"]})
            case "tool_use":
                return Part(key, "tool_call", name=block["name"], wire_id=block.get("id") or "")
        # Server tools, their results and any newer kind of block go back exactly as they came.
        name = block.get("name") or block["type"]
        return Part(key, "server_tool", name=name, native=block, sources=sources_in(block.get("content")))

    def _delta(self, key: int, delta: Json) -> Iterator[Part]:
        started = self._starts[key]["type"]
        match delta.get("type"):
            case "text_delta" | "thinking_delta" if delta["type"] == f"{started}_delta":
                kind: BlockKind = started
                yield Part(key, kind, delta[kind])
            case "signature_delta":
                self._signatures.setdefault(key, []).append(delta["signature"])
            case "citations_delta":
                self._citations[key].append(delta["citation"])
            case "input_json_delta":
                self._inputs.setdefault(key, []).append(delta["partial_json"])
                if started == "tool_use":
                    yield Part(key, "tool_call", delta["partial_json"])

    def _finish(self) -> Iterator[Piece]:
        for key, start in enumerate(self._starts):
            streamed = "".join(self._inputs.get(key, ()))
            if start["type"] == "tool_use":
                if not streamed:
                    yield Part(key, "tool_call", dump(start.get("input")))
            elif "input" in start:
                given = parse_object(streamed) or start["input"]
                yield Part(key, "server_tool", str(dig(given, "query") or ""), native={"input": given})
            elif signature := "".join(self._signatures.get(key, ())) or start.get("signature"):
                yield Part(key, "thinking", native={"signature": signature})
            elif citations := self._citations.get(key):
                yield Part(key, "text", native={"citations": citations}, sources=sources_in(citations))
        raw = self._stop.get("stop_reason") or ""
        if raw not in OUTCOMES:
            raise unknown_finish(raw)
        details = filter(None, (dig(self._stop, "stop_details", name) for name in ("category", "explanation")))
        if raw == "refusal" and (reason := ": ".join(details)):
            yield Part("refusal", "text", f"\n\n[Refused. {reason}]")
        yield Finished(raw, OUTCOMES[raw])

    def _usage(self, usage: Json | None) -> Usage:
        """The three input counts are disjoint, and a later event may repeat only some of them."""
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        self._counts |= {name: number for name in names if (number := count(usage, name)) is not None}
        fresh, cached, written = map(self._counts.get, names)
        return Usage(
            input=None if fresh is None else sum(self._counts.values()),
            cached=cached,
            cache_write=written,
            output=count(usage, "output_tokens"),
            reasoning=count(usage, "output_tokens_details.thinking_tokens"),
        )


PROTOCOL = WireProtocol(
    "anthropic",
    encode,
    MessagesDecoder,
    Traits(
        max_tokens=32_000,
        effort_field="output_config.effort",
        thinking_on={"thinking": {"type": "adaptive"}},
        thinking_off={"thinking": {"type": "disabled"}},
        headers={"anthropic-version": "2023-06-01"},
        search={"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 5}]},
    ),
    repairs=(
        Repair(
            r"bound to a different conversation",
            UNBIND,
            "{name} rejected its earlier thinking, and is now asked to skip any that no longer fits.",
        ),
        Repair(r"cache_control", NO_CACHE, "{name} takes no cache marks, which are left out from now on."),
        retell(r"must be passed back|expected `?thinking|must start with a thinking"),
        drop_thinking(
            r"signature|bound to a different|thinking.{0,80}cannot be modified|cannot be `thinking|redacted_"
        ),
    ),
    key_header="x-api-key",
    listing_path="/v1/models",
    listing_query={"limit": "1000"},
)
