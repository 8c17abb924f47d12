"""The reading end of a copy: what its paths come to on a host, and their bytes. Nothing that a host says is trusted."""

import posixpath
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tools.files.access import Access
from tools.files.document import FileProblem
from tools.files.remote import Remote, reading_library
from tools.shell.streams import Stream
from tools.step import READ_TIMEOUT

MAX_ENTRIES = 5000
PIECE = 2 << 20
WINDOW = 2 * PIECE
"""With one piece, the most of a source that is ever in memory."""
CONTENTS = "."
"""The name of a folder that is copied without itself, as in `site/.`."""

TOO_MANY = f"A copy takes at most {MAX_ENTRIES:,} files and folders. Pack them with tar, and copy that."
NOT_UNDERSTOOD = "The host's answer was not understood."
_UNUSABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_WRITE = 256 << 10


@dataclass(frozen=True, slots=True)
class Entry:
    """A file or a folder to copy."""

    host: str
    name: str
    """Its path from the folder that holds what the user named. It is checked to lead nowhere but down."""
    path: str
    real: str
    """`path`, with no symlink left in it."""
    mode: int
    size: int
    is_folder: bool
    is_named: bool
    """The user spelt its name out, so the host had no say in it."""


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    """Every path by which any of them is reached."""
    left_out: list[str] = field(default_factory=list)
    """Sockets, devices, pipes, and links that lead to no file."""


def usable(path: str) -> str:
    if _UNUSABLE.search(path):
        raise FileProblem(f"{path[:300]!a} has a control character in its name, or is not UTF-8. Rename or pack it.")
    return path


def number(text: str, base: int = 10) -> int:
    if not re.fullmatch(f"[0-{base - 1}]{{1,18}}", text):
        raise FileProblem(NOT_UNDERSTOOD)
    return int(text, base)


def tidy(path: str) -> str:
    """Without a closing slash, in a form that read.sh's `resolve` takes."""
    bare = path.rstrip("/")
    return f"{bare}/." if bare in ("", "~") else bare


async def list_sources(remote: Remote, paths: Sequence[str], *, recursive: bool) -> Listing:
    """Raises `FileProblem`."""
    listing = Listing()
    async with remote.stream(reading_library("copying/send"), READ_TIMEOUT) as stream:
        wanted = [(path, _name_of(path)) for path in map(tidy, paths)]
        for path, name in wanted:
            stream.call("list", path, name)
        for _, name in wanted:
            await _take_listing(stream, remote.host, name, listing, recursive)
    return listing


def _name_of(path: str) -> str:
    name = posixpath.basename(path)
    return CONTENTS if name == ".." else name


async def _take_listing(stream: Stream, host: str, asked: str, listing: Listing, recursive: bool) -> None:
    folders: dict[str, str] = {}
    while (record := await stream.fields(6))[0] != "end":
        kind, name, path, real, access, size = record
        if len(listing.entries) + len(listing.left_out) >= MAX_ENTRIES:
            raise FileProblem(TOO_MANY)
        path, real = (posixpath.normpath(usable(each)) for each in (path, real))
        above, slash, last = usable(name).rpartition("/")
        is_plain = last not in ("", ".", "..")
        if not (above in folders and is_plain if slash else name == asked or (is_plain and _matches(name, asked))):
            raise FileProblem(f"The host named a file that was not asked for: {name[:300]!r}.")
        # A rule may know the file only by the way through a link that the user named.
        walked, path = path, posixpath.join(folders[above], last) if slash else path
        if kind == "folder":
            if not recursive:
                raise FileProblem(f"{path} is a folder. Add -r to copy it.")
            folders[name] = path
        elif kind != "file":
            listing.left_out.append(path)
            continue
        elif name == CONTENTS:
            raise FileProblem(NOT_UNDERSTOOD)
        listing.paths += [path, walked, real]
        mode = number(Access.parse(access).mode, 8)
        listing.entries.append(Entry(host, name, path, real, mode, number(size), kind == "folder", name == asked))


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))


class Reader:
    """The files of one host, in the order that they were asked for: for each, `size`, `pieces`, then `digest`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._unpaid = 0

    async def size(self) -> int:
        return number((await self._stream.fields(1))[0])

    async def pieces(self, size: int) -> AsyncIterator[bytes]:
        while size:
            piece = await self._stream.read(min(size, _WRITE))
            size -= len(piece)
            paid, self._unpaid = divmod(self._unpaid + len(piece), PIECE)
            if paid:
                self._stream.call("more")
            yield piece

    async def digest(self) -> tuple[str, int]:
        """Of as many bytes of the file as were sent, read anew; and the size that it has by now."""
        digest, size = await self._stream.fields(2)
        return digest, number(size)


@asynccontextmanager
async def open_files(remote: Remote, files: Sequence[Entry], patience: float) -> AsyncIterator[Reader]:
    async with remote.stream(reading_library("copying/send"), patience) as stream:
        for file in files:
            stream.call("queue", file.real)
        stream.call("send_files", PIECE, WINDOW)
        yield Reader(stream)
