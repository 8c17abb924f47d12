"""systemd's units, and the counters of their cgroups."""

import re
from dataclasses import dataclass

from tools.diagnosis.facts.machine import moment
from tools.diagnosis.host import Host, fact
from tools.diagnosis.probes import Answer


@dataclass(frozen=True)
class Unit:
    properties: dict[str, str]
    """Those that are not empty, zero, `no` or `infinity`."""

    def __getitem__(self, name: str) -> str:
        return self.properties.get(name, "")

    @property
    def name(self) -> str:
        return self["Id"].removesuffix(".service")

    @property
    def is_active(self) -> bool:
        return self["ActiveState"] in ("active", "reloading")

    @property
    def has_failed(self) -> bool:
        return bool(self["Result"] or self["NRestarts"])

    @property
    def is_job(self) -> bool:
        return self["Type"] == "oneshot" or ".timer" in self["TriggeredBy"]

    @property
    def is_local(self) -> bool:
        """Someone wrote it for this host: it came with no package."""
        is_own = self["FragmentPath"].startswith(("/etc/", "/usr/local/", "/run/systemd/transient/", "/opt/", "/srv/"))
        return is_own and self["LoadState"] != "masked"

    @property
    def files(self) -> list[str]:
        return [*self["FragmentPath"].split(), *self["DropInPaths"].split()]

    @property
    def arguments(self) -> list[str]:
        found = re.search(r"argv\[\]=(.*?)(?: ;|$)", self["ExecStart"])
        return found[1].split() if found else []

    @property
    def program(self) -> str:
        found = re.search(r"path=(/\S+)", self["ExecStart"])
        return found[1] if found else ""

    def number(self, name: str) -> int:
        """0 if there is none, or no limit."""
        return int(self[name]) if self[name].isdigit() and len(self[name]) < 19 else 0

    def time(self, name: str) -> float:
        return moment(self[name])

    def shown(self, *names: str) -> str:
        return f"{self['Id']}: " + " ".join(f"{name}={self[name]}" for name in names if self[name])


def parse_units(answer: Answer) -> dict[str, Unit]:
    found = {}
    for line in answer.lines:
        properties: dict[str, str] = {}
        for name, _, value in (pair.partition("=") for pair in line.split("\t") if pair):
            properties[name] = f"{properties[name]} {value}" if name in properties else value
        if "Id" in properties:
            found[Unit(properties).name] = Unit(properties)
    return found


@fact
async def units(host: Host) -> dict[str, Unit]:
    """The loaded ones, by name. A service goes without its ending."""
    return parse_units(await host.read("units", names=("*.service", "*.timer", "*.socket", "*.mount", "*.path")))


@fact
async def counters(host: Host) -> dict[str, dict[str, int]]:
    """By a unit's name or a container's ID: `oom_kill`, `pids.max`, `nr_throttled`, `frozen` and the like."""
    found: dict[str, dict[str, int]] = {}
    for row in (await host.read("cgroups")).matches(r".*/([^/]+)/(\w+)\.\w+:(\w+) ?(\d*)"):
        container = re.search(r"[0-9a-f]{64}", row[1])
        name = f"{row[2]}.{row[3]}" if row[3] in ("max", "high") else row[3].lower()
        found.setdefault(container[0] if container else row[1].removesuffix(".service"), {})[name] = int(row[4] or 1)
    return found
