"""What /proc shows anyone of the containers, for an account that their runtime does not answer."""

import posixpath
import re
from collections import defaultdict
from typing import Any

from tools.diagnosis.facts.files import is_within
from tools.diagnosis.facts.processes import Process, processes
from tools.diagnosis.facts.sockets import network
from tools.diagnosis.facts.units import counters
from tools.diagnosis.host import Host
from tools.diagnosis.logs.times import iso
from tools.diagnosis.probes import Answer

MAX_CONTAINERS = 30
_PROXY = re.compile(
    r"\S*docker-proxy -proto tcp -host-ip (\S+) -host-port (\d+) -container-ip (\S+) -container-port (\d+)"
)
_MOUNT = r"/proc/(\w+)/mountinfo:\d+ (\S+) (/\S*) (/\S*) (r[ow])"
_RUNTIMES_OWN = re.compile(r"/(?:$|etc/(?:hosts|hostname|resolv\.conf)$|proc|sys|dev|run)")


async def glimpses(host: Host) -> list[dict[str, Any]]:
    """Of those that run, in the form of the `containers` probe. Their names do not show, so each goes by its ID."""
    running = sorted((await processes(host)).values(), key=lambda it: (it.started, it.pid))
    first: dict[str, Process] = {}
    for process in running:
        if process.container and process.state != "Z" and not re.search("kube|conmon", process.group):
            first.setdefault(process.container, process)
    first.pop(next((it.container for it in running if it.pid == 1), ""), None)
    chosen = list(first.values())[:MAX_CONTAINERS]
    tables = tuple(f"/proc/{it.pid}/mountinfo" for it in chosen)
    mounted = host.read("container_mounts", tables=tables)
    addressed = await host.read("container_addresses", tables=tuple(f"/proc/{it.pid}/net/fib_trie" for it in chosen))
    own, counted = await network(host), await counters(host)
    proxies = [proxy for it in running if it.ids[0] == 0 and (proxy := _PROXY.match(it.line))]
    found = []
    for process in chosen:
        rows = addressed.matches(rf"/proc/{process.pid}/net/fib_trie- +\|-- ([\d.]+)")
        addresses = sorted({row[1] for row in rows if not row[1].startswith("127.")})
        shares_host = any(map(own.is_own, addresses))
        bridges = {_bridge(own.route_to(it)): {"IPAddress": it} for it in addresses if not shares_host}
        found.append(
            {
                "name": f"{process.container[:12]} ({process.line[:60].strip()})",
                "id": process.container,
                "status": "paused" if counted.get(process.container, {}).get("frozen") else "running",
                "pid": process.pid,
                "started": iso(process.started),
                "mode": "host" if shares_host else "",
                "networks": bridges,
                "ports": _ports([it for it in proxies if it[3] in addresses]),
                "mounts": _volumes(await mounted, process.pid),
                "glimpsed": True,
            }
        )
    return found


def _bridge(route: str) -> str:
    found = re.search(r" dev (\S+)", route)
    return found[1] if found and not route.startswith("default") else "?"


def _ports(proxies: list[re.Match[str]]) -> dict[str, list[dict[str, str]]]:
    ports = defaultdict(list)
    for proxy in proxies:
        ports[f"{proxy[4]}/tcp"].append({"HostIp": proxy[1], "HostPort": proxy[2]})
    return ports


def _volumes(answer: Answer, pid: int) -> list[dict[str, Any]]:
    """A mount names its source within its disk, which the host has mounted somewhere too."""
    rows, volumes = answer.matches(_MOUNT), []
    for _, device, source, inside, access in (row.groups() for row in rows if row[1] == str(pid)):
        holders = [row for row in rows if row[1] == "self" and row[2] == device and is_within(source, row[3])]
        if holders and not _RUNTIMES_OWN.match(inside):
            outside = posixpath.normpath(posixpath.join(holders[0][4], posixpath.relpath(source, holders[0][3])))
            volumes.append({"Type": "bind", "Source": outside, "Destination": inside, "RW": access == "rw"})
    return volumes
