"""Find, search, rename and delete sessions. One bad file never affects the others."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sessions import codec, recall, search
from sessions.errors import SessionError
from sessions.journal import SUFFIX, Journal, open_locked, outputs_folder, read_header
from sessions.records import Renamed

TITLE_LENGTH = 80


@dataclass(frozen=True, slots=True)
class SessionInfo:
    """A session as a list shows it."""

    id: str
    path: Path
    title: str
    updated: float
    problem: str = ""
    kind: str = "chat"


def _newest_first(folder: Path) -> list[tuple[float, Path]]:
    found = []
    for path in folder.glob(f"*{SUFFIX}"):
        with contextlib.suppress(OSError):
            found.append((path.stat().st_mtime, path))
    return sorted(found, reverse=True)


def _title_in(line: bytes) -> str:
    with contextlib.suppress(ValueError):
        return next(search.texts(codec.decode(line)), "")
    return ""


def _describe(path: Path, updated: float) -> SessionInfo:
    try:
        with path.open("rb", buffering=1 << 16) as file:
            header = read_header(path, file.readline())
            title = _given_title(file) or next(filter(None, map(_title_in, file)), "")
    except SessionError as error:
        return SessionInfo(path.stem, path, "", updated, str(error))
    except OSError as error:
        return SessionInfo(path.stem, path, "", updated, f"Cannot read {path}: {error.strerror}.")
    return SessionInfo(path.stem, path, " ".join(title.split())[:TITLE_LENGTH], updated, kind=header.kind)


def _given_title(file: BinaryIO) -> str:
    """Decoding every line of every session would make the list as slow as opening them all."""
    start, title = file.tell(), ""
    for line in file:
        if line.startswith(b'{"type":"title"'):
            title = _title_in(line) or title
    file.seek(start)
    return title


def list_sessions(folder: Path, words: str = "") -> list[SessionInfo]:
    """Newest first. With `words`, only those that hold every one."""
    finds = search.Search(folder, words).finds if words.strip() else lambda path: True
    return [_describe(path, updated) for updated, path in _newest_first(folder) if finds(path)]


def find_session(folder: Path, name: str) -> Path:
    """By ID, a unique prefix of one, or `last`: the latest conversation."""
    prefix = name.strip().lower()
    candidates = _newest_first(folder)
    if prefix == "last":
        for updated, path in candidates:
            # An empty file is what a full disk leaves. Any other problem is for the user to hear about.
            if path.stat().st_size and _describe(path, updated).kind == "chat":
                return path
        raise SessionError("There is no session yet.")
    matches = [path for _, path in candidates if prefix and path.stem.lower().startswith(prefix)]
    if exact := [path for path in matches if path.stem.lower() == prefix]:
        return exact[0]
    if not matches:
        raise SessionError(f"No session starts with {name!r}. `getssh sessions` lists them.")
    if len(matches) > 1:
        raise SessionError(f"{name!r} starts several sessions: {', '.join(path.stem for path in matches[:8])}.")
    return matches[0]


def rename_session(path: Path, title: str) -> None:
    with contextlib.closing(Journal.open(path)) as journal:
        before = path.stat()
        journal.append(Renamed(title))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # renaming must not make it `last`


def delete_session(path: Path) -> None:
    with open_locked(path):
        shutil.rmtree(outputs_folder(path), ignore_errors=True)
        path.unlink()
    recall.forget(path)
    search.forget(path)
