"""One change a file, whoever makes it."""

import asyncio
import os
import signal
import time

from tests.lab.bench import PORT, abandon, open_bench, statuses
from tests.lab.shell import new_step, until
from tests.lab.sshd import found_under
from tools.builtin.files.edit_file import EditFile
from tools.builtin.files.write_file import WriteFile


def claims(file):
    return list(file.parent.glob(".getssh-lock.*"))


def held_until(gate):
    return f"echo >{gate}; while [ -s {gate} ]; do sleep 0.1; done"


async def test_of_edits_at_once_each_is_made_or_refused(bench, file):
    for _ in range(4):
        file.write_text("a=0\nb=0\nc=0\n")
        plans = [await bench.prepare(EditFile, path=str(file), old=f"{name}=0", new=f"{name}=1") for name in "abc"]
        results = await asyncio.gather(*(bench.execute(EditFile, plan) for plan in plans))
        made = [result.status == "ok" for (result,) in results]
        assert made == [f"{name}=1" in file.read_text() for name in "abc"] and sum(made) == 1
        assert list(file.parent.iterdir()) == [file]


async def test_an_edit_inside_another_accounts_transaction_waits_or_is_refused(accounts_sshd, tmp_path):
    home = accounts_sshd.home_of("plain")
    file, gate, other = home / "app.conf", accounts_sshd.scratch / "gate", home / "other.conf"
    accounts_sshd.ssh("plain", "echo port=80 >app.conf")
    first = {"hosts": "root", "path": str(file), "old": "80", "new": "broken", "validate": f"{held_until(gate)}; false"}
    async with open_bench(accounts_sshd, tmp_path) as bench:
        transaction = asyncio.create_task(bench.run(EditFile, **first))
        await until(gate.exists)
        second = {"hosts": "plain", "path": str(file), "old": "port", "new": "listen", "validate": "false"}
        same = {"hosts": "plain", "path": str(file), "content": "port=broken\n"}
        for (result,) in await asyncio.gather(bench.run(EditFile, **second), bench.run(WriteFile, **same)):
            assert result.status == "failed" and "Another getssh is changing this file" in result.note
        assert statuses(await bench.run(WriteFile, hosts="plain", path=str(other), content="x")) == ["ok"]

        waiting = asyncio.create_task(bench.execute(EditFile, await bench.prepare(EditFile, **second)))
        gate.write_text("")
        assert statuses(await transaction) == ["reverted"]
        assert "changed after the diff" in (await waiting)[0].note
    assert file.read_text() == "port=80\n" and not claims(file)


async def test_a_dead_holders_lock_is_recovered(bench, sshd, file, log):
    task = asyncio.create_task(bench.run(EditFile, path=str(file), **PORT, check=f"echo >>{log}; false"))
    await until(log.read_text)
    await abandon(task)
    (timer,) = found_under(sshd.home, "file-*/timer")
    os.kill(int(timer.read_text()), signal.SIGKILL)
    (dead,) = claims(file)
    start, lock, key, machine, boot, pid, birth, change = dead.name.split(".")
    our_birth = open("/proc/self/stat").read().rpartition(") ")[2].split()[19]  # noqa: SIM115, PTH123
    reused_id = (machine, boot, os.getpid(), birth)
    earlier_boot = (machine, "earlier", os.getpid(), our_birth)
    silent_elsewhere = ("elsewhere", boot, pid, birth)
    for holder in reused_id, earlier_boot, silent_elsewhere:
        claim = dead.with_name(".".join(map(str, (start, lock, key, *holder, change))))
        claim.touch()
    os.utime(claim, (time.time() - 120,) * 2)
    assert statuses(await bench.run(EditFile, path=str(file), old="81", new="82")) == ["ok"]
    assert not claims(file)


async def test_recovery_does_not_take_anothers_unconfirmed_edit_for_its_own(bench, file, log):
    def crash(mark):
        step.marks.append(mark)
        raise OSError("killed")

    step = new_step(changes=True)
    step.save_mark = crash
    await asyncio.gather(bench.run(EditFile, step, path=str(file), **PORT), return_exceptions=True)
    theirs = asyncio.create_task(bench.run(EditFile, path=str(file), **PORT, validate=f"{held_until(log)}; false"))
    await until(log.read_text)
    assert statuses(await bench.recover(EditFile, step, path=str(file), **PORT)) == ["unknown"]
    log.write_text("")
    assert statuses(await theirs) == ["reverted"]
    assert statuses(await bench.recover(EditFile, step, path=str(file), **PORT)) == ["not_started"]


async def test_a_write_stays_ok_when_another_follows_it_before_recovery(bench, file):
    step = new_step(changes=True)
    await bench.run(EditFile, step, path=str(file), **PORT)
    del step.marks[1:]
    await bench.run(EditFile, path=str(file), old="81", new="80")
    (result,) = await bench.recover(EditFile, step, path=str(file), **PORT)
    assert result.status == "ok" and "has changed since" in result.note
