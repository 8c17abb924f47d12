"""A session's file: JSON Lines that only grow, synced record by record, with one writer at a time."""

import contextlib
import fcntl
import io
import json
import os
import secrets
from pathlib import Path
from typing import BinaryIO, Literal, Self

from sessions import codec
from sessions.errors import SessionError, StorageError
from sessions.private import make_folder, open_private, sync_folder
from sessions.records import FORMAT_VERSION, Header, Record, Result
from sessions.shelf import Shelf

SUFFIX = ".jsonl"


def outputs_folder(path: Path) -> Path:
    """Where the session at `path` keeps long output."""
    return path.with_suffix(".output")


def read_header(path: Path, line: bytes) -> Header:
    """Check the version before anything else, since a newer format may differ even in its first record."""
    if not line.strip():
        raise SessionError(f"{path} is empty.")
    with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
        version = json.loads(line)["version"]
        if version > FORMAT_VERSION:
            raise SessionError(
                f"{path} is in session format {version}, and this getssh reads up to {FORMAT_VERSION}. Upgrade getssh."
            )
        if isinstance(header := codec.decode(line), Header):
            return header
    raise SessionError(f"{path}: line 1 is damaged, or this is not a getssh session.")


def _parse(path: Path, file: BinaryIO, shelf: Shelf | None = None) -> tuple[list[Record], list[int], int]:
    """The records, the numbers of the damaged lines, and the file's size without a torn last line."""
    first = file.readline()
    records: list[Record] = [read_header(path, first)]
    damaged: list[int] = []
    size = len(first)
    for number, line in enumerate(file, start=2):
        try:
            if not line.isspace():
                records.append(record := codec.decode(line))
                if shelf and isinstance(record, Result):
                    shelf.add(record, line, size)
        except ValueError:
            if not line.endswith(b"\n"):
                break
            damaged.append(number)
        size += len(line)
    return records, damaged, size


def read_records(path: Path) -> tuple[list[Record], list[str]]:
    """All that can be read, and a sentence on each line that cannot. Takes no lock and changes nothing."""
    try:
        with path.open("rb") as file:
            records, damaged, _ = _parse(path, file)
    except OSError as error:
        raise SessionError(f"Cannot read {path}: {error.strerror}.") from error
    return records, [f"Line {number} of {path.name} is damaged, and was left out." for number in damaged]


def open_locked(path: Path) -> io.FileIO:
    """The lock lasts until the file is closed or the process dies."""
    try:
        file = io.FileIO(path, "r+")
    except OSError as error:
        raise SessionError(f"Cannot open {path}: {error.strerror}.") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise SessionError(f"Session {path.stem} is open in another getssh. Quit that one first.") from None
    return file


class Journal:
    """An open session's file, and the records in it."""

    def __init__(self, path: Path, records: list[Record], file: io.FileIO | None = None) -> None:
        self.path = path
        self.records = records
        self._file = file
        self._size = 0
        self._shelf = Shelf(self._read)

    @classmethod
    def create(cls, folder: Path, user: str, kind: Literal["chat", "exec"] = "chat") -> Self:
        """A new session. Its file appears with the first `append`, so that an unused one leaves nothing."""
        header = Header(secrets.token_hex(6), user, kind)
        return cls(folder / f"{header.id}{SUFFIX}", [header])

    @classmethod
    def open(cls, path: Path) -> Self:
        with contextlib.ExitStack() as on_error:
            file = on_error.enter_context(open_locked(path))
            journal = cls(path, [], file)
            with open(file.fileno(), "rb", closefd=False) as lines:
                journal.records, damaged, journal._size = _parse(path, lines, journal._shelf)
            if damaged:
                raise SessionError(
                    f"{path}: line {damaged[0]} is damaged, so what ran in this session is no longer certain. "
                    f"The file was left as it is, and `getssh export {path.stem}` still reads the rest."
                )
            on_error.pop_all()
        return journal

    @property
    def on_disk(self) -> bool:
        return self._size > 0

    def append(self, record: Record) -> None:
        """Returns once the record is synced."""
        try:
            if self._file is None:
                self._file = self._start_file()
            self._write(self._file, line := codec.encode(record))
        except OSError as error:
            raise StorageError(
                f"Cannot write the session in {self.path.parent}: {error.strerror}. "
                "Nothing more runs until there is room to write it down."
            ) from error
        self.records.append(record)
        if isinstance(record, Result):
            self._shelf.add(record, line, self._size - len(line))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self, length: int, offset: int) -> bytes:
        if self._file and not self._file.closed:
            return os.pread(self._file.fileno(), length, offset)
        with self.path.open("rb") as file:
            return os.pread(file.fileno(), length, offset)

    def _start_file(self) -> io.FileIO:
        make_folder(self.path.parent)
        draft = self.path.with_name(f".new-{self.path.stem}")
        file = io.FileIO(draft, "x+", opener=open_private)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._write(file, codec.encode(self.records[0]))
            draft.rename(self.path)
            sync_folder(self.path.parent)
        except OSError:
            file.close()
            draft.unlink(missing_ok=True)
            self._size = 0
            raise
        return file

    def _write(self, file: io.FileIO, line: bytes) -> None:
        if file.seek(0, os.SEEK_END) != self._size:
            file.truncate(self._size)  # a torn last line
        if self._size and os.pread(file.fileno(), 1, self._size - 1) != b"\n":
            line = b"\n" + line
        file.seek(self._size)
        try:
            written = 0
            while written < len(line):
                written += file.write(line[written:])
            os.fsync(file.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                file.truncate(self._size)
            raise
        self._size += len(line)
