import asyncio
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from getssh.config import key_command, keys, os_keyring
from getssh.config.provider_lookup import find_target
from getssh.config.schema import load_config
from getssh.errors import UsageError
from providers.base import ProviderError
from tests.lab.programs import GETSSH
from tests.lab.provider_server import KEY
from tests.lab.sshd import wait_until

GATEWAY = 'base_url = "https://gateway.example.com/v1"\nmodel = "m"'


@pytest.fixture(autouse=True)
def no_keyring():
    """These tests ask the library itself."""


@pytest.fixture
def kept(monkeypatch):
    """A keyring in memory, for the tests of which key goes where."""
    secrets = {}

    async def ask(method, name, secret=None):
        return secrets.get(name) if method == "get_password" else secrets.update({name: secret})

    monkeypatch.setattr(os_keyring, "_ask", ask)


@pytest.fixture
def entry(home):
    def write(name, *lines):
        (home / "config.toml").write_text("\n".join(["[[providers]]", f'name = "{name}"', *lines]))

    return write


def getssh(*arguments, stdin=b""):
    done = subprocess.run([GETSSH, *arguments], input=stdin, capture_output=True, timeout=120)
    return done.returncode, (done.stdout + done.stderr).decode()


async def key_for(name):
    return await keys.find_key(find_target(load_config(), name))


async def refusal_for(name):
    with pytest.raises(ProviderError) as raised:
        await key_for(name)
    assert raised.value.code == "auth"
    return str(raised.value)


def test_a_key_from_login_reaches_the_server_until_logout(gnome, provider_server, home, monkeypatch):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    provider_server.configure(home, api_key_env="LAB_KEY")
    status, said = getssh("login", "LAB", stdin=f"\ufeff{KEY}\r\nurl: a note below the secret\r\n".encode())
    assert status == 0 and provider_server.url in said and KEY not in said
    assert getssh("models")[0] == 0
    assert provider_server.listings[0].headers["authorization"] == f"Bearer {KEY}"
    assert not [path for path in home.parent.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

    assert getssh("logout", "lab") == (0, "Removed the key for lab from the OS keyring.\n")
    assert gnome.stored() == {}
    status, said = getssh("models")
    assert status == 1 and "getssh login lab" in said and "LAB_KEY" in said
    assert len(provider_server.listings) == 1


def test_a_typed_key_is_not_shown(gnome):
    ours, theirs = pty.openpty()
    command = [GETSSH, "login", "openai"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True):
        screen = b""
        while b"(hidden): " not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, f"{KEY}\n".encode())
        while b"config.toml" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert KEY.encode() not in screen
    assert gnome.stored() == {"openai": KEY}


@pytest.mark.parametrize(
    ("name", "lines", "sent"),
    [
        ("deepseek", [], True),
        ("work", ['preset = "deepseek"'], True),
        ("work", ['base_url = "https://api.deepseek.com"', 'model = "deepseek-flash"'], True),
        ("deepseek", [GATEWAY], False),
        ("work", ['preset = "deepseek"', GATEWAY], False),
        ("work", ['preset = "deepseek"', 'api_key_env = "OTHER_ACCOUNT"'], False),
        ("deepseek", ['base_url = "https://api.deepseek.com.example.com"'], False),
        ("deepseek", ['base_url = "https://example.com/api.deepseek.com"'], False),
        ("deepseek", ['base_url = "http://api.deepseek.com"'], False),
        ("deepseek", ['base_url = "https://api.openai.com/v1"'], False),
    ],
)
async def test_a_presets_key_goes_to_its_official_hosts_only(kept, entry, monkeypatch, name, lines, sent):
    async def found():
        try:
            return await key_for(name)
        except ProviderError:
            return None

    await keys.store_key("deepseek", "from-keyring")
    entry(name, *lines)
    assert await found() == ("from-keyring" if sent else None)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "from-environment")
    assert await found() == ("from-environment" if sent else None)


@pytest.mark.parametrize(
    "moved_to", ["https://other.example.com/v1", "https://gateway.example.com:8443/v1", "http://gateway.example.com/v1"]
)
async def test_a_gateways_key_stays_with_its_endpoint(kept, entry, moved_to):
    entry("work", 'api_key_env = "UNSET"', GATEWAY)
    await keys.store_key("work", KEY)
    entry("work", 'base_url = "https://Gateway.example.com/v2"', 'model = "m"')
    assert await key_for("work") == KEY
    entry("work", 'api_key_env = "UNSET"', f'base_url = "{moved_to}"', 'model = "m"')
    assert "for another host" in await refusal_for("work")


async def test_a_gateways_key_does_not_go_to_the_vendor_that_it_is_named_after(kept, entry):
    entry("openai", GATEWAY)
    await keys.store_key("openai", KEY)
    entry("openai")
    assert "for another host" in await refusal_for("openai")


async def test_logout_works_once_the_entry_is_gone(gnome, entry, home):
    entry("work", GATEWAY)
    await keys.store_key("work", KEY)
    (home / "config.toml").unlink()
    assert [await keys.delete_key("Work"), await keys.delete_key("work")] == [True, False]


async def test_the_variable_comes_first_then_the_command_then_the_keyring(kept, entry, monkeypatch):
    await keys.store_key("openai", "ring")
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    assert await key_for("openai") == "ring"
    monkeypatch.setenv("OPENAI_API_KEY", "preset")
    entry("openai", 'api_key_env = "OWN"', 'api_key_command = "echo command"')
    assert await key_for("openai") == "command"
    monkeypatch.setenv("OWN", "own")
    assert await key_for("openai") == "own"


def test_login_says_when_a_variable_will_be_used_instead(gnome, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "older")
    assert "OPENAI_API_KEY is set" in getssh("login", "openai", stdin=b"newer")[1]


async def test_a_locked_keyring_names_the_alternatives(gnome):
    await keys.store_key("openai", KEY)
    gnome.lock()
    message = await refusal_for("openai")
    assert "locked" in message and "OPENAI_API_KEY" in message and "api_key_command" in message


def test_a_frozen_keyring_does_not_keep_getssh_from_exiting(gnome):
    gnome.daemon.send_signal(signal.SIGSTOP)
    status, said = getssh("login", "openai", stdin=KEY.encode())
    assert status == 2 and "did not answer" in said and "OPENAI_API_KEY" in said


async def test_a_frozen_keyring_does_not_stop_a_local_model(gnome, monkeypatch):
    monkeypatch.setattr(os_keyring, "DEADLINE", 0.2)
    gnome.daemon.send_signal(signal.SIGSTOP)
    assert "did not answer" in await keys.keyring_problem()
    assert await keys.find_key(find_target(load_config(), "ollama", "m")) is None


def test_login_without_a_keyring_keeps_nothing(gnome, home, monkeypatch):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    gnome.daemon.kill()
    gnome.daemon.wait()
    status, said = getssh("login", "openai", stdin=KEY.encode())
    assert status == 2 and "no OS keyring" in said and "OPENAI_API_KEY" in said and "api_key_command" in said
    assert not list(home.iterdir())


@pytest.mark.parametrize("backend", ["fail", "null"])
async def test_a_backend_that_keeps_nothing_is_no_keyring(monkeypatch, backend):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", f"keyring.backends.{backend}.Keyring")
    with pytest.raises(keys.KeyringProblem, match="no OS keyring"):
        await keys.store_key("openai", KEY)
    assert "OPENAI_API_KEY" in await refusal_for("openai")


@pytest.mark.parametrize("saved", [f" {KEY} ", f"{KEY}\r\n", f"\ufeff{KEY}", f'"{KEY}"', f"'{KEY}'\r"])
async def test_a_key_as_people_save_it(monkeypatch, saved):
    monkeypatch.setenv("OPENAI_API_KEY", saved)
    assert await key_for("openai") == KEY


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("\n", "empty"), (f"Bearer {KEY}", "a space"), (f"{KEY}\u200b", "U+200B"), (KEY * 1000, "16,384")],
    ids=["empty", "space", "invisible", "long"],
)
async def test_a_bad_key_is_refused_without_being_quoted(typed, cause):
    with pytest.raises(UsageError) as raised:
        await keys.store_key("openai", typed)
    assert cause in str(raised.value) and KEY not in str(raised.value)


async def test_a_command_gives_its_first_line(entry):
    entry("openai", f"api_key_command = 'echo {KEY}; seq 100000; seq 100000 >&2'")
    assert await key_for("openai") == KEY


@pytest.mark.parametrize(
    ("command", "cause"),
    [(f"echo {KEY}; echo vault is sealed >&2; exit 3", "3: vault is sealed"), ("cat", "empty"), ("absent-x", "127")],
)
async def test_a_failed_command_says_why(entry, command, cause):
    entry("openai", f"api_key_command = '{command}'")
    message = await refusal_for("openai")
    assert cause in message and KEY not in message


async def test_a_slow_command_is_given_up(entry, monkeypatch):
    monkeypatch.setattr(key_command, "TIMEOUT", 0.1)
    entry("openai", "api_key_command = 'sleep 600'")
    assert "did not finish" in await refusal_for("openai")


@pytest.mark.parametrize("loop_turns", [0, 1, 50])
async def test_cancelling_ends_the_command_and_its_children(tmp_path, loop_turns):
    """After only a few turns of the event loop, the command runs but asyncio has yet to hand it over."""
    pid_file, others = tmp_path / "pid", set(psutil.Process().children())
    task = asyncio.create_task(key_command.run_key_command(f"sleep 90 & echo $! > {pid_file}; wait"))
    while not set(psutil.Process().children()) - others:
        await asyncio.sleep(0)
    for _ in range(loop_turns):
        await asyncio.sleep(0)
    wait_until(lambda: pid_file.exists() and pid_file.read_text())
    child = psutil.Process(int(pid_file.read_text()))
    task.cancel()
    await asyncio.wait([task], timeout=30)
    assert task.cancelled()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, "the child lives on"
            await asyncio.sleep(0.01)


def test_asking_the_keyring_leaves_its_libraries_out_of_getssh(gnome):
    program = """if True:
        import asyncio, sys
        from getssh.config import os_keyring
        asyncio.run(os_keyring.write("lab", "secret"))
        print(*{"keyring", "secretstorage", "cryptography"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []
    assert gnome.stored() == {"lab": "secret"}
