"""Backups and timers that getssh 0.1 left on a host, with the marks that it wrote, are undone and recovered."""

import hashlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from tests.lab.bench import PORT, statuses, undoing
from tools.builtin.files.edit_file import EditFile
from tools.builtin.files.undo import Undo
from tools.step import Mark, StepHandle

LIBRARY = f'library={shlex.quote(Path(__file__).with_name("version-0.1.sh").read_text())}\neval "$library"\n'
STEP, FOLDER = "0123456789abcdef", "file-0123456789abcdef-bc5b2a97bc0f"


@pytest.fixture
def old_edit(sshd, file):
    def call(*words, stdin=b""):
        environment = {"HOME": str(sshd.home), "PATH": os.environ["PATH"]}
        argv = ["sh", "-c", LIBRARY + shlex.join(words)]
        return subprocess.run(argv, input=stdin, env=environment, capture_output=True, check=True).stdout.decode()

    def edit(timer=""):
        """The step, and the change's folder."""
        before, after = (hashlib.sha256(f"port={port}\n".encode()).hexdigest() for port in (80, 81))
        machine = call("look", str(file), "0").split("\0")[1]
        reply = call("install_file", FOLDER, str(file), str(file), before, after, "", timer, stdin=b"port=81\n")
        mark = Mark("lab", "write", {"target": str(file), "machine": machine, "before": before, "after": after})
        return StepHandle(STEP, True, lambda mark: None, marks=[mark]), Path(reply.split("\0")[1])

    return edit


async def test_a_write_is_recovered_and_undone(bench, file, old_edit):
    step, _ = old_edit()
    assert statuses(await bench.recover(EditFile, step, path=str(file), **PORT)) == ["ok"]
    assert statuses(await bench.run(Undo, **undoing(step, path=str(file)))) == ["ok"]
    assert file.read_text() == "port=80\n"


@pytest.mark.parametrize(("patience", "status"), [("", "ok"), ("1", "reverted")])
async def test_so_is_a_change_from_before_there_were_copies(bench, sshd, file, patience, status):
    before, after = (hashlib.sha256(f"port={port}\n".encode()).hexdigest() for port in (80, 81))
    settings = (
        f"its_machine= target={file} before={before} after={after} old_size=8 new_size=8 old_access=*:*:* "
        f"new_access=*:*:* obstacle= kind= validate= reload= timeout=60 patience={patience}"
    )
    library = f'library={shlex.quote(Path(__file__).with_name("one-file.sh").read_text())}\neval "$library"\n'
    argv = ["sh", "-c", library + shlex.join(["install_file", FOLDER, str(file), settings])]
    subprocess.run(argv, input=b"port=81\n", env={"HOME": str(sshd.home), "PATH": os.environ["PATH"]}, check=True)
    mark = Mark("lab", "write", {"target": str(file), "machine": "", "before": before, "after": after})
    step, proof = StepHandle(STEP, True, lambda mark: None, marks=[mark]), {"check": "true"} if patience else {}
    assert statuses(await bench.recover(EditFile, step, path=str(file), **PORT, **proof)) == [status]
    assert statuses(await bench.run(Undo, **undoing(step, path=str(file)))) == ["ok"]
    assert file.read_text() == "port=80\n" and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("end", "status", "port"), [("confirm", "ok", 81), ("", "reverted", 80), ("kill", "unknown", 81)]
)
async def test_a_transaction_is_followed_to_its_end(bench, file, log, old_edit, end, status, port):
    reload = f"cat {file} >>{log}"
    step, folder = old_edit(f"validate= reload={shlex.quote(reload)} timeout=60 patience={600 if end else 2}")
    subprocess.run(["sh", folder / "script", "phase", "reload"], check=True)
    if end == "confirm":
        subprocess.run(["sh", folder / "script", "confirm"], check=True)
    elif end == "kill":
        os.kill(int((folder / "timer").read_text()), signal.SIGKILL)
    assert statuses(await bench.recover(EditFile, step, path=str(file), **PORT, reload=reload)) == [status]
    assert file.read_text() == f"port={port}\n" and log.read_text().endswith(f"port={port}\n")
    assert statuses(await bench.run(Undo, **undoing(step, path=str(file)))) == ["ok"]
    assert file.read_text() == "port=80\n"
