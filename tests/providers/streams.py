"""Small streams in each protocol, and ways to decode and encode without a server."""

import json

from providers.base import Request, ToolSpec
from providers.blocks import Text, ToolResult, UserMessage
from providers.catalogue.settings import ProviderSettings
from providers.http.decoding import Decoding
from providers.http.transport import read_events
from providers.protocols.encoding import encode
from providers.resolve import resolve

TOOLS = (ToolSpec("run", "Run a command.", {"type": "object", "properties": {"command": {"type": "string"}}}),)
QUESTION = UserMessage((Text("Is the disk full?"),))
ASK = Request("Be careful.", (QUESTION,), TOOLS, conversation="c0ffee")
DONE = "[DONE]"
ARGUMENTS = '{"command": "df /données"}'


def target(preset=None, **keys):
    """Never sent to. A gateway's address is in the reserved `.invalid` domain."""
    gateway = {} if preset else {"base_url": "https://gateway.invalid/v1", "model": "m"}
    return resolve(ProviderSettings(**{"name": "lab", "preset": preset, **gateway, **keys}))


def sse(*events):
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return "".join(f"data: {line}\n\n" for line in lines).replace("\\u00e9", "é").encode()


async def decode(aim, *chunks, deltas=None):
    """The reply. Its deltas are added to `deltas`, even if it then fails."""

    async def arriving():
        for chunk in chunks:
            yield chunk

    seen = [] if deltas is None else deltas
    async for event in Decoding(aim).run(read_events(arriving())):
        seen.append(event)
    return seen.pop()


def joined(deltas, kind):
    return "".join(delta.text for delta in deltas if delta.kind == kind)


def after(*replies, **fields):
    """The request that follows these replies: their results, or another question."""
    messages = [QUESTION]
    for reply in replies:
        messages.append(reply)
        if not reply.paused:
            results = tuple(ToolResult(call.id, "91% used") for call in reply.calls)
            messages.append(UserMessage(results or (Text("And now?"),)))
    return Request(**{"system": ASK.system, "messages": tuple(messages), "tools": TOOLS, **fields})


def body(aim, request=ASK):
    return encode(request, aim).body


async def collect(client, request=ASK, **options):
    return [event async for event in client.stream(request, **options)]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def fragment(arguments="", name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


HELLO = sse(chunk(content="Hello."), chunk("stop"), DONE)


def chat_turn(arguments=ARGUMENTS, finish="tool_calls"):
    return [
        chunk(reasoning_content="Check "),
        chunk(reasoning_content="df.", content="Looking."),
        fragment(name="run", index=0, id="call_1"),
        fragment(arguments[:5], index=0),
        fragment(arguments[5:], index=0),
        chunk(finish),
        {"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 12}},
        DONE,
    ]


def dashscope_turn(arguments=ARGUMENTS, finish="tool_calls"):
    def frame(reason="null", **message):
        return {"output": {"choices": [{"message": message, "finish_reason": reason}]}, "usage": {}}

    return [
        frame(reasoning_content="Check df.", content=[]),
        frame(content=[{"text": "Looking."}]),
        frame(tool_calls=[{"index": 0, "id": "call_1", "function": {"name": "run", "arguments": arguments[:5]}}]),
        frame(tool_calls=[{"index": 0, "id": "", "function": {"arguments": arguments[5:]}}]),
        frame(finish) | {"usage": {"input_tokens": 90, "output_tokens": 12}},
    ]


def content_block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def message(*blocks, stop="end_turn", **details):
    return [
        {"type": "message_start", "message": {"usage": {"input_tokens": 90, "output_tokens": 1}}},
        *(event for index, block in enumerate(blocks) for event in content_block(index, *block)),
        {"type": "message_delta", "delta": {"stop_reason": stop, **details}, "usage": {"output_tokens": 12}},
        {"type": "message_stop"},
    ]


def messages_turn(arguments=ARGUMENTS, finish="tool_use"):
    return message(
        [
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": "Check df."},
            {"type": "signature_delta", "signature": "SEALED"},
        ],
        [{"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}],
        [
            {"type": "tool_use", "id": "call_1", "name": "run", "input": {}},
            *({"type": "input_json_delta", "partial_json": piece} for piece in (arguments[:5], arguments[5:])),
        ],
        stop=finish,
    )


def output_item(index, item, event="", *deltas):
    opened = {name: value for name, value in item.items() if name in ("type", "id", "name", "call_id")}
    return [
        {"type": "response.output_item.added", "output_index": index, "item": opened},
        *({"type": f"response.{event}.delta", "output_index": index, "delta": delta} for delta in deltas),
        {"type": "response.output_item.done", "output_index": index, "item": item},
    ]


def response_end(finish="completed", **fields):
    status = "completed" if finish == "completed" else "incomplete"
    details = None if finish == "completed" else {"reason": finish}
    usage = {"input_tokens": 90, "output_tokens": 12}
    response = {"status": status, "incomplete_details": details, "usage": usage, **fields}
    return {"type": f"response.{status}", "response": response}


def responses_turn(arguments=ARGUMENTS, finish="completed"):
    summary = [{"type": "summary_text", "text": "Check df."}]
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "SEALED"}
    said = {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Looking."}]}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "run", "arguments": arguments}
    return [
        *output_item(0, reasoning, "reasoning_summary_text", "Check df."),
        *output_item(1, said, "output_text", "Looking."),
        *output_item(2, call, "function_call_arguments", arguments[:5], arguments[5:]),
        response_end(finish, output=[reasoning, said, call]),
    ]


def interaction(*steps, status="completed"):
    events = []
    for index, (start, *deltas) in enumerate(steps):
        events.append({"event_type": "step.start", "index": index, "step": start})
        events += ({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"event_type": "step.stop", "index": index})
    usage = {"total_input_tokens": 90, "total_output_tokens": 8, "total_thought_tokens": 4}
    return [*events, {"event_type": "interaction.completed", "interaction": {"status": status, "usage": usage}}, DONE]


def interactions_turn(arguments=ARGUMENTS, finish="requires_action"):
    return interaction(
        [
            {"type": "thought", "signature": ""},
            {"type": "thought_summary", "content": {"type": "text", "text": "Check df."}},
            {"type": "thought_signature", "signature": "SEALED"},
        ],
        [{"type": "model_output"}, {"type": "text", "text": "Looking."}],
        [
            {"type": "function_call", "id": "call_1", "name": "run", "arguments": {}},
            *({"type": "arguments_delta", "arguments": piece} for piece in (arguments[:5], arguments[5:])),
        ],
        status=finish,
    )


TURNS = {
    "openai": chat_turn,
    "responses": responses_turn,
    "anthropic": messages_turn,
    "gemini": interactions_turn,
    "dashscope": dashscope_turn,
}
"""The same turn in each protocol: thinking, a line of text, and one call."""
