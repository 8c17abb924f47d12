"""One source on one host: finds it, holds its files to the rules, and has it reduced."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from tools.diagnosis.logs import sources
from tools.diagnosis.logs.reducer import MOST_GROUPS, REPLY_BYTES, Reduced, read_reduced, reducer
from tools.diagnosis.logs.sources import LogFile
from tools.diagnosis.logs.times import parse_time
from tools.hosts.containers import Container
from tools.policy.files import is_secret
from tools.shell.command import Command, RawResult
from tools.step import READ_TIMEOUT, HostResult, Plan, Status
from tools.tool import ToolContext

TOOL = "read_logs"
MAX_FILES = 200
TIMEOUT = 600.0
_LISTING_BYTES = 300_000
_GROUPS_OF_MANY_HOSTS = 1000


@dataclass(frozen=True, slots=True)
class Query:
    """What the user or the model asked for, as given."""

    source: str
    since: str = ""
    until: str = ""
    search: str = ""


@dataclass(frozen=True, slots=True)
class Located:
    """What is to be read on a host. With no `producer`, `result` says why nothing is."""

    result: HostResult
    producer: str = ""
    reducer: str = ""
    files: tuple[LogFile, ...] = ()
    outside: Container | None = None
    """A container whose own output is read, by its runtime on its host."""

    @property
    def command(self) -> str:
        return f"{self.producer} | {self.reducer}"


class LogReader:
    """Reads one query on the hosts of one plan. `finds` are the commands that look for its source."""

    def __init__(self, context: ToolContext, plan: Plan[Any], query: Query) -> None:
        self._context, self._plan, self._query = context, plan, query
        self._reads = sources.service_reads(query.source)
        finds = [sources.find_service(read, place) for place, read in enumerate(self._reads)]
        # A rule against `docker` must not keep a unit from being read.
        denials = {find: self._denial(plan.hosts, find) for find in finds} if sources.is_vague(query.source) else {}
        self._unasked = next(filter(None, denials.values()), "")
        self.finds = ["date +%s", *(find for find in finds if not denials.get(find))]
        self.finds += filter(None, [sources.find_files(query.source)])

    async def locate(self, host: str) -> Located:
        outside = self._outside(host)
        finds = "date +%s" if outside else "\n".join([*self.finds, "true"])
        reply = await self._script(host, outside and outside._replace(sudo=False), finds, READ_TIMEOUT, _LISTING_BYTES)
        if len(reply.stdout) >= _LISTING_BYTES:
            return Located(HostResult(host, "failed", note="The source matches thousands of files. Narrow it."))
        if reply.status != "ok" or not (found := sources.read_found(reply.stdout, self._reads)):
            return Located(self._failure(host, reply))
        since, until = (parse_time(text, found.now) if text else 0 for text in (self._query.since, self._query.until))
        most = MOST_GROUPS if len(self._plan.hosts) <= 4 else _GROUPS_OF_MANY_HOSTS
        reduce = reducer(since, until, search=self._query.search, most=most, encoding=self._encoding(host))
        if outside:
            read = shlex.join(outside.log_words())
            if denial := self._context.policy.denial([outside.host], command=read, sudo=outside.sudo, tool=TOOL):
                return Located(HostResult(host, "denied", note=f"Not read: {denial}."))
            return Located(HostResult(host, "ok"), sources.read_service(read, since, found.now), reduce, (), outside)
        if found.services:
            also = f"It also has files, such as {found.files[-1].named}." if found.files else ""
            result = HostResult(host, "ok", note=also if sources.is_vague(self._query.source) else "")
            return Located(result, sources.read_service(found.services[0], since, found.now), reduce)
        if not found.files:
            return Located(HostResult(host, "failed", note=self._not_found()))
        result, files = self._choose(host, found.files, since)
        return Located(result, sources.read_files(files) if files else "", reduce, files)

    async def read(self, located: Located) -> tuple[HostResult, Reduced | None]:
        host = located.result.host
        reply = await self._script(host, located.outside, located.command, TIMEOUT, REPLY_BYTES)
        log = read_reduced(reply.stdout.decode(self._encoding(host), "replace"), self._context.masker.mask)
        if reply.status != "ok" or not log:
            return self._failure(host, reply), None
        complaints = self._complaints(host, reply)
        notes = [located.result.note, complaints]
        if (self._query.since or self._query.until) and log.lines and not log.start:
            notes.append("No line has a time that getssh can read, so every line is counted.")
        if log.undated:
            notes.append(f"Lines with no time are left out: {log.undated:,}.")
        if log.untold:
            notes.append(f"It has too many patterns, so {log.untold:,} lines are in none. Narrow the times, or search.")
        status: Status = "failed" if sources.UNREAD in complaints else "ok"
        return replace(located.result, status=status, note=" ".join(filter(None, notes))), log

    def _choose(self, host: str, files: tuple[LogFile, ...], since: float) -> tuple[HostResult, tuple[LogFile, ...]]:
        kept: list[LogFile] = []
        left_out: dict[str, list[str]] = defaultdict(list)
        for file in files:
            if why := self._withheld(host, file):
                left_out[why].append(file.named)
            elif not file.readable:
                left_out["permission is denied, so it may need sudo"].append(file.named)
            else:
                kept.append(file)
        notes = [f"Not read: {_some(names)}: {why}." for why, names in list(left_out.items())[:5]]
        if not kept:
            status: Status = "denied" if all(self._withheld(host, file) for file in files) else "failed"
            return HostResult(host, status, note=" ".join(notes)), ()
        newest = sorted(kept, key=lambda file: -file.changed)
        recent = [file for file in newest if file.changed >= since - sources.FILE_BASELINE] or newest[:1]
        if len(recent) > MAX_FILES:
            notes.append(f"Only the newest {MAX_FILES} of {len(recent):,} files are read.")
        if not sources.is_path(self._query.source):
            notes.append(f"Read from {_some([file.named for file in recent])}.")
        chosen = set(recent[:MAX_FILES])
        return HostResult(host, "ok", note=" ".join(notes)), tuple(file for file in kept if file in chosen)

    def _withheld(self, host: str, file: LogFile) -> str:
        for path in dict.fromkeys((file.named, file.path)):
            if is_secret(path):
                return "it is, or leads to, a well-known secret file"
            if denial := self._denial((host,), sources.read_file(path), path):
                return denial
        return ""

    def _outside(self, host: str) -> Container | None:
        """A container's journal is what it prints, which can be had though it has stopped or has no shell."""
        inside = self._context.scope.inventory.container(host)
        names = ("journal", "stdout", *inside.path[-1:]) if inside else ()
        return self._context.shell.containers.seen(host) if self._query.source.lower() in names else None

    async def _script(self, host: str, outside: Container | None, text: str, timeout: float, limit: int) -> RawResult:
        command = Command.of(self._plan, text, timeout, purpose=f"read {self._query.source}")
        if outside:
            host, command = outside.host, replace(command, sudo=outside.sudo, sudo_user=None)
        return await self._context.shell.script(host, command, limit=limit)

    def _denial(self, hosts: tuple[str, ...], command: str, path: str = "") -> str:
        return self._context.policy.denial(hosts, command=command, path=path, sudo=self._plan.sudo, tool=TOOL) or ""

    def _not_found(self) -> str:
        source = self._query.source
        what = "No file matches" if sources.is_path(source) else "There is no log of"
        unasked = f" Not every place was looked in: {self._unasked}." if self._unasked else ""
        return f"{what} {source}{'' if self._plan.sudo else ', or it needs sudo'}.{unasked}"

    def _failure(self, host: str, reply: RawResult) -> HostResult:
        note = f"{reply.note} {self._complaints(host, reply)}".strip() or "The host's answer was not understood."
        return HostResult(host, "failed" if reply.status == "ok" else reply.status, note=note)

    def _complaints(self, host: str, reply: RawResult) -> str:
        return " ".join(self._context.masker.mask(reply.stderr.decode(self._encoding(host), "replace")).split())

    def _encoding(self, host: str) -> str:
        return self._context.scope.inventory.settings(host).encoding


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
