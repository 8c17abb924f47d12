"""Follows an address: whether its name resolves, who listens there, and what stands in between."""

import difflib
import re
from dataclasses import replace

from tools.diagnosis.facts.backends import BackEnd, resolvers
from tools.diagnosis.facts.config import configs, system_config
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.firewall import firewall
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import Listener, as_address, connections, listeners, network
from tools.diagnosis.findings import Found, Value, Values
from tools.diagnosis.host import Host
from tools.diagnosis.probes import Answer
from tools.diagnosis.trails.paths import follow_access, walk

_HOST = r"(?P<name>\[[\da-f:]+\]|(?:\d+\.){3}\d+|[a-zA-Z][\w.-]*)"
_ADDRESSES = [
    re.compile(pattern)
    for pattern in (
        r"""(?:unix:/*|socket ["']?)(?P<name>/[^\s:"'|]+)(?P<port>)""",
        rf'upstream: "\w+://{_HOST}:(?P<port>\d+)',
        rf"""server at "{_HOST}"(?: \([^)]*\))?, port (?P<port>\d+)""",
        rf"""(?:host=|\()'?{_HOST}'?, (?:port=)?(?P<port>\d+)""",
        rf"(?:\bto|\bon|tcp[46]?|at|with|from|for|ECONN\w+|ETIMEDOUT|:/)[ /'\"]+"
        rf"{_HOST}(?::| port )(?P<port>\d{{2,5}})\b",
        r"(?P<name>(?:\d+\.){3}\d+|localhost):(?P<port>\d{2,5})\b",
        r"(?P<name>/[\w./-]+\.sock(?:et)?)\b(?P<port>)",
    )
]
_NAMES = re.compile(
    r"""(?:host name "|getaddrinfo (?:for|E\w+) |resolve host:? |lookup |upstream "|connecting to |server host '|"""
    r"""host='|resolve (?:address )?['"]?|UnknownHostException: |failure for: )([a-zA-Z][\w.-]*)"""
)
_ABOUT_THE_PORT = ("wrong_port", "nothing_listens", "port_refuses")
_DISCARDS = re.compile("blackhole|unreachable|prohibit")
_REFUSALS = {"refused": "port_refuses", "No route": "host_unreachable", "unreachable": "no_route"}


def address_in(message: str) -> tuple[str, int] | None:
    text = re.sub(r"\[?client:? [^\s\]]+|\S+\.(?:py|php|js|go|rb|java|c):\d+|, host: \S+", "", message)
    found = next(filter(None, (pattern.search(text) for pattern in _ADDRESSES)), None)
    return (found["name"].strip("[]"), int(found["port"] or 0)) if found else None


def name_in(message: str) -> str:
    found = _NAMES.search(message)
    return found[1].rstrip(".") if found else ""


def values_of(target: BackEnd) -> dict[str, Value]:
    place = target.setting.place if target.setting else ""
    return {"target": str(target), "name": target.name, "port": str(target.port or ""), "place": place}


async def follow_address(host: Host, target: BackEnd) -> Found | None:
    """Why the target cannot be reached from this host, or None if it can be, or if nothing shows."""
    if target.name.startswith("/"):
        return await _socket(host, target)
    is_literal = as_address(target.name) is not None or target.name == "localhost"
    in_use = any(
        it.state == "ESTAB" and (it.address, it.port) == (target.name, target.port) for it in await connections(host)
    )
    attempt = host.read("connect", name=target.name if target.port else "", port=target.port)
    address = target.name
    if not is_literal:
        answer = await host.read("resolve", name=target.name)
        if answer.exit == 2 or answer.gap == "timeout":
            return await _unresolved(host, replace(target, port=0), is_silent=answer.gap == "timeout")
        address = next((row[1] for row in answer.matches(r"([\da-f.:]+) +STREAM")), "")
    if address and not target.port:
        host.leans_on.append((target.service, address, str(values_of(target)["place"])))
    if not address or not target.port or (await attempt).exit == 0:
        return None
    found = await _local(host, target, address) if (await network(host)).is_own(address) else None
    found = found or await _on_the_way(host, target, address, await attempt)
    if found:
        found.values |= {"address": address, "target": str(target) if is_literal else f"{target} at {address}"}
        found.bonus -= 10 if in_use else 0
        for line, _ in (await system_config(host)).find(
            rf"^{re.escape(address)}\s(.*\s)?{re.escape(target.name)}(\s|$)"
        ):
            if not is_literal:
                pinned: Values = values_of(target) | {"address": address, "line": line.place}
                return host.report("stale_hosts_entry", str(line), service=target.service, **pinned)
    return found


def _report(host: Host, kind: str, target: BackEnd, *evidence: str, **values: Value) -> Found:
    found = host.report(kind, str(target.setting or ""), *evidence, service=target.service)
    found.values |= values_of(target) | values
    if kind in _ABOUT_THE_PORT and target.port_setting:
        found.evidence.insert(0, str(target.port_setting))
        found.values["place"] = target.port_setting.place
    return found


async def _socket(host: Host, target: BackEnd) -> Found | None:
    def real(path: str) -> str:
        return path.replace("/var/run/", "/run/")

    sockets = [it for it in await listeners(host) if not it.port]
    if any(real(it.address) == real(target.name) for it in sockets):
        return await follow_access(host, target.name, target.service, "write")
    seen = await walk(host, target.name)
    if not seen.missing and not (seen.is_complete and sockets and seen.steps[-1].path == real(target.name)):
        return None
    alike = difflib.get_close_matches(real(target.name), [it.address for it in sockets], 1, 0.7)
    other = next((it for it in sockets if it.address in alike), None) or await _unused(host, target)
    if other:
        return _report(host, "wrong_socket", target, other=str(other), owner=other.service)
    return _report(host, "socket_missing" if seen.missing else "nothing_listens", target)


async def _unused(host: Host, target: BackEnd) -> Listener | None:
    """A listener that the target may have been meant for: that of a service whose config names the same place."""
    known = await services(host)
    others = [it for it in await listeners(host) if it.service in known and it.service != target.service]
    usual = [it for it in others if (software := known[it.service].software) and target.port in software.ports]
    named = " ".join(
        it.text for config in [(await configs(host)).get(target.service)] if config for it in config.settings
    )
    custom = [
        it
        for it in others
        if (known[it.service].is_custom or it.service.startswith("php"))
        and not re.search(rf"{re.escape(str(it.port or it.address))}\b", named)
    ]
    near = [it for it in others if it.port and target.port and abs(it.port - target.port) <= 10]
    edited = {it.values["service"] for it in host.happenings if it.name == "file_changed"}
    moved = [it for it in others if it.port and it.service in edited]
    return next(iter(usual or near or moved or (custom if target.is_proxied else [])), None)


async def _local(host: Host, target: BackEnd, address: str) -> Found | None:
    """Why a port of this host does not answer at this address."""
    every = await listeners(host)
    there = [it for it in every if it.port == target.port]
    published = (port for it in (await containers(host)).values() if it.is_running for _, port, _ in it.published)
    if not every or target.port in published or any(it.takes(address) for it in there):
        return None
    if there:
        return _report(host, "listens_elsewhere", target, other=str(there[0]), owner=there[0].service)
    if other := await _unused(host, target):
        return _report(host, "wrong_port", target, other=str(other), owner=other.service)
    return _report(host, "nothing_listens", target)


async def _on_the_way(host: Host, target: BackEnd, address: str, attempt: Answer) -> Found | None:
    rules, routes = await firewall(host), await network(host)
    rule = rules.blocking("output", target.port, address)
    rule = rule or (rules.blocking("input", target.port, address) if routes.is_own(address) else None)
    if rule:
        return _report(host, "firewall_blocks_client", target, str(rule), rule=rule.text)
    route = routes.route_to(address)
    if _DISCARDS.match(route):
        return _report(host, "route_blocks", target, route=route)
    kind = "port_silent" if attempt.gap == "timeout" else ""
    kind = kind or next((kind for words, kind in _REFUSALS.items() if words in attempt.text), "")
    if kind and " via " in route and not route.startswith("default"):
        return _report(host, "route_misleads", target, route=route)
    return _report(host, kind, target, *attempt.lines[:1]) if kind else None


async def follow_inbound(host: Host, target: BackEnd, sources: list[str]) -> Found | None:
    """Why another host of the survey, with these addresses, cannot reach a port of this one."""
    rules = await firewall(host)
    blocked = [rules.blocking("input", target.port, source) for source in sources]
    if blocked and all(blocked) and (rule := blocked[0]):
        return _report(host, "firewall_blocks_client", target, str(rule), rule=rule.text)
    return await _local(host, target, target.name)


async def _unresolved(host: Host, target: BackEnd, *, is_silent: bool) -> Found:
    system, servers = await system_config(host), await resolvers(host)
    for line, _ in system.find(r"^hosts:(?!.*\b(?:dns|resolve)\b)"):
        return _report(host, "dns_switched_off", target, str(line), line=line.text)
    for server in servers[:1]:
        if _DISCARDS.match(route := (await network(host)).route_to(server)):
            return _report(host, "route_blocks", BackEnd(server, 53, target.service), route=route)
        if rule := (await firewall(host)).blocking("output", 53, server):
            return _report(host, "dns_blocked", target, str(rule), rule=rule.text, server=server)
    changed = {path: system.modified(path) for path in ("/etc/resolv.conf", "/etc/hosts")}
    evidence = [str(it) for it in system.settings if it.path == "/etc/resolv.conf"]
    if changed["/etc/resolv.conf"] > host.since or is_silent or not servers:
        search = "".join(line.text for line, _ in system.find("^(search|domain) "))
        return _report(host, "resolver_fails", target, *evidence, servers=", ".join(servers), search=search)
    edited = changed["/etc/hosts"] if changed["/etc/hosts"] > host.since else 0
    return _report(host, "name_unresolved", target, *evidence, servers=", ".join(servers), edited=edited)


async def follow_taken_port(host: Host, ports: list[int], service: str) -> Found | None:
    running = await processes(host)
    for listener in await listeners(host):
        if listener.port in ports and listener.service != service:
            holder = running.get(listener.pid)
            publishers = [
                it.name
                for it in (await containers(host)).values()
                if it.is_running and any(port == listener.port for _, port, _ in it.published)
            ]
            if service not in publishers:
                values: Values = {
                    "owner": "".join(publishers[:1]) or listener.service,
                    "line": holder.line if holder else "",
                }
                return host.report("port_taken", service=service, port=str(listener.port), pid=listener.pid, **values)
    return None
