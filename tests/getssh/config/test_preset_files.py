import sys
import tomllib
from pathlib import Path

import pytest

from getssh.cli.main import main
from getssh.config import keys, os_keyring
from getssh.config.preset_files import key_variables
from getssh.config.provider_choice import open_provider
from getssh.config.provider_lookup import find_target, provider_labels
from getssh.config.schema import load_config
from getssh.errors import UsageError
from providers.base import ProviderError
from providers.catalogue.preset import FOLDER, presets
from providers.catalogue.preset_schema import checked_preset
from tests.lab.provider_server import KEY

ACME = '[acme]\nregions.global = "https://api.acme.example/v1"\ndefault_model = "big"\n'


@pytest.fixture
def put(home):
    """Writes a file of presets, into the config folder or the team's, and config.toml with any entry."""

    def put(text, *, team=False, name="acme.toml", entry=""):
        (home / "team").mkdir(exist_ok=True)
        (home / "config.toml").write_text('include = "team"\n' + (f"[[providers]]\n{entry}" if entry else ""))
        file = (home / "team" if team else home) / "presets" / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(text.encode())
        return file

    return put


def target(name="acme"):
    return find_target(load_config(), name)


def test_a_preset_as_windows_saves_it_answers_a_prompt(put, provider_server, monkeypatch, capsys):
    text = f"""[Acme]
        regions.Global = "{provider_server.base_url()}"
        key_variables = ["ACME_KEY"]
        traits.max_tokens = 777
        catalogue.big = {{ window = 50_000, efforts = ["low"], price = {{ input = 1, output = 2 }} }}
    """
    put("\ufeff" + text.replace("\n", "\r\n"), name="Acme.TOML")
    monkeypatch.setenv("ACME_KEY", KEY)
    monkeypatch.setattr(sys, "stdin", None)
    assert main(["run", "--model", "big", "--effort", "low", "hi"]) == 0
    sent = provider_server.requests[0]
    assert (sent.headers["authorization"], sent.body["max_tokens"]) == (f"Bearer {KEY}", 777)
    assert "Done." in capsys.readouterr().out
    assert "ACME_KEY" in key_variables(load_config()) and provider_labels(load_config())["acme"] == "Acme"


def test_the_manuals_example_loads(put):
    manual = (Path(__file__).parents[3] / "docs/providers.md").read_text()
    put(manual.split('title="presets/acme.toml"')[1].split("```")[0])
    assert target().model.window == 256_000


def test_a_presets_variable_goes_only_to_its_own_hosts(put):
    put(f'{ACME}key_variables = ["ACME_KEY"]')
    assert target().key_variables == ("ACME_KEY",) and target().needs_key
    put(f'{ACME}key_variables = ["ACME_KEY"]', entry='name = "acme"\nbase_url = "https://other.example"')
    assert target().key_variables == ()


@pytest.mark.parametrize("file", ["anthropic", "openai", "gemini", "glm", "kimi", "hosts", "local", "qwen", "relays"])
def test_a_shipped_preset_serves_as_a_pattern(file):
    for name, table in tomllib.loads((FOLDER / f"{file}.toml").read_text()).items():
        preset = checked_preset(name, table)
        shipped = presets()[name]
        assert (preset.regions, preset.kind, preset.models) == (shipped.regions, shipped.kind, shipped.models)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[acme", "not valid TOML"),
        ('label = "Acme"', "label: must be inside a table"),
        ("[acme]", "acme.regions: this key is required"),
        (f"{ACME}defualt = 1", "acme.defualt: unknown key"),
        (f"{ACME}traits.windo = 1", "Did you mean window"),
        (f'{ACME}traits.window = "big"', "acme.traits.window: should be a valid integer"),
        (f'{ACME}traits.efforts = "low"', "should be a list"),
        (f"{ACME}traits.body.at = 2026-01-01", "JSON lacks"),
        (f'{ACME}traits.headers.Host = "other.example"', "another site"),
        (f'{ACME}routes.openai.path = ".other.example/v1"', "must be a path"),
        (f'{ACME}traits.listing_path = "@other.example"', "must be a path"),
        (f"{ACME}catalogue.big.price = {{ input = 1, outptu = 1 }}", "Did you mean output"),
        (f'{ACME}catalogue.a.like = "b"\ncatalogue.b.like = "a"', "circle"),
        (f'{ACME}catalogue.a.like = "b"', "names no model"),
        (ACME.replace("[acme]", "[OpenAI]"), "getssh has a preset of this name"),
        (ACME.replace("[acme]", "[offline]"), "getssh has a preset of this name"),
        (f'{ACME}key_variables = ["OPENAI_API_KEY"]', "cannot name a key"),
        (f'{ACME}hosts = ["*"]', "cannot claim hosts"),
        (f'{ACME}regions.b = "https://EU.api.openai.com./v1"', "regions.b: this host is OpenAI's"),
    ],
)
def test_a_mistake_names_its_file_and_key(put, text, message):
    file = put(text, team=True)
    with pytest.raises(UsageError, match=message) as raised:
        target("openai")
    assert str(raised.value).startswith(str(file))


def test_a_duplicate_names_both_files_and_doctor_reports_it(put, capsys):
    own, teams = put(ACME), put(ACME, team=True)
    assert main(["doctor"]) == 2
    assert f"{teams}: acme: {own} has a preset of this name" in capsys.readouterr().out


def test_an_included_link_stays_in_its_folder(put, tmp_path):
    (tmp_path / "private.toml").write_text(ACME)
    put("", team=True).with_name("link.toml").symlink_to(tmp_path / "private.toml")
    with pytest.raises(UsageError, match="leads out of the included folder"):
        target()


def test_a_file_that_is_not_read_is_named(put, capsys):
    file = put(ACME, name="acme.toml.txt")
    with pytest.raises(UsageError, match=r"acme\.toml\.txt was not read"):
        target()
    main(["doctor"])
    assert f"{file} is not read" in capsys.readouterr().out


@pytest.mark.parametrize("address", ["https://api.acme.example", "http://localhost:9"])
async def test_a_pull_cannot_move_a_stored_key(put, monkeypatch, address):
    stored = {}

    async def read(name):
        return stored.get(name)

    async def write(name, secret):
        stored[name] = secret

    monkeypatch.setattr(os_keyring, "read", read)
    monkeypatch.setattr(os_keyring, "write", write)
    put(f'[acme]\nregions.a = "{address}"', team=True)
    await keys.store_key("acme", KEY)
    assert await keys.find_key(target()) == KEY
    put(f'[acme]\nregions.a = "{address}1"', team=True)
    with pytest.raises(ProviderError, match="is for another host"):
        await keys.find_key(target())


@pytest.mark.parametrize("source", ['api_key_env = "K"', 'api_key_command = "echo k"', 'headers.x-key = "k"'])
def test_an_entry_with_a_key_states_its_own_address(put, source):
    put(ACME, team=True, entry=f'name = "acme"\n{source}')
    with pytest.raises(UsageError, match=r'base_url = "https://api\.acme\.example/v1"'):
        target()
    routes = 'routes.openai.path = "/mine.example"\ntraits.listing_path = "/other.example"'
    put(ACME + routes, team=True, entry=f'name = "acme"\n{source}\nbase_url = "https://mine.example"')
    assert (target().base_url, target().root_url, target().model.id) == (*["https://mine.example"] * 2, "big")


def test_an_added_preset_takes_no_model_from_a_shipped_one(put):
    put(f'{ACME}families = ["*"]', team=True)
    chosen = [open_provider(load_config(), None, model).origin.provider for model in ("claude-opus-5-5", "other")]
    assert chosen == ["anthropic", "acme"]
