"""What each service's config names: whether its back ends can be reached, and its folders used."""

import re

from tools.diagnosis.facts.backends import BackEnd, back_ends
from tools.diagnosis.facts.config import Config, Setting, configs
from tools.diagnosis.facts.events import events
from tools.diagnosis.facts.files import links
from tools.diagnosis.facts.services import Service, services
from tools.diagnosis.facts.sockets import is_loopback
from tools.diagnosis.host import Host
from tools.diagnosis.trails import paths
from tools.diagnosis.trails.addresses import follow_address

MAX_PATHS = 16
_PATH_SETTING = r"""^["']?([\w.\[\]-]+)["']?\s*[=: ]\s*["']?(/[\w.@+/-]+)["';,]*$"""
_SERVED = re.compile(r"(?i)root|alias|documentroot")
_WRITTEN = re.compile(r"(?i)upload|media|spool|cache|te?mp|session|(?<![a-z])(data|log|state|out)|storage|export|^dir$")


async def check(host: Host) -> None:
    known = await services(host)
    wanted: dict[tuple[str, str], tuple[paths.Need, Setting]] = {}
    for name, config in (await configs(host)).items():
        if (service := known.get(name)) and service.is_running:
            wanted |= {(name, path): (need, line) for path, need, line in _named_paths(service, config)}
    works = [_path(host, *key, *rest) for key, rest in list(wanted.items())[:MAX_PATHS]]
    # With root, an error in its log leads to these.
    blind = [it for it in known.values() if it.processes and not host.is_root]
    works += [_usual_folder(host, it.name, path) for it in blind if it.software for path in it.software.writes]
    await host.all([*works, *(_back_end(host, each) for each in await back_ends(host))])
    pointers = await links(host)
    for link in pointers.broken[:3]:
        if not link.startswith("/etc/systemd/"):
            host.report("broken_link", severity="warning", link=link, target=pointers.targets[link])


def _named_paths(service: Service, config: Config) -> list[tuple[str, paths.Need, Setting]]:
    found: list[tuple[str, paths.Need, Setting]] = []
    for line, row in config.find(_PATH_SETTING):
        is_web = bool(service.software and service.software.web)
        if is_web and _SERVED.fullmatch(row[1]):
            found.append((row[2].rstrip("/") or "/", "read", line))
        elif (service.is_custom and row[1] not in ("PATH", "HOME", "ExecStart")) or row[1] == "dir":
            found.append((row[2].rstrip("/") or "/", "write" if _WRITTEN.search(row[1]) else "read", line))
    return found


async def _path(host: Host, service: str, path: str, need: paths.Need, line: Setting) -> None:
    """Nothing has logged an error about it, so it may not matter."""
    seen = await paths.walk(host, path)
    if seen.missing and (seen.link or "." not in path.rpartition("/")[2]):
        found = await paths.follow_missing(host, path, service)
    else:
        found = await paths.follow_access(host, path, service, need)
    if found:
        found.evidence.append(str(line))
        found.severity, found.can_rise, found.bonus = "warning", True, -10


async def _usual_folder(host: Host, service: str, path: str) -> None:
    if (await paths.walk(host, path)).is_complete and (
        found := await paths.follow_access(host, path, service, "write")
    ):
        found.severity, found.can_rise, found.bonus = "warning", True, -10


async def _back_end(host: Host, target: BackEnd) -> None:
    found = await follow_address(host, target)
    if not found:
        return
    marks = rf"[: ]{target.port}\b" if target.port and is_loopback(target.name) else re.escape(target.name)
    logged = [it for it in await events(host) if it.is_trouble and re.search(marks, it.whole)]
    config = (await configs(host)).get(target.service, Config())
    is_changed = bool(target.setting) and config.modified(target.setting.path if target.setting else "") > host.since
    if any(it.is_new for it in logged) or (not logged and (is_changed or target.is_proxied)):
        found.severity, found.is_live = "problem", True
    elif logged and not target.is_proxied:
        found.severity = "note"  # it has been failing for as long as the log goes back
    else:
        found.severity, found.can_rise = "warning", True
