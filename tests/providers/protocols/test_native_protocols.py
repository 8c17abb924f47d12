"""What is particular to Messages, Responses, Interactions and DashScope."""

import pytest

from providers.base import ProviderError
from providers.blocks import Source, Usage
from providers.protocols.encoding import encode
from tests.providers.streams import (
    ARGUMENTS,
    ASK,
    TURNS,
    after,
    body,
    dashscope_turn,
    decode,
    interaction,
    joined,
    message,
    output_item,
    response_end,
    responses_turn,
    sse,
    target,
)

ANTHROPIC, OPENAI, GEMINI, QWEN = map(target, ("anthropic", "openai", "gemini", "qwen"))
HIT = {"url": "https://example.com/a", "title": "A"}
SOURCES = (Source(**HIT),)
CALL = {"type": "function_call", "call_id": "call_1", "name": "run", "arguments": ARGUMENTS}


async def replayed(aim, *events):
    sent = body(aim, after(await decode(aim, sse(*events))))
    return sent.get("messages") or sent["input"]


async def test_messages_replays_every_block_in_order():
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "S"},
        {"type": "redacted_thinking", "data": "D"},
        {"type": "thinking", "thinking": "A gateway did not sign this."},
        {"type": "a_newer_block", "value": 1},
        {"type": "tool_use", "id": "t1", "name": "run", "input": {"command": "df"}},
    ]
    stream = message(*([block] for block in blocks), [{"type": "text", "text": ""}], stop="tool_use")
    assert (await replayed(ANTHROPIC, *stream))[1:] == [
        {"role": "assistant", "content": blocks},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "91% used", "is_error": False}],
        },
    ]


@pytest.mark.parametrize(("preset", "added"), [("deepseek", [{"type": "thinking", "thinking": ""}]), ("minimax", [])])
async def test_messages_says_that_a_turn_did_not_think_only_where_that_is_required(preset, added):
    call = {"type": "tool_use", "id": "t1", "name": "run", "input": {}}
    sent = await replayed(target(preset, kind="anthropic"), *message([call], stop="tool_use"))
    assert sent[1]["content"] == [*added, call]


async def test_messages_resumes_a_paused_search_with_no_user_message():
    use = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    result = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [HIT | {"encrypted_content": "E"}]}
    stream = message(
        [use, {"type": "input_json_delta", "partial_json": '{"query": "ENOSPC"}'}],
        [result],
        [{"type": "text", "text": "So."}, {"type": "citations_delta", "citation": HIT}],
        stop="pause_turn",
    )
    reply = await decode(ANTHROPIC, sse(*stream))
    assert (reply.paused, reply.calls, reply.sources, reply.blocks[0].query) == (True, (), SOURCES, "ENOSPC")
    assert body(ANTHROPIC, after(reply))["messages"][-1]["content"] == [
        use | {"input": {"query": "ENOSPC"}},
        result,
        {"type": "text", "text": "So.", "citations": [HIT]},
    ]


async def test_messages_shows_why_it_refused():
    details = {"category": "cyber", "explanation": "Looks like an exploit."}
    call = {"type": "tool_use", "id": "t1", "name": "run", "input": {}}
    reply = await decode(ANTHROPIC, sse(*message([call], stop="refusal", stop_details=details)))
    assert (reply.finish, reply.calls) == ("refusal", ())
    assert "cyber: Looks like an exploit." in reply.text


async def test_messages_adds_up_disjoint_input_counts():
    start, delta, stop = message()
    start["message"]["usage"] |= {"cache_read_input_tokens": 800, "cache_creation_input_tokens": 5}
    delta["usage"] |= {"input_tokens": 100, "cache_read_input_tokens": None}
    assert (await decode(ANTHROPIC, sse(start, delta, stop))).usage == Usage(905, 800, 5, 12)


@pytest.mark.parametrize(("aim", "finish"), [(ANTHROPIC, "end_turn"), (ANTHROPIC, "pause_turn"), (GEMINI, "completed")])
async def test_calls_run_only_when_the_finish_asks_for_them(aim, finish):
    with pytest.raises(ProviderError, match="none was run"):
        await decode(aim, sse(*TURNS[aim.kind](finish=finish)))


async def test_responses_replays_items_without_ids():
    assert body(OPENAI)["store"] is False
    assert body(OPENAI)["include"] == ["reasoning.encrypted_content"]
    assert body(OPENAI)["prompt_cache_key"] == ASK.conversation
    system, _, *items = await replayed(OPENAI, *responses_turn())
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]}
    assert system == {"type": "message", "role": "developer", "content": ASK.system}
    assert items == [
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": "Check df."}],
            "encrypted_content": "SEALED",
        },
        said | {"phase": "commentary"},
        CALL,
        {"type": "function_call_output", "call_id": "call_1", "output": "91% used"},
    ]


async def test_responses_leaves_out_reasoning_that_led_nowhere_or_holds_nothing():
    alone = output_item(0, {"type": "reasoning", "summary": [], "encrypted_content": "E"})
    assert {item["type"] for item in await replayed(OPENAI, *alone, response_end())} == {"message"}
    bare = output_item(0, {"type": "reasoning", "summary": [{"text": "Hm."}]})
    assert (await replayed(OPENAI, *bare, *output_item(1, CALL), response_end()))[2] == CALL


async def test_deepseek_on_responses_gets_its_reasoning_and_then_the_calls_together():
    reasoning = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]}
    items = [reasoning, CALL, {"type": "message", "content": [{"text": "And."}]}, CALL | {"call_id": "call_2"}]
    events = [event for index, item in enumerate(items) for event in output_item(index, item)]
    sent = (await replayed(target("deepseek", kind="responses"), *events, response_end()))[2:]
    assert sent[0] == reasoning
    assert [item["type"] for item in sent[1:4]] == ["message", "function_call", "function_call"]


@pytest.mark.parametrize(
    "events",
    [
        [
            {"type": "response.output_item.added", "item": CALL | {"arguments": ""}},
            {"type": "response.function_call_arguments.delta", "item_id": "call_1", "delta": ARGUMENTS},
            {"type": "response.output_item.done", "item": CALL},
        ],
        [{"type": "response.output_item.added", "output_index": 0, "item": CALL | {"arguments": ""}}],
        [{"type": "response.output_item.done", "output_index": 0, "item": CALL}] * 2,
        output_item(0, CALL | {"id": "another"}, "function_call_arguments", '{"stale'),
        [],
    ],
    ids=["llama.cpp", "never-done", "done-twice", "whole-item-wins", "only-at-the-end"],
)
async def test_responses_has_each_call_exactly_once(events):
    reply = await decode(OPENAI, sse(*events, response_end(output=[CALL | {"id": "fc_1"}])))
    assert [(call.wire_id, call.arguments) for call in reply.calls] == [("call_1", ARGUMENTS)]


async def test_responses_never_runs_a_search_that_looks_like_a_call():
    search = {"type": "custom_tool_call", "call_id": "", "name": "x_search", "input": '{"query": "outage"}'}
    said = {"type": "message", "content": [{"text": "Yes.", "annotations": [HIT]}]}
    deltas = []
    reply = await decode(
        target("xai"), sse(*output_item(0, search), *output_item(1, said), response_end()), deltas=deltas
    )
    assert (reply.finish, reply.blocks[0].query, reply.sources) == ("stop", "outage", SOURCES)
    assert joined(deltas, "text") == "Yes."


@pytest.mark.parametrize(
    ("item", "end", "finish"),
    [
        ({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}, "completed", "refusal"),
        (CALL, "content_filter", "refusal"),
        (CALL, "a_newer_reason", "length"),
        (CALL | {"status": "incomplete"}, "completed", "length"),
    ],
)
async def test_responses_that_are_not_complete(item, end, finish):
    assert (await decode(OPENAI, sse(*output_item(0, item), response_end(end)))).finish == finish


async def test_interactions_replays_signed_steps_and_names_each_result():
    assert body(GEMINI)["store"] is False
    assert (await replayed(GEMINI, *TURNS["gemini"]()))[1:] == [
        {"type": "thought", "signature": "SEALED", "summary": [{"type": "text", "text": "Check df."}]},
        {"type": "model_output", "content": [{"type": "text", "text": "Looking."}]},
        {"type": "function_call", "id": "call_1", "name": "run", "arguments": {"command": "df /données"}},
        {"type": "function_result", "call_id": "call_1", "name": "run", "result": "91% used", "is_error": False},
    ]


async def test_interactions_merges_search_steps_and_never_shows_their_html():
    asked = {"type": "google_search_call", "arguments": {"queries": ["a", "b"]}, "signature": "S"}
    found = {"type": "google_search_result", "result": [{"search_suggestions": "<div>"}]}
    stream = interaction(
        [{"type": "thought"}, {"type": "thought_summary", "content": {"text": "Unsigned."}}],
        [{"type": "google_search_call", "id": "g1", "signature": ""}, asked],
        [{"type": "google_search_result", "call_id": "g1", "signature": ""}, found],
        [{"type": "model_output"}, {"type": "text_annotation_delta", "annotations": [HIT]}],
    )
    reply = await decode(GEMINI, sse(*stream))
    assert (reply.text, reply.blocks[1].query, reply.sources) == ("", "a; b", SOURCES)
    assert body(GEMINI, after(reply))["input"][1:-1] == [asked | {"id": "g1"}, found | {"call_id": "g1"}]


@pytest.mark.parametrize(
    ("model", "path"), [("qwen3.8-max", "multimodal"), ("qwen-plus", "text"), ("new", "multimodal")]
)
def test_dashscope_uses_each_models_own_path(model, path):
    call = encode(ASK, target("qwen", model=model))
    assert call.path == f"/services/aigc/{path}-generation/generation"
    assert call.headers == {"x-dashscope-sse": "enable"}
    assert call.body["parameters"].items() >= {"result_format": "message", "incremental_output": True}.items()
    assert call.body["parameters"]["tools"][0]["function"]["name"] == "run"


async def test_dashscope_keeps_sources_that_later_frames_blank():
    first, second, *rest = dashscope_turn()
    first["output"]["search_info"] = {"search_results": [HIT]}
    second["output"]["search_info"] = {"search_results": []}
    reply = await decode(QWEN, sse(first, second, *rest))
    assert reply.sources == SOURCES
    assert body(QWEN, after(reply))["input"]["messages"][2]["reasoning_content"] == "Check df."
