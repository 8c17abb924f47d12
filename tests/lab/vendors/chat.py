"""Chat Completions: a generic server, DeepSeek, GLM, Kimi, MiniMax and Qwen's compatible mode."""

import json
import re

from tests.lab.vendors.base import frame, need, only
from tests.lab.vendors.models import check_model
from tests.lab.vendors.script import Call

FIELDS = {
    "generic": "max_tokens chat_template_kwargs",
    "deepseek": "max_tokens thinking",
    "glm": "max_tokens thinking tool_stream",
    "kimi": "max_completion_tokens thinking",
    "minimax": "max_completion_tokens thinking reasoning_split",
    "qwen": "max_tokens max_completion_tokens enable_thinking preserve_thinking enable_search search_options",
}
GLM_TOOL_STREAM = ("glm-5.4", "glm-5.3", "glm-5.2", "glm-5.1", "glm-5", "glm-4.7", "glm-4.6")


def read(request):
    body = request.body
    only(body, f"model messages stream stream_options tools reasoning_effort {FIELDS[request.vendor]}", "the request")
    need(body.get("stream") is True, "This server only streams")
    read_tools(request, body)
    read_messages(request, body["messages"], _read_part)
    disabled = body.get("thinking", {}).get("type") == "disabled" or body.get("enable_thinking") is False
    check_model(request, body.get("reasoning_effort"), disabled)
    need(not (disabled and "reasoning_effort" in body), "An effort was sent with thinking off")
    if check := _VENDOR_RULES.get(request.vendor):
        check(request, body, disabled)


def read_tools(request, holder):
    need(holder.get("tools") != [], "tools must not be empty")
    functions = [tool["function"] for tool in holder.get("tools", ()) if tool["type"] != "web_search"]
    for function in functions:
        only(function, "name description parameters", "a tool")
        request.tools.append(function["name"])


def read_messages(request, messages, read_part):
    for position, message in enumerate(messages):
        role, content = message["role"], message.get("content")
        if role == "system":
            need(position == 0, "The system message must come first")
            request.system = content
        elif role == "tool":
            only(message, "role tool_call_id content name", "a tool message")
            need(content, "A tool message needs content")
            request.answer(message["tool_call_id"], content)
        elif role == "user":
            only(message, "role content", "a user message")
            need(content, "A user message needs content")
            turn = request.turn("user")
            for part in [content] if isinstance(content, str) else content:
                text = part if isinstance(part, str) else read_part(part)
                turn.text += text or ""
                turn.images += text is None
        else:
            need(role == "assistant", f"Unknown role {role}")
            _read_reply(request, message)


def _read_part(part):
    """The text, or None for an image."""
    if part["type"] == "image_url":
        need(part["image_url"]["url"].startswith("data:image/"), "An image must be a data URL")
        return None
    need(part["type"] == "text" and part["text"], "A text part must not be empty")
    return part["text"]


def _read_reply(request, message):
    details = "reasoning_details" if request.vendor == "minimax" else ""
    only(message, f"role content reasoning_content tool_calls {details}", "an assistant message")
    need(message.get("content") is not None or message.get("tool_calls"), "content or tool_calls must be set")
    need(message.get("tool_calls") != [], "tool_calls must not be empty")
    turn = request.turn("assistant")
    need(not turn.calls, "Tool calls must be followed by tool messages")
    turn.text += message.get("content") or ""
    turn.thinking = message.get("reasoning_content")
    for call in message.get("tool_calls", ()):
        only(call, "id type function", "a tool call")
        need(isinstance(call["function"]["arguments"], str), "arguments must be a string")
        turn.calls.append(Call(call["function"]["name"], call["function"]["arguments"], call["id"]))


def _deepseek(request, body, disabled):
    if request.tools and not disabled:
        need(all(turn.thinking is not None for turn in request.replies()), "reasoning_content must be passed back")


def _glm(request, body, disabled):
    need("$ref" not in json.dumps(body.get("tools")), "Tool schemas must have no $ref")
    need(all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in request.tools), "Bad tool name")
    need("tool_stream" not in body or request.model in GLM_TOOL_STREAM, "This model has no tool_stream")
    need(disabled or body.get("thinking", {}).get("clear_thinking") is False, "Earlier reasoning would be discarded")


def _kimi(request, body, disabled):
    need("thinking" not in body or request.model == "kimi-k2.6", "This model takes no thinking field")
    need(len(set(request.tools)) == len(request.tools), "Duplicate tool name")
    for tool in body.get("tools", ()):
        if tool["type"] == "function":
            need(tool["function"]["parameters"].get("type") == "object", "A tool schema needs an object root")
            _check_typed(tool["function"]["parameters"])
    for message in body["messages"]:
        if message.get("tool_calls"):
            need(disabled or "reasoning_content" in message, "thinking is enabled but reasoning_content is missing")
            need(message.get("content") != "", "text content is empty")


def _check_typed(schema):
    need(("type" in schema) != ("anyOf" in schema), f"A schema needs a type or anyOf, and not both: {schema}")
    items = [schema["items"]] if "items" in schema else []
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *items):
        _check_typed(inner)


def _minimax(request, body, disabled):
    need(body.get("reasoning_split") is True, "Without reasoning_split, thinking would land in the answer")


_VENDOR_RULES = {"deepseek": _deepseek, "glm": _glm, "kimi": _kimi, "minimax": _minimax}


def seal(request, reply):
    """Chat has no signatures."""


def deltas(say, reply):
    """Each delta, and the name of each place where a reply can be held."""
    for piece in say.pieces(reply.thinking):
        yield {"reasoning_content": piece}
    yield "thinking"
    for piece in say.pieces(reply.text):
        yield {"content": piece}
    for index, call in enumerate(reply.calls):
        opening = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in say.pieces(call.raw):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
    yield "finish"


def finish_reason(say, refusal):
    return "length" if say.truncated else refusal if say.refused else "tool_calls" if say.calls else "stop"


def stream(request, say, reply, counts):
    def chunk(choices, **more):
        head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": request.model}
        return frame({**head, "choices": choices, **more})

    if request.vendor == "deepseek":
        yield b": keep-alive\n\n"
    yield chunk([{"index": 0, "delta": {"role": "assistant", "content": ""}}])
    for delta in deltas(say, reply):
        yield delta if isinstance(delta, str) else chunk([{"index": 0, "delta": delta}])
    reason = finish_reason(say, "sensitive" if request.vendor == "glm" else "content_filter")
    last = [{"index": 0, "delta": {}, "finish_reason": reason}]
    usage = {
        "prompt_tokens": counts.input,
        "completion_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "prompt_tokens_details": {"cached_tokens": counts.cached},
        "completion_tokens_details": {"reasoning_tokens": counts.reasoning},
    }
    if say.usage and request.vendor in ("deepseek", "glm"):
        yield chunk(last, usage=usage)
    else:
        yield chunk(last)
        if say.usage and request.body.get("stream_options", {}).get("include_usage"):
            yield chunk([], usage=usage)
    if request.vendor != "minimax":
        yield frame("[DONE]")
