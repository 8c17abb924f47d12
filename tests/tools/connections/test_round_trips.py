"""What is done ahead, or left out, to spare round trips. `benchmarks/round_trips.py` counts them."""

import asyncio
import logging
import time

import asyncssh
import psutil
import pytest

from tests.lab.sshd import make_key, wait_until
from tests.tools.connections.conftest import HELLO, Running, eventually, run
from tools.connections.ssh.in_process import channels
from tools.connections.ssh.link import LinkUnusable
from tools.connections.terminal import TerminalRequest


def opened(sshd):
    return sshd.log.read_text().count("server_input_channel_open: confirm session")


async def test_a_command_finds_its_channel_open_and_the_spare_holds_no_process(sshd, connect):
    sshd.configure("LogLevel DEBUG1")
    pool = connect(sshd)
    for commands in 1, 2, 3:
        assert await run(pool, "lab") == HELLO
        await eventually(lambda: opened(sshd) == commands + 1)  # noqa: B023
    assert {it.name().partition("-")[0] for it in psutil.Process(sshd.pid).children(recursive=True)} == {"sshd"}


async def test_a_spare_that_stays_unused_is_closed(sshd, connect, monkeypatch):
    monkeypatch.setattr(channels, "IDLE_SECONDS", 0.05)
    sshd.configure("LogLevel DEBUG1", "MaxSessions 2")
    pool = connect(sshd)
    holder = await Running.start(pool, "lab", "cat")
    await eventually(lambda: "channel 1: free" in sshd.log.read_text())
    assert await run(pool, "lab") == HELLO
    assert sshd.logins() == 1
    holder.process.close()


async def test_a_terminal_gets_the_last_of_max_sessions_from_the_spare(sshd, connect):
    sshd.configure("LogLevel DEBUG1", "MaxSessions 2")
    pool, shown = connect(sshd), bytearray()
    holder = await Running.start(pool, "lab", "cat")
    await eventually(lambda: opened(sshd) == 2)
    terminal = await pool.terminal("lab", TerminalRequest("tty", "xterm", (80, 24), shown.extend))
    assert await terminal.wait() == 0
    assert shown.startswith(b"/dev/")
    holder.process.close()


async def test_a_server_with_no_room_for_a_spare_is_not_asked_with_each_command(sshd, connect):
    sshd.configure("LogLevel DEBUG1", "MaxSessions 1")
    pool = connect(sshd)
    for commands in 1, 2, 3:
        command = await Running.start(pool, "lab", "cat")
        await eventually(lambda: "no more sessions" in sshd.log.read_text())
        await asyncio.sleep(0.05)
        command.process.write_eof()
        assert await command.process.wait() == 0
        await eventually(lambda: sshd.log.read_text().count("channel 0: free") == commands)  # noqa: B023
    assert sshd.log.read_text().count("no more sessions") == 1


@pytest.mark.parametrize("confirmation", ["read", "unread"])
async def test_a_link_that_is_cut_under_its_spare_is_replaced(sshd, connect, confirmation):
    sshd.configure("LogLevel DEBUG1")
    with sshd.relay("flaky") as relay:
        pool = connect(sshd)
        await run(pool, "flaky")
        [link] = pool._links.values()
        await eventually(lambda: any(spare.is_open for spare in link._channels._spares))
        if confirmation == "unread":
            link._channels.take()
            link._channels.open_ahead()
            await asyncio.sleep(0)
            wait_until(lambda: opened(sshd) == 3)
            time.sleep(0.1)  # for it to cross the relay
        relay.cut()  # not yet noticed, as the loop has had no turn
        assert await run(pool, "flaky") == HELLO


async def test_a_link_that_has_just_closed_gives_no_channel(sshd, connect):
    pool = connect(sshd)
    await run(pool, "lab")
    [link] = pool._links.values()
    link._channels.close()
    link.connection.abort()
    link._channels.open_ahead()
    assert not await link.reserve_channel()
    with pytest.raises(LinkUnusable):
        await link.terminal(TerminalRequest("tty", "xterm", (80, 24), print))
    assert await run(pool, "lab") == HELLO


@pytest.mark.parametrize(("kind", "queries"), [("ed25519", 0), ("rsa", 1)])
async def test_a_key_that_is_at_hand_signs_without_a_query(sshd, connect, tmp_path, kind, queries):
    sshd.configure("LogLevel VERBOSE")
    make_key(tmp_path / "unwanted")
    sshd.authorized_keys.write_text(make_key(tmp_path / "key", kind))
    sshd.add("lab", IdentityFile=f"{tmp_path}/unwanted\n  IdentityFile {tmp_path}/key")
    pool = connect(sshd)
    assert await run(pool, "lab") == await run(pool, "lab", fresh=True) == HELLO
    log = sshd.log.read_text()
    assert (log.count("Postponed publickey"), log.count("Failed publickey")) == (queries, 2)


async def test_a_login_begins_before_the_service_is_granted(sshd, connect, caplog):
    caplog.set_level(logging.DEBUG, "asyncssh")
    asyncssh.set_debug_level(3)
    try:
        with sshd.relay("slow") as relay:
            relay.delay = 0.1
            assert await run(connect(sshd), "slow") == HELLO
    finally:
        asyncssh.set_debug_level(1)
    assert caplog.text.index("Sent MSG_USERAUTH_REQUEST") < caplog.text.index("Received MSG_SERVICE_ACCEPT")
