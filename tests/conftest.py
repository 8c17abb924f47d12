import gc
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest_plugins = ["tests.lab.keyrings", "tests.lab.provider_server", "tests.lab.sshd", "tests.lab.tmux"]

SYSTEM_FIXTURES = {"sshd", "accounts_sshd", "tmux", "gnome"}
SDK_MODULES = {"test_cloud_scenarios", "test_cloud_sdks", "test_provider_server", "test_vendor_scenarios"}
SLOW_MODULES = SDK_MODULES | {
    "test_approval_card",
    "test_clouds",
    "test_command_line",
    "test_commands",
    "test_compaction",
    "test_conversation",
    "test_dock",
    "test_doctor",
    "test_jobs",
    "test_keys",
    "test_orders",
    "test_playbook",
    "test_protocols",
    "test_reads_for_real",
    "test_recordings",
    "test_setup",
    "test_steering",
    "test_terminal_questions",
}


def pytest_configure():
    """Under nohup or `&`, children would inherit ignored signals that tests end them with. They inherit no handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_ignore_collect(collection_path):
    """Some of them take seconds to import a vendor's SDK."""
    return ("GETSSH_QUICK" in os.environ and collection_path.stem in SLOW_MODULES) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module stays with one worker, so that its fixtures and imports are paid for once. The slow ones start first."""
    items.sort(key=lambda item: item.path.stem not in SLOW_MODULES)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("sdks" if item.path.stem in SDK_MODULES else item.path.stem))
        if SYSTEM_FIXTURES.intersection(item.fixturenames) or item.path.stem in SLOW_MODULES:
            item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every test


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keep every test away from the real home folder, keyring, agent and keys. Returns GETSSH_HOME."""
    user_home = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.lower().endswith("_proxy") or name.startswith(("XDG_", "DBUS_", "SSH_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user_home))
    monkeypatch.setenv("GETSSH_HOME", str(user_home / "getssh"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    (user_home / "getssh").mkdir(mode=0o700)
    return user_home / "getssh"
