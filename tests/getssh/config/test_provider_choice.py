import json

import pytest

from getssh.cli.main import main
from getssh.config.preset_files import key_variables
from getssh.config.provider_choice import open_provider
from getssh.config.provider_lookup import provider_names
from getssh.config.schema import parse_config
from getssh.errors import UsageError
from providers.base import Request
from providers.blocks import Text, UserMessage
from tests.lab.provider_server import KEY, Fail, Raw

WORK = '[[providers]]\nname = "Work"\nbase_url = "https://gateway.example.com/v1"\nmodel = "m"\napi_key_env = "W"\n'


def choose(config="", provider=None, model=None, effort=None):
    return open_provider(parse_config(config), provider, model, effort, on_key=pytest.fail)


@pytest.mark.parametrize(
    ("choice", "provider", "model"),
    [
        ({"provider": "DeepSeek"}, "deepseek", "deepseek-flash"),
        ({"model": "claude-opus-5-6"}, "anthropic", "claude-opus-5-6"),
        ({"model": "grok-9-preview"}, "xai", "grok-9-preview"),
        ({"config": WORK, "model": "gpt-6.2-sol"}, "openai", "gpt-6.2-sol"),
        ({"config": f'provider = "work"\n{WORK}'}, "Work", "m"),
        ({"config": f'provider = "work"\n{WORK}', "model": "gpt-6.2-sol"}, "Work", "gpt-6.2-sol"),
        ({"config": f'provider = "work"\n{WORK}', "provider": "openai", "model": "typed"}, "openai", "typed"),
    ],
)
def test_the_choice(choice, provider, model):
    origin = choose(**choice).origin
    assert (origin.provider, origin.model) == (provider, model)


def test_offline_is_the_default_even_with_a_key_in_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    origin = choose().origin
    assert origin.provider == "offline"
    assert choose(provider=origin.provider, model=origin.model, effort="auto").origin == origin


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"model": "homemade-7b"}, "homemade-7b.*--provider"),
        ({"provider": "antropic"}, "Did you mean anthropic.*deepseek.*offline"),
        ({"config": 'provider = "gone"'}, "no provider named 'gone'"),
        ({"config": 'provider = "offline"', "model": "gpt-6.2-sol"}, "offline provider has no model"),
        ({"effort": "high"}, "only choice is auto"),
        ({"provider": "deepseek", "effort": "medium"}, "low.*high.*max"),
    ],
)
def test_nothing_is_substituted(choice, message):
    with pytest.raises(UsageError, match=message):
        choose(**choice)


def test_names_and_variables():
    config = parse_config(f'{WORK}[[providers]]\nname = "OpenAI"')
    names = provider_names(config)
    assert names[:2] == ["Work", "OpenAI"] and "openai" not in names and names.count("offline") == 1
    assert key_variables(config) >= {"W", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GROQ_API_KEY"}


async def test_the_key_is_fetched_once_on_first_use_and_handed_over_for_masking(provider_server, tmp_path):
    config = provider_server.config("deepseek", api_key_command=f"echo >> {tmp_path}/runs; echo {KEY}")
    seen = []
    provider = open_provider(parse_config(config), None, None, None, seen.append)
    assert not (tmp_path / "runs").exists()
    for _ in range(2):
        events = [event async for event in provider.stream(Request("", (UserMessage((Text("hi"),)),)))]
        assert events[-1].text == "Done."
    await provider.aclose()
    assert seen == [KEY] and (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    "preset", ["openai", "anthropic", "gemini", "xai", "deepseek", "glm", "kimi", "qwen", "minimax"]
)
def test_models_of_each_vendor(provider_server, home, capsys, preset):
    provider_server.configure(home, preset)
    assert main(["models", "--json"]) == 0
    models = {model["id"]: model for model in map(json.loads, capsys.readouterr().out.splitlines())}
    default = choose(provider_server.config(preset)).model
    assert provider_server.listings and models[default.id]["efforts"] == list(default.efforts)


def test_models_needs_no_model_to_be_chosen_and_keeps_the_servers_text_as_text(provider_server, home, capsys):
    provider_server.configure(home, model=None)
    provider_server.listing = Raw({"data": [{"id": "small\x1b[2J\nline", "context_length": 8192}]})
    assert main(["models"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:4] == ["small", "line", "8,192", "?"]


def test_a_failed_listing_is_an_error(provider_server, home, capsys):
    provider_server.configure(home, "openai")
    provider_server.listing = Fail("auth")
    assert main(["models"]) == 1
    assert "getssh login" in capsys.readouterr().err


def test_a_vendor_with_no_listing_shows_its_preset_and_says_so(provider_server, home, capsys):
    provider_server.configure(home, "glm")
    provider_server.listing = Raw({"error": "Not Found"}, 404)
    assert main(["models"]) == 0
    printed = capsys.readouterr()
    assert "glm-5.3" in printed.out and "in its preset" in printed.err


def test_models_with_nothing_configured_names_the_providers(capsys):
    assert main(["models"]) == 0
    assert "anthropic, deepseek" in capsys.readouterr().out
