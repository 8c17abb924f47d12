"""What runs on the host, whether systemd, a container runtime or a plain init started it."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

from tools.diagnosis.facts.processes import Process, processes
from tools.diagnosis.facts.units import Unit, units
from tools.diagnosis.host import Host, fact
from tools.diagnosis.knowledge import table

_PLUMBING = re.compile(
    r"systemd.*|init|dbus.*|[a-z-]*getty.*|user@.*|polkitd?|\(sd-pam\)|(ba|da|z)?sh|sleep|sudo|su|runuser|setsid|nohup|containerd.*|conmon"
)


@dataclass(frozen=True)
class Software:
    """A row of `tables/software.toml`."""

    key: str
    name: str
    folders: list[str]
    config: list[str] = field(default_factory=list)
    only: str = ""
    logs: str = ""
    writes: list[str] = field(default_factory=list)
    test: str = ""
    ports: list[int] = field(default_factory=list)
    web: bool = False


@cache
def known_software() -> list[Software]:
    return [Software(key, **row) for key, row in table("software").items()]


@cache
def software_named(name: str) -> Software | None:
    return next((each for each in known_software() if re.fullmatch(rf"(?:{each.name})(?:[@:].*)?", name)), None)


@dataclass
class Service:
    name: str
    unit: Unit | None = None
    processes: list[Process] = field(default_factory=list)

    @cached_property
    def software(self) -> Software | None:
        names = [self.name, *(process.name for process in self.processes[:1])]
        return next(filter(None, map(software_named, names)), None)

    @cached_property
    def is_custom(self) -> bool:
        """Its config is found from how it was started, as no table knows it."""
        if self.unit:
            return self.unit.is_local or bool(self.processes and not self.software and not self.is_plumbing)
        return not (self.software or self.is_plumbing)

    @cached_property
    def is_plumbing(self) -> bool:
        return _PLUMBING.fullmatch(self.name) is not None

    @property
    def is_running(self) -> bool:
        """Its unit says so even where /proc hides other accounts' processes."""
        return bool(self.processes or (self.unit and self.unit["SubState"] == "running"))

    @property
    def user(self) -> str:
        """The account that does its work: that of its workers, if their parent stays root."""
        workers = (process.user for process in reversed(self.processes) if process.user != "root")
        return next(workers, (self.unit["User"] if self.unit else "") or "root")

    @property
    def started(self) -> float:
        return min((process.started for process in self.processes), default=0.0)


class Services(dict[str, Service]):
    @cached_property
    def _by_process(self) -> dict[int, Service]:
        return {process.pid: service for service in self.values() for process in service.processes}

    def of_process(self, pid: int) -> Service | None:
        return self._by_process.get(pid)

    def running(self, software: str) -> list[Service]:
        return [each for each in self.having(software) if each.processes]

    def having(self, software: str) -> list[Service]:
        """The running ones first."""
        found = (each for each in self.values() if each.software and each.software.key == software)
        return sorted(found, key=lambda each: (not each.processes, bool(each.unit and each.unit.is_job)))


@fact
async def services(host: Host) -> Services:
    """A process outside any unit belongs to the daemon that it descends from. Containers are not among them."""
    loaded, running = units(host), processes(host)
    found = Services({name: Service(name, unit) for name, unit in (await loaded).items() if name != unit["Id"]})
    table = await running
    managed = {process.unit for process in table.values()}
    for process in sorted(table.values(), key=lambda it: (it.started, it.pid)):
        if process.state != "Z" and not (process.container and process.container != _own_container(table)):
            name = process.unit or _daemon(process, table)
            # A client can have its server's name, as `mariadb` has, and anyone can give a process any.
            if process.unit or name not in managed:
                found.setdefault(name, Service(name)).processes.append(process)
    return found


def _own_container(table: dict[int, Process]) -> str:
    return table[1].container if 1 in table else ""


def _daemon(process: Process, table: dict[int, Process]) -> str:
    for _ in range(20):
        parent = table.get(process.parent)
        if not parent or parent.pid == 1 or _PLUMBING.fullmatch(parent.name) or parent.name == "sshd":
            break
        process = parent
    script = re.match(r"\S*(?:python|perl|ruby|node|php|sh)[\d.]* (?:-\S+ )*\S*?([\w.-]+)(?: |$)", process.line)
    return script[1] if script else process.name
