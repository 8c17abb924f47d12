"""Qwen's native DashScope API."""

import json

from tests.lab.vendors import chat
from tests.lab.vendors.base import need, only
from tests.lab.vendors.models import MODELS, check_model

PARAMETERS = (
    "result_format incremental_output enable_thinking reasoning_effort thinking_budget preserve_thinking tools "
    "max_tokens max_completion_tokens enable_search search_options"
)
seal = chat.seal


def _multimodal(request):
    return "/multimodal-generation/" in request.path


def read(request):
    body = request.body
    parameters = body["parameters"]
    only(body, "model input parameters", "the request")
    only(body["input"], "messages", "input")
    only(parameters, PARAMETERS, "parameters")
    model = MODELS["qwen"].get(request.model)
    need(not model or model.vision == _multimodal(request), "url error, please check url!")
    need(request.headers.get("x-dashscope-sse") == "enable", "This server only streams")
    need(parameters.get("result_format") == "message", "result_format must be message")
    need(parameters.get("incremental_output") is True, "Without incremental_output, frames would repeat")
    need(not {"reasoning_effort", "thinking_budget"} <= set(parameters), "Send an effort or a budget, not both")
    chat.read_tools(request, parameters)
    chat.read_messages(request, body["input"]["messages"], _read_part)
    check_model(request, parameters.get("reasoning_effort"), parameters.get("enable_thinking") is False)


def _read_part(part):
    only(part, "image" if "image" in part else "text", "a content part")
    return part.get("text")


def stream(request, say, reply, counts):
    def event(data, status=200):
        head = f"id:1\nevent:{'result' if status == 200 else 'error'}\n:HTTP_STATUS/{status}\n"
        return f"{head}data:{json.dumps(data | {'request_id': 'r1'}, ensure_ascii=False)}\n\n".encode()

    def result(delta, reason="null", usage=None):
        text = delta.get("content", "")
        content = ([{"text": text}] if text else []) if _multimodal(request) else text
        calls = {"tool_calls": [{"id": "", **call} for call in delta["tool_calls"]]} if "tool_calls" in delta else {}
        message = {"role": "assistant", **delta, **calls, "content": content}
        return event({"output": {"choices": [{"message": message, "finish_reason": reason}]}, "usage": usage or {}})

    for delta in chat.deltas(say, reply):
        yield delta if isinstance(delta, str) else result(delta)
    if say.refused:
        yield event({"code": "DataInspectionFailed", "message": "Output may contain inappropriate content."}, 400)
        return
    usage = {
        "input_tokens": counts.input,
        "output_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "prompt_tokens_details": {"cached_tokens": counts.cached},
        "output_tokens_details": {"reasoning_tokens": counts.reasoning},
    }
    yield result({}, chat.finish_reason(say, ""), usage if say.usage else None)
