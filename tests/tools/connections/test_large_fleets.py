import hmac
import os
import resource
import subprocess
import sys
from base64 import b64encode

import pytest

from tests.lab.sshd import found_under
from tests.tools.connections.conftest import HELLO, Running, run
from tools.connections.ssh import hashed_names
from tools.connections.ssh.hashed_names import HashedNames


def hashed(name):
    salt = os.urandom(20)
    return f"|1|{b64encode(salt).decode()}|{b64encode(hmac.digest(salt, name.encode(), 'sha1')).decode()}"


def test_a_name_is_tried_against_a_hashed_line_once_ever(tmp_path, monkeypatch):
    lines = {f"web{number}": hashed(f"web{number}") for number in range(120)}
    first, cache = HashedNames(tmp_path / "cache"), tmp_path / "cache"
    file = {*lines.values(), "|1|not|base64|"}
    assert all(first.find(name, file) == [line] for name, line in lines.items())
    assert first.find("db1", file) == []
    first.save()
    assert "web1" not in cache.read_text().rpartition("], {")[2] and cache.stat().st_mode & 0o777 == 0o600

    tries, is_for = [], hashed_names._Line.is_for
    monkeypatch.setattr(hashed_names._Line, "is_for", lambda line, name: tries.append(name) or is_for(line, name))
    second = HashedNames(cache)
    assert all(second.find(name, file) == [line] for name, line in lines.items())
    assert not tries
    edited = file - {lines["web1"]} | {rekeyed := hashed("web1"), added := hashed("db1")}
    assert (second.find("web1", edited), second.find("db1", edited)) == ([rekeyed], [added])

    cache.write_text("[1, 2")
    assert HashedNames(cache).find("web2", file) == [lines["web2"]]


async def test_idle_logins_make_room_and_busy_ones_stay(sshd, connect, monkeypatch):
    monkeypatch.setattr("tools.connections.pool.room_for_logins", lambda: 2)
    pool = connect(sshd)
    busy, *others = sshd.add("a", "b", "c", "d")
    waiting = await Running.start(pool, busy, "cat")
    for host in others:
        assert await run(pool, host) == HELLO
    assert pool.connected() == {"a", "d"}
    waiting.process.write(b"hello")
    waiting.process.write_eof()
    assert await waiting.done() == await run(pool, "b") == HELLO


@pytest.mark.slow
def test_the_system_client_works_under_a_low_soft_limit_and_cleans_up(sshd, tmp_path):
    sshd.add(*(f"web{number}" for number in range(12)))
    (tmp_path / "config.toml").write_text('[hosts."*"]\ntransport = "openssh"\n')
    done = subprocess.run(
        [sys.executable, "-m", "getssh", "exec", "-F", sshd.ssh_config, "-H", "web*", "--", f"touch {tmp_path}/x"],
        env=os.environ | {"GETSSH_HOME": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 1024)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not found_under(sshd.home, "receipt-*")
