"""The server judges getssh's requests, so the vendors' own SDKs judge its streams, and its checks are seen to fail."""

import copy

import httpx
import pytest

from tests.lab.provider_server import KEY, Say, call
from tests.lab.vendors.sdk_types import departures

REPLY = Say("Looking at the disk.", thinking="The disk comes first.", calls=[call("run", command="df -h /var/log")])
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
USER = {"role": "user", "content": "disk?"}


def test_the_openai_sdk_reads_chat(provider_server):
    from openai import OpenAI

    provider_server.script(REPLY)
    client = OpenAI(base_url=provider_server.base_url(), api_key=KEY)
    with client, client.chat.completions.stream(model="m", messages=[USER]) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.content, message.reasoning_content) == (REPLY.text, REPLY.thinking)
    assert message.tool_calls[0].function.arguments == REPLY.calls[0].raw


def test_the_openai_sdk_reads_responses(provider_server):
    from openai import OpenAI

    provider_server.script(REPLY)
    with OpenAI(base_url=provider_server.base_url("xai"), api_key=KEY) as client:
        events = list(client.responses.create(model="grok-4.7", input=[USER], store=False, stream=True))
    response = events[-1].response
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == REPLY.text
    assert (response.output_text, response.output[0].summary[0].text) == (REPLY.text, REPLY.thinking)
    assert response.output[2].arguments == REPLY.calls[0].raw


def test_the_google_sdk_reads_interactions(provider_server):
    from google import genai

    provider_server.script(REPLY)
    steps = [{"type": "user_input", "content": [{"type": "text", "text": "disk?"}]}]
    with genai.Client(api_key=KEY, http_options={"base_url": provider_server.base_url("gemini")}) as client:
        events = list(client.interactions.create(model="gemini-4-neon", input=steps, store=False, stream=True))
    deltas = [event.delta for event in events if event.event_type == "step.delta"]
    assert "".join(delta.text for delta in deltas if delta.type == "text") == REPLY.text
    assert "".join(delta.arguments for delta in deltas if delta.type == "arguments_delta") == REPLY.calls[0].raw
    assert events[-1].interaction.status == "requires_action"


@pytest.fixture
def follow_up(provider_server):
    """A second request to Anthropic, built on what its SDK made of the first reply."""
    from anthropic import Anthropic

    provider_server.script(REPLY)
    tools = [{"name": "run", "input_schema": SCHEMA}]
    body = {"model": "claude-sonnet-5-6", "max_tokens": 99, "system": "Help.", "tools": tools, "messages": [USER]}
    client = Anthropic(base_url=provider_server.base_url("anthropic"), api_key=KEY)
    with client, client.messages.stream(**body) as stream:
        blocks = [block.model_dump(exclude_none=True) for block in stream.get_final_message().content]
    result = {"type": "tool_result", "tool_use_id": blocks[2]["id"], "content": "91%"}
    body["messages"] += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
    return copy.deepcopy(body) | {"stream": True}


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda body: body.update(temperature=1), "temperature"),
        (lambda body: body.update(output_config={"effort": "none"}), "no effort"),
        (lambda body: body.update(system="Help. It is noon."), "different conversation"),
        (lambda body: body["messages"][0].update(content="shortened"), "different conversation"),
        (lambda body: body["messages"][1]["content"][0].update(thinking="edited"), "signature"),
        (lambda body: body["messages"][1]["content"].pop(0), "passed back"),
        (lambda body: body["messages"][2].update(content="go on"), "exactly one result"),
        (lambda body: body["messages"].pop(), "Only a paused reply may end"),
    ],
)
def test_a_spoilt_request_is_refused(provider_server, follow_up, spoil, reason):
    def status():
        url = f"{provider_server.base_url('anthropic')}/v1/messages"
        return httpx.post(
            url, json=follow_up, headers={"x-api-key": KEY, "anthropic-version": "2026-10-21"}
        ).status_code

    assert status() == 200
    spoil(follow_up)
    assert status() == 400
    assert reason in provider_server.rejections.pop()


def test_departures_from_an_sdks_types_are_found_at_any_depth(follow_up):
    assert departures("anthropic", follow_up) == set()
    follow_up["messages"][2]["content"][0]["name"] = "run"
    follow_up["max_tokens"] = "many"
    del follow_up["model"]
    assert departures("anthropic", follow_up) == {
        "unknown .messages[].content[].name",
        "wrong .max_tokens",
        "missing .model",
    }
