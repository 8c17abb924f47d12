import os

import pytest

pytest_plugins = ["tests.lab.provider_server", "tests.lab.sshd", "tests.lab.tmux"]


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
