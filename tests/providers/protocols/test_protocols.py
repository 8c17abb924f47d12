"""What holds in all five protocols."""

import copy
import json
import random
from dataclasses import replace

import pytest

from providers.base import ProviderError
from providers.blocks import Image, Reply, Text, ToolResult, UserMessage
from providers.catalogue.settings import KINDS
from providers.http import event_stream
from providers.protocols import assembler
from providers.protocols.base import VendorError
from providers.protocols.registry import MODULES, protocol_named
from tests.providers.streams import ARGUMENTS, ASK, QUESTION, TURNS, after, body, decode, joined, sse, target

LENGTH = {"responses": "max_output_tokens", "anthropic": "max_tokens", "gemini": "incomplete"}


@pytest.fixture(params=TURNS)
def aim(request):
    return target(kind=request.param)


def turn(aim, **changes):
    return sse(*TURNS[aim.kind](**changes))


def test_config_offers_exactly_the_registered_protocols():
    assert set(KINDS) == set(MODULES) == set(TURNS)
    assert [protocol_named(kind, {}).name for kind in KINDS] == list(KINDS)


@pytest.mark.parametrize(
    "reframe",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"data: ", b"id:1\n: comment\n\nevent:result\ndata:"),
        lambda data: data.replace(b"data: {", b"data:\n\nevent: ping\ndata: ping\n\ndata: {\ndata: "),
        lambda data: b'data: {"type": "news", "event_type": "news"}\n\n' + data.rstrip(),
    ],
    ids=["plain", "bom-crlf", "cr", "ids-comments", "empty-multiline", "unknown-unterminated"],
)
async def test_a_turn_decodes_byte_by_byte_in_any_framing(aim, reframe):
    deltas = []
    reply = await decode(aim, *(bytes([byte]) for byte in reframe(turn(aim))), deltas=deltas)
    assert (reply.thinking, reply.text) == (joined(deltas, "thinking"), joined(deltas, "text"))
    assert (reply.thinking, reply.text, reply.finish) == ("Check df.", "Looking.", "tool_calls")
    assert [(call.wire_id, call.name, call.arguments) for call in reply.calls] == [("call_1", "run", ARGUMENTS)]
    assert (reply.usage.input, reply.usage.output, reply.usage.cached) == (90, 12, None)
    assert reply.origin == aim.origin


async def test_a_stream_cut_at_any_byte_before_its_finish_runs_nothing(aim):
    events = TURNS[aim.kind]()
    finishing = {"openai": -3, "gemini": -2}.get(aim.kind, -1) % len(events)
    before_finish = sse(*events[: finishing + 1]).rstrip()
    chance = random.Random(1)
    for cut in range(len(before_finish)):
        split = chance.randint(0, cut)
        with pytest.raises(ProviderError) as raised:
            await decode(aim, before_finish[:split], before_finish[split:cut])
        assert raised.value.code in ("truncated", "empty")


@pytest.mark.parametrize("arguments", [ARGUMENTS, ARGUMENTS[:-4]])
async def test_a_reply_stopped_by_the_output_cap_has_no_calls(aim, arguments):
    reply = await decode(aim, turn(aim, arguments=arguments, finish=LENGTH.get(aim.kind, "length")))
    assert (reply.finish, reply.calls, reply.text) == ("length", (), "Looking.")


@pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini", "dashscope"])
async def test_an_unknown_finish_runs_nothing(kind):
    with pytest.raises(ProviderError, match="'puzzled'"):
        await decode(target(kind=kind), sse(*TURNS[kind](finish="puzzled")))


async def test_call_ids_are_our_own_and_never_sent(aim):
    first, second = await decode(aim, turn(aim)), await decode(aim, turn(aim))
    assert first.calls[0].id != second.calls[0].id
    assert first.calls[0].id.isalnum()
    sent = json.dumps(body(aim, after(first)))
    assert first.calls[0].id not in sent
    assert sent.count('"call_1"') == 2


@pytest.mark.parametrize("arguments", ['{"command": df}', "[1, 2, 3]", '{"timeout": NaN}', '{"timeout": 1e999}'])
async def test_broken_arguments_are_passed_on_and_replay_as_an_object(aim, arguments):
    reply = await decode(aim, turn(aim, arguments=arguments))
    assert reply.calls[0].arguments == arguments
    assert "invalid_json" in json.dumps(body(aim, after(reply)), allow_nan=False)


@pytest.mark.parametrize("arguments", ["", "null"])
async def test_no_arguments_are_an_empty_object(aim, arguments):
    assert (await decode(aim, turn(aim, arguments=arguments))).calls[0].arguments == "{}"


@pytest.mark.parametrize("difference", ["provider", "protocol", "endpoint", "model"])
async def test_thinking_goes_back_only_to_its_origin(aim, difference):
    reply = await decode(aim, turn(aim))
    assert "Check df." in json.dumps(body(aim, after(reply)))
    sent = json.dumps(body(aim, after(replace(reply, origin=replace(reply.origin, **{difference: "other"})))))
    assert not any(private in sent for private in ("Check df.", "SEALED", "call_1"))
    assert all(kept in sent for kept in ("Looking.", "df /donn", "91% used"))


async def test_nothing_empty_is_sent(aim):
    reply = await decode(aim, turn(aim))
    results = UserMessage((ToolResult(reply.calls[0].id, ""), Text(" ")))
    silent = Reply((), "stop", aim.origin)
    sent = json.dumps(
        body(aim, replace(ASK, system="", tools=(), messages=(QUESTION, reply, results, silent, QUESTION)))
    )
    assert "(no output)" in sent
    assert not any(empty in sent for empty in ('""', '" "', "[]", "null"))


def test_an_image_takes_each_protocols_own_shape(aim):
    url = "data:image/png;base64,QUJD"
    expected = {
        "openai": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url, "detail": "high"},
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}},
        "gemini": {"type": "image", "mime_type": "image/png", "data": "QUJD"},
        "dashscope": {"image": url},
    }[aim.kind]
    request = replace(ASK, messages=(UserMessage((Image("image/png", "QUJD"), Text("Why?"))),))
    assert json.dumps(expected) in json.dumps(body(aim, request))


async def test_lone_surrogates_never_leave_the_decoder(aim):
    data = turn(aim)
    for word in (b"Looking", b"SEALED", b"Check", b"call_1", b"run", b"df /"):
        data = data.replace(word, word + rb"\udc00")
    deltas = []
    reply = await decode(aim, data, deltas=deltas)
    assert reply.text == "Looking\ufffd."
    assert "\\udc00" not in repr((reply, deltas))


async def test_an_event_of_any_shape_gives_a_reply_or_a_clear_error(aim):
    def spots(node):
        for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
            yield node, key
            yield from spots(node[key])

    original = TURNS[aim.kind]()
    for position in range(len(list(spots(original)))):
        for junk in (None, 7, True, "x", [], ["x"], {}, {"x": [1]}, float("nan")):
            events = copy.deepcopy(original)
            node, key = list(spots(events))[position]
            node[key] = junk
            try:
                reply = await decode(aim, sse(*events))
            except (ProviderError, VendorError):
                continue
            texts = [reply.text, reply.thinking, reply.raw_finish]
            texts += (text for call in reply.calls for text in (call.name, call.wire_id, call.arguments))
            assert all(isinstance(text, str) for text in texts)
            if reply.complete:
                json.dumps(body(aim, after(reply)), allow_nan=False)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (assembler, "MAX_CHARACTERS", 30),
        (assembler, "MAX_BLOCKS", 2),
        (event_stream, "MAX_EVENT_BYTES", 60),
        (event_stream, "MAX_STREAM_BYTES", 400),
    ],
)
async def test_a_reply_is_bounded(aim, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(ProviderError) as raised:
        await decode(aim, *(bytes([byte]) for byte in turn(aim)))
    assert raised.value.code == "limit"


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty"),
        (b": keep-alive\n\n\n", "empty"),
        (b"<html>Log in to the guest network</html>", "protocol"),
        (b"data: {oops}\n\ndata: {}\n\n", "protocol"),
        (b"data: {" + b'"a":{' * 100_000 + b"\n\n", "protocol"),
    ],
    ids=["nothing", "comments", "html", "bad-json", "deep"],
)
async def test_what_is_not_a_reply(aim, data, code):
    with pytest.raises(ProviderError) as raised:
        await decode(aim, data)
    assert raised.value.code == code
