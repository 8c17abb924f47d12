"""The way to a file on a host: calls to the functions of the shell scripts beside this module."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from tools.files.access import ANY, Access
from tools.files.document import FileProblem
from tools.shell import scripts
from tools.shell.command import Command, NotRun, RawResult
from tools.step import READ_TIMEOUT, HostResult, Plan, Status
from tools.tool import ToolContext

if TYPE_CHECKING:
    from tools.shell.streams import Stream

MAX_FILE_BYTES = 2 << 20
MAX_FILE_LINES = 200_000
ABSENT = "absent"
"""The digest of no file."""

_REFUSED = 77
"""The exit status of read.sh's `refuse`."""
_REPLY_LIMIT = 3 * MAX_FILE_BYTES + 65536


def digest(content: bytes | None) -> str:
    return ABSENT if content is None else hashlib.sha256(content).hexdigest()


def require_changeable(content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES or content.count(b"\n") > MAX_FILE_LINES:
        raise FileProblem(
            f"The file may not be larger than {MAX_FILE_BYTES >> 20} MiB or {MAX_FILE_LINES:,} lines. Use run."
        )


def plain_id(digits: str) -> str:
    return (digits.lstrip("0") or "0") if digits else ANY


class HostProblem(FileProblem):
    """A function on the host that did not succeed."""

    def __init__(self, status: Status, message: str, *, untouched: bool) -> None:
        super().__init__(message)
        self.status: Status = status
        self.untouched = untouched
        """The function never started or refused, as opposed to being cut off."""


@dataclass(frozen=True, slots=True)
class Found:
    """A file that is about to be replaced. A content of None is no file."""

    target: str
    machine: str
    content: bytes | None
    access: Access
    links: int
    obstacle: str
    """look.sh's word for why it must be written in place, if so."""
    stale_mount: bool
    owner: Access
    """The IDs that `owner_names` have on this host."""
    owner_names: tuple[str, str]


@cache
def _source(*names: str) -> str:
    return "".join(scripts.source(name, "tools.files") for name in names)


def reading_library(*more: str) -> str:
    return _source("read", "look", *more)


@cache
def changing_library(*more: str) -> str:
    """All functions for a change. They keep their own text in `library`, to leave a copy on the host for the keeper."""
    functions = scripts.library() + _source("read", "look", "lock", "put", "keeper", "change")
    return f'library={shlex.quote(functions)}\neval "$library"\n{_source(*more)}'


class Remote:
    """One host, with the privilege of one plan. Every method raises `HostProblem`."""

    def __init__(self, context: ToolContext, plan: Plan[Any], host: str, *, purpose: str = "") -> None:
        """`purpose` is what a prompt for sudo's password says that it is for."""
        self._context = context
        self._plan = plan
        self._purpose = purpose or f"read {plan.paths[0]}"
        self.host = host
        self.encoding = context.scope.inventory.settings(host).encoding

    def command(self, text: str, timeout: float, **options: Any) -> Command:
        return Command.of(self._plan, text, timeout, **options)

    async def read(self, *call: str | int) -> bytes:
        """A function of read.sh."""
        return await self.script(_source("read") + shlex.join(map(str, call)))

    async def change(self, *call: str, stdin: bytes = b"") -> bytes:
        """A function of change.sh or standing.sh."""
        return await self.script(changing_library("standing") + shlex.join(call), stdin)

    async def look(self, path: str, owner: str = "", *, even_read_only: bool = False) -> Found:
        """`owner` is a USER:GROUP to look up on the way."""
        names = owner.partition(":")[::2]
        call = ["look", path, str(MAX_FILE_BYTES + 1), *names, "own" if even_read_only else ""]
        reply = await self.script(reading_library() + shlex.join(call))
        (target, machine, user, group, access, links, obstacle, mounted), content = self.fields(reply, 8)
        require_changeable(content)
        return Found(
            target,
            machine,
            content if access else None,
            Access.parse(access),
            links=int(links) if links.isdecimal() else 1,
            obstacle=obstacle,
            stale_mount=mounted == "stale",
            owner=Access(ANY, plain_id(user), plain_id(group)),
            owner_names=names,
        )

    async def script(self, text: str, stdin: bytes = b"") -> bytes:
        command = self.command(text, READ_TIMEOUT, stdin=stdin, purpose=self._purpose)
        result = await self._context.shell.script(self.host, command, limit=_REPLY_LIMIT)
        if result.status == "ok":
            return result.stdout
        raise self._problem(result)

    @asynccontextmanager
    async def stream(self, functions: str, patience: float) -> AsyncIterator[Stream]:
        """`patience` is the longest that the host may stand still."""
        from tools.shell.streams import StreamEnded, open_stream

        command = self.command(functions, patience, purpose=self._purpose)
        stream = None
        try:
            async with open_stream(self._context.shell, self.host, command) as stream:
                yield stream
        except NotRun as error:
            raise self._problem(RawResult(error.status, note=error.note)) from None
        except StreamEnded as error:
            if error.stream is not stream:
                raise
            raise self._problem(error.result) from None

    def _problem(self, result: RawResult) -> HostProblem:
        said = self._context.masker.mask(f"{result.stderr.decode(self.encoding, 'replace')}\n{result.note}".strip())
        never_ran = result.exit is None and result.status in ("failed", "unreachable", "not_started", "invalid")
        untouched = never_ran or (result.status, result.exit) == ("failed", _REFUSED)
        return HostProblem(result.status, said[-2000:] or f"It ended with status {result.exit}.", untouched=untouched)

    @staticmethod
    def fields(reply: bytes, count: int) -> tuple[list[str], bytes]:
        """The first `count` fields of a reply, which end in NUL, and the rest of it."""
        *words, rest = reply.split(b"\0", count)
        if len(words) < count:
            raise HostProblem("failed", "The host's answer was not understood.", untouched=False)
        return [word.decode(errors="replace") for word in words], rest

    def failure(self, problem: FileProblem) -> HostResult:
        return HostResult(
            self.host, problem.status if isinstance(problem, HostProblem) else "failed", note=str(problem)
        )
