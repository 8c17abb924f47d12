"""Finds the sessions that hold some words, without reading their journals each time.

Each journal has a private file of its distinct words. That is only a cache: what a journal has gained since is added
to it, and it is made anew if it is missing or the journal has changed in another way.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from sessions import codec
from sessions.errors import SessionError
from sessions.journal import SUFFIX, read_header
from sessions.private import write_atomically
from sessions.records import Decision, Prompt, Record, Renamed, Replied, Result

INDEX = ".words"
INDEX_SECONDS = 0.1
"""What one search spends on making caches. After that, a journal without one is first skimmed, which is far quicker."""
_STAMP = re.compile(rb"1 (\d+) (\d+) (\d+) (\d+)\n")
"""The layout; the journal's inode, time and size; and how far it was read."""
_WORDLESS = (b'{"type":"mark"', b'{"type":"conversation"', b'{"type":"scope"')


def texts(record: Record) -> Iterator[str]:
    """What a search looks at."""
    match record:
        case Prompt():
            yield record.text
        case Replied():
            yield record.reply.text
        case Decision(step=step):
            yield from (*step.commands.values(), step.path, *step.hosts)
        case Result():
            yield record.report
        case Renamed():
            yield record.title


class Search:
    """Tells of one journal after another whether it holds every word, in any letter case and as part of any other."""

    def __init__(self, folder: Path, words: str) -> None:
        self._wanted = _distinct(words)
        self._as_in_json = [json.dumps(word, ensure_ascii=False)[1:-1] for word in words.casefold().split()]
        self._time_left = INDEX_SECONDS
        self._cached: set[str] = set()
        with contextlib.suppress(OSError):
            self._cached = {path.name for path in (folder / INDEX).iterdir() if not path.name.startswith(".")}
            for gone in self._cached - {path.name.removesuffix(SUFFIX) for path in folder.iterdir()}:
                (folder / INDEX / gone).unlink()

    def finds(self, journal: Path) -> bool:
        is_new, began = journal.stem not in self._cached, time.monotonic()
        try:
            if is_new and self._time_left <= 0 and self._lacks_a_word(journal):
                return False
            words, start = _words_of(journal)
        except (OSError, SessionError):
            return False  # the list of sessions names it
        self._time_left -= time.monotonic() - began if is_new else 0
        return all(words.find(word, start) >= 0 for word in self._wanted)

    def _lacks_a_word(self, journal: Path) -> bool:
        missing = [word for word in self._as_in_json if word not in journal.stem.casefold()]
        with journal.open("rb") as file:
            while missing and (lines := file.read(1 << 20) + file.readline()):
                text = lines.decode(errors="replace").casefold()
                missing = [word for word in missing if word not in text]
        return bool(missing)


def forget(journal: Path) -> None:
    _cache_of(journal).unlink(missing_ok=True)


def _cache_of(journal: Path) -> Path:
    return journal.parent.joinpath(INDEX, journal.stem)


def _distinct(text: str) -> set[bytes]:
    return set(" ".join(text.casefold().split()).encode(errors="surrogatepass").split())


def _words_of(journal: Path) -> tuple[bytes, int]:
    """The content of its cache, brought up to date, and where the words begin in it."""
    now, cached = journal.stat(), b""
    with contextlib.suppress(OSError):
        cached = _cache_of(journal).read_bytes()
    if stamp := _STAMP.match(cached):
        inode, changed, size, offset = map(int, stamp.groups())
        if (inode, changed, size) == (now.st_ino, now.st_mtime_ns, now.st_size):
            return cached, stamp.end()
        if inode == now.st_ino and size < now.st_size:
            return _read_on(journal, now, offset, set(cached[stamp.end() :].split()))
    return _read_on(journal, now, 0, _distinct(journal.stem))


def _read_on(journal: Path, now: os.stat_result, offset: int, words: set[bytes]) -> tuple[bytes, int]:
    with journal.open("rb") as file:
        read_header(journal, file.readline())
        file.seek(offset)
        for line in file:
            if not line.startswith(_WORDLESS):
                with contextlib.suppress(ValueError):
                    words |= _distinct(" ".join(texts(codec.decode(line))))
            if line.endswith(b"\n"):  # any other is still being written, or is torn
                offset += len(line)
    stamp = b"1 %d %d %d %d\n" % (now.st_ino, now.st_mtime_ns, now.st_size, offset)
    content = stamp + b" ".join(words)
    with contextlib.suppress(OSError):
        write_atomically(_cache_of(journal), content, sync=False)
        if not journal.exists():  # it was deleted meanwhile, and must stay forgotten
            forget(journal)
    return content, len(stamp)
