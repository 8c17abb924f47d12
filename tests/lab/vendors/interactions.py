"""Gemini's Interactions API."""

from itertools import count

from tests.lab.vendors.base import frame, need, only, sign
from tests.lab.vendors.models import check_model
from tests.lab.vendors.script import Call


def read(request):
    body = request.body
    config = body.get("generation_config", {})
    only(body, "model stream store system_instruction generation_config tools input", "the request")
    only(config, "thinking_level thinking_summaries max_output_tokens", "generation_config")
    need(body.get("stream") is True, "This server only streams")
    need(body.get("store") is False, "The interaction would be stored")
    request.system = body.get("system_instruction", "")
    need(isinstance(request.system, str), "system_instruction must be a string")
    for tool in body.get("tools", ()):
        if tool["type"] != "google_search":
            only(tool, "type name description parameters", "a tool")
            request.tools.append(tool["name"])
    for step in body["input"]:
        _read_step(request, step)
    check_model(request, config.get("thinking_level"))
    ids = [call.id for turn in request.turns for call in turn.calls]
    need(len(set(ids)) == len(ids), "Two function calls share an id")


def _read_step(request, step):
    kind = step["type"]
    if kind in ("user_input", "model_output"):
        only(step, "type content", kind)
        turn = request.turn("user" if kind == "user_input" else "assistant")
        turn.text += _text(step["content"])
        turn.images += sum(part["type"] == "image" for part in step["content"])
    elif kind == "thought":
        only(step, "type signature summary", kind)
        made, _, seal = step.get("signature", "").partition(".")
        need(seal == sign("gemini", made), "Corrupted thought signature")
        turn = request.turn("assistant")
        turn.thinking = _text(step.get("summary", ())) or None
        turn.signatures.append(step["signature"])
    elif kind == "function_call":
        only(step, "type id name arguments", kind)
        need(isinstance(step["arguments"], dict), "arguments must be an object")
        need(request.turn("assistant").signatures, "The function call is missing its thought signature")
        request.turn("assistant").calls.append(Call(step["name"], step["arguments"], step["id"]))
    elif kind == "function_result":
        only(step, "type call_id name result is_error", kind)
        asked = [(call.id, call.name) for turn in request.replies()[-1:] for call in turn.calls]
        need((step["call_id"], step["name"]) in asked, "The result names no call of the last turn")
        request.answer(step["call_id"], step["result"] if isinstance(step["result"], str) else _text(step["result"]))
    else:
        need(kind in ("google_search_call", "google_search_result"), f"Unknown step type {kind}")


def _text(parts):
    for part in parts:
        only(part, "type mime_type data" if part["type"] == "image" else "type text annotations", "content")
        need(part["type"] == "image" or part["text"], "Missing text in content of type text")
    return "".join(part.get("text", "") for part in parts)


def seal(request, reply):
    """Every turn opens with a signed thought, even one that has no summary."""
    made = sign(reply.thinking, len(request.turns))
    reply.signatures = [f"{made}.{sign('gemini', made)}"]


def stream(request, say, reply, counts):
    def event(kind, **fields):
        return frame({"event_type": kind, **fields}, kind)

    indexes = count()

    def step(start, deltas):
        index = next(indexes)
        yield event("step.start", index=index, step=start)
        yield from (event("step.delta", index=index, delta=delta) for delta in deltas)
        yield event("step.stop", index=index)

    yield event("interaction.created", interaction={"id": "", "status": "in_progress"})
    shown = reply.thinking if request.body.get("generation_config", {}).get("thinking_summaries") == "auto" else ""
    summaries = [{"type": "thought_summary", "content": {"type": "text", "text": text}} for text in say.pieces(shown)]
    yield from step({"type": "thought"}, [*summaries, {"type": "thought_signature", "signature": reply.signatures[0]}])
    yield "thinking"
    if reply.text:
        yield from step({"type": "model_output"}, [{"type": "text", "text": text} for text in say.pieces(reply.text)])
    for call in reply.calls:
        start = {"type": "function_call", "id": call.id, "name": call.name, "arguments": {}}
        yield from step(start, [{"type": "arguments_delta", "arguments": text} for text in say.pieces(call.raw)])
    yield "finish"
    if say.refused:
        yield event("error", error={"code": "safety", "message": "The response was blocked"})
        return
    status = "incomplete" if say.truncated else "requires_action" if say.calls else "completed"
    usage = {
        "total_input_tokens": counts.input,
        "total_cached_tokens": counts.cached,
        "total_output_tokens": counts.output - counts.reasoning,
        "total_thought_tokens": counts.reasoning,
        "total_tokens": counts.input + counts.output,
    }
    interaction = {"id": "", "status": status} | ({"usage": usage} if say.usage else {})
    yield event("interaction.completed", interaction=interaction)
    yield frame("[DONE]", "done")
