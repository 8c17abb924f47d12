"""Reads an error by `tables/signs/`, follows it to the thing that it names, and reports what it comes to."""

import re
from functools import cache, lru_cache

from tools.diagnosis.facts.backends import BackEnd, back_ends
from tools.diagnosis.facts.config import Config, configs, container_config
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.events import Event
from tools.diagnosis.facts.services import services
from tools.diagnosis.findings import Found, kinds
from tools.diagnosis.host import Host
from tools.diagnosis.logs.events import STAMP, unwrapped
from tools.diagnosis.trails import addresses, paths
from tools.diagnosis.trails.containers import follow_from_container

_PREAMBLE = re.compile(r"^(?:\s|[:\d,#*-]+(?=\s)|\[[^\]]*\]|\d+:[MCSX] )*(?=\S)")
_KLOG = re.compile(r"^[IWEF]\d{4} [\d:.]+ +\d+ \S+:\d+\] ")
_POSTSCRIPT = re.compile(r", client: .*?(?=, (?:request|upstream): |$)|, (?:host|referr?er): .*|\\nStack trace:.*")
_DETAIL = re.compile(r'File "[^<]*", line|DETAIL: |STATEMENT: |HINT: |Caused by')
_WRITES = re.compile(r"(?i)writ|creat|mkdir|renam|sav(e|ing)|upload|put_contents|append|unlink|\.(log|pid|tmp|lock)\b")


@cache
def _signs() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(kind.match)) for name, kind in kinds().items() if kind.match]


def sign_of(line: str) -> str:
    """The first sign that a line shows, if any."""
    return _sign_in(gist(line[:600]))


@lru_cache(maxsize=4096)
def _sign_in(text: str) -> str:
    return next((name for name, pattern in _signs() if pattern.search(text)), "")


def gist(message: str) -> str:
    """A log line without its time, its process and its client."""
    timeless = STAMP.sub("", _KLOG.sub("", message), 1).removeprefix('time="" ')
    return _POSTSCRIPT.sub("", _PREAMBLE.sub("", timeless)).replace(" [] ", " ") or message


def telling_line(event: Event) -> str:
    """An event's point, unless only another of its lines shows a sign, as the cause in a chain of exceptions does."""
    lines = [event.message, *reversed([it for it in event.whole.splitlines()[:60] if "Error" in it or "rror:" in it])]
    return next((line for line in lines if sign_of(line)), event.message)[:600]


async def explain(host: Host, event: Event) -> tuple[Found, bool]:
    """The finding, and whether the host is seen to be that way now."""
    line = telling_line(event)
    sign = sign_of(line) or "new_error"
    kind = kinds()[sign]
    message = gist(line)
    found = await _follow(host, kind.follow, line, event.service) if kind.follow else None
    if found:
        found.evidence.append(f"{event.service}: {message}")
        found.at = event.first
        return found, True
    setting = await _governing(host, event.service, kind.setting) if kind.setting else ""
    found = host.report(sign, message, service=event.service, at=event.first, message=message, setting=setting)
    found.values |= {"count": event.count, "first": event.first, "last": event.last}
    found.shown_by = event.source
    # The survey may not contact it, but may be reading that host anyway.
    if kind.follow == "address" and (peer := re.search(r"((?:\d+\.){3}\d+)(?:\), port |:)(\d+)", message)):
        found.values |= {"address": peer[1], "port": peer[2], "place": ""}
    found.evidence += [unwrapped(it)[1] for it in event.whole.splitlines() if _DETAIL.search(it)][-2:]
    return found, False


async def config_for(host: Host, service: str) -> Config:
    if service in await containers(host):
        return await container_config(host, service)
    return (await configs(host)).get(service, Config())


async def _governing(host: Host, service: str, pattern: str) -> str:
    own = await config_for(host, service)
    found = own.governing(pattern) or next(
        filter(None, (it.governing(pattern) for it in (await configs(host)).values())), None
    )
    return f"{found.text.rstrip(';')} ({found.place})" if found else ""


async def _follow(host: Host, trail: str, line: str, service: str) -> Found | None:
    if trail in ("address", "name"):
        return await _follow_address(host, trail, line, service)
    if trail == "port":
        ports = [int(port) for port in re.findall(r"(?:[\d\]:]:|port |', )(\d{2,5})\b(?![:.]\d)", gist(line))]
        return await addresses.follow_taken_port(host, ports or await ports_of(host, service), service)
    for path in paths.paths_in(line)[:1]:
        match trail:
            case "missing":
                return await paths.follow_missing(host, path, service)
            case "access":
                return await paths.follow_access(host, path, service, "write" if _WRITES.search(line) else "use")
            case "write":
                return await paths.follow_access(host, path, service, "write")
            case "attributes":
                return await paths.follow_attributes(host, path, service)
            case "lock":
                return await paths.follow_lock(host, path, service)
            case "program":
                return await paths.follow_program(host, path, service)
    return None


async def _follow_address(host: Host, trail: str, line: str, service: str) -> Found | None:
    name, port = addresses.address_in(line) or ("", 0)
    if trail == "name":
        name = addresses.name_in(line) or name
    if not name:
        return None
    if container := (await containers(host)).get(service):
        return await follow_from_container(host, container, BackEnd(name, port, service))
    named = (it for it in await back_ends(host) if it.name == name and (it.port == port or trail == "name"))
    return await addresses.follow_address(host, next(named, BackEnd(name, port, service)))


async def ports_of(host: Host, service: str) -> list[int]:
    """Those that a service is set up to listen on, or else usually does."""
    if container := (await containers(host)).get(service):
        return [port for _, port, _ in container.published]
    pattern = r"(?:^(?:listen|bind|\w*port)\b|--(?:bind|port|listen)| -[bp] )\W*(?:\S*:)?(\d{2,5})\b(?!\.)"
    ports = [int(found[1]) for _, found in (await config_for(host, service)).find(pattern)]
    known = (await services(host)).get(service)
    return ports or (known.software.ports if known and known.software else [])
