"""The processes, less the survey's own, and what they hold open."""

import re
from dataclasses import dataclass
from functools import cached_property

from tools.diagnosis.facts.machine import accounts, machine
from tools.diagnosis.host import Host, fact

_ROW = r"(\d+) (\w) ((?:-?\d+ ){11}\d+)\|([^|]*)\|([^|]*)\|(.*)"
MEDDLING = re.compile(
    r"\b(?:p?kill|killall|iptables|nft|reboot|flushall|LOCK TABLES?)\b"
    r"|\b(?:systemctl|service|docker|podman)\b.* (?:stop|restart|kill|pause)\b"
)
"""A command line that acts on other services."""
_GETSSH = re.compile(r"(?:\S*python[\d.]* (?:-\S+ )*)?(?:\S*/)?getssh(?: |$)")
"""On `local` it is running too, and the session that it writes is no log of a service."""
_LIMITS = ("file_size", "processes", "open_files", "address_space")


@dataclass
class Process:
    pid: int
    name: str
    line: str
    state: str
    parent: int
    threads: int
    memory: int
    """Resident bytes."""
    started: float
    nice: int
    cpu_seconds: float
    busy: int
    """Percent of a core, during the survey."""
    demand: int
    """If it was runnable at both of the survey's looks, the seconds for which it has run or waited for a core."""
    count: int
    """It stands for this many that are alike."""
    user: str
    ids: tuple[int, int]
    tracer: int
    limits: dict[str, int]
    group: str
    """Its cgroup."""

    @cached_property
    def unit(self) -> str:
        units = re.findall(r"([^/]+)\.service", self.group)
        return units[-1] if units and not units[-1].startswith("user@") else ""

    @cached_property
    def container(self) -> str:
        found = re.search(r"[0-9a-f]{64}", self.group)
        return found[0] if found else ""

    def __str__(self) -> str:
        return f"pid {self.pid} {self.user} {self.state}: {self.line}"


@fact
async def processes(host: Host) -> dict[int, Process]:
    table, command_lines, known = host.read("processes"), host.read("command_lines"), accounts(host)
    lines = {int(found[1]): found[2].strip() for found in (await command_lines).matches(r"(\d+) (.*)")}
    system, users = await machine(host), await known
    now = next((int(row[1]) + 0.5 for row in (await table).matches(r"now (\d+)$")), host.now)
    found = {}
    for row in (await table).matches(_ROW):
        pid = int(row[1])
        if _GETSSH.match(lines.get(pid, "")):
            continue
        parent, threads, pages, age, nice, used, busy, demand, more, uid, gid, tracer = map(int, row[3].split())
        found[pid] = Process(
            pid,
            name=row[6],
            line=lines.get(pid) or row[6],
            state=row[2],
            parent=parent,
            threads=threads,
            memory=pages * system.page,
            started=now - age / system.ticks,
            nice=nice,
            cpu_seconds=used / system.ticks,
            busy=busy,
            demand=demand,
            count=1 + more,
            user=users.of(uid).name,
            ids=(uid, gid),
            tracer=tracer,
            limits={name: int(limit) for name, limit in zip(_LIMITS, row[4].split(), strict=False) if limit.isdigit()},
            group=row[5],
        )
    if found and 1 not in found and not host.is_root:  # /proc is mounted with hidepid
        host.gaps["processes", "needs_root"] = ""
    return found


@dataclass(frozen=True)
class OpenFile:
    pid: int
    descriptor: int
    path: str


@dataclass(frozen=True)
class Descriptors:
    counts: dict[int, tuple[int, str]]
    """By process: how many, and what most of them are."""
    logs: list[OpenFile]
    deleted: list[OpenFile]


@fact
async def descriptors(host: Host) -> Descriptors:
    answer = await host.read("descriptors")

    def files(kind: str) -> list[OpenFile]:
        rows = answer.matches(rf"{kind} (\d+) (\d+) (.*?)(?: \(deleted\))?$")
        return [OpenFile(int(row[1]), int(row[2]), row[3]) for row in rows]

    counts = {int(row[1]): (int(row[2]), row[3]) for row in answer.matches(r"count (\d+) (\d+) (.*)")}
    return Descriptors(counts, files("log"), files("deleted"))


@dataclass(frozen=True)
class Lock:
    pid: int
    inode: int
    waits: bool


@fact
async def locks(host: Host) -> list[Lock]:
    rows = (await host.read("locks")).matches(r"\d+: +(-> )?\w+ +\w+ +\w+ +(-?\d+) \w+:\w+:(\d+)")
    return [Lock(int(row[2]), int(row[3]), bool(row[1])) for row in rows]
