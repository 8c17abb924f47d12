import asyncio
import json
import os
import secrets
import signal
import subprocess
import threading

import pytest

from tests.lab.bench import PORT, abandon, open_bench, statuses
from tests.lab.nginx import Nginx
from tests.lab.programs import GETSSH
from tests.lab.provider_server import call
from tests.lab.shell import new_step, running, until
from tests.lab.sshd import found_under, wait_until
from tools.builtin.files.edit_file import EditFile
from tools.builtin.files.write_file import WriteFile


def noting(name, file, log):
    """A command that notes that it ran, and what the file then held."""
    return f'echo {name} "$(cat {file})" >>{log}'


async def test_the_commands_run_in_order_and_the_check_over_a_new_login(bench, sshd, file, log):
    commands = {name: noting(name, file, log) for name in ("validate", "reload", "check")}
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, **commands)) == ["ok"]
    assert log.read_text() == "validate port=81\nreload port=81\ncheck port=81\n"
    assert sshd.logins() == 2
    await until(lambda: not running(f"{sshd.home}/"))
    assert file.read_text() == "port=81\n"


@pytest.mark.parametrize(("failing", "reloads"), [("validate", []), ("reload", [81, 80]), ("check", [81, 80])])
async def test_a_failure_restores_the_file_and_reloads_only_what_was_loaded(bench, file, log, failing, reloads):
    commands = {"validate": "true", "reload": noting("reload", file, log), "check": "true"}
    commands[failing] += f"; echo why; grep -q 80 {file} || exit 7"
    (result,) = await bench.run(EditFile, path=str(file), **PORT, **commands, wait=2)
    assert (result.status, result.exit, file.read_text()) == ("reverted", 7, "port=80\n")
    assert f"[{failing}]\nwhy\n" in result.output and f"`{failing}` failed (exit 7)" in result.note
    assert log.read_text() == "".join(f"reload port={port}\n" for port in reloads)


async def test_a_created_file_is_removed_again(bench, tmp_path):
    assert statuses(await bench.run(WriteFile, path=f"{tmp_path}/new", content="x", validate="false")) == ["reverted"]
    assert not list(tmp_path.iterdir())


async def test_a_revert_leaves_somebody_elses_change_alone(bench, file):
    (result,) = await bench.run(EditFile, path=str(file), **PORT, validate=f"echo theirs >{file}; false")
    assert (result.status, file.read_text()) == ("failed", "theirs\n") and "left alone" in result.note


@pytest.mark.parametrize(("theirs", "status"), [("port=80", "failed"), ("port=99", "unknown")])
async def test_a_file_that_something_else_replaces_before_the_check_is_not_confirmed(bench, file, theirs, status):
    arguments, step = {"path": str(file), **PORT, "validate": f"echo {theirs} >{file}"}, new_step(changes=True)
    (result,) = await bench.run(EditFile, step, **arguments)
    assert (result.status, file.read_text()) == (status, f"{theirs}\n") and "Something else changed" in result.note
    assert statuses(await bench.recover(EditFile, step, **arguments)) == [status]


async def test_no_command_finds_itself_or_another_in_the_process_list(bench, file, log):
    word = secrets.token_hex(8)
    look = f"pgrep -f {word} >>{log}; echo looked >>{log}"
    commands = {"validate": look, "reload": look, "check": f"pgrep -f {word}"}
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, **commands, wait=0)) == ["reverted"]
    assert log.read_text() == "looked\n" * 3


async def test_a_clock_that_jumps_expires_no_backup_in_use(bench, sshd, file):
    jump = f"touch -d '9 days ago' {sshd.home}/.local/state/getssh/steps/file-*"
    (result,) = await bench.run(EditFile, path=str(file), **PORT, validate=jump, reload=jump, check="false", wait=0)
    assert (result.status, file.read_text()) == ("reverted", "port=80\n")


async def test_a_reverted_file_is_newer_than_the_one_that_was_loaded(bench, file, log):
    os.utime(file, (0, 0))
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, validate=f"touch {log}; false")) == ["reverted"]
    assert file.stat().st_mtime_ns >= log.stat().st_mtime_ns


async def test_it_is_a_failure_if_the_old_file_does_not_load(bench, file):
    reload = f"grep -q 81 {file} || sleep 300"
    (result,) = await bench.run(EditFile, path=str(file), **PORT, reload=reload, check="false", wait=0, timeout=2)
    assert (result.status, file.read_text()) == ("failed", "port=80\n") and "reloading it failed" in result.note


async def test_the_wait_starts_only_after_a_slow_command(bench, file):
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, validate="sleep 8", wait=1)) == ["ok"]


async def test_a_timeout_or_a_cancel_restores_the_file(bench, file, log):
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, validate="sleep 300", timeout=1)) == ["reverted"]
    step = new_step(changes=True)
    task = asyncio.create_task(bench.run(EditFile, step, path=str(file), **PORT, check=f"echo >>{log}; false"))
    await until(log.read_text)
    step.stop.set()
    assert statuses(await task) == ["reverted"] and file.read_text() == "port=80\n"


async def test_a_stopped_command_that_handed_its_work_on_is_not_said_to_have_ended(bench, file):
    step = new_step(changes=True)
    step.hands_off = lambda command: "docker" if command == "sleep 300" else ""
    (result,) = await bench.run(EditFile, step, path=str(file), **PORT, validate="sleep 300", timeout=1)
    assert result.status == "reverted" and "unknown" in result.note and "docker" in result.note


async def test_on_many_hosts_it_stops_at_the_first_failure(bench, homes):
    results = await bench.run(EditFile, hosts="web*", path="~/app.conf", **PORT, validate="[ $LAB_HOST != web3 ]")
    assert statuses(results) == ["ok", "ok", "reverted", "not_started"]
    assert [path.read_text()[5:7] for path in homes.values()] == ["81", "81", "80", "80"]


async def test_recovery_follows_the_timer_and_starts_nothing(bench, homes, log):
    check = f"[ $LAB_HOST = web1 ] || {{ echo >>{log}; false; }}"
    arguments = {"hosts": "web[1-3]", "path": "~/app.conf", **PORT, "check": check, "wait": 1}
    step = new_step(changes=True)
    task = asyncio.create_task(bench.run(EditFile, step, **arguments))
    await until(log.read_text)
    await abandon(task)
    assert statuses(await bench.recover(EditFile, step, **arguments)) == ["ok", "reverted", "not_started"]
    assert [path.read_text()[5:7] for path in homes.values()] == ["81", "80", "80", "80"]


async def test_a_change_whose_timer_died_is_unknown(bench, sshd, file, log):
    arguments = {"path": str(file), **PORT, "check": f"echo >>{log}; false"}
    step = new_step(changes=True)
    task = asyncio.create_task(bench.run(EditFile, step, **arguments))
    await until(log.read_text)
    await abandon(task)
    (timer,) = found_under(sshd.home, "file-*/timer")
    os.kill(int(timer.read_text()), signal.SIGKILL)
    (result,) = await bench.recover(EditFile, step, **arguments)
    assert (result.status, file.read_text()) == ("unknown", "port=81\n") and "timer is gone" in result.note


async def test_a_command_that_kills_the_timer_is_still_reverted(bench, sshd, file):
    validate = f'kill -KILL "$(find {sshd.home} -name timer -exec cat {{}} +)"; false'
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, validate=validate)) == ["reverted"]


async def test_a_broken_nginx_conf_is_restored_and_nginx_never_stops_serving(bench, tmp_path_factory):
    answers, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.02):
            answers.append(nginx.get())

    with Nginx(tmp_path_factory.mktemp("nginx")) as nginx:
        before, pid = nginx.config.read_text(), nginx.pid
        edit = {"path": str(nginx.config), "old": "return 200 one;", "check": nginx.curl}
        edit |= {"validate": f"{nginx.command} -t", "reload": f"{nginx.command} -s reload"}
        client = asyncio.create_task(asyncio.to_thread(keep_asking))
        try:
            (broken,) = await bench.run(EditFile, **edit, new="retrun 200 two;")
            assert broken.status == "reverted" and 'unknown directive "retrun"' in broken.output
            assert nginx.config.read_text() == before and set(answers) == {"one"}
            assert statuses(await bench.run(EditFile, **edit, new="return 200 two;")) == ["ok"]
            await until(lambda: answers[-1] == "two")
        finally:
            done.set()
            await client
        assert nginx.pid == pid

        edit |= {"old": "return 200 two;", "check": f"{nginx.curl} | grep healthy"}
        assert statuses(await bench.run(EditFile, **edit, new="return 503 down;", wait=2)) == ["reverted"]
        await until(lambda: nginx.get() == "two")


def lockout(sshd):
    return {
        "path": str(sshd.sshd_config),
        "old": "UsePAM no",
        "new": "UsePAM no\nPubkeyAuthentication no",
        "reload": f"kill -HUP {sshd.pid}",
        "wait": 2,
    }


async def test_a_lockout_is_noticed_with_no_check_given_and_without_hammering_sshd(bench, sshd):
    before = sshd.sshd_config.read_text()
    (result,) = await bench.run(EditFile, **lockout(sshd) | {"wait": 600})
    assert result.status == "reverted" and "new login" in result.note
    assert sshd.sshd_config.read_text() == before
    await until(lambda: sshd.ssh("lab", "true").returncode == 0)


async def test_a_lockout_with_no_link_left_is_undone_by_the_host_alone(sshd, tmp_path):
    before, step = sshd.sshd_config.read_text(), new_step(changes=True)
    with sshd.relay("lab") as relay:
        sshd.add("console")
        step.on_progress = lambda host, state: state == "checking" and relay.cut(stay_down=True)
        async with open_bench(sshd, tmp_path) as bench:
            task = asyncio.create_task(bench.run(EditFile, step, **lockout(sshd) | {"wait": 4}))
            await until(lambda: sshd.log.read_text().count("Server listening") == 2)
            assert "Permission denied" in (await asyncio.to_thread(sshd.ssh, "console", "true")).stderr
            await until(lambda: sshd.log.read_text().count("Server listening") == 3)
            assert sshd.sshd_config.read_text() == before
            relay.restore()
            assert statuses(await task) == ["reverted"]


def test_a_change_undoes_itself_when_getssh_is_killed_halfway(provider_server, home, sshd, file, log):
    reload = noting("reload", file, log) + "; sleep 1"
    edit = call("edit_file", hosts=["lab"], path=str(file), **PORT, why="test", reload=reload, check="false", wait=2)
    provider_server.configure(home)
    provider_server.script(edit, "Noted.")
    run = [GETSSH, "run", "--json", "-F", sshd.ssh_config]
    with subprocess.Popen(
        [*run, "--allow", "all", "go"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as getssh:
        wait_until(log.read_text)
        getssh.kill()
    wait_until(lambda: log.read_text() == "reload port=81\nreload port=80\n")
    assert file.read_text() == "port=80\n"

    resumed = subprocess.run([*run, "--resume", "last", "and?"], stdin=subprocess.DEVNULL, capture_output=True)
    events = map(json.loads, resumed.stdout.splitlines())
    assert [event["status"] for event in events if event["type"] == "result"] == ["reverted"]
    assert log.read_text().count("reload") == 2
