"""What shows only across hosts: the odd one among its peers, and why one host cannot reach another."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tools.diagnosis.facts.backends import BackEnd
from tools.diagnosis.facts.config import configs, is_config, system_config
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.files import links
from tools.diagnosis.facts.machine import machine
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import network
from tools.diagnosis.findings import Found
from tools.diagnosis.host import Host
from tools.diagnosis.trails.addresses import follow_inbound
from tools.hosts.names import fold, split_user

MAX_ODDITIES = 4
"""Of one host. One that differs in more is no peer of the others."""
_UNREACHED = ("port_refuses", "port_silent", "host_unreachable", "cannot_connect")
_PROGRAM = re.compile(r".*\.(?:py|php|js|rb|pl|sh|jar)")


async def describe(host: Host) -> None:
    """Notes what the host is like, for its peers to be compared with."""
    system = await machine(host)
    if system.system != "Linux":
        host.system = system.system or "?"
    if not host.among_peers:
        return
    host.addresses = (await network(host)).addresses
    running = [it for it in (await services(host)).values() if it.processes and it.unit and not it.is_plumbing]
    versions = host.read("versions", names=tuple(sorted({re.split("[@]", it.name)[0] for it in running})))
    every = [*(await configs(host)).values(), await system_config(host)]
    programs = sorted({path for it in every for path in it.files if _PROGRAM.fullmatch(path)})[:40]
    sums = host.read("checksums", paths=tuple(programs))
    own = re.compile("|".join(rf"(?<![\w.]){re.escape(it)}\b" for it in [system.name or host.name, *host.addresses]))
    for setting in (setting for config in every for setting in config.settings if setting.path != "/etc/fstab"):
        host.lines.setdefault(setting.path, {})[own.sub("HOST", setting.text)] = setting.text
    host.edited = {path for config in every for path, file in config.files.items() if file.modified > host.since}
    closed = (file for config in every for file in config.files.values() if not (host.is_root or file.mode & 0o004))
    host.traits |= {("odd_size", it.path): str(it.size) for it in closed if is_config(it) and it.path not in host.lines}
    host.traits |= {("odd_version", it[1]): it[2] for it in (await versions).matches(r"(\S+)\t(\S+)$")}
    host.traits |= {("odd_program", it[2]): f"cksum {it[1]}" for it in (await sums).matches(r"(\d+) \d+ (/.*)")}
    host.traits |= {
        ("odd_release", it): to
        for it, to in (await links(host)).targets.items()
        if it.startswith(("/srv", "/opt", "/var/www"))
    }
    host.traits |= {("odd_image", it.name): it["image"] for it in (await containers(host)).values()}
    host.traits |= {("odd_mtu", it.name): str(it.mtu) for it in (await network(host)).interfaces if it.addresses}


def find_odd_ones(hosts: Sequence[Host]) -> None:
    """Peers have one name but for its digits."""
    groups = defaultdict(list)
    for host in hosts:
        groups[re.sub(r"\d+", "", split_user(host.name)[1])].append(host)
    for peers in (group for group in groups.values() if len(group) > 1):
        oddities = defaultdict(list)
        for path in sorted({path for host in peers for path in host.lines}):
            for host, usual in _odd(
                {it.name: frozenset(it.lines[path]) for it in peers if path in it.lines}, peers, path
            ):
                own, theirs = host.lines[path], usual[0].lines[path]
                values = {"own": _only_in(own, theirs), "theirs": _only_in(theirs, own), "path": path}
                oddities[host.name].append(Found("odd_config", {"peers": fold(it.name for it in usual), **values}, []))
        for trait in sorted({trait for host in peers for trait in host.traits}):
            # A host's own name or address in a file is enough to change its size.
            if trait[0] == "odd_size" and not any(trait[1] in it.edited for it in peers):
                continue
            having: dict[str, object] = {it.name: it.traits[trait] for it in peers if trait in it.traits}
            for host, usual in _odd(having, peers, trait[1]):
                values = {"own": host.traits[trait], "theirs": usual[0].traits[trait], "name": trait[1]}
                oddities[host.name].append(Found(trait[0], {"peers": fold(it.name for it in usual), **values}, []))
        for host in peers:
            host.found += oddities[host.name] if len(oddities[host.name]) <= MAX_ODDITIES else []


def _odd(values: dict[str, object], peers: list[Host], path: str) -> list[tuple[Host, list[Host]]]:
    """Each host in the minority, with the others. Of two, the odd one has the newer file, or the problems."""
    counts = Counter(values.values())
    if len(counts) < 2 or (len(values) > 2 and max(counts.values()) * 2 < len(values)):
        return []
    having = [host for host in peers if host.name in values]

    def normality(host: Host) -> tuple[int, bool, int]:
        problems = sum(found.level == "problem" for found in host.found)
        return counts[values[host.name]], path not in host.edited, -problems

    normal = values[max(having, key=normality).name]
    usual = [host for host in having if values[host.name] == normal]
    return [(host, usual) for host in having if values[host.name] != normal]


def _only_in(lines: dict[str, str], others: dict[str, str]) -> str:
    return "; ".join([text.rstrip(";") for key, text in lines.items() if key not in others][:3])


def follow_across(hosts: Sequence[Host]) -> None:
    owners = defaultdict(list)
    for host in hosts:
        for address in host.addresses:
            owners[address].append(host)
    for client in hosts:
        unreached = [
            it for it in client.found if it.name in _UNREACHED and "address" in it.values and it.level != "note"
        ]
        needs = [(it.service, str(it.values["address"]), str(it.values["place"]), it) for it in unreached]
        for service, address, place, seen in [*needs, *((*need, None) for need in client.leans_on)]:
            servers = owners.get(address, [])
            if len(servers) == 1 and servers[0] is not client:
                target = BackEnd(address, int(seen.values["port"]) if seen else 0, f"{service} on {client.name}")
                servers[0].start(_why_unreached(servers[0], client, target, place, seen))
                servers[0].finish()


async def _why_unreached(server: Host, client: Host, target: BackEnd, place: str, seen: Found | None) -> None:
    """With no failure `seen`, the port is not known either, and is taken to be that of the server's database."""
    sources = [it for it in client.addresses if ":" not in it and not it.startswith("127.")]
    running = [it.software for it in (await services(server)).values() if it.processes and it.software]
    databases = [it.ports[0] for it in running if it.key in ("mysql", "postgres")]
    port = target.port or next(iter(databases), 0)
    if port and (found := await follow_inbound(server, replace(target, port=port), sources)):
        is_failing = any(it.is_live for it in client.found)
        found.severity = seen.severity if seen else "problem" if is_failing else "warning"
        found.can_rise = not seen or seen.can_rise
        found.values["place"] = place
        if seen:
            found.evidence += seen.evidence
            found.is_live = seen.is_live
            client.found = [it for it in client.found if it is not seen]
