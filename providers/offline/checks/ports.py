"""What is listening, and where."""

import re
from collections import defaultdict
from collections.abc import Iterator

from providers.offline.evidence import Finding, Host, Level, Probe, plural, quote, unchecked

LISTED = 25
LISTENING = Probe("ss -tulnp || netstat -tulnp 2>/dev/null || netstat -tuln", "List listening ports and their programs")


def check_ports(host: Host) -> Iterator[Finding]:
    seen = host.look(LISTENING)
    if not seen.rows(r"Netid\s|Proto\s"):
        yield unchecked("Ports", seen.reason)
        return
    addresses = defaultdict(list)
    programs = {}
    for protocol, address, port, rest in seen.rows(r"(tcp|udp)6?\s+(?:[A-Z]+\s+)?\d+\s+\d+\s+(\S*):(\d+)\s(.*)"):
        addresses[int(port), protocol].append(address)
        if program := re.search(r'\(\("(?P<ss>.*?)",pid=|\s\d+/(?P<netstat>[^\s:]+)', rest):
            programs[int(port), protocol] = f", by {quote(program['ss'] or program['netstat'] or '')}"
    lines = {key: f"{key[0]}/{key[1]} {_reach(addresses[key])}{programs.get(key, '')}" for key in sorted(addresses)}

    for wanted in host.question.ports:
        if found := [line for (port, _), line in lines.items() if port == wanted]:
            yield Finding(Level.ANSWER, "Ports", f"{'; '.join(found)}.")
        else:
            advice = f"Check that the service behind port {wanted} is running, and which port it is set to use."
            yield Finding(Level.WARNING, "Ports", f"nothing is listening on {wanted}.", advice=advice)
    if not host.question.ports:
        details = list(lines.values())
        if len(details) > LISTED:
            details[LISTED:] = [f"and {len(details) - LISTED} more, in the output above"]
        yield Finding(Level.ANSWER, "Ports", f"{plural(len(lines), 'port')} listening.", tuple(details))


def _reach(addresses: list[str]) -> str:
    bare = list(dict.fromkeys(address.partition("%")[0].strip("[]") for address in addresses))
    if any(address in ("0.0.0.0", "::", "*") for address in bare):
        return "on every address"
    if all(address.startswith(("127.", "::ffff:127.")) or address == "::1" for address in bare):
        return "on loopback only"
    return "on " + ", ".join(map(quote, bare[:4]))
