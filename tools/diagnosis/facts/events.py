"""What the services have logged, as patterns: from the journal, the kernel, log files and containers."""

import posixpath
import re
import shlex
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.files import File, parse_files, search
from tools.diagnosis.facts.processes import descriptors
from tools.diagnosis.facts.services import Services, services
from tools.diagnosis.host import Host, Later, fact
from tools.diagnosis.knowledge import table
from tools.diagnosis.logs.events import STAMP, said
from tools.diagnosis.logs.patterns import SURGE, merge
from tools.diagnosis.logs.reducer import Group, Reduced, read_reduced
from tools.diagnosis.logs.templates import TROUBLE
from tools.diagnosis.probes import Answer

MAX_LOG_FILES = 14
MAX_CONTAINER_LOGS = 16
_NOT_A_LOG = re.compile(
    r".*/(?:[bw]tmp.*|lastlog|faillog|README|(?:dpkg|alternatives|bootstrap|dnf.*|hawkey|cloud-init.*|boot)\.log"
    r"|(?:apt|installer|sysstat|sa|audit|unattended-upgrades|containers)/.*|.*(?:[.-]\d+|\.(?:gz|xz|zst|bz2|old)))"
)
_DATA = re.compile(r"/run/|/var/lib/(?!.*(?:\.err$|/(?:pg_)?logs?/))|/var/lib/(?:docker|containers)/")
_SYSLOG = re.compile(r"/var/log/(?:syslog|messages|secure|cron|debug|(?:auth|kern|daemon|user|cron)\.log)")
_ALARMING = re.compile(
    r"[|\[<][EFC][|\]>]|^\W*[EF] |(?i:\b(?:dropp(?:ed|ing)|giving up|reject(?:ed|ing)|refusing|unavailable"
    r"|exceed(?:ed|s)|exhausted|not (?:found|allowed|permitted)|mismatch|unsupported|skipping|stalled)\b)"
)
_NUMBERS = re.compile(r"(?<! )\d+|(?<= )(?![45]\d\d )\d+")
_DIGITS = re.compile(r"\d+")
_SERVER_ERROR = re.compile(r" 5\d\d \d|tatus\W{1,3}5\d\d\b")
_MANAGER = re.compile(r"([\w@.\\-]+)\.(?:service|timer|socket|mount): ")


@dataclass(slots=True)
class Event:
    """A pattern of one service's log. Its text is masked."""

    service: str
    source: str
    """A read that shows the log."""
    message: str
    whole: str
    """The latest, with its traceback."""
    count: int
    first: float
    last: float
    is_trouble: bool = True
    is_new: bool = True
    """It began within the survey's window or, in a log with no times, late in the log."""
    has_past: bool = True
    """The log goes back far enough to tell."""
    is_surging: bool = False
    pattern: str = ""
    """Its message without times and numbers, but for HTTP statuses."""


@fact
async def log_files(host: Host) -> dict[str, File]:
    """Rotated ones too. Those that a process holds open elsewhere are found by `held_logs`."""
    files = parse_files(await search(host, "log_files", ("/var/log", "/opt", "/srv", "/var/www")))
    return {path: file for path, file in files.items() if file.is_regular and file.size}


@fact
async def log_owners(host: Host) -> dict[str, str]:
    """The service that writes each current log file, the latest written first."""
    listed, held, known = await log_files(host), await descriptors(host), await services(host)
    writers = {it.path: service.name for it in held.logs if (service := known.of_process(it.pid))}
    paths = [*sorted(listed, key=lambda path: -listed[path].modified), *(it for it in writers if it.count("/") > 1)]
    return {
        path: writers[path] if "syslog" not in writers.get(path, "syslog") else _guess_owner(path, known)
        for path in paths
        if not _NOT_A_LOG.fullmatch(path) and not _DATA.match(path)
    }


def _guess_owner(path: str, known: Services) -> str:
    name = re.sub(r"^/(?:var/log|opt|srv|var/www)/", "", path)
    for service in sorted(known.values(), key=lambda it: not it.processes):
        if service.software and service.software.logs and re.match(service.software.logs, name):
            return service.name
    return name.partition("/")[0].removesuffix(".log")


def is_access_log(path: str) -> bool:
    return "access" in posixpath.basename(path)


@fact
async def can_read_journal(host: Host) -> bool:
    answer = await host.read("journal_access")
    if answer.ran and answer.lines and not host.is_root:
        host.gaps["journal", "needs_root"] = ""
    return answer.exit == 0 and not answer.lines


@fact
async def events(host: Host) -> list[Event]:
    """Of the host's own services. They are there after two rounds."""
    has_journal, owners, listed = await can_read_journal(host), await log_owners(host), await log_files(host)
    asked = [(host.read("journal"), "", "journalctl")] if has_journal else []
    if host.is_container:
        main = next((it.name for it in (await services(host)).values() if it.is_custom or it.software), host.name)
        asked.append((host.read("own_output"), main, f"getssh logs -H {shlex.quote(host.name)} journal"))
    elif not has_journal:
        asked.append((host.read("kernel_log"), "kernel", "dmesg"))
    paths = [path for path in owners if not is_access_log(path) and not (has_journal and _SYSLOG.fullmatch(path))]
    paths.sort(key=lambda path: not host.is_asked_about(owners[path]))
    for path in host.at_most(MAX_LOG_FILES, paths, "log_file"):
        if path in listed and not host.is_root and not listed[path].mode & 0o044:
            host.gaps["log_file", "needs_root"] = ""
        else:
            older = (f"{path}.1",) if f"{path}.1" in listed else ()
            asked.append((host.read("log_file", paths=(*older, path)), owners[path], path))
    found = []
    for answer, service, source in asked:
        undated = listed[source].modified if source in listed else host.now
        found += await _events(host, answer, service, source, undated)
    # A journal that begins with the boot has no past, but a file with the same lines may.
    unsure = {event.pattern for event in found if event.is_new and not event.has_past}
    usual = unsure.intersection(event.pattern for event in found if unsure and not event.is_new)
    return [replace(event, is_new=False) if usual and event.pattern in usual else event for event in found]


@fact
async def container_events(host: Host) -> list[Event]:
    """Those of containers that run, or that ended within the window."""
    recent = (it for it in (await containers(host)).values() if it.is_running or it.time("finished") > host.since)
    recent = (it for it in recent if not it["glimpsed"])
    ranked = sorted(recent, key=lambda it: (not host.is_asked_about(it.name), it.is_running, -it.time("started")))
    chosen = host.at_most(MAX_CONTAINER_LOGS, ranked, "container_log")
    asked = [(it, host.read("container_log", runtime=it.runtime, container=it.name)) for it in chosen]
    return [
        event
        for it, answer in asked
        for event in await _events(host, answer, it.name, f"{it.runtime} logs --tail 50 {it.name}", host.now)
    ]


@cache
def _noise() -> re.Pattern[str]:
    return re.compile("|".join(table("noise")["lines"]))


def is_alarming(line: str) -> bool:
    shape = _DIGITS.sub("0", line[:600])
    return _matches(TROUBLE, shape) or _matches(_ALARMING, shape) or _SERVER_ERROR.search(line) is not None


def is_noise(message: str) -> bool:
    return _matches(_noise(), _DIGITS.sub("0", message[:600]))


@lru_cache(maxsize=8192)
def _matches(pattern: re.Pattern[str], text: str) -> bool:
    """Like hosts log like lines, but for their numbers."""
    return pattern.search(text) is not None


async def _events(host: Host, answer: Later[Answer], service: str, source: str, undated: float) -> list[Event]:
    log = read_reduced((await answer).text + "\n", host.mask)
    if not log:
        return []
    if source.startswith("/") and not host.is_root and any("tail: cannot open" in it.latest for it in log.groups):
        host.gaps["log_file", "needs_root"] = ""
    joined: dict[tuple[str, str], tuple[Group, Event]] = {}
    for group in sorted(log.groups, key=lambda it: it.first):
        is_forgotten = 0 < group.last < host.since - 7 * 86_400
        if not (is_forgotten or is_noise(group.latest.partition("\n")[0])):
            event = _event(host, group, log, service, source, undated)
            if (key := (event.service, event.pattern)) in joined:
                event = _continued(joined[key][1], event)
            joined[key] = group, event
    groups, found = [it[0] for it in joined.values()], [it[1] for it in joined.values()]
    troubles = [place for place, event in enumerate(found) if event.is_trouble]
    if any(found[place].is_new for place in troubles):
        # A line that differs from a usual one only by a name may be just as usual.
        for _, alike in merge([groups[place] for place in troubles]):
            if not all(found[troubles[at]].is_new for at in alike):
                for at in alike:
                    found[troubles[at]] = replace(found[troubles[at]], has_past=False)
    return found


def _continued(earlier: Event, later: Event) -> Event:
    """The host parts some lines that say the same, such as by the day of the week."""
    latest = max(earlier, later, key=lambda it: it.last)
    count = earlier.count + later.count
    return replace(latest, count=count, first=earlier.first, is_new=earlier.is_new, has_past=earlier.has_past)


def _event(host: Host, group: Group, log: Reduced, service: str, source: str, undated: float) -> Event:
    program, head, point = said(group.latest)
    if source == "journalctl" or _SYSLOG.fullmatch(source):
        about = _MANAGER.match(point)
        service = about[1] if about else program.removesuffix(".service")
    if source == "journalctl":
        source = "journalctl -n 50 " + ("-k" if service == "kernel" else f"-u {shlex.quote(service)}")
    first, last, start = group.first or undated, group.last or undated, log.start or undated
    is_new = first >= host.since if group.first else group.first_line > log.read / 2 and undated >= host.since
    is_short_file = source.startswith("/") and log.read < 300
    lately = (group.count - group.older) / max(last - group.older_time, 60) if group.older else 0
    return Event(
        service,
        f"tail -n 50 {shlex.quote(source)}" if source.startswith("/") else source,
        point,
        group.latest,
        group.count,
        first,
        last,
        is_trouble=is_alarming(point) or (head != point and is_alarming(head)),
        is_new=is_new or (is_short_file and not group.first and log.read < 20 and undated >= host.since),
        has_past=is_short_file or not group.first or first - start > max(600, (host.now - start) / 10),
        pattern=_NUMBERS.sub("", STAMP.sub("", point[:600], 1)),
        is_surging=group.count - group.older >= 20 and lately * (last - first) >= SURGE * group.count,
    )
