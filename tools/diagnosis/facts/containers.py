"""Docker's and Podman's containers."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tools.diagnosis.facts.glimpses import glimpses
from tools.diagnosis.facts.machine import moment
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.facts.sockets import Listener, kernel_address
from tools.diagnosis.host import Host, fact

MAX_CONTAINERS = 60
"""The probe asks for one more."""
_ID_FIELDS = {"docker": "Id", "podman": "ID"}


@dataclass(frozen=True)
class Container:
    runtime: str
    details: dict[str, Any]
    """What `tables/probes/services.toml` takes from `inspect`, or the part of it that is `glimpsed`."""

    def __getitem__(self, name: str) -> Any:
        return self.details.get(name)

    @property
    def name(self) -> str:
        return str(self["name"]).lstrip("/")

    @property
    def is_running(self) -> bool:
        return bool(self["status"] == "running")

    @property
    def networks(self) -> dict[str, Any]:
        return self["networks"] or {}

    @property
    def names(self) -> set[str]:
        """All that other containers may call it."""
        aliases = (name for it in self.networks.values() for name in [*(it.get("Aliases") or ()), it.get("IPAddress")])
        return {self.name, *filter(None, aliases)}

    @property
    def published(self) -> list[tuple[str, int, int]]:
        """The host's address and port, and the port inside."""
        return [
            (each.get("HostIp") or "0.0.0.0", int(each["HostPort"]), int(inner.partition("/")[0]))
            for inner, bindings in (self["ports"] or {}).items()
            for each in bindings or ()
            if inner.endswith("/tcp") and str(each.get("HostPort")).isdigit()
        ]

    def time(self, name: str) -> float:
        return moment(str(self[name]))

    def mount_of(self, path: str) -> dict[str, Any] | None:
        holding = (it for it in self["mounts"] or () if f"{path}/".startswith(it["Destination"].rstrip("/") + "/"))
        return max(holding, key=lambda it: len(it["Destination"]), default=None)

    def on_host(self, path: str) -> str:
        """Where the host has a path of the container's, if that is in a volume."""
        mount = self.mount_of(path)
        return mount["Source"] + path.removeprefix(mount["Destination"]) if mount else ""


@fact
async def containers(host: Host) -> dict[str, Container]:
    """By name. A runtime is asked only if it is in use: the question would start it, or set up its storage."""
    in_use = await host.read("runtimes")
    asked = {
        it: host.read("containers", runtime=it, id=field) for it, field in _ID_FIELDS.items() if it in in_use.lines
    }
    found: list[Container] = []
    # Asked for only once the runtime has refused, this would cost a round.
    seen = host.start(glimpses(host)) if "docker" in asked and not host.is_root else None
    for runtime, answer in asked.items():
        complaints = [line for line in (await answer).lines if not line.endswith("}")]
        if complaints and host.is_root and "requires at least" not in complaints[0] and "no names" not in complaints[0]:
            host.gaps["containers", "refused"] = complaints[0]
        for line in (await answer).lines:
            with suppress(ValueError):  # a complaint, or a line that was too long
                if isinstance(part := json.loads(line), dict):
                    found += [Container(runtime, {})] if "name" in part else []
                    found[-1].details.update(part)
        if seen and runtime == "docker" and any("permission denied" in line for line in complaints):
            found += [Container(runtime, details) for details in await seen]
    return {container.name: container for container in host.at_most(MAX_CONTAINERS, found, "containers")}


@fact
async def container_listeners(host: Host) -> dict[str, list[Listener]]:
    """By name, for the containers that run."""
    running = {it["pid"]: it.name for it in (await containers(host)).values() if it.is_running and it["pid"]}
    visible = [pid for pid in running if pid in await processes(host)]
    tables = tuple(f"/proc/{pid}/net/{name}" for pid in visible for name in ("tcp", "tcp6"))
    answer = await host.read("container_listeners", tables=tables)
    found: dict[str, list[Listener]] = {running[pid]: [] for pid in visible if answer.ran}
    for row in answer.matches(r"/proc/(\d+)/net/\w+: *\d+: (\w+):(\w+) "):
        name, address = running[int(row[1])], kernel_address(row[2])
        if not re.match(r"127\.0\.0\.11$", address):  # Docker's own resolver
            found[name].append(Listener(address, int(row[3], 16), name))
    return found
