"""What the user has sent before: one JSON string a line, in a private file."""

import contextlib
import json
from pathlib import Path

from getssh.terminal_text import printable
from sessions.private import make_folder, open_private, write_atomically

MAX_ENTRIES = 1_000
MAX_LENGTH = 10_000


class History:
    """A convenience: a file that is damaged or cannot be written never stands in the way of a message."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.entries: list[str] = []
        with contextlib.suppress(OSError):
            lines = path.read_bytes().splitlines(keepends=True)
            for line in lines[-MAX_ENTRIES:]:
                with contextlib.suppress(ValueError, TypeError):
                    self.entries.append(printable(json.loads(line)))
            if len(lines) > 2 * MAX_ENTRIES:
                write_atomically(path, b"".join(lines[-MAX_ENTRIES:]))

    def add(self, masked: str) -> None:
        if len(masked) > MAX_LENGTH or self.entries[-1:] == [masked]:
            return
        self.entries.append(masked)
        with contextlib.suppress(OSError):
            make_folder(self._path.parent)
            with open(self._path, "a", opener=open_private) as file:
                file.write(json.dumps(masked) + "\n")
