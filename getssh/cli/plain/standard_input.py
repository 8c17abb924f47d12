"""The standard input of `getssh exec`: taken whole under --stdin, and otherwise only looked at."""

import array
import fcntl
import os
import select
import stat
import sys
import termios
from typing import Literal

from getssh.cli.plain.text_events import warn
from getssh.errors import UsageError

MAX_BYTES = 64 << 20
"""A host holds all of it in a shell's memory before the command starts, so that a cut upload starts nothing."""
LOOK_SECONDS = 1.0


def read_all() -> bytes:
    if sys.stdin.isatty():
        warn("getssh: reading the input from the terminal. End it with Ctrl+D.")
    data = bytearray()
    try:
        while len(data) <= MAX_BYTES and _await_input(None) and (chunk := os.read(sys.stdin.fileno(), 1 << 20)):
            data += chunk
    except OSError as error:
        raise UsageError(f"Cannot read standard input: {error.strerror}. Nothing was run.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"The input is over {MAX_BYTES >> 20} MiB, the most that --stdin takes. Nothing was run.")
    return bytes(data)


def look(seconds: float = LOOK_SECONDS) -> Literal["none", "waiting", "silent"]:
    """Whether there is input, found without taking any. A pipe that is open and `silent` may yet bring some."""
    descriptor = sys.stdin.fileno()
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        return "waiting" if status.st_size > os.lseek(descriptor, 0, os.SEEK_CUR) else "none"
    if not (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)):
        return "none"  # a terminal, or /dev/null
    if not _await_input(seconds):
        return "silent"
    count = array.array("i", [0])
    fcntl.ioctl(descriptor, termios.FIONREAD, count)
    return "waiting" if count[0] else "none"


def _await_input(seconds: float | None) -> bool:
    """Until there is some, or its end. Whoever started getssh may have left the descriptor non-blocking."""
    return bool(select.select([sys.stdin.fileno()], [], [], seconds)[0])
