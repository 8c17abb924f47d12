"""A real gnome-keyring on a D-Bus of its own."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from getssh.config import os_keyring
from tests.lab.programs import require

# With no service folders, this bus starts nothing by itself: no second keyring, and no unlock dialog.
BUS_CONFIG = """<busconfig>
  <type>session</type>
  <listen>unix:path={folder}/bus</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


@dataclass
class Keyring:
    daemon: subprocess.Popen
    address: str
    folder: Path

    @contextmanager
    def collection(self):
        import secretstorage
        from jeepney.io.blocking import open_dbus_connection

        with open_dbus_connection(self.address) as connection:
            yield secretstorage.Collection(connection)

    def stored(self):
        with self.collection() as collection:
            items = collection.get_all_items()
            return {item.get_attributes()["username"]: item.get_secret().decode() for item in items}

    def lock(self):
        with self.collection() as collection:
            collection.lock()


@contextmanager
def private_keyring():
    bus_program, daemon_program = require("dbus-daemon"), require("gnome-keyring-daemon")
    from secretstorage.exceptions import SecretStorageException

    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options))
            stack.callback(process.kill)
            return process

        # Not under pytest's folder, whose name is too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "bus.conf").write_text(BUS_CONFIG.format(folder=folder))
        bus = start(bus_program, f"--config-file={folder}/bus.conf", "--print-address", stdout=subprocess.PIPE)
        address = bus.stdout.readline().strip()
        env = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder}
        daemon = start(
            *(daemon_program, "--foreground", "--unlock", "--components=secrets"),
            env=env | {"DBUS_SESSION_BUS_ADDRESS": address},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )
        with daemon.stdin as password:
            password.write("lab")
        keyring = Keyring(daemon, address, folder)
        deadline = time.monotonic() + 60
        while True:
            try:
                keyring.stored()
                break
            except SecretStorageException:
                assert time.monotonic() < deadline, "gnome-keyring did not start"
                time.sleep(0.02)
        yield keyring


@pytest.fixture
def gnome(monkeypatch):
    with private_keyring() as ring:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", ring.address)
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.SecretService.Keyring")
        yield ring


@pytest.fixture(autouse=True)
def no_keyring(request, monkeypatch):
    """Spares the other tests a process whose answer is known."""

    async def ask(*_):
        raise os_keyring.KeyringProblem("There is no OS keyring here, and getssh never keeps a key in a plain file.")

    if "gnome" not in request.fixturenames:
        monkeypatch.setattr(os_keyring, "_ask", ask)
