import asyncio
import json
import logging
from contextlib import aclosing, nullcontext
from dataclasses import replace

import pytest

from providers.base import Delta, ModelInfo, ProviderError, Repaired, Retrying
from providers.blocks import Image, Source, Text, UserMessage
from providers.http import client as client_module
from tests.providers.endpoint import HANG_UP, KEY, SILENCE, Answer
from tests.providers.streams import ASK, HELLO, TURNS, after, chat_turn, chunk, collect, fragment, sse

BUSY = Answer({"error": {"message": "Slow down."}}, 429)
BROKEN = Answer({"error": {"message": "Oops."}}, 500)


@pytest.fixture
def waits(monkeypatch):
    """The client's sleeps, which take no time."""
    slept = []

    class Instant:
        timeout = staticmethod(asyncio.timeout)

        @staticmethod
        async def sleep(seconds):
            slept.append(seconds)

    for module in ("client", "search"):
        monkeypatch.setattr(f"providers.http.{module}.asyncio", Instant)
    return slept


async def failure(awaitable):
    with pytest.raises(ProviderError) as raised:
        await awaitable
    return raised.value


def complaint(message, status=400):
    return Answer({"error": {"message": message}}, status)


def turn(client, **changes):
    return sse(*TURNS[client.origin.protocol](**changes))


@pytest.mark.parametrize(
    ("preset", "kind", "base", "path", "headers"),
    [
        ("openai", None, "/v1/", "/v1/responses", {"authorization": f"Bearer {KEY}"}),
        ("anthropic", None, "", "/v1/messages", {"x-api-key": KEY, "anthropic-version": "2026-10-21"}),
        (None, "anthropic", "/v1", "/v1/messages", {"x-api-key": KEY, "anthropic-version": "2023-06-01"}),
        ("gemini", None, "", "/v1beta/interactions", {"x-goog-api-key": KEY}),
        ("opencode-go", None, "/v1", "/v1/chat/completions", {"x-opencode-session": ASK.conversation}),
        ("opencode-go", "anthropic", "", "/v1/messages", {"x-api-key": KEY, "authorization": f"Bearer {KEY}"}),
    ],
)
async def test_path_and_headers(endpoint, preset, kind, base, path, headers):
    client = endpoint.client(preset, kind=kind, path=base)
    endpoint.answer(turn(client))
    await collect(client)
    assert endpoint.seen[0].path == path
    assert endpoint.seen[0].headers.items() >= headers.items()
    assert endpoint.seen[0].headers["user-agent"].startswith("getssh/")


async def test_a_gateways_own_headers(endpoint):
    endpoint.answer(HELLO, HELLO)
    await collect(endpoint.client(api_key_header="Api-Key", headers={"X-Team": "ops", "User-Agent": "mine"}))
    await collect(endpoint.client(key=None))
    assert endpoint.seen[0].headers.items() >= {"api-key": KEY, "x-team": "ops", "user-agent": "mine"}.items()
    assert not any("authorization" in seen.headers for seen in endpoint.seen)


@pytest.mark.parametrize(
    ("key", "cause"), [("abc\nsecret", "line break"), ("\ufeffsecret", "BOM"), ("secret…", "ASCII")]
)
async def test_a_key_that_no_header_can_hold(endpoint, key, cause):
    error = await failure(collect(endpoint.client(key=key)))
    assert (error.code, endpoint.seen) == ("auth", [])
    assert cause in str(error)
    assert "secret" not in str(error)


async def test_a_missing_key_is_named_before_anything_is_sent(endpoint):
    async def no_key():
        return None

    keyed = replace(endpoint.client().target, needs_key=True, key_variables=("LAB_KEY",))
    client = client_module.open_client(keyed, no_key)
    assert "Set LAB_KEY, or run: getssh login lab" in str(await failure(collect(client)))
    assert not endpoint.seen


async def test_undecodable_bytes_from_a_command_line_are_sent_as_valid_text(endpoint):
    endpoint.answer(HELLO)
    await collect(endpoint.client(), replace(ASK, messages=(UserMessage((Text("caf\udce9"),)),)))
    assert endpoint.seen[0].body["messages"][1]["content"] == "caf\ufffd"


@pytest.mark.parametrize(
    ("preset", "model", "image", "words"),
    [
        ("deepseek", "deepseek-v4-pro", Image("image/png", "QUJD"), "cannot read images"),
        ("xai", None, Image("image/gif", "QUJD"), "image/png, image/jpeg, image/webp"),
        ("glm", "glm-5.4", Image("image/png", "QUJD" * 1_700_000), "up to 5 MB"),
    ],
)
async def test_an_unreadable_image_is_refused_before_sending(endpoint, preset, model, image, words):
    error = await failure(
        collect(endpoint.client(preset, model=model), replace(ASK, messages=(UserMessage((image,)),)))
    )
    assert (error.code, endpoint.seen) == ("unsupported", [])
    assert words in str(error)


async def test_limits_faults_and_hang_ups_share_three_retries(endpoint, waits):
    endpoint.answer(BUSY, HANG_UP, BROKEN, HELLO)
    *retries, _, reply = await collect(endpoint.client())
    assert [(r.attempt, r.seconds, r.code) for r in retries] == [
        (1, 2, "rate_limit"),
        (2, 4, "network"),
        (3, 8, "server"),
    ]
    assert (waits, reply.text) == ([2, 4, 8], "Hello.")

    endpoint.answer(BUSY, BROKEN, BUSY, BUSY, HELLO)
    assert "Gave up after 3 retries" in str(await failure(collect(endpoint.client())))


async def test_the_servers_hint_comes_first_unless_it_is_too_long(endpoint, waits):
    endpoint.answer(*(replace(BUSY, headers={"retry-after": seconds}) for seconds in ("7", "3600")))
    assert "It asks for 3600 s" in str(await failure(collect(endpoint.client())))
    assert waits == [7]


async def test_a_stream_that_keeps_retrying_goes_on_a_minute_at_a_time_but_not_for_billing(endpoint, waits):
    endpoint.answer(*[BUSY] * 4, replace(BROKEN, headers={"retry-after": "0"}), complaint("", 402))
    assert (await failure(collect(endpoint.client(), keep_retrying=True))).code == "billing"
    assert waits == [2, 4, 8, 60, 60]


async def test_a_wait_can_be_cancelled(endpoint):
    endpoint.answer(replace(BUSY, headers={"retry-after": "100"}))
    stream = endpoint.client().stream(ASK)
    assert isinstance(await anext(stream), Retrying)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(stream), 0.01)
    assert len(endpoint.seen) == 1


@pytest.mark.parametrize("output", [chunk(content="Hi"), chunk(reasoning="Hm"), fragment(name="run", id="a")])
async def test_nothing_is_retried_once_output_has_arrived(endpoint, waits, output):
    endpoint.answer(sse(output, BROKEN.body), HELLO)
    assert (await failure(collect(endpoint.client(), keep_retrying=True))).code == "server"
    assert (waits, len(endpoint.seen)) == ([], 1)


async def test_a_dropped_connection_is_a_cut_even_after_the_finish_reason(endpoint):
    endpoint.answer(Answer(sse(*chat_turn()[:-1]), then="drop"))
    assert (await failure(collect(endpoint.client()))).code == "truncated"


async def test_the_last_event_ends_a_reply_though_the_server_stays_open(endpoint):
    endpoint.answer(Answer(HELLO, then="stall"))
    assert (await collect(endpoint.client()))[-1].text == "Hello."


async def test_closing_a_stream_closes_its_connection(endpoint):
    endpoint.answer(Answer(sse(chunk(content="Hi")), then="stall"))
    async with aclosing(endpoint.client().stream(ASK)) as stream:
        assert await anext(stream) == Delta("text", "Hi")
    await asyncio.wait_for(endpoint.client_left.wait(), 30)


@pytest.mark.parametrize(
    ("limit", "answer"),
    [
        ("FIRST_OUTPUT_SECONDS", SILENCE),
        ("FIRST_OUTPUT_SECONDS", Answer(then="stall")),
        ("IDLE_SECONDS", Answer(sse(chunk(content="Hi")), then="stall")),
    ],
)
async def test_keep_alives_do_not_hold_a_turn_for_ever(endpoint, monkeypatch, limit, answer):
    monkeypatch.setattr(f"providers.http.decoding.{limit}", 0.2)
    endpoint.answer(answer)
    assert "sent nothing for 0.2 s" in str(await failure(collect(endpoint.client())))


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
async def test_a_reply_that_drips_for_ever_is_ended(endpoint, monkeypatch, field):
    letter = f'data: {{"choices": [{{"delta": {{"{field}": "a"}}}}]}}\n\n'.encode()
    endpoint.answer(Answer(letter, then="repeat"), Answer(letter, then="repeat"))
    error = await failure(collect(endpoint.client(reply_timeout=0.3)))
    assert (error.code, len(endpoint.seen)) == ("limit", 1)
    assert "in 0.3 s" in str(error)
    for name, seconds in (("REPLY_SECONDS", 0.6), ("FIRST_OUTPUT_SECONDS", 0.3), ("IDLE_SECONDS", 0.3)):
        monkeypatch.setattr(f"providers.http.decoding.{name}", seconds)
    assert "raise reply_timeout" in str(await failure(collect(endpoint.client())))


async def test_timeout_can_be_set(endpoint):
    endpoint.answer(SILENCE)
    assert "sent nothing for 0.1 s" in str(await failure(collect(endpoint.client(timeout=0.1))))


@pytest.mark.parametrize(
    ("preset", "kind", "words", "name", "gone"),
    [
        ("openai", None, "invalid_encrypted_content", "drop_thinking:1", "SEALED"),
        ("xai", None, "Could not decrypt the provided encrypted_content", "drop_thinking:1", "SEALED"),
        ("anthropic", None, "Invalid `signature` in `thinking` block", "drop_thinking:1", "SEALED"),
        ("groq", None, "property 'reasoning_content' is unsupported", "drop_thinking:1", "Check df."),
        ("gemini", None, "Corrupted thought signature.", "retell:1", "signature"),
        ("deepseek", None, "The `reasoning_content` in the thinking mode must be passed back", "retell:1", "call_1"),
        ("deepseek", "anthropic", "The `content[].thinking` must be passed back", "retell:1", "call_1"),
        ("deepseek", "responses", "The `reasoning_text` must be passed back", "retell:1", "call_1"),
    ],
)
async def test_a_rejected_replay_is_repaired_once_and_later_thinking_is_kept(endpoint, preset, kind, words, name, gone):
    client = endpoint.client(preset, kind=kind)
    endpoint.answer(turn(client), complaint(words), turn(client), complaint(words), complaint(words))
    first = (await collect(client))[-1]
    repaired, *_, second = await collect(client, after(first))
    assert (type(repaired), repaired.name) == (Repaired, name)
    rejected, mended = (json.dumps(seen.body) for seen in endpoint.seen[1:])
    assert gone in rejected
    assert gone not in mended
    assert "91% used" in mended

    error = await failure(collect(client, after(first, second, repairs=frozenset({name}))))
    assert json.dumps(endpoint.seen[3].body).count("Check df.") == 1
    assert (error.code, len(endpoint.seen)) == ("bad_request", 5)


async def test_a_repair_that_does_not_help_is_not_kept(endpoint):
    endpoint.answer(*[Answer({"code": "InvalidParameter", "message": "url error"}, 400)] * 3)
    assert (await failure(anext(endpoint.client("qwen").stream(ASK)))).code == "bad_request"
    assert len(endpoint.seen) == 2


async def test_no_repair_is_tried_that_would_change_nothing(endpoint):
    endpoint.answer(complaint("invalid_encrypted_content"))
    assert (await failure(collect(endpoint.client("openai")))).code == "bad_request"
    assert len(endpoint.seen) == 1


async def test_anthropics_binding_repair_keeps_the_thinking_and_other_betas(endpoint):
    client = endpoint.client("anthropic", headers={"Anthropic-Beta": "mine"})
    endpoint.answer(turn(client), complaint("The signature is bound to a different conversation"), turn(client))
    await collect(client, after((await collect(client))[-1]))
    _, rejected, mended = endpoint.seen
    assert mended.headers["anthropic-beta"] == "mine,thinking-binding-controls-2026-08-01"
    assert mended.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert mended.body["messages"] == rejected.body["messages"]


async def test_a_gateway_that_demands_reasoning_gets_an_empty_one(endpoint):
    client = endpoint.client()
    endpoint.answer(sse(*chat_turn()[2:]), complaint("thinking is enabled but reasoning_content is missing"), HELLO)
    await collect(client, after((await collect(client))[-1]))
    assert [seen.body["messages"][2].get("reasoning_content") for seen in endpoint.seen[1:]] == [None, ""]


async def test_summaries_are_given_up_where_they_are_refused(endpoint):
    client = endpoint.client("openai", effort="high")
    endpoint.answer(Answer({"error": {"message": "Not verified.", "param": "reasoning.summary"}}, 400), turn(client))
    await collect(client)
    assert [seen.body["reasoning"] for seen in endpoint.seen] == [
        {"effort": "high", "summary": "auto"},
        {"effort": "high"},
    ]


@pytest.mark.parametrize("status", [200, 400])
async def test_dashscope_switches_path_once_and_remembers(endpoint, status):
    client = endpoint.client("qwen", model="qwen-new")
    wrong_path = Answer(b'event:error\ndata:{"code":"InvalidParameter","message":"url error, check url"}\n\n', status)
    endpoint.answer(wrong_path, turn(client), turn(client))
    repaired, *_ = await collect(client)
    await collect(client, replace(ASK, repairs=frozenset({repaired.name})))
    assert [seen.path.split("/")[3] for seen in endpoint.seen] == ["multimodal-generation", *["text-generation"] * 2]


async def test_the_trace_has_requests_and_events_but_no_key_and_no_error_body(endpoint, waits, caplog):
    caplog.set_level(logging.DEBUG, "getssh.wire")
    endpoint.answer(complaint("FIRST BODY", 500), sse(chunk(content=f"A quirk: {KEY}"), complaint("SECOND BODY").body))
    await failure(collect(endpoint.client(headers={"x-token": "gateway-secret"})))
    assert all(kept in caplog.text for kept in ("Is the disk full?", "A quirk", "status 500", "x-token"))
    assert not any(secret in caplog.text for secret in (KEY, "gateway-secret", "BODY"))


LEVELS = ("low", "medium", "high")


@pytest.mark.parametrize(
    ("preset", "base", "pages", "paths", "models"),
    [
        (
            "anthropic",
            "",
            [
                {"data": [{"id": "claude-haiku-4-5-20251001", "capabilities": None}], "has_more": True, "last_id": "h"},
                {
                    "data": [
                        {"id": "b", "max_input_tokens": 9, "capabilities": {"effort": {"max": {"supported": True}}}}
                    ]
                },
            ],
            ["/v1/models?limit=1000", "/v1/models?limit=1000&after_id=h"],
            [ModelInfo("claude-haiku-4-5-20251001", 200_000, ("off", "on"), True), ModelInfo("b", 9, ("max",), True)],
        ),
        (
            "gemini",
            "",
            [
                {
                    "models": [{"name": "models/e", "supportedGenerationMethods": ["embedContent"]}],
                    "nextPageToken": "&",
                },
                {"models": [{"name": "models/g", "inputTokenLimit": 9}]},
            ],
            ["/v1beta/models?pageSize=1000", "/v1beta/models?pageSize=1000&pageToken=%26"],
            [ModelInfo("g", 9, LEVELS, True)],
        ),
        (
            "qwen",
            "/api/v1",
            [{"output": {"total": 2, "models": [{"model": name}]}} for name in "ab"],
            [f"/api/v1/models?page_no={number}&page_size=100" for number in (1, 2)],
            [ModelInfo(name, None, ("off", "on")) for name in "ab"],
        ),
        (
            "deepseek",
            "",
            [
                {
                    "data": [
                        {
                            "id": "d",
                            "context_window": 9,
                            "input_modalities": ["text"],
                            "effort": {"supported_levels": ["max"]},
                        }
                    ]
                }
            ],
            ["/models"],
            [ModelInfo("d", 9, ("off", "max"), False)],
        ),
        ("minimax", "/anthropic", [{"data": []}], ["/v1/models"], []),
        ("xai", "/v1", [{"models": []}], ["/v1/language-models"], []),
        ("ollama", "/v1", [{"object": "list", "data": None}], ["/v1/models"], []),
        (
            "lmstudio",
            "/v1",
            [
                [
                    {"id": "a", "meta": {"n_ctx": 9, "n_ctx_train": 99}},
                    {"id": 7},
                    "junk",
                    {"id": "b", "max_model_len": "?"},
                ]
            ],
            ["/v1/models"],
            [ModelInfo("a", 9, LEVELS), ModelInfo("b", None, LEVELS)],
        ),
    ],
)
async def test_listing_follows_pages_and_keeps_capabilities(endpoint, preset, base, pages, paths, models):
    endpoint.answer(*pages)
    assert await endpoint.client(preset, path=base).list_models() == models
    assert [(seen.method, seen.path) for seen in endpoint.seen] == [("GET", path) for path in paths]


async def test_a_listing_is_bounded(endpoint, monkeypatch):
    monkeypatch.setattr("providers.http.listing.MAX_PAGES", 3)
    endpoint.answer(*({"data": [], "nextPageToken": token} for token in "abc"), SILENCE)
    assert (await failure(endpoint.client().list_models())).code == "limit"
    monkeypatch.setattr("providers.http.listing.LISTING_SECONDS", 0.1)
    assert "within 0.1 s" in str(await failure(endpoint.client().list_models()))


@pytest.mark.parametrize(
    ("answer", "code"), [(complaint("", 401), "auth"), (Answer(b"<html>"), "protocol"), (Answer({}), "protocol")]
)
async def test_a_failed_listing(endpoint, answer, code):
    endpoint.answer(answer)
    assert (await failure(endpoint.client().list_models())).code == code


async def test_streaming_needs_a_model(endpoint):
    assert "getssh models --provider lab" in str(await failure(collect(endpoint.client("ollama"))))


@pytest.mark.parametrize(
    ("preset", "kind", "base", "sent", "results"),
    [
        ("deepseek", None, "", {"query": "ENOSPC", "count": 5}, "results"),
        ("deepseek", None, "/v1", {"query": "ENOSPC", "count": 5}, "results"),
        ("deepseek", "anthropic", "/anthropic", {"query": "ENOSPC", "count": 5}, "results"),
        ("kimi", None, "/v1", {"text_query": "ENOSPC", "limit": 5}, "search_results"),
    ],
)
async def test_search_routes(endpoint, waits, preset, kind, base, sent, results):
    endpoint.answer(BUSY, {results: [{"url": "https://example.com", "title": "T", "snippet": "S"}, {"title": "?"}]})
    client = endpoint.client(preset, kind=kind, path=base, web_search=True)
    assert client.search_route
    assert await client.search("ENOSPC") == [Source("https://example.com", "T", "S")]
    seen = endpoint.seen[-1]
    assert (seen.path, seen.body, seen.headers["authorization"]) == ("/v1/tools/search", sent, f"Bearer {KEY}")


async def test_a_search_that_cannot_be_made(endpoint, waits):
    assert (await failure(endpoint.client("deepseek").search("q"))).code == "unsupported"
    client = endpoint.client("deepseek", web_search=True)
    assert "128 characters" in str(await failure(client.search("q" * 129)))
    endpoint.answer(*[BUSY] * 5)
    assert (await failure(client.search("q"))).code == "rate_limit"
    assert len(endpoint.seen) == 4


@pytest.mark.parametrize("cut", [Answer(then="drop"), Answer(), Answer(sse(chunk(role="assistant")), then="drop")])
async def test_a_stream_that_is_cut_before_any_output_is_retried_within_the_budget(endpoint, waits, cut):
    endpoint.answer(cut, sse(*chat_turn()), *[cut] * 5)
    assert (await collect(endpoint.client()))[-1].complete
    assert (await failure(collect(endpoint.client()))).code in ("truncated", "empty")
    assert waits == [2, 2, 4, 8]


@pytest.mark.parametrize(("tokens", "sent"), [("ab", "ab"), ("aa", "a"), ("abc", "ab")])
async def test_a_refused_token_is_fetched_again_once(endpoint, tokens, sent):
    waiting = list(tokens)

    async def key():
        return waiting[0]

    refused = complaint("The token has expired", 401)
    endpoint.answer(refused, sse(*chat_turn()) if tokens == "ab" else refused)
    client = client_module.open_client(endpoint.client().target, key, lambda: bool(waiting.pop(0)))
    with nullcontext() if tokens == "ab" else pytest.raises(ProviderError, match="has expired"):
        await collect(client)
    assert [seen.headers["authorization"] for seen in endpoint.seen] == [f"Bearer {token}" for token in sent]
    await client.aclose()


@pytest.mark.parametrize(
    ("usage", "keys", "cost"),
    [
        ({"cost": 0.002, "is_byok": False}, {}, 0.002),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, {}, 0.75),
        ({"cost": 0.25, "is_byok": True}, {}, None),
        ({"cost": -1}, {}, None),
        ({"cost": "free"}, {}, None),
        ({"cost": 0.002}, {"price": {"input": 1, "output": 1}}, None),
    ],
)
async def test_a_reported_cost_is_kept(endpoint, usage, keys, cost):
    endpoint.answer(sse(chunk("stop", content="Hi"), {"choices": [], "usage": usage}))
    assert (await collect(endpoint.client(**keys)))[-1].cost == cost


@pytest.mark.parametrize(
    ("preset", "keys", "marks"),
    [
        ("openrouter", {"model": "anthropic/claude-opus-5.5"}, 1),
        ("openrouter", {"model": "anthropic/claude-opus-5.5", "kind": "responses"}, 1),
        ("openrouter", {"model": "qwen/qwen3.8-27b"}, 0),
        (None, {"kind": "anthropic"}, 1),
        ("anthropic", {}, 1),
        ("minimax", {}, 0),
    ],
)
async def test_claude_is_asked_to_cache_wherever_it_is_served(endpoint, preset, keys, marks):
    client = endpoint.client(preset, **keys)
    endpoint.answer(turn(client))
    await collect(client)
    assert json.dumps(endpoint.seen[0].body).count('"cache_control"') == marks


async def test_a_gateway_that_refuses_cache_marks_is_sent_none(endpoint):
    client = endpoint.client(kind="anthropic")
    endpoint.answer(complaint("cache_control: Extra inputs are not permitted"), turn(client))
    assert isinstance((await collect(client))[0], Repaired)
    assert ["cache_control" in json.dumps(seen.body) for seen in endpoint.seen] == [True, False]


async def test_openai_is_told_to_store_nothing_on_chat_too(endpoint):
    endpoint.answer(sse(*chat_turn()))
    await collect(endpoint.client("openai", kind="openai"))
    assert endpoint.seen[0].body["store"] is False


async def test_retired_models_are_not_offered(endpoint):
    dates = {"gone": "2020-01-01", "going": "2999-01-01", "staying": None}
    endpoint.answer({"data": [{"id": name, "shutdown_date": date} for name, date in dates.items()]})
    client = endpoint.client("openai")
    assert [model.id for model in await client.list_models()] == ["going", "staying"]
    assert "gpt-5" not in client.target.preset.models
    assert endpoint.client("openai", model="gpt-5").target.price
