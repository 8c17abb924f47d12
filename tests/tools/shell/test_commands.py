"""Commands against a real sshd and on `local`."""

import asyncio
import hashlib
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.accounts import SHELLS
from tests.lab.programs import require
from tests.lab.shell import UTILITIES, new_step, offer_only, open_shell, running, sleeping, unique_sleep, until
from tools.hosts.inventory import HostSettings
from tools.output import spool
from tools.shell import scripts
from tools.shell.command import Command

AWKWARD = """n=2; if true; then echo "$n!"; fi
printf '%s\\n' 'it'\\''s' "a\\\\b" '$HOME `id` \\n' 你好 "tab\there"
cat <<'END'
  "kept" \\
END
exit 3"""
AWKWARD_OUTPUT = '2!\nit\'s\na\\b\n$HOME `id` \\n\n你好\ntab\there\n  "kept" \\\n'


async def run(shell, text, *, host="lab", changes=False, timeout=60, **command):
    return await shell.run(host, Command(text, timeout, **command), new_step(changes=changes))


@pytest.mark.parametrize("host", ["lab", "local"])
async def test_a_command_gives_its_status_and_both_streams_in_order(shell, host, changes):
    step = new_step(changes=changes)
    result = await shell.run(host, Command("echo 1; echo 2 >&2; [[ -n $BASH ]] && printf 3; exit 7", 60), step)
    assert (result.status, result.exit, result.output, result.note) == ("failed", 7, "1\n2\n3", "")
    assert "".join(step.shown) == "1\n2\n3"
    assert (await run(shell, "kill -9 $$", host=host, changes=changes)).exit == 137
    assert (await run(shell, "trap 'kill 0' EXIT", host=host, changes=changes)).status == "failed"


async def test_no_login_shell_reparses_the_command_or_adds_its_noise(accounts_sshd, tmp_path):
    noise = "echo Welcome; sh -c 'printf grumble >&2'\n"
    for account, name in [("bash", ".bashrc"), ("zsh", ".zshenv"), ("tcsh", ".tcshrc")]:
        (accounts_sshd.home_of(account) / name).write_text(noise)
    accounts_sshd.ssh("fish", "mkdir -p .config/fish; echo 'echo Welcome' > .config/fish/config.fish")
    assert "Welcome" in accounts_sshd.ssh("bash", "true").stdout
    async with open_shell(accounts_sshd, tmp_path) as shell:
        for host in SHELLS:
            for changes in False, True:
                result = await run(shell, AWKWARD, host=host, changes=changes)
                assert (host, result.exit, result.output) == (host, 3, AWKWARD_OUTPUT)
            raw = await shell.script(host, Command("printf out; printf err >&2", 60), limit=100)
            assert (raw.stdout, raw.stderr) == (b"out", b"err")


async def test_nothing_waits_for_input_or_a_pager(shell, changes):
    result = await run(shell, "printf 'Go on? '; read a; echo \"got:$a\"; tty; echo $GIT_PAGER $PAGER", changes=changes)
    assert result.output == "Go on? got:\nnot a tty\ncat cat\n"


async def test_git_log_returns_though_git_is_set_to_page(shell, tmp_path):
    git = f"{require('git')} -C {tmp_path} -c user.name=a -c user.email=a@example.com -c core.pager='sleep 600'"
    await run(shell, f'{git} init -q && {git} commit -q --allow-empty -m "$(seq 200)"')
    result = await run(shell, f"{git} --paginate log --format=%B")
    assert (result.status, result.output.split()) == ("ok", [str(number) for number in range(1, 201)])


async def test_git_status_does_not_rewrite_the_index(shell, tmp_path):
    git = f"cd {tmp_path} && {require('git')}"
    await run(shell, f"{git} init -q && touch file && git add file && touch -t 200101010000 file")
    index = (tmp_path / ".git/index").read_bytes()
    assert (await run(shell, f"{git} status")).status == "ok"
    assert (tmp_path / ".git/index").read_bytes() == index


async def test_a_daemon_neither_holds_up_the_result_nor_is_ended(shell, changes):
    sleep = unique_sleep()
    result = await run(shell, f"{sleep} & echo started", changes=changes)
    try:
        assert (result.status, result.output) == ("ok", "started\n")
        await run(shell, "true")
        assert sleeping(sleep) == 1
    finally:
        for process in running(sleep):
            process.kill()


async def test_output_streams_and_a_timeout_keeps_it(shell, changes, tmp_path):
    log = tmp_path / "a.log"
    log.write_text("first\n")
    result = await run(shell, f"tail -f {log}", timeout=2, changes=changes)
    assert (result.status, result.exit, result.output) == ("timeout", None, "first\n")
    assert "were ended" in result.note
    assert not running(str(log))


@pytest.mark.parametrize("host", ["lab", "local"])
async def test_a_cancel_ends_orphans_and_other_process_groups_too(shell, host, changes):
    sleep, step = unique_sleep(), new_step(changes=changes)
    command = Command(f"echo begun; ({sleep} &); set -m; {sleep} | {sleep}", 300)
    task = asyncio.create_task(shell.run(host, command, step))
    await until(lambda: sleeping(sleep) == 3 and step.shown)
    step.stop.set()
    result = await task
    assert (result.status, result.output.splitlines()[0]) == ("cancelled", "begun")
    assert not sleeping(sleep)


async def test_a_read_that_ignores_term_is_killed(shell):
    sleep = unique_sleep()
    result = await run(shell, f"trap '' TERM; {sleep}", timeout=1)
    assert result.status == "timeout"
    assert not sleeping(sleep)


async def test_a_cancelled_change_gets_time_to_clean_up(shell):
    step = new_step(changes=True)
    command = Command("trap 'sleep 3; echo tidied; exit 5' TERM; echo ready; sleep 300 & wait", 300)
    task = asyncio.create_task(shell.run("lab", command, step))
    await until(lambda: step.shown)
    step.stop.set()
    result = await task
    assert (result.status, result.exit, result.output) == ("cancelled", 5, "ready\ntidied\n")


async def test_a_read_ends_with_its_link_and_leaves_nothing(shell, sshd):
    sleep = unique_sleep()
    with sshd.relay("flaky") as relay:
        task = asyncio.create_task(run(shell, sleep, host="flaky", timeout=300))
        await until(lambda: sleeping(sleep))
        relay.cut()
        assert (await task).status == "unknown"
        await until(lambda: not sleeping(sleep))
    assert not list(sshd.home.iterdir())


async def test_a_stop_that_the_host_never_confirms_says_so(shell, sshd, monkeypatch):
    monkeypatch.setattr("tools.shell.attached.STOP_SLACK", 0)
    with sshd.relay("flaky") as relay:
        step = new_step()
        task = asyncio.create_task(shell.run("flaky", Command("echo up; sleep 300", 300), step))
        await until(lambda: step.shown)
        relay.silence()
        step.stop.set()
        result = await task
    assert (result.status, result.output) == ("cancelled", "up\n")
    assert "did not confirm" in result.note


async def test_a_dead_host_is_unreachable_and_a_cancel_does_not_wait_for_one(shell, sshd):
    with sshd.relay("silent") as relay:
        relay.silence(stay_down=True)
        assert (await run(shell, "true", host="nowhere", changes=True)).status == "unreachable"
        step = new_step(changes=True)
        asyncio.get_running_loop().call_later(0.2, step.stop.set)
        result = await shell.run("silent", Command("true", 300), step)
        assert result.status == "not_started", result.note
        assert not step.marks


async def test_bytes_that_are_not_text_keep_the_connection(shell, sshd):
    result = await run(shell, "printf 'caf\\351\\n'; head -c 4096 /bin/sh")
    assert result.output.startswith("caf\ufffd\n[binary data, about ")
    assert len(result.output) < 500
    assert (await run(shell, "echo fine")).output == "fine\n"
    assert sshd.logins() == 1


async def test_a_hosts_encoding_decodes_its_output(sshd, tmp_path):
    (tmp_path / "app.log").write_bytes("磁盘已满\n".encode("gbk") * 30_000)
    step = new_step()
    async with open_shell(sshd, tmp_path / "outputs", settings={"lab": HostSettings(encoding="gbk")}) as shell:
        await shell.run("lab", Command(f"cat {tmp_path}/app.log", 60), step)
    assert spool.read(tmp_path / "outputs", step.id, "lab") == "磁盘已满\n" * 30_000


async def test_input_arrives_byte_for_byte(shell, changes):
    data = random.Random(1).randbytes(3 << 20) + b"\\c\0001\\\n\n"
    result = await run(shell, "cksum", stdin=data, changes=changes)
    assert result.output == subprocess.run(["cksum"], input=data, capture_output=True, check=True).stdout.decode()
    assert (await run(shell, "true", stdin=data, changes=changes)).status == "ok"


async def test_input_reaches_a_change_under_dash_with_no_setsid(sshd, shell):
    offer_only(sshd, {"sh": "dash"})
    sshd.add("lab", env={"LC_ALL": "C.UTF-8"})
    assert (await run(shell, "cat; echo $LC_ALL", stdin=b"kept\n", changes=True)).output == "kept\nC.UTF-8\n"


async def test_the_longest_command_runs(shell, changes):
    result = await run(shell, "echo " + "''" * 49_990 + "ok", changes=changes)
    assert result.output == "ok\n"


async def test_a_script_is_raw_and_bounded(shell):
    data = bytes(range(256)) + b"DB_PASSWORD=fake-pw-123\n"
    assert (await shell.script("lab", Command("cat", 60, stdin=data), limit=len(data))).stdout == data
    flood = await shell.script("lab", Command("yes", 60), limit=1000)
    assert (flood.status, len(flood.stdout)) == ("failed", 1000)
    assert "limit" in flood.note


async def test_facts_and_the_boot_id_describe_the_host(shell, sshd):
    facts = await shell.facts("lab")
    assert os.uname().release in facts
    assert f"shell: bash; account: {sshd.user}" in facts
    assert await shell.boot_id("lab") == await shell.boot_id("local") != ""
    assert (await shell.facts("nowhere"), await shell.boot_id("nowhere")) == ("", None)
    assert not list(sshd.home.iterdir())


async def test_a_read_brings_the_facts_along_where_they_are_wanted(shell, sshd):
    sshd.configure("LogLevel VERBOSE")
    sshd.add("other")
    shell.wants_facts = {"lab"}.__contains__
    for host, sessions in ("lab", 1), ("other", 3):
        result = await shell.run(host, Command("printf hi; exit 3", 60), new_step())
        assert (result.status, result.exit, result.output, result.note) == ("failed", 3, "hi", "")
        assert f"shell: bash; account: {sshd.user}; time zone" in await shell.facts(host)
        assert sshd.log.read_text().count("Starting session") == sessions


@pytest.mark.parametrize("timeout", [60, 1])
async def test_facts_that_hang_are_ended_and_leave_the_read_its_result(shell, monkeypatch, timeout):
    sleep = unique_sleep()
    monkeypatch.setattr("tools.shell.runner.source", lambda name: f"echo half; {sleep}")
    monkeypatch.setattr("tools.shell.attached._AFTERWORD_TIMEOUT", 0.2 if timeout == 60 else 1.5)
    shell.wants_facts = lambda host: True
    result = await shell.run("local", Command("echo hi", timeout), new_step())
    assert (result.status, result.output, result.note, sleeping(sleep)) == ("ok", "hi\n", "", 0)


GIBIBYTE = """
import asyncio, pathlib, resource, sys
from tests.lab.shell import UTILITIES, new_step, offer_only, open_shell
from tests.lab.sshd import Sshd
from tools.shell import scripts
from tools.shell.runner import Command

async def main(folder):
    with Sshd(folder / "sshd") as sshd:
        async with open_shell(sshd, folder / "outputs") as shell:
            step = new_step()
            step.on_output = lambda host, text: None
            command = Command("echo first; yes 'a line of a log' | head -c 1073741824; echo last", 170)
            print((await shell.run("lab", command, step)).output, end="")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10))

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.long
def test_a_gibibyte_of_output_costs_bounded_memory_and_disk(tmp_path):
    require("sshd")
    # A shell comes between, since a child's peak memory starts from its parent's.
    argv = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", GIBIBYTE, tmp_path]
    done = subprocess.run(argv, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=True)
    *lines, megabytes = done.stdout.splitlines()
    assert (lines[0], lines[-1]) == ("first", "last")
    (gap,) = (line for line in lines if "left out" in line)
    kept = sum(len(line) + 1 for line in lines if line != gap)
    assert abs(int(gap.split()[1].replace(",", "")) + kept - (1 << 30)) < 100
    assert int(megabytes) < 150
    assert sum(path.stat().st_size for path in (tmp_path / "outputs").rglob("*")) < 9 << 20


async def test_a_flood_can_be_cancelled(shell, changes):
    step = new_step(changes=changes)
    task = asyncio.create_task(shell.run("lab", Command("yes flood", 300), step))
    await until(lambda: step.shown)
    step.stop.set()
    assert (await task).status == "cancelled"


@pytest.mark.parametrize("userland", ["busybox", "like macOS"])
async def test_other_userlands(sshd, tmp_path, monkeypatch, userland, changes):
    """BusyBox alone, with no bash; and bash as sh, with no setsid or timeout, and ps in place of /proc."""
    busybox = dict.fromkeys([*UTILITIES, "setsid"], "busybox")
    programs = offer_only(sshd, busybox if userland == "busybox" else {"sh": "bash", "ps": "ps"})
    if userland != "busybox":
        source = scripts.source
        monkeypatch.setattr(scripts, "source", lambda name: source(name).replace("/proc/self/stat", "/absent"))
    sleep = unique_sleep()
    async with open_shell(sshd, tmp_path / "outputs") as shell:
        options = {"changes": changes}
        assert (await run(shell, "command -v bash || echo $PATH", **options)).output == f"{programs}\n"
        assert (await run(shell, AWKWARD, **options)).output == AWKWARD_OUTPUT
        data = bytes(range(256)) * 999
        await run(shell, f"cat > {tmp_path}/copy", stdin=data, **options)
        assert hashlib.sha256((tmp_path / "copy").read_bytes()).digest() == hashlib.sha256(data).digest()
        assert (await run(shell, "sh -c 'kill -INT $$; echo ignored'", **options)).exit == 130
        flood = await run(shell, "yes 0123456789abcdef | head -n 1100000; echo last", **options)
        assert (flood.exit, flood.output[-5:]) == (0, "last\n")
        result = await run(shell, f"({sleep} &); {sleep}", timeout=1, **options)
        assert (result.status, "were ended" in result.note, sleeping(sleep)) == ("timeout", True, 0)
        assert "shell: sh" in await shell.facts("lab")


def test_the_host_scripts_are_clean_posix_shell():
    files = list((Path(__file__).parents[3] / "tools/shell").glob("*.sh"))
    checked = subprocess.run([require("shellcheck"), *files], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")
