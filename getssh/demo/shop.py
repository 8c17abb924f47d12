"""The incident: a shop whose config names the wrong port for its stock service, in a folder that does not last."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from getssh.demo.service import LOOPBACK, get
from getssh.errors import GetsshError

FIRST_PORTS = range(8470, 9470, 20)
"""Each demo takes three in a row, far enough from another demo's for a survey to tell them apart."""
START_SECONDS = 30
_HERE = Path(__file__).parent
_PYTHON = os.path.realpath(sys.executable)


@dataclass(frozen=True)
class Shop:
    folder: Path
    port: int

    @property
    def config(self) -> Path:
        return self.folder / "shop.conf"

    @property
    def right(self) -> str:
        """Where the stock service listens."""
        return f"{LOOPBACK}:{self.port + 1}"

    @property
    def wrong(self) -> str:
        return f"{LOOPBACK}:{self.port + 2}"

    @property
    def environment(self) -> dict[str, str]:
        """With it, nothing of the user's is read, and whatever a step stores goes with the folder."""
        folder = str(self.folder)
        return {"GETSSH_HOME": f"{folder}/getssh", "HOME": folder, "TMPDIR": folder, "DEMO_PYTHON": _PYTHON}

    def checkout(self) -> int | None:
        """The status that a customer gets, if any."""
        try:
            return get(self.port, "/checkout")
        except (OSError, HTTPException):
            return None


@contextmanager
def broken_shop() -> Iterator[Shop]:
    """A keeper process removes it, so that it also goes if getssh is killed."""
    with ExitStack() as stack:
        port = _reserve_ports(stack)
        command = ["/bin/sh", str(_HERE / "keeper.sh"), os.path.realpath(tempfile.gettempdir()), _PYTHON]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        keeper = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=nowhere, cwd="/", start_new_session=True)
        assert keeper.stdin and keeper.stdout
        if not (folder := os.fsdecode(keeper.stdout.readline()).removesuffix("\n")):
            raise GetsshError("storage", f"The demo cannot make a folder in {tempfile.gettempdir()}. Set TMPDIR.")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)  # in case it is the keeper that was killed
        stack.callback(keeper.communicate, b"orderly\n")
        shop = Shop(Path(folder), port)
        _install(shop)
        keeper.stdin.write(b"start\n")
        _await_start(shop)
        yield shop


def _reserve_ports(stack: ExitStack) -> int:
    """The wrong port stays bound and never listens, so that the shop cannot reach some other program there."""
    for first in FIRST_PORTS:
        with suppress(OSError), ExitStack() as attempt, socket.socket() as shop, socket.socket() as stock:
            attempt.enter_context(socket.socket()).bind((LOOPBACK, first + 2))
            shop.bind((LOOPBACK, first))
            stock.bind((LOOPBACK, first + 1))
            stack.enter_context(attempt.pop_all())
            return first
    raise GetsshError("network", f"The demo found no free ports on {LOOPBACK}, from {FIRST_PORTS[0]} up.")


def _install(shop: Shop) -> None:
    folder = shop.folder
    (folder / "getssh").mkdir()
    for name in ("shop", "stock"):
        shutil.copyfile(_HERE / "service.py", folder / name)
    (folder / "stock.conf").write_text(f"listen = {shop.right}\n")
    shop.config.write_text(f"listen = {LOOPBACK}:{shop.port}\nstock = {shop.wrong}\n")
    (folder / "shopctl").symlink_to(_HERE / "shopctl")


def _await_start(shop: Shop) -> None:
    deadline, logs = time.monotonic() + START_SECONDS, [shop.folder / "shop.log", shop.folder / "stock.log"]
    while not all(said := [log.read_text(errors="replace") if log.exists() else "" for log in logs]):
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    for words in said:
        if "INFO listening" not in words:
            raise GetsshError("network", f"The demo's shop did not start. {words.strip()}")
