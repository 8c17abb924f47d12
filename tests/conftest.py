import os
from pathlib import Path

import pytest

pytest_plugins = [
    f"tests.lab.{name}"
    for name in ("sshd", "provider_server", "tmux")
    if (Path(__file__).parent / f"lab/{name}.py").exists()
]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keep every test away from the real home folder, keyring, agent and keys. Returns GETSSH_HOME."""
    user_home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.lower().endswith("_proxy") or name.startswith(("XDG_", "DBUS_", "SSH_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user_home))
    monkeypatch.setenv("GETSSH_HOME", str(user_home / "getssh"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    (user_home / "getssh").mkdir(mode=0o700)
    return user_home / "getssh"
