"""What getssh learns from a server before its first request. The answers have the shapes of the real servers'."""

import json
from dataclasses import replace

import pytest

from providers.base import ModelInfo, ProviderError
from providers.blocks import Image, Text, ToolResult, UserMessage
from providers.catalogue.settings import ProviderSettings
from providers.http.client import open_client
from providers.resolve import resolve
from tests.providers.endpoint import HANG_UP, Answer
from tests.providers.streams import ASK, chat_turn, collect, sse

MISSING = Answer(b"404 page not found", 404)
PICTURE = Image("image/png", "aGk=")


def listed(**entry):
    return {"data": [{"id": "other", "max_model_len": 1, **entry | {"id": "other"}}, {"id": "m", **entry}]}


def shown(trained=131_072, parameters=""):
    facts = {"general.architecture": "qwen3", "qwen3.context_length": trained}
    return {"model_info": facts, "parameters": parameters, "capabilities": ["completion", "tools", "vision"]}


def lines(*messages, done_reason="stop"):
    events = [{"message": message, "done": False} for message in messages]
    events += (
        [{"done": True, "done_reason": done_reason, "prompt_eval_count": 30, "eval_count": 5}] if done_reason else []
    )
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def paths(endpoint):
    return [seen.path for seen in endpoint.seen]


async def test_a_listing_gives_the_window_the_efforts_and_vision_once(endpoint):
    endpoint.answer(listed(max_model_len=8192, reasoning={"supported_efforts": ["low"]}, input_modalities=["text"]))
    client = endpoint.client(path="/v1")
    assert await client.learn_model() == await client.learn_model() == []
    assert (client.model, paths(endpoint)) == (ModelInfo("m", 8192, ("low",), False), ["/v1/models"])
    with pytest.raises(ProviderError, match="cannot read images"):
        client.check_images([PICTURE])


async def test_the_config_wins_and_a_known_model_is_never_asked_about(endpoint):
    endpoint.answer(listed(max_model_len=8192, reasoning={"supported_efforts": ["low"]}, input_modalities=["text"]))
    client = endpoint.client(context_window=20_000, vision=True, supported_efforts=["high"])
    await client.learn_model()
    await endpoint.client("anthropic").learn_model()
    assert (client.model, len(endpoint.seen)) == (ModelInfo("m", 20_000, ("high",), True), 1)


@pytest.mark.parametrize("answer", [MISSING, Answer(b"<html>"), Answer({}, 403), {"data": [1, {"id": []}]}, HANG_UP])
async def test_a_server_that_will_not_say_still_replies(endpoint, answer):
    endpoint.answer(answer, *([listed()] if answer == HANG_UP else []), sse(*chat_turn()))
    client = endpoint.client()
    assert (await client.learn_model(), client.model.window) == ([], None)
    assert (await collect(client))[-1].complete


@pytest.mark.parametrize(("levels", "works"), [(["high", "xhigh"], True), (["high"], False), ([], False)])
async def test_an_unusual_effort_is_sent_only_if_the_server_lists_it(endpoint, levels, works):
    async def no_key():
        return None

    endpoint.answer(listed(reasoning={"supported_efforts": levels}), sse(*chat_turn()))
    settings = ProviderSettings(name="lab", base_url=endpoint.url, model="m")
    client = open_client(resolve(settings, effort="xhigh", may_be_listed=True), no_key)
    if works:
        await collect(client)
        assert endpoint.seen[1].body["reasoning_effort"] == "xhigh"
    else:
        with pytest.raises(ProviderError, match=r"no effort 'xhigh'.*high"):
            await collect(client)
    await client.aclose()


async def test_llama_cpp_is_asked_for_its_loaded_window_under_any_name(endpoint):
    model = {"id": "/models/a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}}
    endpoint.answer(
        {"data": [model]}, {"default_generation_settings": {"n_ctx": 4096}, "modalities": {"vision": False}}
    )
    client = endpoint.client(path="/v1")
    [notice] = await client.learn_model()
    assert (client.model.window, client.model.vision, paths(endpoint)[1]) == (4096, False, "/props")
    assert "only 4,096 tokens" in notice


async def test_lm_studio_is_asked_again_until_it_has_loaded_the_model(endpoint):
    def models(*instances):
        return {"models": [{"key": "m", "max_context_length": 131_072, "loaded_instances": instances}]}

    names, loaded = listed(owned_by="organization_owner"), {"id": "m", "config": {"context_length": 4096}}
    endpoint.answer(names, models(), names, models(loaded), sse(*chat_turn()))
    client = endpoint.client(path="/v1")
    await client.learn_model()
    assert client.model.window is None
    await collect(client)
    assert (client.model.window, paths(endpoint)[3]) == (4096, "/api/v1/models")
    assert "only 4,096 tokens" in "".join(await client.learn_model()) and await client.learn_model() == []


@pytest.mark.parametrize(
    ("loaded", "show", "keys", "window"),
    [
        (None, shown(), {}, 16_384),
        (4096, shown(), {"context_window": 32_768}, 32_768),
        (65_536, shown(), {}, 65_536),
        (None, shown(parameters="top_k   20\nnum_ctx    40000"), {}, 40_000),
        (None, shown(8192), {"context_window": 32_768}, 8192),
    ],
)
async def test_ollama_is_asked_for_a_window_and_told_never_to_cut(endpoint, loaded, show, keys, window):
    running = [{"name": "m:latest", "context_length": loaded}] if loaded else []
    endpoint.answer({"models": running}, show, lines({"content": "Hi"}))
    client = endpoint.client("ollama", path="/v1", model="m", **keys)
    assert (await collect(client))[-1].text == "Hi"
    assert (client.model.window, paths(endpoint)) == (window, ["/api/ps", "/api/show", "/api/chat"])
    assert endpoint.seen[2].body.items() >= {"options": {"num_ctx": window}, "truncate": False, "shift": False}.items()


async def test_ollama_is_known_without_its_preset_and_a_lookalike_keeps_to_chat(endpoint):
    endpoint.answer(listed(owned_by="library"), {"models": []}, shown(), lines({"content": "Hi"}))
    await (client := endpoint.client(path="/v1")).learn_model()
    await collect(client)
    endpoint.answer(MISSING, MISSING, listed(), sse(*chat_turn()))
    await collect(endpoint.client("ollama", path="/v1", model="m"))
    assert [path for path in paths(endpoint) if "chat" in path] == ["/api/chat", "/v1/chat/completions"]


async def test_a_tool_round_with_ollama_keeps_the_origin_that_chat_has(endpoint):
    calls = [{"tool_calls": [{"function": {"index": 0, "name": "run", "arguments": {"n": n}}}]} for n in (1, 2)]
    endpoint.answer({"models": []}, shown(), lines({"thinking": "Hm."}, *calls), lines({"content": "Done."}))
    client = endpoint.client("ollama", path="/v1", model="m", effort="none")
    reply = (await collect(client))[-1]
    assert (reply.origin.protocol, reply.thinking, reply.usage.input) == ("openai", "Hm.", 30)
    results = UserMessage((*(ToolResult(call.id, "ok") for call in reply.calls), Text("And this?"), PICTURE))
    await collect(client, replace(ASK, messages=(*ASK.messages, reply, results)))
    *_, assistant, first, _, user = endpoint.seen[-1].body["messages"]
    assert [call["function"]["arguments"] for call in assistant["tool_calls"]] == [{"n": 1}, {"n": 2}]
    assert (assistant["thinking"], first["tool_name"], user["images"]) == ("Hm.", "run", ["aGk="])
    assert endpoint.seen[-1].body["think"] is False


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer({"error": "the input length exceeds the context length"}, 400), "context_overflow"),
        (lines({"content": "a"}, done_reason=""), "truncated"),
        (lines({"content": "a"})[:-9], "truncated"),
        (b'{"error": "model requires more system memory (9 GiB) than is available (2 GiB)"}\n', "server"),
    ],
)
async def test_ollamas_failures(endpoint, answer, code):
    endpoint.answer({"models": []}, shown(), answer)
    with pytest.raises(ProviderError) as raised:
        await collect(endpoint.client("ollama", path="/v1", model="m"))
    assert (raised.value.code, len(endpoint.seen)) == (code, 3)
