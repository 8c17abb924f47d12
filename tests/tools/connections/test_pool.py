"""Keeping, sharing, losing and regaining logins."""

import asyncio
import subprocess
import tempfile

import psutil
import pytest

from tests.lab.programs import require
from tests.lab.sshd import Sshd, wait_until
from tests.tools.connections.conftest import HELLO, Running, eventually, run
from tools.connections.base import Unreachable
from tools.connections.ssh import resolver
from tools.hosts.inventory import HostSettings


def open_logins(sshd):
    return len(psutil.Process(sshd.pid).children())


async def test_one_login_serves_every_command_and_a_fresh_one_ends_with_its_own(sshd, connect, transport):
    pool = connect(sshd, transport=transport)
    assert await asyncio.gather(*(run(pool, "lab") for _ in range(3))) == [HELLO] * 3
    assert sshd.logins() == 1
    assert await run(pool, "lab", fresh=True) == HELLO
    assert sshd.logins() == 2
    await eventually(lambda: open_logins(sshd) == 1)
    await pool.aclose()
    await eventually(lambda: open_logins(sshd) == 0)


async def test_a_fresh_login_notices_a_lockout_that_the_kept_one_does_not(sshd, connect, transport):
    pool = connect(sshd, transport=transport)
    await run(pool, "lab")
    sshd.authorized_keys.write_text("")
    with pytest.raises(Unreachable, match=r"(?i)permission denied"):
        await run(pool, "lab", fresh=True)
    assert await run(pool, "lab") == HELLO


async def test_more_commands_than_max_sessions_all_run(sshd, connect):
    sshd.configure("MaxSessions 1")
    pool = connect(sshd)
    assert await asyncio.gather(*(run(pool, "lab") for _ in range(5))) == [HELLO] * 5
    holder = await Running.start(pool, "lab", "cat")
    assert await run(pool, "lab") == HELLO
    holder.process.write_eof()
    assert await holder.process.wait() == 0


@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_a_lost_link_gives_no_status_and_is_replaced(sshd, connect, transport, fault):
    with sshd.relay("flaky", ServerAliveInterval=1, ServerAliveCountMax=1) as relay:
        pool = connect(sshd, transport=transport)
        command = await Running.start(pool, "flaky", "echo up; cat")
        await eventually(lambda: command.stdout)
        getattr(relay, fault)()
        assert await command.process.wait() is None
        assert await run(pool, "flaky") == HELLO


async def test_a_link_that_died_while_idle_is_replaced_and_the_command_runs_once(sshd, connect, tmp_path):
    with sshd.relay("flaky") as relay:
        pool = connect(sshd)
        await run(pool, "flaky")
        relay.silence()
        assert (await run(pool, "flaky", f"echo ran >> {tmp_path}/log", timeout=3)).status == 0
    assert (tmp_path / "log").read_text() == "ran\n"


async def test_a_lost_jump_host_is_logged_in_to_again(sshd, connect):
    sshd.add("inner", ProxyJump="gate")
    with sshd.relay("gate") as relay:
        pool = connect(sshd)
        command = await Running.start(pool, "inner", "cat")
        relay.cut()
        assert await command.process.wait() is None
        assert await run(pool, "inner") == HELLO


async def test_a_silent_server_times_out_for_every_alias(sshd, connect):
    hosts = [f"n{n}" for n in range(20)]
    with sshd.relay(*hosts, ConnectTimeout=1) as relay:
        relay.silence(stay_down=True)
        pool = connect(sshd)
        failures = await asyncio.gather(*(run(pool, host) for host in hosts), return_exceptions=True)
    assert list(map(str, failures)) == [f"{host} (127.0.0.1:{relay.port}): no answer within 1 s" for host in hosts]


@pytest.mark.long
async def test_200_hosts_behind_one_jump_host_with_default_max_startups(sshd, connect, tmp_path):
    with Sshd(tmp_path) as gate:
        for server in gate, sshd:
            server.configure("MaxStartups 10:30:100")
        sshd.add("gate", Port=gate.port, IdentityFile=gate.key, UserKnownHostsFile=gate.known_hosts)
        hosts = sshd.add(*(f"n{n}" for n in range(200)), ProxyJump="gate")
        pool = connect(sshd)
        results = await asyncio.gather(*(run(pool, host, "printf $LAB_HOST") for host in hosts))
        assert tuple(done.stdout for done in results) == hosts
        assert gate.logins() == 1


@pytest.mark.parametrize("way", ["ProxyCommand", "openssh"])
async def test_a_jump_host_that_ssh_logs_in_to_for_each_host_is_not_flooded(sshd, connect, tmp_path, way):
    with Sshd(tmp_path) as gate:
        gate.configure("MaxStartups 10")
        sshd.add("gate", Port=gate.port, IdentityFile=gate.key, UserKnownHostsFile=gate.known_hosts)
        proxy = f"ssh -F {sshd.ssh_config} -W %h:%p gate # %n makes each alias a server of its own"
        route = {"ProxyCommand": proxy} if way == "ProxyCommand" else {}
        hosts = sshd.add(*(f"n{n}" for n in range(16)), **route or {"ProxyJump": "gate"})
        sshd.ssh_config.write_text("KexAlgorithms curve25519-sha256\n" + sshd.ssh_config.read_text())
        pool = connect(sshd, transport="asyncssh" if route else "openssh")
        assert await asyncio.gather(*(run(pool, host) for host in hosts)) == [HELLO] * 16


async def test_cancelling_one_command_leaves_the_shared_login_to_the_others(sshd, connect):
    pool = connect(sshd)
    first, second = (asyncio.create_task(run(pool, "lab")) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    assert await second == HELLO


async def test_a_proxy_command_ends_with_its_login(sshd, connect):
    sshd.add("inner", ProxyCommand=f"ssh -F {sshd.ssh_config} -W %h:%p lab")
    pool = connect(sshd)
    assert await run(pool, "inner") == HELLO
    await pool.aclose()
    await eventually(lambda: open_logins(sshd) == 0)


async def test_a_mended_config_is_seen_without_a_restart(sshd, connect, monkeypatch):
    monkeypatch.setattr(resolver, "_FRESH_FOR", 0)
    pool = connect(sshd)
    with pytest.raises(Unreachable, match="connection refused"):
        await run(pool, "late")
    sshd.add("late")
    assert await run(pool, "late") == HELLO


async def test_what_is_meant_for_a_person_at_a_terminal_is_left_out(sshd, connect, transport, tmp_path):
    sshd.add("lab", RemoteCommand="false", PermitLocalCommand="yes", LocalCommand=f"touch {tmp_path}/ran")
    assert await run(connect(sshd, transport=transport), "lab") == HELLO
    assert not (tmp_path / "ran").exists()


async def test_jump_hosts_in_a_loop_are_refused(sshd, connect):
    sshd.add("a", "b", ProxyJump="c")
    sshd.add("c", ProxyJump="b")
    with pytest.raises(Unreachable, match="loop"):
        await connect(sshd).route("a")


async def test_a_name_never_becomes_an_option_of_ssh(sshd, connect):
    with pytest.raises(Unreachable, match="not a host name"):
        await run(connect(sshd), "-V")


async def test_an_open_control_master_is_borrowed_and_left_open(sshd, connect):
    with tempfile.TemporaryDirectory() as folder:
        sshd.add("lab", ControlPath=f"{folder}/master")
        sshd.add("inner", ProxyJump="lab", IdentityFile=sshd.folder / "host_key")
        with subprocess.Popen([require("ssh"), "-F", sshd.ssh_config, "-MN", "lab"]) as master:
            try:
                wait_until(lambda: sshd.logins() and psutil.Process(master.pid).net_connections("unix"))
                sshd.authorized_keys.write_text("")
                with pytest.raises(Unreachable, match='transport = "openssh"'):
                    await run(connect(sshd), "lab")
                pool = connect(sshd, settings={"lab": HostSettings(transport="openssh")})
                assert await run(pool, "lab") == HELLO
                sshd.authorized_keys.write_text(sshd.host_key)
                assert await run(pool, "inner") == HELLO
                await pool.aclose()
                assert (sshd.logins(), master.poll()) == (2, None)
            finally:
                master.terminate()


@pytest.mark.parametrize(
    "setting", [{"KexAlgorithms": "sntrup761x25519-sha512@openssh.com"}, {"KnownHostsCommand": "/bin/true"}]
)
async def test_what_only_ssh_can_do_suggests_the_transport_that_does_it(sshd, connect, setting):
    sshd.add("lab", **setting)
    with pytest.raises(Unreachable, match='transport = "openssh"'):
        await run(connect(sshd), "lab")
    assert await run(connect(sshd, transport="openssh"), "lab") == HELLO


async def test_an_ansible_host_is_reached_by_its_address_port_user_and_key(sshd, connect, tmp_path):
    require("ansible-inventory")
    key = sshd.key.rename(tmp_path / "key")
    (tmp_path / "hosts").write_text(
        f"app ansible_host=127.0.0.1 ansible_port={sshd.port} ansible_user={sshd.user} ansible_private_key_file={key}"
    )
    sshd.ssh_config.write_text("User no-such-user\n" + sshd.defaults())
    pool = connect(sshd, ansible=[tmp_path / "hosts"])
    assert await pool.route("app") == f"{sshd.user}@127.0.0.1:{sshd.port}"
    assert await run(pool, "app") == HELLO

    sshd.ssh_config.write_text("KnownHostsCommand /bin/true\n" + sshd.defaults())
    with pytest.raises(Unreachable, match=r'^app \(127.0.0.1:.*transport = "openssh"'):
        await run(connect(sshd, ansible=[tmp_path / "hosts"]), "app")
    pool = connect(sshd, ansible=[tmp_path / "hosts"], settings={"app": HostSettings(transport="openssh")})
    assert await run(pool, "app") == HELLO
