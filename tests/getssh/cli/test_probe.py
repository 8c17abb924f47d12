import asyncio
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from getssh.cli.main import main
from getssh.cli.probe import essence
from providers.catalogue.preset import presets
from providers.protocols.base import DONE
from tests.lab.provider_server import KEY, Fail, Say, call
from tests.providers.streams import decode, sse, target

CAPTURES = sorted((Path(__file__).parents[2] / "providers/captures").glob("*.json"))
CHECKS = ["estimate", "streaming", "thinking", "calls", "replay", "cache", "usage", "cost", "cancel"]
ENVIRONMENT = dict(os.environ)
"""Taken before each test's own is cleared of keys."""


def gauges(*names):
    return Say(thinking="Read them.", calls=[call("read_gauge", name=name) for name in names])


def sum_up(request):
    readings = [text for turn in request.turns for _, text in turn.results]
    return f"The readings are {' and '.join(readings)}. A careless server says {KEY}"


@pytest.fixture
def probe(capsys):
    def probe(*options, status=0):
        assert main(["doctor", "--probe", "--json", *options]) == status
        return {row["check"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}

    return probe


async def replay(file):
    capture = json.loads(file.read_text())
    is_ollama = capture["kind"] == "ollama"
    # A cloud's replies are decoded as its maker's are.
    preset = capture["preset"] if capture["preset"] and not presets()[capture["preset"]].cloud else None
    keys = {"kind": None if is_ollama else capture["kind"], "model": capture["model"]}
    aim = replace(target(preset, base_url="https://gateway.invalid", **keys), is_ollama=is_ollama)
    for reply in capture["replies"]:
        events = ("[DONE]" if event == DONE else event for event in reply["events"])
        assert essence(await decode(aim, sse(*events))) == reply["expect"]
    return len(capture["replies"])


@pytest.mark.parametrize("preset", ["openai", "anthropic", "gemini", "deepseek", "qwen"])
def test_a_good_model_passes_and_its_capture_replays(provider_server, home, probe, tmp_path, preset):
    provider_server.configure(home, preset, price={"input": 1, "cached": 1, "output": 1})
    whole = lambda request: Say(sum_up(request), thinking="Add them up, one by one.", piece=500)  # noqa: E731
    provider_server.script(
        Fail("server"), gauges("alpha", "bravo"), gauges("charlie"), whole, Say("1 2", hold="finish")
    )
    rows = probe("--capture", str(tmp_path / "capture.json"))
    assert {check: row["status"] for check, row in rows.items()} == dict.fromkeys([*CHECKS, "capture"], "ok")
    assert "about $0.03" in rows["estimate"]["detail"]
    saved = (tmp_path / "capture.json").read_text()
    assert KEY not in saved and "127.0.0.1" not in saved
    assert asyncio.run(replay(tmp_path / "capture.json")) == 3


def test_a_model_that_calls_no_tool_is_a_fault(provider_server, home, probe):
    provider_server.configure(home)
    provider_server.otherwise = Say("No.", usage=False)
    rows = probe(status=1)
    assert "unknown price" in rows["estimate"]["detail"] and rows["calls"]["status"] == "fault"
    assert {rows[check]["status"] for check in ("streaming", "thinking", "cache", "usage", "cost")} == {"warning"}


def test_a_model_that_never_stops_calling_is_stopped(provider_server, home, probe):
    provider_server.configure(home, "deepseek")
    provider_server.otherwise = gauges("alpha")
    rows = probe()
    assert (rows["calls"]["status"], rows["replay"]["status"], len(provider_server.requests)) == (
        "warning",
        "warning",
        5,
    )


def test_a_failure_in_the_second_round_keeps_what_was_seen(provider_server, home, probe):
    provider_server.configure(home, "deepseek")
    provider_server.script(gauges("alpha", "bravo"), Fail("billing"))
    rows = probe(status=1)
    assert rows["calls"]["status"] == "ok" and rows["provider"]["detail"].startswith("billing") and "replay" not in rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probe", "--provider", "offline"], "no model to probe"),
        (["--capture", "new.json"], "goes with --probe"),
        (["--probe", "--capture", __file__], "needs a new file"),
        (["--probe", "--capture", f"{__file__}/new.json"], "needs a new file"),
        (["--probe", "--provider", "modelless"], "No model is chosen"),
        (["--probe", "-H", "web"], "only the provider"),
    ],
)
def test_a_mistake_costs_nothing(provider_server, home, capsys, options, message):
    provider_server.configure(home, tables=f'[[providers]]\nname = "modelless"\nbase_url = "{provider_server.url}"')
    assert main(["doctor", *options]) == 2
    assert message in capsys.readouterr().err and not provider_server.requests


def test_a_probe_that_gets_no_reply_saves_nothing(provider_server, home, probe, tmp_path):
    provider_server.configure(home)
    provider_server.otherwise = Fail("billing")
    assert probe("--capture", str(tmp_path / "new.json"), status=1)["capture"]["status"] == "warning"
    assert not list(tmp_path.iterdir())


def test_a_small_window_and_a_dummy_key_spoil_nothing(provider_server, home, probe, tmp_path):
    provider_server.configure(home, context_window=2048, api_key_command="echo content")
    provider_server.window = 2048
    provider_server.script(gauges("alpha", "bravo"))
    probe("--capture", str(tmp_path / "capture.json"))
    assert asyncio.run(replay(tmp_path / "capture.json")) == 2


def test_a_terminal_is_asked_before_anything_is_sent(provider_server, home, tmux):
    provider_server.configure(home, "anthropic", model="claude-opus-5-5")
    provider_server.script(gauges("alpha", "bravo"), gauges("charlie"), sum_up)
    for keys, status in ((["Enter"], 0), (["C-c"], 130), (["y", "Enter"], 0)):
        assert not provider_server.requests
        tmux.start("doctor", "--probe", wait=False, size=(120, 30))
        assert "about $" in tmux.wait_for("Go on? [y/N]")
        tmux.press(*keys)
        assert tmux.exit_status() == status
    assert "2 rounds were accepted" in tmux.screen()


@pytest.mark.parametrize("file", CAPTURES, ids=lambda file: file.stem)
async def test_a_capture_decodes_as_it_did(file):
    assert await replay(file)


if os.environ.get("GETSSH_TEST_LIVE"):

    @pytest.mark.timeout(900)
    @pytest.mark.parametrize("name", presets())
    def test_a_live_vendor(name, probe, monkeypatch):
        preset = presets()[name]
        model = ENVIRONMENT.get(f"GETSSH_TEST_MODEL_{name.upper().replace('-', '_')}")
        keys = {variable: ENVIRONMENT[variable] for variable in preset.key_variables if variable in ENVIRONMENT}
        if not (model or (keys and preset.default_model)):
            pytest.skip("no key or no model is set for it")
        for variable, key in keys.items():
            monkeypatch.setenv(variable, key)
        rows = probe("--provider", name, *(["--model", model] if model else []))
        assert rows["replay"]["status"] == "ok"
