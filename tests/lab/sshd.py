"""A real sshd on a free loopback port, and an ssh config that reaches it under any number of names.

    def test_it(sshd):                          # outside pytest: with Sshd(folder) as sshd: ...
        sshd.add("web1", "web2")                # `lab` is there from the start
        sshd.add("db1", env={"ROLE": "db"}, ServerAliveInterval=1)      # any ssh_config keyword
        run([GETSSH, "exec", "-F", sshd.ssh_config, "-H", "web*", "--", "echo $LAB_HOST"])
        sshd.connections()                      # or in process: a `Connections` on this config

Commands see their alias as $LAB_HOST and `sshd.home` as $HOME. They start in the account's real home folder, so use
absolute paths. A name that was never added leads to `sshd.closed_port`, which refuses.

    sshd.configure("MaxSessions 1")             # put lines first in `sshd.sshd_config`, and restart
    sshd.reload(); sshd.restart(); sshd.stop(); sshd.start()      # open connections survive these, as on a server
    sshd.drop_connections()                     # ... but not this
    sshd.pid, sshd.logins(), sshd.log.read_text(), sshd.ssh("web1", "uptime")

    with sshd.relay("flaky") as relay:          # the alias `flaky`, through a `tests.lab.relay.Relay`
        relay.cut(); relay.silence(); relay.restore()

The fixture `accounts_sshd` is the same with accounts, PAM and sudoers of its own: see tests/lab/accounts.py.
"""

import functools
import getpass
import glob
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.lab.programs import require
from tests.lab.prompter import ScriptedPrompter
from tests.lab.relay import Relay
from tools.connections.pool import Connections
from tools.hosts.inventory import Inventory


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.02)
    return result


def found_under(folder, pattern):
    """As `rglob`, which in Python 3.11 fails if a folder is removed while it looks."""
    return [folder / name for name in glob.glob(f"**/{pattern}", root_dir=folder, recursive=True, include_hidden=True)]  # noqa: PTH207


def make_key(path, kind="ed25519", passphrase=""):
    """Write a key pair, and return the public key's line."""
    subprocess.run([require("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


@functools.cache
def _no_bans():
    """Since 9.8, sshd bans an address after failed logins, which the tests cause on purpose."""
    setting = "PerSourcePenalties no"
    tried = subprocess.run([require("sshd"), "-t", "-f", os.devnull, "-o", setting], capture_output=True, text=True)
    return "" if "Bad configuration option" in tried.stderr else f"{setting}\n"


def _bound_socket():
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


class Sshd:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.user = getpass.getuser()
        self.key = self.folder / "id"
        self.authorized_keys = self.folder / "authorized_keys"
        self.known_hosts = self.folder / "known_hosts"
        self.ssh_config = self.folder / "ssh_config"
        self.sshd_config = self.folder / "sshd_config"
        self.log = self.folder / "sshd.log"

        # Bound but not listening: nobody else is given these ports, even while sshd restarts.
        self._holders = [_bound_socket(), _bound_socket()]
        self.port, self.closed_port = (holder.getsockname()[1] for holder in self._holders)
        self._holders[0].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform != "linux":  # only Linux lets sshd share a port with its holder
            self._holders[0].close()

        self.host_key = make_key(self.folder / "host_key")
        self.authorized_keys.write_text(make_key(self.key) + "\n")
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self.host_key}\n")
        self.sshd_config.write_text(self._server_settings())
        self.log.touch()
        self._blocks = {}
        self._daemon = None
        self._orphans = []
        self.add("lab")

    def _server_settings(self):
        return (
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host_key\n"
            f"AuthorizedKeysFile {self.authorized_keys}\nPidFile {self.folder}/sshd.pid\n"
            "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            f"PermitUserRC no\nMaxStartups 500\nAcceptEnv *\nSubsystem sftp internal-sftp\nSetEnv HOME={self.home}\n"
            f"{_no_bans()}"
        )

    def _command(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # sshd's own empty chroot, gone at the next boot
        return [require("sshd"), "-D", "-E", str(self.log), "-f", str(self.sshd_config)]

    def add(self, *aliases, env=None, **keywords):
        """Name this server in the ssh config, or replace what an alias had. Returns the aliases."""
        for alias in aliases:
            variables = " ".join(f'"{name}={value}"' for name, value in {"LAB_HOST": alias, **(env or {})}.items())
            settings = {"HostName": "127.0.0.1", "Port": self.port, "SetEnv": variables, **keywords}
            lines = "".join(f"  {keyword} {value}\n" for keyword, value in settings.items() if value is not None)
            self._blocks[alias] = f"Host {alias}\n{lines}"
        self.ssh_config.write_text("".join(self._blocks.values()) + self.defaults())
        return aliases

    def defaults(self):
        """The end of any lab config: it keeps ssh from DNS, port 22 and the real ~/.ssh."""
        return (
            f"Host *\n  HostName 127.0.0.1\n  Port {self.closed_port}\n  User {self.user}\n  IdentityFile {self.key}\n"
            f"  IdentitiesOnly yes\n  IdentityAgent none\n  UserKnownHostsFile {self.known_hosts}\n"
            "  GlobalKnownHostsFile /dev/null\n  UpdateHostKeys no\n"
        )

    def relay(self, *aliases, **keywords):
        relay = Relay(self.port)
        with self.known_hosts.open("a") as file:
            file.write(f"[127.0.0.1]:{relay.port} {self.host_key}\n")
        self.add(*aliases, Port=relay.port, **keywords)
        return relay

    def connections(self, prompter=None, **inventory):
        """The caller closes it."""
        prompter = prompter or ScriptedPrompter(available=False)
        return Connections(Inventory(ssh_config=self.ssh_config, **inventory), prompter, ())

    def ssh(self, alias, command):
        """Run a command with OpenSSH's own client."""
        argv = [require("ssh"), "-F", self.ssh_config, "-o", "BatchMode=yes", "--", alias, command]
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)

    def logins(self):
        return len(re.findall(r"Accepted \S+ for ", self.log.read_text()))

    @property
    def pid(self):
        return self._daemon.pid

    def _await_listening(self, action):
        def listens():
            return self.log.read_text().count("Server listening")

        before = listens()
        action()
        wait_until(lambda: listens() > before or self._daemon.poll() is not None)
        assert self._daemon.poll() is None, f"sshd did not start:\n{self.log.read_text()}"

    def start(self):
        def launch():
            with self.log.open("a") as log:
                self._daemon = subprocess.Popen(
                    self._command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )

        self._await_listening(launch)

    def reload(self):
        self._await_listening(lambda: self._daemon.send_signal(signal.SIGHUP))

    def stop(self):
        if self._daemon and self._daemon.poll() is None:
            self._orphans = self._descendants()
            self._daemon.terminate()
            self._daemon.wait()

    def restart(self):
        self.stop()
        self.start()

    def configure(self, *lines):
        """sshd takes the first value that it reads, so these win. MaxStartups, oddly, takes the last."""
        keywords = {line.split()[0] for line in lines} & {"MaxStartups"}
        kept = [line for line in self.sshd_config.read_text().splitlines() if line.partition(" ")[0] not in keywords]
        self.sshd_config.write_text("\n".join([*lines, *kept, ""]))
        self.restart()

    def _descendants(self):
        found = list(self._orphans)
        for parent in self._orphans + ([psutil.Process(self.pid)] if self._daemon.poll() is None else []):
            with suppress(psutil.Error):
                found += parent.children(recursive=True)
        return found

    def drop_connections(self):
        """Kill the sshd processes that serve connections, leaving the commands that they started."""
        for process in self._descendants():
            with suppress(psutil.Error):
                if process.name().startswith("sshd"):
                    process.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        for process in self._descendants():
            with suppress(psutil.Error):
                process.kill()
        for holder in self._holders:
            holder.close()


@pytest.fixture
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def accounts_sshd():
    from tests.lab.accounts import AccountsSshd

    with AccountsSshd() as server:
        yield server
