"""The same scenarios on every first-party preset, through `getssh run --json`, against a strict server.

Every run opens the session afresh from its journal. The server's fixture fails a test if it refused any request.
"""

import base64
import json
import sys
from contextlib import aclosing
from dataclasses import dataclass

import pytest
import tomlkit

from getssh.agent.agent import Agent
from getssh.cli.main import main
from getssh.cli.plain.questions import TerminalFrontend
from getssh.options import Options
from providers.base import Delta, Request
from providers.blocks import Text, UserMessage
from providers.catalogue.preset import presets
from providers.catalogue.settings import ProviderSettings
from providers.http import retries
from providers.protocols.encoding import encode
from providers.resolve import resolve
from tests.lab.provider_server import KEY, Fail, Say, run
from tests.lab.vendors.base import Received
from tests.lab.vendors.models import MODELS
from tests.lab.vendors.routes import PROTOCOLS
from tests.lab.vendors.routes import ROUTES as SERVED
from tests.lab.vendors.sdk_types import REQUEST_TYPES, departures

PRESETS = list(MODELS)
ROUTES = [f"{route.vendor}-{route.kind}" for route in SERVED if route.vendor != "generic"]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="

# Where each vendor's own documents depart from the types of the SDK for its protocol.
NO_ITEM_IDS = {"missing .input[].id", "missing .input[].status", "missing .input[].content[].annotations"}
THINKING = {"unknown .thinking", "unknown .messages[].reasoning_content"}
DOCUMENTED = {
    "openai-responses": NO_ITEM_IDS,
    "xai-responses": NO_ITEM_IDS | {"missing .tools[].strict"},
    "deepseek-responses": NO_ITEM_IDS | {"missing .tools[].strict"},
    "deepseek-openai": THINKING,
    "deepseek-anthropic": {"missing .thinking.budget_tokens", "missing .messages[].content[].signature"},
    "glm-openai": THINKING | {"unknown .tool_stream"},
    "kimi-openai": THINKING,
    "minimax-openai": THINKING | {"unknown .reasoning_split"},
    "qwen-openai": THINKING | {"unknown .enable_thinking", "unknown .preserve_thinking"},
}


@dataclass
class Run:
    status: int
    events: list[dict]

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def errors(self):
        return [event["code"] for event in self.of("error")]


@pytest.fixture
def ask(capsys, monkeypatch):
    def ask(prompt, *options, status=0):
        ended = main(["run", "--json", "--allow", "changes", *options, prompt])
        printed = capsys.readouterr()
        done = Run(ended, [json.loads(line) for line in printed.out.splitlines()])
        assert done.status == status, printed.err
        assert done.events[-1] == {"type": "done"} and KEY not in printed.out + printed.err
        return done

    monkeypatch.setattr(sys, "stdin", None)
    monkeypatch.setattr(retries, "RETRY_SECONDS", (0, 0, 0))
    return ask


@pytest.fixture(params=ROUTES)
def server(request, provider_server, home):
    """The provider server, set up for one route. Afterwards, all that was sent is checked against the SDK's types."""
    preset, kind = request.param.split("-")
    is_default = request.param == next(route for route in ROUTES if route.startswith(preset))
    provider_server.configure(home, preset, kind=None if is_default else kind)
    yield provider_server
    for sent in provider_server.requests:
        assert (sent.vendor, sent.protocol) == (preset, kind)
        if kind in REQUEST_TYPES:
            assert departures(kind, sent.body) - DOCUMENTED.get(request.param, set()) == set()


@pytest.fixture
def ran(tmp_path):
    """`ran.step("a")` is a call that leaves a trace, and `ran.names` lists the traces."""

    class Ran:
        file = tmp_path / "ran"

        def step(self, name):
            return run(f"echo {name} >> {self.file}; echo {name} | tr a-z A-Z")

        @property
        def names(self):
            return self.file.read_text().split() if self.file.exists() else []

    return Ran()


def test_two_tool_rounds_with_parallel_calls_then_a_restart(server, ask, ran):
    server.script(
        Say("Two at once.", thinking="先看磁盘, then memory.", calls=[ran.step("alpha"), ran.step("bravo")], piece=3),
        Say(calls=[ran.step("charlie")]),
        Say("All three ran.", thinking="Time to sum up."),
        Say(thinking="One more.", calls=[ran.step("delta")]),
        "Four now.",
    )
    first = ask("run three steps")
    replies = first.of("reply")
    assert [(reply["text"], reply["thinking"], reply["finish"]) for reply in replies] == [
        ("Two at once.", "先看磁盘, then memory.", "tool_calls"),
        ("", "", "tool_calls"),
        ("All three ran.", "Time to sum up.", "stop"),
    ]
    calls = [call["id"] for reply in replies for call in reply["calls"]]
    assert len(set(calls)) == 3 and [result["call"] for result in first.of("result")] == calls
    usage, sent = replies[2]["usage"], server.requests[2].tokens
    assert (usage["input"], usage["cached"], usage["output"]) == (sent, sent // 2, 7)

    assert ask("and another", "--resume", "last").of("reply")[-1]["text"] == "Four now."
    assert ran.names == ["alpha", "bravo", "charlie", "delta"]
    last = server.requests[-1]
    answers = dict(last.turns[2].results)
    assert ["ALPHA" in answers[call.id] for call in last.turns[1].calls] == [True, False]
    thinking = [turn.thinking or "" for turn in last.replies()]
    if last.protocol != "gemini":  # it needs only the signatures, which the server has checked
        assert thinking == ["先看磁盘, then memory.", "", "Time to sum up.", "One more."]
    assert all((sent.system, sent.tools) == (last.system, last.tools) for sent in server.requests)


def test_a_restart_between_two_tool_rounds(server, ask, ran):
    server.script(Say(thinking="First.", calls=[ran.step("alpha")]), Fail("billing"))
    assert ask("two steps", status=1).errors == ["billing"]
    assert len(server.requests) == 2

    server.script(Say(thinking="Second.", calls=[ran.step("bravo")]), "Both ran.")
    ask("topped up, go on", "--resume", "last")
    assert "ALPHA" in server.requests[2].results[0] and server.requests[2].prompt.endswith("topped up, go on")
    assert ran.names == ["alpha", "bravo"]


async def test_cancel_in_mid_stream(server, ran):
    server.script(Say("Half an answer", thinking="Half a thought", calls=[ran.step("alpha")], hold="finish"), "Hello.")
    async with aclosing(Agent(Options(allow="changes"), TerminalFrontend(interactive=False))) as agent:
        async for event in agent.ask("begin"):
            if isinstance(event, Delta) and event.kind == "text":
                agent.cancel()
        assert agent.records[-1].code == "cancelled"
        async for _ in agent.ask("hi"):
            pass
        assert agent.records[-1].reply.text == "Hello."
    assert ran.names == [] and server.requests[1].replies() == []


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ({"cut": True}, "truncated"),
        ({"cut": True, "drop": True}, "truncated"),
        ({"truncated": True}, "truncated"),
        ({"refused": True}, "refusal"),
    ],
    ids=["cut", "dropped", "truncated", "refused"],
)
def test_an_incomplete_reply_runs_nothing(server, ask, ran, ending, code):
    server.script(Say("Two steps.", thinking="Quickly.", calls=[ran.step("alpha"), ran.step("bravo")], **ending))
    broken = ask("two steps", status=1)
    assert broken.errors == [code] and len(server.requests) == 1
    assert not broken.of("decision") and not any(reply["calls"] for reply in broken.of("reply"))
    ask("try again", "--resume", "last")
    assert ran.names == [] and server.requests[1].replies() == []


def test_a_busy_vendor_is_asked_again(server, ask):
    server.script(Fail("rate_limit"), Fail("server"), "Here now.")
    done = ask("hello")
    assert [retry["code"] for retry in done.of("retry")][:1] == ["rate_limit"]
    assert done.of("reply")[0]["text"] == "Here now."
    assert [sent.body for sent in server.requests] == [server.requests[0].body] * 3


@pytest.mark.parametrize(("kind", "tries"), [("billing", 1), ("auth", 1), ("bad_request", 1), ("rate_limit", 4)])
def test_an_error_is_named_and_retried_only_if_that_can_help(server, ask, kind, tries):
    server.otherwise = Fail(kind)
    assert ask("hello", status=1).errors == [kind]
    assert len(server.requests) == tries


def test_an_image_reaches_the_model_and_stays_in_the_conversation(server, ask, tmp_path, request):
    (tmp_path / "graph.png").write_bytes(base64.b64decode(PIXEL))
    # GLM's default model reads no images.
    model = ["--model", "glm-5.4"] if "glm" in request.node.name else []
    ask("what is this?", "--image", str(tmp_path / "graph.png"), *model)
    ask("and now?", "--resume", "last")
    assert [sent.turns[0].images for sent in server.requests] == [1, 1]


def test_an_overflow_compacts_once_and_the_turn_goes_on(server, ask, ran):
    server.script(
        Say(thinking="Look first.", calls=[run("seq 1 2000")]),
        Fail("overflow"),
        "Notes: the numbers were listed.",
        Say(thinking="Now change it.", calls=[ran.step("alpha")]),
        "Changed.",
    )
    assert ask("never touch db1").of("reply")[-1]["text"] == "Changed."
    assert "the numbers were listed" in server.requests[-1].text and "never touch db1" in server.requests[-1].text
    assert ran.names == ["alpha"]


def test_compaction_never_breaks_a_signed_prefix(provider_server, home, ask):
    provider_server.configure(home, "anthropic", context_window=8192)
    provider_server.window = 8192
    numbers = iter(range(1, 1000))

    def work(request):
        if not request.tools:
            return "Notes: still counting."
        number = next(numbers)
        return Say(thinking=f"Step {number}.", calls=[run(f"seq {number} 900")]) if number % 10 else "Counted."

    provider_server.otherwise = work
    turns = [ask("count, and never touch db1"), ask("count again", "--resume", "last")]
    assert all(any("compacted" in notice["text"] for notice in turn.of("notice")) for turn in turns)
    assert provider_server.overflows == 0
    assert all("never touch db1" in sent.text for sent in provider_server.requests if sent.tools)
    assert any(turn.signatures for sent in provider_server.requests[-4:] for turn in sent.turns)
    assert not any("block_binding" in sent.body["thinking"] for sent in provider_server.requests)


@pytest.mark.parametrize("first", PRESETS[:-1])
def test_any_preset_takes_over_from_any_other(provider_server, home, ask, first):
    """Going there and back to each later preset covers every ordered pair."""
    entries = [provider_server.entry(preset, name=preset) for preset in PRESETS]
    (home / "config.toml").write_text(tomlkit.dumps({"providers": entries}))
    tour = [first, *(stop for other in PRESETS[PRESETS.index(first) + 1 :] for stop in (other, first))]
    for number, preset in enumerate(tour):
        foreign = [secret for _, turn in provider_server.issued for secret in (turn.thinking, *turn.signatures)]
        provider_server.script(
            Say(thinking=f"Private plan {number}.", calls=[run(f"expr {number} + 7000")]),
            Say(f"Answer {number}.", thinking=f"Private view {number}."),
        )
        done = ask(f"Question {number}.", "--provider", preset, *(["--resume", "last"] if number else []))
        opening, follow_up = provider_server.requests[-2:]
        assert opening.vendor == preset
        assert not [secret for secret in foreign if secret in json.dumps([opening.body, follow_up.body])]
        if number:
            assert f"Handed over to {preset}" in done.of("notice")[0]["text"]
            facts = (f"Question {number - 1}.", str(7000 + number - 1), f"Answer {number - 1}.")
            assert [fact for fact in facts if fact not in opening.text] == []


@pytest.mark.parametrize("route", ROUTES)
def test_every_model_offers_exactly_its_own_efforts(route):
    preset, kind = route.split("-")
    settings = ProviderSettings(name=preset, kind=kind)
    assert set(presets()[preset].models) <= set(MODELS[preset])
    for name, model in MODELS[preset].items():
        info = resolve(settings, name).model
        assert [effort for effort in info.efforts if effort not in ("on", "off")] == model.efforts.split(), name
        assert info.vision in (model.vision, None), name
        for effort in (None, "auto", *info.efforts):
            target = resolve(settings, name, effort)
            call = encode(Request("Help.", (UserMessage((Text("hi"),)),)), target)
            headers = {header.lower(): value for header, value in (target.traits.headers | call.headers).items()}
            PROTOCOLS[kind].read(Received("POST", call.path, headers, call.body, preset, kind))
