"""The packet filter, routes, interfaces and name resolution, as far as they stand in a service's way."""

import re

from tools.diagnosis.facts.backends import resolvers
from tools.diagnosis.facts.config import config_of, system_config
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.firewall import Firewall, firewall
from tools.diagnosis.facts.machine import gauges
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import connections, listeners, network
from tools.diagnosis.findings import Values
from tools.diagnosis.host import Host
from tools.views import Severity

_PRIVATE_PEER = re.compile(r"(?:addr|-[sd]) (?:10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.)")
_STORES = ("postgres", "pgbouncer", "mysql", "redis", "memcached", "rabbitmq", "mongodb")
_RUNTIME = re.compile(r"(?i)docker(?!-user)|kube|cni|netavark|br-[\da-f]{12}")


async def check(host: Host) -> None:
    shaping = host.read("shaping")
    await _filter(host, await firewall(host))
    await _routes(host)
    await _only_local(host)
    for row in (await shaping).matches(
        r"qdisc (?:netem|tbf) \S+ dev (\S+) .*?((?:delay|loss|rate|corrupt|duplicate) .*)"
    ):
        host.report("traffic_shaped", row[0], device=row[1], setting=row[2].strip())
    system = await system_config(host)
    for line, _ in system.find(r"^hosts:(?!.*\b(?:dns|resolve)\b)"):
        host.report("dns_switched_off", str(line), severity="warning", line=line.text, name="").can_rise = True
    if system.modified("/etc/resolv.conf") > host.since and not host.is_container:
        servers = ", ".join(await resolvers(host))
        host.report("resolver_changed", servers=servers, when=system.modified("/etc/resolv.conf"))
    for service in (await services(host)).values():
        for name in ("PrivateNetwork", "IPAddressDeny"):
            if (
                (unit := service.unit)
                and unit[name]
                and (unit.is_local or unit["DropInPaths"])
                and not service.is_plumbing
            ):
                host.report("unit_cut_off", service=service.name, setting=f"{name}={unit[name]}")


async def _filter(host: Host, rules: Firewall) -> None:
    reported = set()
    for listener in await listeners(host):
        if listener.port and not listener.is_private and (rule := rules.blocking("input", listener.port)):
            is_named = bool(rule.ports)
            is_for_some = any(it.verdict == "accept" and any(listener.port in p for p in it.ports) for it in rules)
            is_web = listener.port in (80, 443) and not is_for_some
            severity: Severity | None = "problem" if is_web else "warning" if is_named and not is_for_some else "note"
            values: Values = {"port": str(listener.port), "rule": rule.text, "count": rule.hits}
            host.report("firewall_blocks_port", str(rule), service=listener.service, severity=severity, **values)
            reported.add(rule)
    for rule in rules:
        if rule in reported or rule.verdict == "accept" or _RUNTIME.search(f"{rule.chain} {rule.text}"):
            continue
        is_pointed = rule.is_partial or _PRIVATE_PEER.search(rule.text) or rule.verdict in ("dnat", "redirect")
        is_outward = rule.direction != "input" and "policy" not in rule.text
        if (is_pointed or is_outward or rule.ports) and not re.search(r"(?i)invalid|icmp", rule.text):
            severity = None if is_pointed or is_outward else "note"
            host.report("firewall_rule", str(rule), severity=severity, rule=rule.text, count=rule.hits)


async def _only_local(host: Host) -> None:
    """A server of data that no other host can reach since its config changed, and that nothing here uses."""
    in_use = {it.port for it in await connections(host) if it.inward}
    for service in (await services(host)).values():
        own = [it for it in await listeners(host) if it.service == service.name and it.port]
        is_store = service.software is not None and service.software.key in _STORES
        if is_store and own and all(it.is_private and it.port not in in_use for it in own):
            files = (await config_of(host, service.name)).files.values()
            if (edited := max(files, key=lambda it: it.modified, default=None)) and edited.modified > host.since:
                values: Values = {"other": str(own[0]), "path": edited.path, "when": edited.modified}
                host.report("listens_only_locally", service=service.name, **values)


async def _routes(host: Host) -> None:
    seen = await network(host)
    for route in seen.routes:
        if re.match(r"blackhole|unreachable (?!::|default)|prohibit", route) and " proto " not in route:
            host.report("route_discards", route=route.strip())
        elif pinned := re.match(r"(\S+) dev (?!flannel|vxlan|cali|cilium)\S+ lladdr (\S+) PERMANENT", route):
            host.report("neighbour_pinned", route, address=pinned[1], link=pinned[2])
    for it in seen.interfaces:
        if it.addresses and "UP" not in it.flags:
            host.report("interface_down", device=it.name, address=it.addresses[0])
        elif it.addresses and it.mtu < 1280:
            host.report("mtu_small", device=it.name, mtu=it.mtu)
    bridged = [it.name for it in (await containers(host)).values() if it.is_running and it.published]
    if bridged and (await gauges(host)).get("ip_forward", "").strip() == "0":
        host.report("forwarding_off", names=", ".join(bridged[:5]))
    forwarding = [it for it in await firewall(host) if it.direction == "forward"]
    if bridged and forwarding and all("policy" in it.text for it in forwarding):
        host.report("container_rules_gone", *map(str, forwarding))
