"""Keeps a long session small, by leaving the text of its older results in the journal's file.

The records stay the objects that they were, so whoever holds one lets go of the text too. Asking for it reads it back.
"""

import json
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from sessions import codec
from sessions.records import HostOutput, Result

RECENT_BYTES = 4 << 20
"""How much of the latest results stays in memory. The very last always does."""
_SMALL_BYTES = 1000
_TEXT = {Result: ("report", "briefing", "text", "views"), HostOutput: ("output", "note")}

Read = Callable[[int, int], bytes]
"""Gives so many bytes of the file, from that offset."""


@dataclass(frozen=True, slots=True, eq=False)
class _Line:
    """Where a result stands in the file."""

    read: Read
    length: int
    offset: int
    report_at: int
    """Where the fields that follow the hosts begin in the line, or -1."""

    def __call__(self, part: object, name: str) -> object:
        # The model's history asks for every report, and on a fleet that is a small part of the line.
        if self.report_at >= 0 and name in ("report", "briefing"):
            rest = self.read(self.length - self.report_at - 1, self.offset + self.report_at + 1)
            if text := json.loads(b"{" + rest).get(name):
                return text
        result, hosts = _read_back(self)
        return getattr(hosts[part.host] if isinstance(part, HostOutput) else result, name)


@lru_cache(maxsize=2)
def _read_back(line: _Line) -> tuple[Result, dict[str, HostOutput]]:
    result = codec.decode(line.read(line.length, line.offset))
    assert isinstance(result, Result)
    return result, {host.host: host for host in result.hosts}


class Shelf:
    """The results of one journal."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._recent: deque[tuple[Result, _Line]] = deque()
        self._recent_bytes = 0

    def add(self, result: Result, written: bytes, offset: int) -> None:
        """Take note of a result that is on disk, and put away those that are no longer recent."""
        if (length := len(written)) <= _SMALL_BYTES:
            return
        self._recent.append((result, _Line(self._read, length, offset, written.rfind(b',"report":"'))))
        self._recent_bytes += length
        while self._recent_bytes > RECENT_BYTES and len(self._recent) > 1:
            old, line = self._recent.popleft()
            self._recent_bytes -= line.length
            _put_away(old, line)
            for host in old.hosts:
                _put_away(host, line)
                for name in "host", "status":  # as read from the file, each step has copies of its own
                    object.__setattr__(host, name, sys.intern(getattr(host, name)))


def _put_away(part: Result | HostOutput, line: _Line) -> None:
    if not hasattr(part, "_fetch"):  # a later result for a call may share hosts with the earlier one
        object.__setattr__(part, "_fetch", line)
        for name in _TEXT[type(part)]:
            if getattr(part, name):
                object.__delattr__(part, name)
