"""The example adapter. `make test-models` also runs it beside getssh's wheel, against the real MMSP server."""

import json
import subprocess
from pathlib import Path

import pytest

from getssh.adapters import Usage
from getssh.adapters.testing import check_adapter
from getssh.config.provider_lookup import find_target
from getssh.config.schema import parse_config
from tests.getssh.agent import test_vendor_scenarios as scenarios
from tests.lab.provider_server import KEY, Fail, Say
from tests.lab.vendors import packages
from tests.providers.local_servers import MODELS, free_port, opt_in, serving

SOURCE = Path(__file__).parents[2] / "examples/getssh-mmsp/getssh_mmsp.py"

install, ran = packages.install, scenarios.ran


@pytest.fixture
def adapter(install):
    install("getssh_mmsp", "mmsp", SOURCE.read_text(), "Mmsp")


@pytest.fixture
def upstream(provider_server, home, tmp_path):
    """The imitation of Anthropic, behind the real MMSP server."""
    row = {"model_id": "claude-opus-5-5", "server_model_id": "claude", "api_key": KEY}
    table = {"models": [row | {"base_url": provider_server.base_url("anthropic")}], "api_keys": ["team-key-1"]}
    (tmp_path / "mmsp.json").write_text(json.dumps(table))
    command = [MODELS / "python/bin/python", "-m", "mmsp.integration.server", "--config", tmp_path / "mmsp.json"]
    with serving([*command, "--host", "127.0.0.1", "--port", str(port := free_port())], port) as url:
        (home / "config.toml").write_text(
            'provider = "team"\n[[providers]]\nname = "team"\nkind = "mmsp"\nmodel = "claude"\n'
            f'base_url = "{url}/v1"\napi_key_command = "echo team-key-1"'
        )
        yield provider_server


@pytest.fixture
def ask(tmp_path):
    """By the getssh that was installed from a wheel, away from this source tree."""

    def ask(prompt, *options, status=0):
        command = [MODELS / "installed/bin/getssh", "run", "--json", "--allow", "changes", *options, prompt]
        done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return scenarios.Run(status, [json.loads(line) for line in done.stdout.splitlines()])

    return ask


def test_it_keeps_the_published_rules(adapter):
    call = {"name": "run", "tool_call_id": "c1"}
    items = [
        {"type": "thinking.delta", "thinking": "Look."},
        {"type": "thinking.done", "thinking": "Look.", "fidelity": {"signature": "SEALED"}},
        {"type": "tool_call.delta", "arguments": '{"a":', **call},
        {"type": "tool_call.done", "arguments": {"a": 1}, **call},
    ]
    counts = {"cached_tokens": 30, "prompt_tokens": 10, "thoughts_tokens": 2, "response_tokens": 5}
    stop = {"event_type": "stop", "content_items": [], "usage_metadata": counts, "finish_reason": "tool_call"}
    reply = check_adapter("mmsp", [*({"event_type": "delta", "content_items": [item]} for item in items), stop])
    assert (reply.thinking, reply.calls[0].arguments, reply.usage) == ("Look.", '{"a": 1}', Usage(40, 30, None, 7, 2))


def test_the_manuals_example_loads(adapter):
    manual = (SOURCE.parents[2] / "docs/adapters.md").read_text()
    config = parse_config(manual.split('the adapter is installed"')[1].split("```")[0])
    assert find_target(config, "team").kind == "mmsp"


@opt_in
def test_two_tool_rounds_with_thinking_and_a_restart(upstream, ask, ran):
    scenarios.test_two_tool_rounds_with_parallel_calls_then_a_restart(upstream, ask, ran)


@opt_in
@pytest.mark.parametrize("ending", [{"cut": True}, {"truncated": True}, {"refused": True}])
def test_an_incomplete_reply_runs_nothing(upstream, ask, ran, ending):
    upstream.script(Say("Two steps.", calls=[ran.step("alpha"), ran.step("bravo")], **ending))
    ask("two steps", status=1)
    assert ran.names == []


@opt_in
def test_the_vendors_error_is_told_through_the_server(upstream, ask):
    upstream.otherwise = Fail("billing")
    assert ask("hello", status=1).errors == ["billing"]
