"""A change runs once, and its true outcome survives whatever happens to the link or to getssh."""

import asyncio
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from tests.lab.programs import require
from tests.lab.shell import in_session, new_step, offer_only, open_shell, sleeping, unique_sleep, until
from tests.lab.sshd import found_under
from tools.shell.command import Command
from tools.step import Mark


class Gated:
    """A command that counts its runs, and waits halfway until it is released."""

    def __init__(self, folder):
        self._runs, self._gate = folder / "runs", folder / "gate"
        wait = f"until [ -e {self._gate} ]; do sleep 0.05; done"
        self.command = Command(f"echo >> {self._runs}; echo before; {wait}; echo after; exit 4", 300)

    @property
    def runs(self):
        return len(self._runs.read_text()) if self._runs.exists() else 0

    def release(self):
        self._gate.touch()


COMPLETED = ("failed", 4, "before\nafter\n")


@pytest.fixture
def gated(tmp_path):
    gated = Gated(tmp_path)
    yield gated
    gated.release()


def outcome(result):
    return result.status, result.exit, result.output


def receipt(step):
    return Path(step.marks[-1].data["path"])


def rebooted(step):
    return replace(step, marks=[replace(mark, data={**mark.data, "boot": "an-earlier-boot"}) for mark in step.marks])


async def abandon(shell, command, host="lab"):
    """Start a change and let go of it once it has printed something, as a crash would."""
    step = new_step(changes=True)
    task = asyncio.create_task(shell.run(host, command, step))
    await until(lambda: step.shown)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
    return step


async def crash_at_the_mark(shell, command):
    step = new_step(changes=True)

    def save_and_die(mark):
        step.marks.append(mark)
        raise OSError("no space")

    with pytest.raises(OSError, match="no space"):
        await shell.run("lab", command, replace(step, save_mark=save_and_die))
    return step


async def test_detached_and_attached_commands_have_the_same_surroundings(shell):
    look = "pwd; umask; ulimit -a; echo $0 $-; trap; env | grep -v ^SHLVL | sort; ls /dev/fd/; "
    look += "grep -E '^Sig(Ign|Blk)' /proc/self/status"
    for host in "lab", "local":
        attached = await shell.run(host, Command(look, 60), new_step())
        detached = await shell.run(host, Command(look, 60), new_step(changes=True))
        assert detached.output == attached.output
        assert "gs_" not in detached.output


async def test_the_receipt_is_private_marked_first_and_removed_when_forgotten(shell, sshd, gated):
    gated.release()
    step, runs_at_mark = new_step(changes=True), []
    step.save_mark = lambda mark: (time.sleep(0.2), runs_at_mark.append(gated.runs))
    assert outcome(await shell.run("lab", gated.command, step)) == COMPLETED
    assert runs_at_mark == [0]
    assert step.marks[0].data["boot"] == await shell.boot_id("lab")
    assert step.id in receipt(step).name
    assert all(path.stat().st_mode & 0o077 == 0 for path in found_under(sshd.home, "*"))
    await shell.forget(step)
    assert not list(receipt(step).parent.iterdir())


async def test_a_default_acl_on_the_home_folder_does_not_open_a_receipt(shell, sshd):
    subprocess.run([require("setfacl"), "-d", "-m", "u:nobody:rwx", sshd.home], check=True)
    step = new_step(changes=True)
    await shell.run("lab", Command("true", 60), step)
    assert [path.stat().st_mode & 0o077 for path in (receipt(step), receipt(step).parent)] == [0, 0]


async def test_a_second_start_runs_nothing(shell, gated):
    step = new_step(changes=True)
    both = asyncio.gather(shell.run("lab", gated.command, step), shell.run("lab", gated.command, step))
    await until(lambda: len(step.marks) == 2)
    gated.release()
    results = [*await both, await shell.run("lab", gated.command, step)]
    assert [outcome(result) for result in results] == [COMPLETED] * 3
    assert gated.runs == 1


async def test_a_receipt_that_is_only_half_made_still_bars_a_second_start(shell, gated):
    gated.release()
    step = await crash_at_the_mark(shell, gated.command)
    shutil.rmtree(receipt(step))
    receipt(step).mkdir()
    assert (await shell.run("lab", gated.command, step)).status == "unknown"
    assert gated.runs == 0


async def test_parts_and_aliases_of_one_machine_have_receipts_of_their_own(shell, sshd, gated):
    sshd.add("twin")
    gated.release()
    step = new_step(changes=True)
    for host, part in ("lab", "run"), ("lab", "revert"), ("twin", "run"):
        await shell.run(host, gated.command, step, part=part)
    await shell.run("lab", gated.command, step, part="check", detached=False)
    assert (gated.runs, len(step.marks)) == (4, 3)
    assert outcome(await shell.recover("lab", step, part="revert")) == COMPLETED
    assert (await shell.recover("twin", step, part="revert")).status == "not_started"


@pytest.mark.parametrize("fault", ["cut", "silence", "outage", "sshd restart"])
async def test_a_change_is_followed_across_a_lost_link(shell, sshd, gated, fault):
    with sshd.relay("flaky", ServerAliveInterval=1, ServerAliveCountMax=2) as relay:
        step = new_step(changes=True)
        task = asyncio.create_task(shell.run("flaky", gated.command, step))
        await until(lambda: step.shown)
        if fault == "sshd restart":
            sshd.drop_connections()
            sshd.restart()
        elif fault == "silence":
            relay.silence()
        else:
            relay.cut(stay_down=fault == "outage")
            asyncio.get_running_loop().call_later(1, relay.restore)
        gated.release()
        assert outcome(await task) == COMPLETED
    assert ("".join(step.shown), gated.runs) == ("before\nafter\n", 1)


async def test_a_host_that_stays_away_is_unknown_until_it_is_back(shell, sshd, gated):
    with sshd.relay("flaky") as relay:
        step = new_step(changes=True)
        task = asyncio.create_task(shell.run("flaky", replace(gated.command, reconnect=0.5), step))
        await until(lambda: step.shown)
        relay.cut(stay_down=True)
        assert outcome(await task) == ("unknown", None, "before\n")
        assert (await shell.recover("flaky", step)).status == "unknown"
        relay.restore()
        await shell.forget(step)
        gated.release()
        assert outcome(await shell.recover("flaky", step)) == COMPLETED


@pytest.mark.parametrize("host", ["lab", "local"])
async def test_recovery_follows_a_change_that_is_still_running(sshd, tmp_path, gated, host):
    async with open_shell(sshd, tmp_path / "outputs") as shell:
        step = await abandon(shell, gated.command, host)
    step.shown.clear()
    async with open_shell(sshd, tmp_path / "outputs") as shell:
        task = asyncio.create_task(shell.recover(host, step))
        await until(lambda: step.shown)
        gated.release()
        assert outcome(await task) == COMPLETED
        assert outcome(await shell.recover(host, rebooted(step))) == COMPLETED
        await shell.forget(step)
    assert (gated.runs, receipt(step).exists()) == (1, False)


async def test_a_recovered_change_can_be_cancelled(shell):
    sleep = unique_sleep()
    step = await abandon(shell, Command(f"echo up; {sleep}", 300))
    step.stop.set()
    assert (await shell.recover("lab", step)).status == "cancelled"
    assert not sleeping(sleep)


async def test_the_timeout_holds_with_getssh_gone(shell):
    sleep = unique_sleep()
    step = await abandon(shell, Command(f"{sleep} & echo up; wait", 2))
    await until(lambda: "stopped" in (receipt(step) / "events").read_text())
    assert not sleeping(sleep)
    assert outcome(await shell.recover("lab", step)) == ("timeout", None, "up\n")


async def test_a_launch_that_never_arrived_is_not_started_and_stays_barred(shell, gated):
    gated.release()
    step = await crash_at_the_mark(shell, gated.command)
    for _ in range(2):
        assert (await shell.recover("lab", step)).status == "not_started"
        await shell.forget(step)
    assert (await shell.run("lab", gated.command, step)).status == "not_started"
    assert gated.runs == 0


async def test_without_a_mark_nobody_is_contacted(shell, sshd):
    assert (await shell.recover("lab", new_step(changes=True))).status == "not_started"
    assert sshd.logins() == 0


async def test_what_cannot_be_proved_is_unknown(shell, gated):
    never_launched = await crash_at_the_mark(shell, gated.command)
    assert (await shell.recover("lab", rebooted(never_launched))).status == "unknown"

    step = await abandon(shell, gated.command)
    assert outcome(await shell.recover("lab", rebooted(step))) == ("unknown", None, "before\n")
    (job,) = (line.split()[1] for line in (receipt(step) / "events").read_text().splitlines() if "job" in line)
    os.killpg(int(job), 9)
    assert outcome(await shell.recover("lab", step)) == ("unknown", None, "before\n")
    await shell.forget(step)
    shutil.rmtree(receipt(step))
    assert (await shell.recover("lab", step)).status == "unknown"


async def test_old_receipts_and_backups_expire_unless_in_use(shell):
    step = new_step(changes=True)
    await shell.run("lab", Command("true", 60), step)
    state = receipt(step).parent
    in_use = {"file-pending": ("is.pending", ""), "receipt-running": ("events", f"ready\njob {os.getpid()} 0\n")}
    ages = {"receipt-old": 7.1, "file-old": 7.1, "file-recent": 6.9, "other": 30} | dict.fromkeys(in_use, 8)
    for name, days in ages.items():
        (state / name).mkdir()
        if name in in_use:
            (state / name / in_use[name][0]).write_text(in_use[name][1])
        os.utime(state / name, (time.time() - days * 86400,) * 2)
    await shell.run("lab", Command("true", 60), new_step(changes=True))
    assert {path.name for path in state.iterdir()} & set(ages) == {"file-recent", "other", *in_use}


async def test_a_finished_change_leaves_no_process(shell):
    step = new_step(changes=True)
    await shell.run("lab", Command("true", 300), step)
    (job,) = (int(line.split()[1]) for line in (receipt(step) / "events").read_text().splitlines() if "job" in line)
    await until(lambda: not in_session(job), 20)


async def test_output_past_the_cap_is_dropped_without_harm(shell):
    step = new_step(changes=True)
    result = await shell.run("lab", Command("set -e; seq 3000000; echo done", 120), step)
    assert (result.exit, result.output[:4], result.output[-13:]) == (0, "1\n2\n", "3000000\ndone\n")
    assert "dropped" in result.note
    assert sum(path.stat().st_size for path in receipt(step).iterdir()) < 17 << 20


async def test_a_full_or_read_only_disk_blocks_nothing(accounts_sshd, tmp_path):
    home = accounts_sshd.home_of("root")
    accounts_sshd.ssh("root", f"mount -t tmpfs -o size=256k none {home}")
    async with open_shell(accounts_sshd, tmp_path) as shell:

        async def change(text, timeout=60):
            step = new_step(changes=True)
            return await shell.run("root", Command(text, timeout), step), step

        result, step = await change("cat /dev/zero > big 2>/dev/null; seq 100000 && exit 6")
        assert (result.exit, step.marks[0].data["mode"]) == (6, "detached")
        assert "dropped" in result.note

        result, step = await change("rm big; echo freed")
        assert (*outcome(result), step.marks[0].data["mode"]) == ("ok", 0, "freed\n", "attached")
        assert "attached" in result.note
        assert (await shell.recover("root", step)).status == "unknown"

        assert accounts_sshd.ssh("root", f"mount -o remount,ro {home}").returncode == 0
        sleep = unique_sleep()
        result, _ = await change(sleep, timeout=1)
        assert (result.status, "attached" in result.note, sleeping(sleep)) == ("timeout", True, 0)

        step = new_step(changes=True)
        task = asyncio.create_task(shell.run("root", Command(sleep, 300), step))
        await until(lambda: sleeping(sleep))
        step.stop.set()
        assert ((await task).status, sleeping(sleep)) == ("cancelled", 0)

        await abandon(shell, Command(f"{sleep} & echo up; wait", 2), "root")
        await until(lambda: not sleeping(sleep))


@pytest.mark.parametrize(
    ("events", "status", "exit"),
    [
        ("job 4194000 4194001\nexit 4\ndrained\n", "failed", 4),
        ("job 4194000 4194001\nstopping timeout\nexit 143\ndrained\nstopped\n", "timeout", None),
        ("", "not_started", None),
    ],
)
async def test_a_receipt_and_a_mark_of_the_first_release_are_recovered(shell, tmp_path, events, status, exit):
    folder = tmp_path / "receipt-19cb5c732ad7ef2b-run-9fc369fe70ee"
    folder.mkdir()
    for name, text in {"events": f"ready\n{events}", "output": "said\n", "tail": "", "count": ""}.items():
        (folder / name).write_text(text)
    if not events:
        (folder / "ticket").mkdir()
    launch = {"part": "run", "mode": "detached", "path": str(folder), "boot": await shell.boot_id("local")}
    step = new_step(changes=True)
    step.marks.append(Mark("local", "launch", launch | {"timeout": 1800.0, "sudo": False, "sudo_user": None}))
    assert outcome(await shell.recover("local", step)) == (status, exit, "said\n")


def receipts(sshd):
    return found_under(sshd.home, "receipt-*")


async def test_a_change_that_waits_its_turn_is_made_ready_but_neither_marked_nor_started(shell, sshd, gated):
    await shell.facts("lab")
    step, turn = new_step(changes=True), asyncio.Event()
    gated.release()
    first, second = (
        asyncio.create_task(shell.run("lab", gated.command, step, part=part, after=turn.wait)) for part in "ab"
    )
    await until(lambda: len(found_under(sshd.home, "ticket")) == 2)
    second.cancel()
    await until(lambda: len(receipts(sshd)) == 1)
    assert (step.marks, gated.runs) == ([], 0)
    turn.set()
    assert (outcome(await first), gated.runs, receipts(sshd)) == (COMPLETED, 1, [receipt(step)])


async def test_a_receipt_that_is_withdrawn_while_it_is_being_made_is_removed(shell, sshd, gated, tmp_path):
    programs = offer_only(sshd, {"chmod": "chmod"})
    wait = f": > {tmp_path}/here; until [ -e {tmp_path}/on ]; do sleep 0.02; done"
    (programs / "fallocate").write_text(f"#!/bin/sh\n{wait}\n")
    (programs / "fallocate").chmod(0o755)
    await shell.facts("lab")
    task = asyncio.create_task(shell.run("lab", gated.command, new_step(changes=True), after=asyncio.Event().wait))
    await until((tmp_path / "here").exists)
    task.cancel()
    await shell.boot_id("lab")  # by then the host has closed that channel
    (tmp_path / "on").touch()
    await until(lambda: not receipts(sshd))


@pytest.mark.parametrize("sessions", [1, 2])
async def test_changes_that_wait_their_turn_need_no_second_login_under_max_sessions(shell, sshd, sessions):
    sshd.configure(f"MaxSessions {sessions}")
    await shell.facts("lab")
    step, tasks = new_step(changes=True), []
    for number in range(3):
        after = partial(asyncio.shield, tasks[-1]) if tasks else None
        command = Command(f"echo {number} >> ~/order; cat ~/order", 60)
        tasks.append(asyncio.create_task(shell.run("lab", command, step, part=str(number), after=after)))
    assert ((await tasks[-1]).output, sshd.logins()) == ("0\n1\n2\n", 1)


async def test_a_link_that_is_lost_before_its_turn_costs_a_change_nothing(shell, sshd, gated):
    await shell.facts("lab")
    gated.release()
    turn = asyncio.Event()
    task = asyncio.create_task(shell.run("lab", gated.command, new_step(changes=True), after=turn.wait))
    await until(lambda: found_under(sshd.home, "ticket"))
    sshd.drop_connections()
    await until(lambda: not shell.connections.connected())
    turn.set()
    assert (outcome(await task), gated.runs) == (COMPLETED, 1)
