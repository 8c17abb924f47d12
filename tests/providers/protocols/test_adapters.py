import json
import sys

import pytest

from getssh.adapters.testing import check_adapter
from getssh.cli.main import main
from tests.lab.provider_server import KEY, Raw
from tests.lab.vendors import packages
from tests.providers.streams import sse

install = packages.install

SOURCE = """
from dataclasses import asdict
from getssh.adapters import *

class Reader(StreamDecoder):
    def feed(self, event):
        if "end" in event:
            yield Usage(input=5)
            yield Finished(event["end"], event["end"])
        else:
            yield Part(event["kind"], **event)

class Lab(Adapter):
    key_header = "X-Key"
    models = (ModelInfo("small", 9000, ("deep",)),)

    def encode(self, request, choice):
        body = asdict(request) | asdict(choice)
        for message in body["messages"]:
            for block in message["blocks"]:
                block.pop("id", None), block.pop("call_id", None)
        del body["repairs"]
        return Call("/talk", body)

    def decoder(self):
        return Reader()
"""
THOUGHT = {"kind": "thinking", "text": "Hm.", "native": {"seal": "SEALED"}}
CALL = {"kind": "tool_call", "name": "run", "text": '{"hosts": ["local"], "command": "true", "why": "To see."}'}
TURN = [THOUGHT, CALL, {"end": "calls"}]


@pytest.fixture
def ask(provider_server, home, capsys, monkeypatch):
    """Runs a prompt against a server that answers with these streams. `ask.sent` has the requests."""

    def ask(*streams, **keys):
        answers = iter(streams)
        provider_server.front = lambda request: ask.sent.append(request) or Raw(sse(*next(answers)))
        provider_server.configure(home, **{"kind": "lab", "model": "small", "api_key_command": f"echo {KEY}"} | keys)
        status = main(["run", "--json", "--allow", "changes", "hi"])
        return status, "".join(capsys.readouterr())

    ask.sent = []
    monkeypatch.setattr(sys, "stdin", None)
    monkeypatch.setattr(provider_server, "base_url", lambda *_: f"{provider_server.url}/api")
    return ask


def test_an_adapter_carries_a_tool_round_and_getssh_the_key(install, ask, capsys):
    install("lab_adapter", "Lab", SOURCE)
    status, printed = ask(TURN, [{"kind": "text", "text": "Fine."}, {"end": "done"}], effort="deep")
    last = ask.sent[1]
    assert status == 0 and "Fine." in printed and "SEALED" in json.dumps(last.body)
    assert (last.path, last.headers["x-key"], last.body["effort"]) == ("/api/talk", KEY, "deep")
    assert main(["models", "--json"]) == 0 and json.loads(capsys.readouterr().out)["window"] == 9000


def test_an_adapter_is_not_imported_unless_it_is_chosen(install, provider_server, home):
    install("lab_adapter", "lab", "raise SystemExit")
    other = '[[providers]]\nname = "other"\nkind = "lab"\nbase_url = "https://other.invalid"'
    provider_server.configure(home, tables=other)
    assert main(["models"]) == 0


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("import absent", {}, "could not be loaded from lab_adapter:Lab. (ModuleNotFoundError"),
        ("raise SystemExit(9)", {}, "could not be loaded"),
        ("Lab = 1", {}, "no subclass"),
        (SOURCE.replace("def encode", "def encoder"), {}, "it lacks encode"),
        (SOURCE.replace("9000", "'large'"), {}, "could not be loaded"),
        (SOURCE, {"options": {"a": 1}}, "it takes no options"),
        (SOURCE, {"effort": "high"}, "Choose from: auto, deep"),
        (SOURCE, {"kind": "labb"}, "dashscope, lab, or the name of an adapter"),
        (SOURCE, {"kind": "openai", "options": {"a": 1}}, "options is for adapters"),
    ],
    ids=range(9),
)
def test_a_broken_adapter_or_entry_is_one_error(install, ask, source, keys, message):
    install("lab_adapter", "lab", source)
    status, printed = ask(**keys)
    assert status == 2 and message in printed and not ask.sent


def test_a_name_is_used_once(install, ask, capsys):
    for package, kind in [("one", "lab"), ("two", "LAB"), ("three", "openai")]:
        install(package, kind, SOURCE)
    status, printed = ask()
    assert status == 2 and "These do: one, two." in printed
    main(["doctor"])
    assert "three:Lab is never used" in capsys.readouterr().out


@pytest.mark.parametrize("call", ['".invalid/", body', '"/../up", body', '"/", body, {"Host": "a"}', '"/", {1: {2}}'])
def test_an_adapter_gives_only_a_path_under_the_address(install, ask, call):
    install("lab_adapter", "lab", SOURCE.replace('"/talk", body', call))
    status, printed = ask()
    assert status == 1 and "could not encode" in printed and not ask.sent


@pytest.mark.parametrize("ending", [[], [{"end": "done"}], [{"end": "length"}], [{"end": "odd"}], [{"other": 1}]])
def test_only_a_complete_reply_runs_tools(install, ask, ending):
    install("lab_adapter", "lab", SOURCE)
    status, printed = ask([CALL, *ending])
    assert status == 1 and '"decision"' not in printed


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ('block.pop("id", None), ', "", "under its wire_id"),
        ('block.pop("id", None)', 'block.pop("id", None), block.pop("native", None)', "'SEALED' did not"),
        ('body["repairs"]', 'body["repairs"], body["system"]', "the system prompt"),
        ("**event)", '**event)\n            if "name" in event: yield Finished("", "calls")', "cut at byte"),
    ],
)
def test_the_published_checks_catch_a_broken_rule(install, old, new, rule):
    install("lab_adapter", "lab", SOURCE.replace(old, new))
    with pytest.raises(AssertionError, match=rule):
        check_adapter("lab", TURN)


def test_the_published_checks_pass_a_sound_adapter(install):
    install("lab_adapter", "lab", SOURCE)
    assert check_adapter("lab", TURN).thinking == "Hm."
