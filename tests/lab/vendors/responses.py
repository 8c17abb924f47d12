"""Responses: OpenAI, xAI, DeepSeek and gateways."""

from itertools import count

from tests.lab.vendors.base import Rejected, frame, need, only, sign
from tests.lab.vendors.models import check_model
from tests.lab.vendors.script import Call


def read(request):
    body = request.body
    fields = "model stream store include reasoning prompt_cache_key tools input max_output_tokens"
    extra = {"openai": "prompt_cache_options", "xai": ""}.get(request.vendor, "instructions")
    only(body, f"{fields} {extra}", "the request")
    only(body.get("reasoning", {}), "effort summary", "reasoning")
    need(body.get("stream") is True, "This server only streams")
    need(body.get("store") is False or request.vendor == "deepseek", "The response would be stored")
    for tool in body.get("tools", ()):
        if tool["type"] not in ("web_search", "x_search"):
            only(tool, "type name description parameters strict", "a tool")
            need(tool.get("strict") is False or request.vendor != "openai", "The schema is not valid in strict mode")
            request.tools.append(tool["name"])
    request.system = body.get("instructions", "")
    for item in body["input"]:
        _read_item(request, item)
    effort = body.get("reasoning", {}).get("effort")
    off = request.vendor == "deepseek" and effort == "none"
    check_model(request, None if off else effort, off)
    need(request.model != "gpt-4.1" or "reasoning" not in body, "This model does not reason")
    need(all(turn.text or turn.calls for turn in request.replies()), "Reasoning without its required following item")


def _read_item(request, item):
    kind = item.get("type", "message")
    if kind == "message":
        _read_message(request, item)
    elif kind == "reasoning":
        _read_reasoning(request, item)
    elif kind == "function_call":
        only(item, "type id status call_id name arguments", "a function call")
        need(isinstance(item["arguments"], str), "arguments must be a string")
        request.turn("assistant").calls.append(Call(item["name"], item["arguments"], item["call_id"]))
    elif kind == "function_call_output":
        only(item, "type call_id output", "a function call's output")
        request.answer(item["call_id"], item["output"])
    else:
        need(kind in ("web_search_call", "custom_tool_call"), f"Unknown item type {kind}")


def _read_message(request, item):
    role, content = item["role"], item["content"]
    only(item, f"type role content id status {'phase' if request.vendor == 'openai' else ''}", "a message")
    text_type = "output_text" if role == "assistant" else "input_text"
    parts = [{"type": text_type, "text": content}] if isinstance(content, str) else content
    need(all(part["type"] in (text_type, "input_image") for part in parts), f"A {role} message holds {text_type}")
    text = "".join(part.get("text", "") for part in parts)
    if role in ("system", "developer"):
        need(not request.turns, "The system message must come first")
        request.system = text
        return
    need(role in ("user", "assistant"), f"Unknown role {role}")
    turn = request.turn(role)
    need(not turn.calls or request.vendor != "deepseek", "No tool output found")
    need(role == "user" or request.vendor != "openai" or "phase" in item, "The message lost its phase")
    turn.text += text
    turn.images += sum(part["type"] == "input_image" for part in parts)


def _read_reasoning(request, item):
    only(item, "type id status summary content encrypted_content", "a reasoning item")
    turn = request.turn("assistant")
    turn.thinking = "".join(part["text"] for part in (*item["summary"], *(item.get("content") or ()))) or None
    ciphertext = item.get("encrypted_content")
    need(ciphertext or request.vendor != "xai", "Failed to deserialize ModelInput")
    need(turn.thinking or request.vendor != "deepseek", "reasoning_text must be passed back")
    if ciphertext:
        thinking, _, seal = ciphertext.partition(".")
        if seal != sign(request.vendor, thinking):
            raise Rejected("The encrypted content could not be verified", "ciphertext")
        turn.signatures.append(ciphertext)


def seal(request, reply):
    if request.vendor != "deepseek" and reply.thinking:
        thinking = sign(reply.thinking)
        reply.signatures = [f"{thinking}.{sign(request.vendor, thinking)}"]


def _items(request, say, reply):
    """Each item as it opens and as it ends, the name of its delta event, and the text of its deltas."""
    if reply.thinking and request.vendor == "deepseek":
        content = [{"type": "reasoning_text", "text": reply.thinking}]
        yield {"type": "reasoning", "summary": []}, {"content": content}, "reasoning_text", reply.thinking
    elif reply.thinking:
        shown = reply.thinking if request.vendor != "openai" or "summary" in request.body.get("reasoning", {}) else ""
        done = {"summary": [{"type": "summary_text", "text": shown}] if shown else []}
        opened = {"type": "reasoning", "summary": []}
        if "reasoning.encrypted_content" in request.body.get("include", ()):
            done["encrypted_content"] = reply.signatures[0]
            opened |= {"encrypted_content": reply.signatures[0][:9]} if request.vendor == "openai" else {}
        yield opened, done, "reasoning_summary_text", shown
    if reply.text:
        phase = {"phase": "commentary" if say.calls else "final_answer"} if request.vendor == "openai" else {}
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        opened = {"type": "message", "role": "assistant", "content": [], **phase}
        yield opened, {"content": content}, "output_text", reply.text
    for call in reply.calls:
        opened = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": ""}
        yield opened, {"arguments": call.raw}, "function_call_arguments", call.raw


def stream(request, say, reply, counts):
    numbers = count()

    def event(name, **fields):
        return frame({"type": f"response.{name}", "sequence_number": next(numbers), **fields}, f"response.{name}")

    response = {"id": "resp_1", "object": "response", "model": request.model, "status": "in_progress", "output": []}
    yield event("created", response=response)
    if not reply.thinking:
        yield "thinking"
    for index, (opened, done, name, text) in enumerate(_items(request, say, reply)):
        item = {"id": f"item_{index}", **opened}
        place = {"item_id": item["id"], "output_index": index}
        part = {"summary_index": 0} if name == "reasoning_summary_text" else {"content_index": 0}
        yield event("output_item.added", output_index=index, item=item | {"status": "in_progress"})
        for piece in say.pieces(text):
            yield event(f"{name}.delta", **place, **part, delta=piece)
        response["output"].append(item | done | {"status": "completed"})
        yield event("output_item.done", output_index=index, item=response["output"][-1])
        if item["type"] == "reasoning":
            yield "thinking"
    yield "finish"
    response["status"] = "incomplete" if say.truncated or say.refused else "completed"
    if response["status"] == "incomplete":
        response["incomplete_details"] = {"reason": "max_output_tokens" if say.truncated else "content_filter"}
    if say.usage:
        response["usage"] = {
            "input_tokens": counts.input,
            "input_tokens_details": {"cached_tokens": counts.cached},
            "output_tokens": counts.output,
            "output_tokens_details": {"reasoning_tokens": counts.reasoning},
            "total_tokens": counts.input + counts.output,
        }
    yield event(response["status"], response=response)
