"""Anthropic's Messages, and the copies of it at DeepSeek, MiniMax and gateways."""

import json
import re
from itertools import count

from tests.lab.vendors.base import frame, need, only, sign
from tests.lab.vendors.models import check_model
from tests.lab.vendors.script import Call

BINDING_BETA = "thinking-binding-controls-2026-08-01"


def read(request):
    body = request.body
    only(body, "model max_tokens stream system thinking output_config cache_control tools messages", "the request")
    need(body.get("stream") is True, "This server only streams")
    need(isinstance(body.get("max_tokens"), int), "max_tokens is required")
    versions = ("2023-06-01", "2026-10-21") if request.vendor == "anthropic" else ("2023-06-01",)
    need(request.headers.get("anthropic-version") in versions, f"anthropic-version must be one of {versions}")
    need(json.dumps(body).count('"cache_control"') <= 4, "At most 4 cache_control markers are allowed")
    request.system = "".join(block["text"] for block in _blocks(body.get("system", [])))
    for tool in body.get("tools", ()):
        if not tool.get("type", "").startswith("web_search_"):
            only(tool, "name description input_schema cache_control", "a tool")
            need(tool["input_schema"]["type"] == "object", "A tool schema needs an object root")
            request.tools.append(tool["name"])
    need(all(message["content"] for message in body["messages"]), "Messages must not be empty")
    history = _history(body)
    for position, (role, block) in enumerate(history):
        _follow_searches(request, role, block)
        if role == "user":
            _read_user_block(request, block)
        else:
            need(role == "assistant", f"Unknown role {role}")
            _read_reply_block(request, block)
            if block["type"] == "thinking" and request.vendor == "anthropic":
                _check_signature(request, block, history[:position])
    _check_thinking(request, body.get("thinking", {}), body.get("output_config", {}).get("effort"))


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _history(body):
    """Each block with its role. Moving a cache marker is no change of history."""
    return [
        (message["role"], {key: value for key, value in block.items() if key != "cache_control"})
        for message in body["messages"]
        for block in _blocks(message["content"])
    ]


def _follow_searches(request, role, block):
    """Anything from the user but a tool's result ends the turn, and every search of that turn must have run."""
    waiting = request.open_searches
    if block["type"] == "server_tool_use":
        waiting.append(block["id"])
    elif block["type"] == "web_search_tool_result":
        need(block["tool_use_id"] in waiting, "A search result must have a corresponding `server_tool_use` block")
        waiting.remove(block["tool_use_id"])
    elif role == "user" and block["type"] != "tool_result":
        need(not waiting, f"`web_search` tool use {waiting} was found without a `web_search_tool_result` block")


def _search_results(request):
    return [{"type": "web_search_tool_result", "tool_use_id": name, "content": []} for name in request.open_searches]


def _read_user_block(request, block):
    if block["type"] == "tool_result":
        only(block, "type tool_use_id content is_error", "a tool result")
        request.answer(block["tool_use_id"], "".join(part["text"] for part in _blocks(block.get("content", ""))))
    elif block["type"] == "image":
        need(block["source"]["type"] == "base64" and block["source"]["media_type"], "Bad image source")
        request.turn("user").images += 1
    else:
        need(block["type"] == "text" and block["text"].strip(), "Text blocks must not be empty")
        request.turn("user").text += block["text"]


def _read_reply_block(request, block):
    turn = request.turn("assistant")
    if block["type"] == "thinking":
        only(block, "type thinking signature", "a thinking block")
        need(not turn.calls, "Thinking blocks were reordered")
        turn.thinking = (turn.thinking or "") + block["thinking"]
        turn.signatures += filter(None, [block.get("signature")])
    elif block["type"] == "tool_use":
        only(block, "type id name input", "a tool_use block")
        need(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "Bad tool_use ID")
        need(isinstance(block["input"], dict), "input must be an object")
        turn.calls.append(Call(block["name"], block["input"], block["id"]))
    elif block["type"] == "text":
        need(block["text"].strip(), "Text blocks must not be empty")
        need(not turn.calls, "Tool calls must end their message")
        turn.text += block["text"]
    else:
        need(block["type"] in ("redacted_thinking", "server_tool_use", "web_search_tool_result"), "Unknown block")


def _signature(request, thinking, history):
    prefix = sign(request.system, request.body.get("tools"), history)
    return f"{sign(request.vendor, thinking)}.{prefix}"


def _check_signature(request, block, history):
    made, bound = _signature(request, block["thinking"], history).split(".")
    need(block["signature"].startswith(made), "Invalid `signature` in `thinking` block")
    dropping = request.body.get("thinking", {}).get("block_binding") == {"prefix_mismatch_behavior": "drop_block"}
    need(dropping or block["signature"].endswith(bound), "This thinking block is bound to a different conversation")


def _check_thinking(request, thinking, effort):
    kind = thinking.get("type")
    only(thinking, "type" if kind == "disabled" else "type display budget_tokens block_binding", "thinking")
    check_model(request, effort, kind == "disabled")
    if "block_binding" in thinking:
        need(BINDING_BETA in request.headers.get("anthropic-beta", ""), "block_binding needs its beta header")
    if request.vendor == "anthropic" and request.model == "claude-haiku-4-5":
        need(kind != "adaptive", "This model has no adaptive thinking")
        need(kind != "enabled" or 1024 <= thinking["budget_tokens"] < request.body["max_tokens"], "Bad budget_tokens")
    elif request.vendor == "anthropic":
        need(kind != "enabled" and "budget_tokens" not in thinking, "This model takes no budget_tokens")
    elif request.vendor == "deepseek" and request.tools and kind != "disabled":
        thought = (turn.thinking is not None for turn in request.replies() if turn.calls)
        need(all(thought), "content[].thinking must be passed back")


def seal(request, reply):
    if reply.thinking:
        before = _history(request.body) + [("assistant", result) for result in _search_results(request)]
        reply.signatures = [_signature(request, reply.thinking, before)]


def stream(request, say, reply, counts):
    def event(kind, **fields):
        return frame({"type": kind, **fields}, kind)

    indexes = count()

    def block(start, kind, key, text, last=None):
        index = next(indexes)
        yield event("content_block_start", index=index, content_block=start)
        for delta in filter(None, [*({"type": kind, key: piece} for piece in say.pieces(text)), last]):
            yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)

    usage = {
        "input_tokens": counts.input - counts.cached,
        "cache_read_input_tokens": counts.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    # Only Anthropic itself has the real input counts at the start.
    early = {"usage": usage if request.vendor == "anthropic" else dict.fromkeys(usage, 0)}
    late = {"usage": ({} if request.vendor == "anthropic" else usage) | {"output_tokens": counts.output}}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model, "content": []}
    yield event("message_start", message=message | (early if say.usage else {}))
    yield event("ping")
    for result in _search_results(request):
        yield from block(result, "", "", "")
    if reply.thinking:
        signature = {"type": "signature_delta", "signature": reply.signatures[0]}
        start = {"type": "thinking", "thinking": "", "signature": ""}
        yield from block(start, "thinking_delta", "thinking", reply.thinking, signature)
    yield "thinking"
    if reply.text:
        yield from block({"type": "text", "text": ""}, "text_delta", "text", reply.text)
    for call in reply.calls:
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        yield from block(start, "input_json_delta", "partial_json", call.raw)
    if say.search:
        name = f"srvtoolu_{len(request.body['messages'])}"
        start = {"type": "server_tool_use", "id": name, "name": "web_search", "input": {}}
        yield from block(start, "input_json_delta", "partial_json", json.dumps({"query": say.search}))
    yield "finish"
    usual = "tool_use" if say.calls else "pause_turn" if say.search else "end_turn"
    reason = "max_tokens" if say.truncated else "refusal" if say.refused else usual
    yield event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, **(late if say.usage else {}))
    yield event("message_stop")
