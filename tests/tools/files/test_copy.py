"""Files and folders between hosts. The lab's hosts and `local` are one machine, so a test sees both ends."""

import asyncio
import hashlib
import json
import os
import random
import stat
from dataclasses import asdict

import pytest

from tests.lab.accounts import PASSWORD
from tests.lab.bench import abandon, open_bench, statuses, undoing
from tests.lab.prompter import ScriptedPrompter
from tests.lab.shell import new_step, until
from tests.lab.userlands import intercept, offer
from tools.builtin.files.copy import Copy
from tools.builtin.files.edit_file import EditFile
from tools.builtin.files.undo import Undo
from tools.builtin.files.write_file import WriteFile
from tools.files.copying import sources
from tools.hosts.inventory import HostSettings

NOISE = random.Random(1).randbytes(9 << 20)
"""More than a source may send unasked, and enough to count as large."""


@pytest.fixture
def here(tmp_path_factory):
    return tmp_path_factory.mktemp("here")


@pytest.fixture
def there(tmp_path_factory):
    return tmp_path_factory.mktemp("there")


def copying(paths, to, **more):
    paths = list(map(str, paths if isinstance(paths, list) else [paths]))
    return {"from_hosts": ["local"], "paths": paths, "to_hosts": ["lab"], "to": str(to), "why": "test", **more}


def fill(folder, files):
    """None is a folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).mkdir() if content is None else (folder / name).write_bytes(content)
    return [folder / name for name in files]


def tree(folder):
    found = (path for path in folder.rglob("*") if not (path.is_dir() and any(path.iterdir())))
    return {str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes() for path in found}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


async def undo(bench, step, arguments):
    return await bench.run(Undo, **undoing(step, **arguments))


@pytest.mark.parametrize("transport", [None, "openssh"])
async def test_a_large_file_goes_from_host_to_host_and_only_its_digest_is_told(sshd, home, here, there, transport):
    (source,), (target,) = fill(here, {"big": NOISE}), fill(there, {"big": NOISE[::-1]})
    target.chmod(0o640)
    os.link(target, here / "second name")
    arguments, step, bars = copying(source, there, from_hosts=["lab"]), new_step(changes=True), []
    step.on_views = bars.extend
    settings = {"lab": HostSettings(transport=transport)} if transport else {}
    async with open_bench(sshd, home, settings=settings) as bench:
        with target.open("rb") as reader:
            (result,) = await bench.run(Copy, step, **arguments)
            assert reader.read() == NOISE[::-1], "the file was written in place"
        assert result.output == f"big  9.0 MiB  sha256 {hashlib.sha256(NOISE).hexdigest()}\n"
        assert tree(there) == {"big": NOISE} and mode(target) == 0o640
        assert "other hard links" in result.note
        assert "9.0 MiB of 9.0 MiB" in bars[-1].rows[0][1]
        assert len(json.dumps([asdict(mark) for mark in step.marks])) < 2000
        assert statuses(await undo(bench, step, arguments)) == ["ok"]
    assert tree(there) == {"big": NOISE[::-1]}


@pytest.mark.parametrize("userland", ["system", "busybox"])
async def test_a_folder_of_awkward_things_is_copied_and_undone(bench, sshd, here, there, userland):
    offer(sshd, userland)
    files = {
        "a b'c\"$(x)`y`*;": b"1",
        "-rf": b"\0\xff\n",
        ".hidden/配置 ": b"x" * 70_000,
        "empty": b"",
        "no/thing": None,
    }
    fill(here / "site", files)
    (here / "site/-rf").chmod(0o4777)
    (here / "site/link").symlink_to("-rf")
    (here / "site/loop").symlink_to(".")
    os.mkfifo(here / "site/pipe")
    before = {"site/empty": b"old", "site/theirs": b"kept"}
    fill(there, before)
    arguments, step = copying(here / "site", there, from_hosts=["lab"]), new_step(changes=True)
    plan = await bench.prepare(Copy, **arguments)
    assert f"Left out, as no regular files: {here}/site/loop, {here}/site/pipe." in plan.details
    assert tree(there) == before
    assert statuses(await bench.execute(Copy, plan, step)) == ["ok"]
    assert tree(there / "site") == files | {"link": files["-rf"], "theirs": b"kept"}
    assert mode(there / "site/-rf") == 0o755 and not (there / "site/link").is_symlink()
    assert statuses(await bench.recover(Copy, step, **arguments)) == ["ok"]
    assert statuses(await undo(bench, step, arguments)) == ["ok"] and tree(there) == before


async def test_names_land_as_with_scp(bench, here, tmp_path_factory):
    fill(here, {"a.log": b"1", ".b.log": b"2", "d/x": b"3"})
    for paths, to, made in [
        (["a.log"], "b", ["b"]),
        (["a.log"], "new/er/", ["new/er/a.log"]),
        (["d/"], "e", ["e/x"]),
        (["d/."], "", ["x"]),
        (["*.log", "d"], "new", ["new/a.log", "new/d/x"]),
    ]:
        there = tmp_path_factory.mktemp("there")
        results = await bench.run(Copy, **copying([f"{here}/{path}" for path in paths], f"{there}/{to}"))
        assert (statuses(results), sorted(tree(there))) == (["ok"], made)


async def test_what_cannot_work_is_refused_before_anything_is_made(bench, here, there, monkeypatch):
    a, _, other, _, _ = fill(here, {"a": b"1", "d/x": b"2", "e/a": b"3", "odd/a\nb": b"", "out/link/x": b""})
    fill(there, {"d": b"a file", "out": None})
    (there / "out/link").symlink_to(here / "d")
    for paths, to, said in [
        (here / "none", there, "There is no such file"),
        (a, there / "no/folder", "does not exist"),
        (a, f"{there}/d/", "is not a folder"),
        (here / "d", there, "It is not a folder"),
        ([a, other], there, "would become"),
        (here / "odd", there, "control character"),
        (here / "out", there, "A symlink leads"),
        ("/dev/zero", there, "not a regular file"),
    ]:
        assert said in (await bench.prepare(Copy, **copying(paths, to))).problem
    monkeypatch.setattr(sources, "MAX_ENTRIES", 3)
    assert "Pack them with tar" in (await bench.prepare(Copy, **copying(here, there))).problem
    assert sorted(path.name for path in there.iterdir()) == ["d", "out"]


async def test_a_host_cannot_name_a_file_that_was_not_asked_for(bench, there, monkeypatch):
    for asked, name in [("d", "d/../../x"), ("d", "d/.."), ("d", "/x"), ("d", "e"), ("d", "d/e/x"), ("*", ".profile")]:
        records = f"folder d /d /d 755:0:0 0 file {name} /x /x 644:0:0 0 end . . . . ."
        lying = f"list() {{ printf '%s\\000' {records}; }}\n"
        monkeypatch.setattr(sources, "reading_library", lambda script, lying=lying: lying)
        plan = await bench.prepare(Copy, **copying(f"/{asked}", there, from_hosts=["lab"], to_hosts=["local"]))
        assert f"was not asked for: {name!r}" in plan.problem


async def test_from_several_hosts_each_has_a_folder_and_a_dead_one_is_named(bench, sshd, home, homes, there):
    homes["web2"].write_text("two")
    sshd.add("web3", Port=sshd.closed_port)
    plan = await bench.prepare(Copy, **copying("~/app.conf", there, from_hosts=["web[1-3]"], to_hosts=["local"]))
    outcome = await Copy(bench.context).execute(plan, new_step(changes=True))
    assert tree(there) == {"web1/app.conf": b"port=80\n", "web2/app.conf": b"two"}
    assert outcome.status == "failed" and outcome.text.startswith("Not copied from web3: ")


@pytest.mark.parametrize(
    ("meddling", "status", "said"),
    [
        ("echo more >>FILE", "ok", "grew meanwhile"),
        ("echo more 1<>FILE", "failed", "changed while it was read"),
        ("true >FILE", "failed", "shrank"),
    ],
)
async def test_a_source_that_changes_while_it_is_read(bench, sshd, home, here, there, meddling, status, said):
    content = NOISE[: sources.PIECE + 10]
    (source,) = fill(here, {"log": content})
    intercept(offer(sshd, "system"), "dd", f'[ "$1" != bs=10 ] || {meddling.replace("FILE", str(source))}')
    (result,) = await bench.run(Copy, **copying(source, there, from_hosts=["lab"], to_hosts=["local"]))
    assert result.status == status and said in result.note
    await until(lambda: not list(there.glob(".getssh-*")))
    assert tree(there) == ({"log": content} if status == "ok" else {})


async def test_all_files_are_in_place_for_the_commands_and_all_go_back(bench, here, there, log):
    before = {"a": b"old a", "same": b"="}
    fill(there, before)
    fill(here, {"a": b"new a", "same": b"=", "d/b": b"new b"})
    reload = f"cd {there}; echo $(cat a d/b 2>/dev/null) >>{log}"
    (result,) = await bench.run(Copy, **copying(f"{here}/.", there, reload=reload, check="false", wait=0))
    assert result.status == "reverted" and "Every file is back as it was, and was reloaded." in result.note
    assert tree(there) == before and log.read_text() == "new anew b\nold a\n"


async def test_a_revert_leaves_somebody_elses_file_and_restores_the_others(bench, here, there):
    fill(there, {"a": b"old", "b": b"old"})
    arguments = copying(fill(here, {"a": b"new", "b": b"new"}), there, validate=f"printf theirs >{there}/a; false")
    assert statuses(await bench.run(Copy, **arguments)) == ["failed"]
    assert tree(there) == {"a": b"theirs", "b": b"old"}


@pytest.mark.parametrize(("fault", "status"), [("exit 1", "failed"), ("kill -KILL $PPID; exit", "reverted")])
async def test_a_write_that_stops_between_two_files_leaves_neither(bench, sshd, here, there, fault, status):
    fill(there, {"a": b"old", "b": b"old"})
    intercept(offer(sshd, "system", "getfacl"), "mv", f'case "$*" in *new.1\\ {there}/b) {fault};; esac')
    assert statuses(await bench.run(Copy, **copying(fill(here, {"a": b"new", "b": b"new"}), there))) == [status]
    assert tree(there) == {"a": b"old", "b": b"old"}


@pytest.mark.parametrize("end", ["cancelled", "not_started"])
async def test_an_upload_that_is_cancelled_or_cut_off_leaves_nothing(bench, here, there, end):
    arguments, step = copying(fill(here, {"big": NOISE}), there), new_step(changes=True)
    task = asyncio.create_task(bench.run(Copy, step, **arguments))
    step.on_views = lambda views: views and (step.stop.set() if end == "cancelled" else task.cancel())
    await asyncio.wait([task])
    assert statuses(await (task if end == "cancelled" else bench.recover(Copy, step, **arguments))) == [end]
    await until(lambda: not list(there.iterdir()))


async def test_a_copy_holds_its_files_and_reverts_by_itself_once_getssh_is_gone(bench, here, there, log):
    fill(there, {"a": b"old"})
    arguments = copying(fill(here, {"a": b"new", "b": b"new"}), there, check=f"echo >>{log}; false", wait=0.5)
    step = new_step(changes=True)
    task = asyncio.create_task(bench.run(Copy, step, **arguments))
    await until(log.read_text)
    await abandon(task)
    (edited,) = await bench.run(EditFile, path=f"{there}/a", old="new", new="edited")
    assert edited.status == "failed"
    assert statuses(await bench.recover(Copy, step, **arguments)) == ["reverted"] and tree(there) == {"a": b"old"}


async def test_an_undo_loses_no_later_change(bench, here, there):
    arguments, step = copying(fill(here, {"a": b"new", "b": b"new"}), there), new_step(changes=True)
    await bench.run(Copy, step, **arguments)
    (there / "b").write_text("edited")
    assert f"{there}/b has changed since" in (await bench.prepare(Undo, **undoing(step, **arguments))).problem


async def test_a_failed_write_gives_its_cause_and_not_a_warning_before_it(sshd, home, here, tmp_path):
    said = "dd: warning: partial read (32768 bytes); suggest iflag=fullblock\ndd: error writing: Disk quota exceeded"
    (tmp_path / "dd").write_text(f"#!/bin/sh\necho '{said}' >&2; exit 1\n")
    (tmp_path / "dd").chmod(0o755)
    sshd.configure(f"SetEnv HOME={sshd.home} PATH={tmp_path}:/usr/bin:/bin")
    (file,) = fill(here, {"small": b"text"})
    async with open_bench(sshd, home) as bench:
        (result,) = await bench.run(Copy, **copying(file, sshd.home / "copy", to_hosts=["lab"]))
    assert result.note.endswith(". Disk quota exceeded. Nothing was changed.")


async def test_sudo_owner_mode_mounts_and_a_full_disk(accounts_sshd, home, here):
    server, (key, large) = accounts_sshd, fill(here, {"site.key": b"key", "large": NOISE[:200_000]})
    small, point = server.scratch / "small", server.scratch / "point"
    setup = f"mkdir {small}; mount -t tmpfs -o size=64k none {small}; cd {small}; touch f {point}; mount -B f {point}"
    server.ssh("root", setup).check_returncode()
    async with open_bench(server, home, ScriptedPrompter(PASSWORD)) as bench:
        upload = copying(key, "/etc/tls/", to_hosts=["admin"], mode="400", owner="plain")
        assert "sudo" in (await bench.prepare(Copy, **upload)).problem
        assert statuses(await bench.run(Copy, **upload, sudo=True)) == ["ok"]
        made = server.etc / "tls/site.key"
        assert (mode(made), made.stat().st_uid, made.parent.stat().st_uid) == (0o400, *[server.uids["plain"]] * 2)

        download = copying("/etc/tls/site.key", here / "back.key", from_hosts=["admin"], to_hosts=["local"])
        assert "Permission" in (await bench.prepare(Copy, **download)).problem
        plan = await bench.prepare(Copy, **download, sudo=True)
        assert statuses(await bench.execute(Copy, plan)) == ["ok"] and not plan.sudo
        assert (here / "back.key").read_bytes() == b"key"

        own = server.home_of("plain") / "key"
        for tool, arguments in (
            (Copy, copying(key, own, to_hosts=["plain"], mode="400")),
            (WriteFile, {"hosts": ["plain"], "path": str(own), "content": "key", "mode": "400"}),
        ):
            step = new_step(changes=True)
            await bench.run(tool, step, **arguments)
            assert mode(own) == 0o400 and statuses(await undo(bench, step, arguments)) == ["ok"] and not own.exists()

        (result,) = await bench.run(Copy, **copying(key, point, to_hosts=["root"]))
        assert "Written in place" in result.note and server.ssh("root", f"cat {small}/f").stdout == "key"
        (result,) = await bench.run(Copy, **copying([key, large], small, to_hosts=["root"]))
        assert result.status == "failed" and "No space left" in result.note and "Nothing was changed" in result.note
        assert server.ssh("root", f"ls -A {small}").stdout == "f\n"


async def test_sudoers_is_checked_before_a_copy_of_it_is_installed(bench, here, there):
    (result,) = await bench.run(Copy, **copying(fill(here, {"ok": b"", "bad": b"a ALL=(\n"}), f"{there}/sudoers.d/"))
    assert result.status == "failed" and "syntax error" in result.note and not tree(there)
