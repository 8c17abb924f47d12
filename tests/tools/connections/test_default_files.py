"""With no -F. ssh finds its files through the account and not $HOME, so getssh runs inside the lab's namespace."""

import json
import shutil

from tests.lab.programs import GETSSH


def test_the_users_config_the_systems_config_and_the_default_key_are_all_used(accounts_sshd):
    folder = accounts_sshd.home_of("root") / ".ssh"
    folder.mkdir()
    shutil.copy(accounts_sshd.key, folder / "id_ed25519")
    shutil.copy(accounts_sshd.known_hosts, folder / "known_hosts")
    (folder / "config").write_text("Include fleet\nHost *\n HostName 127.0.0.1\n")
    (folder / "fleet").write_text("Host a1 a2 b1\n")
    system = accounts_sshd.etc / "ssh/ssh_config"
    system.unlink(missing_ok=True)
    system.write_text(f"Host b*\n User admin\nHost *\n User plain\n Port {accounts_sshd.port}\n")

    done = accounts_sshd.ssh("root", f"{GETSSH} exec --json -H 'a*,b1' -- id -un")

    hosts = json.loads(done.stdout)["hosts"]
    assert {host["host"]: host["output"] for host in hosts} == {"a1": "plain\n", "a2": "plain\n", "b1": "admin\n"}
