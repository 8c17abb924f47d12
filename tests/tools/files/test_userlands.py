"""What differs between hosts' utilities. `make test-userlands` adds newer GNU coreutils and uutils."""

import os
import re
import stat
import subprocess

import pytest

from tests.lab.bench import PORT, open_bench, statuses, undoing
from tests.lab.programs import require, unavailable
from tests.lab.shell import new_step
from tests.lab.sshd import found_under
from tests.lab.userlands import AT_LEAST_BUSYBOX, THOROUGH, USERLANDS, intercept, offer
from tools.builtin.files.edit_file import EditFile
from tools.builtin.files.read_file import ReadFile
from tools.builtin.files.undo import Undo
from tools.builtin.files.write_file import WriteFile

LABEL = b"system_u:object_r:shadow_t:s0\0"


def access(path):
    """All that decides who may use a file."""
    info, names = path.stat(), [name for name in os.listxattr(path) if not name.startswith("user.")]
    return info.st_mode, info.st_uid, info.st_gid, {name: os.getxattr(path, name) for name in names}


def setfacl(*words):
    if subprocess.run([require("setfacl"), *map(str, words)]).returncode:
        unavailable("a file system with ACLs")


@pytest.mark.parametrize("userland", [*AT_LEAST_BUSYBOX, "as on macOS"])
async def test_a_file_is_written_read_and_reverted(bench, sshd, file, userland):
    offer(sshd, userland)
    file.chmod(0o2750)
    assert statuses(await bench.run(EditFile, path=str(file), **PORT, validate="true")) == ["ok"]
    assert (await bench.run(ReadFile, path=str(file)))[0].output == "port=81\n"
    results = await bench.run(WriteFile, path=str(file), content="x", mode="600", reload="true", check="false", wait=0)
    assert statuses(results) == ["reverted"]
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("port=81\n", 0o2750)
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("userland", AT_LEAST_BUSYBOX)
@pytest.mark.parametrize("extras", [(), ("getfacl",)] if THOROUGH else [()], ids=str)
async def test_access_is_as_before_after_an_edit_a_revert_and_an_undo(bench, sshd, tmp_path, userland, extras):
    offer(sshd, userland, *extras)
    files = {name: tmp_path / name / "app.conf" for name in ("default", "own", "label")}
    for path in files.values():
        path.parent.mkdir()
        path.write_text("port=80\n")
        path.chmod(0o640 if path == files["default"] else 0o600)
    setfacl("-d", "-m", "u:4242:rwx", files["default"].parent)
    setfacl("-m", "u:4242:rw", files["own"])
    # Without a label's own tools, BusyBox can keep only a label that is in force.
    if os.geteuid() == 0 and not (userland == "busybox" and extras):
        os.setxattr(files["label"], "security.selinux", LABEL)
    for path in files.values():
        before, step = access(path), new_step(changes=True)
        assert statuses(await bench.run(EditFile, step, path=str(path), **PORT)) == ["ok"]
        assert (path.read_text(), access(path)) == ("port=81\n", before)
        if path == files["own"]:
            assert statuses(await bench.run(WriteFile, path=str(path), content="", validate="false")) == ["reverted"]
            assert (path.read_text(), access(path)) == ("port=81\n", before)
            assert statuses(await bench.run(Undo, **undoing(step, path=str(path)))) == ["ok"]
            assert (path.read_text(), access(path)) == ("port=80\n", before)


@pytest.mark.parametrize("userland", USERLANDS)
async def test_a_default_acl_opens_neither_a_private_file_on_its_way_nor_a_backup(bench, sshd, tmp_path, log, userland):
    intercept(offer(sshd, userland), "chmod", f"[ $1 != 600 ] || ls -ld {tmp_path}/.getssh-file-* >>{log}")
    setfacl("-d", "-m", "u:4242:rwx", tmp_path, sshd.home)
    assert statuses(await bench.run(WriteFile, path=f"{tmp_path}/key", content="x", mode="600")) == ["ok"]
    assert log.read_text().startswith("drwx------")
    (change,) = found_under(sshd.home, "file-*")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (change, tmp_path / "key")] == [0o700, 0o600]


@pytest.mark.parametrize("userland", USERLANDS)
async def test_a_label_in_force_is_kept_or_the_write_refused(accounts_sshd, tmp_path, userland):
    """The host only looks as if it had SELinux, so its `cp` copies no label, as when the policy forbids that."""
    server, file = accounts_sshd, accounts_sshd.scratch / "app.conf"
    file.write_text("port=80\n")
    os.setxattr(file, "security.selinux", LABEL)
    offer(server, userland, "getfacl", "mount")
    pretend = "mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux && touch /sys/fs/selinux/enforce"
    server.ssh("root", pretend).check_returncode()
    before = access(file)
    async with open_bench(server, tmp_path) as bench:
        (result,) = await bench.run(EditFile, hosts="root", path=str(file), **PORT)
    assert access(file) == before
    if result.status == "ok":
        assert file.read_text() == "port=81\n"
    else:
        assert (result.status, file.read_text()) == ("failed", "port=80\n") and "label cannot be kept" in result.note


@pytest.mark.parametrize("userland", USERLANDS)
async def test_a_plain_file_is_renamed_and_only_its_own_data_is_synced(bench, sshd, file, log, userland):
    programs = offer(sshd, userland, "getfacl")
    trace = f"{require('strace')} -fqyA -o {log} -e trace=sync,syncfs,fsync,fdatasync"
    for name in "sync", "dd":
        intercept(programs, name, f'exec {trace} {programs}/real/{name} "$@"')
    inode = file.stat().st_ino
    assert statuses(await bench.run(EditFile, path=str(file), **PORT)) == ["ok"]
    assert file.stat().st_ino != inode
    assert not re.search(r"\bsync(fs)?\(", log.read_text())
    synced = {os.path.basename(path) for path in re.findall(r"sync\(\d+<(.*?)>", log.read_text())}  # noqa: PTH119
    assert {"old", "new", file.parent.name} <= synced
