"""getssh against real Ollama and llama.cpp, with SmolLM2-135M-Instruct. `make test-models` runs it.

The model is too small to work on hosts. For ten steps the test answers in its place, and Ollama builds each prompt.
"""

import asyncio
import json
import os
import re
import subprocess
from contextlib import aclosing
from pathlib import Path

import httpx
import pytest
import tomlkit

from getssh.cli.main import main
from providers.base import ProviderError, Request
from providers.blocks import Text, UserMessage
from sessions.records import Conversation, Failure, Result
from tests.getssh.cli.test_probe import replay
from tests.lab.driver import collect, open_agent
from tests.lab.provider_server import Raw, run
from tests.providers.local_servers import MODELS, free_port, opt_in, serving
from tests.providers.test_clouds import open_lab

CONSTRAINT = "NEVER restart postgres."
DEFAULT_WINDOW, TRAINED_WINDOW = 4096, 8192

pytestmark = [opt_in, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    folder, port, program = tmp_path_factory.mktemp("ollama"), free_port(), MODELS / "ollama/bin/ollama"
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    (folder / "Modelfile").write_text(f"FROM {MODELS}/weights\n{Path(__file__).with_name('Modelfile').read_text()}")
    with serving([program, "serve"], port, env=env) as url:
        subprocess.run([program, "create", "smol"], cwd=folder, env=env, check=True, capture_output=True)
        with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
            yield client


@pytest.fixture
def llama_cpp(ollama):
    """On the model file that Ollama has made."""
    model = re.search(r"(?m)^FROM (.*)", ollama.post("/api/show", json={"model": "smol"}).json()["modelfile"])[1]
    command = [MODELS / "llama.cpp/bin/llama-server", "--port", str(port := free_port()), "--model", model]
    command += ["--chat-template-file", Path(__file__).with_name("gauges.jinja")]
    with serving([*command, "--alias", "smol", "--ctx-size", "1024", "--threads", "1", "--temp", "0"], port) as url:
        yield url


def configure(home, url, **keys):
    entry = {"name": "mine", "base_url": f"{str(url).rstrip('/')}/v1", "model": "smol", **keys}
    (home / "config.toml").write_text(tomlkit.dumps({"provider": "mine", "providers": [entry]}))


def prompt_for(ollama, body):
    """What the model is given, after any cut."""
    answer = ollama.post("/api/chat", json=body | {"stream": False, "_debug_render_only": True})
    return answer.json()["_debug_info"]["rendered_template"]


async def ten_steps(ollama, relay, home, lines):
    """Returns the turn's events and each request with tools. All but the chat route goes on to Ollama."""
    asked = []

    def front(request):
        if request.path != "/api/chat":
            answer = ollama.request(request.method, request.path, content=request.raw)
            return Raw(answer.content, answer.status_code)
        message = {"content": "Looked."}
        if request.body.get("tools"):
            asked.append(request.body)
            if (step := len(asked)) <= 10:
                arguments = run(f"seq {step}001 {step * 1000 + lines}").arguments
                message = {"tool_calls": [{"function": {"name": "run", "arguments": arguments}}]}
        return Raw(json.dumps({"message": message, "done": True}).encode())

    relay.front = front
    configure(home, relay.url)
    async with open_agent(allow="reads", hosts="local") as agent:
        events = await collect(agent.ask(f"{CONSTRAINT} Find out why the queue grows."))
    assert ([result.status for result in events.of(Result)], events.of(Failure)) == (["ok"] * 10, [])
    return events, asked


async def test_ollama_at_its_defaults_still_shows_the_first_message_after_ten_steps(ollama, provider_server, home):
    events, asked = await ten_steps(ollama, provider_server, home, lines=20)
    last = asked[-1]
    assert len(events.of(Conversation)) == 1 and all(CONSTRAINT in prompt_for(ollama, body) for body in asked)

    # The model really reads that prompt, of more than the default window.
    answer = ollama.post("/api/chat", json=last | {"stream": False, "options": last["options"] | {"num_predict": 1}})
    print(read := answer.json()["prompt_eval_count"], "tokens read")
    assert DEFAULT_WINDOW < read < TRAINED_WINDOW

    # Without what getssh adds to a request, it is lost.
    plain = prompt_for(ollama, {name: last[name] for name in ("model", "messages", "tools")})
    assert CONSTRAINT not in plain and "10020" in plain


async def test_the_first_message_also_outlasts_steps_that_overfill_ollamas_window(ollama, provider_server, home):
    events, asked = await ten_steps(ollama, provider_server, home, lines=300)
    assert len(events.of(Conversation)) > 1 and all(CONSTRAINT in prompt_for(ollama, body) for body in asked)


async def overflows(window):
    async with aclosing(open_lab()) as client:
        notices = await client.learn_model()
        with pytest.raises(ProviderError) as raised:
            await anext(client.stream(Request("", (UserMessage((Text("word " * window),)),))))
    assert (raised.value.code, client.model.window) == ("context_overflow", window)
    return notices


async def test_ollama_refuses_what_does_not_fit(ollama, home):
    configure(home, ollama.base_url)
    assert await overflows(TRAINED_WINDOW) == []


async def test_llama_cpp_tells_its_loaded_window_and_refuses_more(llama_cpp, home):
    configure(home, llama_cpp)
    assert "only 1,024 tokens" in "".join(await overflows(1024))


@pytest.mark.parametrize("preset", ["ollama", "llamacpp"])
def test_the_probe_saves_a_capture_that_replays(preset, ollama, request, home, tmp_path):
    url = ollama.base_url if preset == "ollama" else request.getfixturevalue("llama_cpp")
    configure(home, url, preset=preset, context_window=1024, max_tokens=50)
    main(["doctor", "--probe", "--capture", str(file := tmp_path / f"{preset}.json")])
    assert asyncio.run(replay(file)) and "127.0.0.1" not in file.read_text()
    assert json.loads(file.read_text())["replies"][0]["expect"]["calls"][0]["name"] == "read_gauge"
