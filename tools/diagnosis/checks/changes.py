"""What changed, and when: config, units, deploys, restarts, the boot, logins and sudo."""

import re
from functools import cache

from tools.diagnosis.facts.config import Setting, config_of, configs, is_config, read_settings
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.events import events
from tools.diagnosis.facts.files import File, is_within, links, listing, recent_files
from tools.diagnosis.facts.machine import gauges
from tools.diagnosis.facts.processes import MEDDLING, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.findings import Found, Values, kinds
from tools.diagnosis.host import Host
from tools.diagnosis.trails.paths import walk
from tools.policy.files import is_secret

MAX_FILES = 10
_CHURN = re.compile(
    r"/etc/(?:systemd/system/\S+\.wants/$|ld\.so\.cache|machine-id|hostname|mtab|adjtime|\.|.*-$|ssh/ssh_host_|ssl/certs/|rc\w\.d/|alternatives/)"
    r"|.*\.(?:log|pid|lock|pyc|swp|tmp|rdb|db|sqlite3?)(?:\.\d+(?:\.gz)?)?$|.*/(?:var|spool|media|run)/(?!www|spool/cron|cron)"
)
_CODE = re.compile(r".*\.(?:py|php|js|rb|pl|sh|jar|war|html?|flag)")
_UNIT_PART = re.compile(r"/etc/systemd/system/([^/]+?)\.(?:service|timer|socket)(?:\.d/.*)?")


async def check(host: Host) -> None:
    known = await services(host)
    booted = host.now - (await gauges(host)).number("uptime")
    if booted < host.now:
        host.changed("booted", booted)
    booted = max([booted, *(it.started for it in (await processes(host)).values() if it.pid == 1)])
    for service in known.values():
        if service.started > booted + 20 and (service.software or service.is_custom) and service.unit:
            host.changed("service_started", service.started, service=service.name)
    await _files(host)
    for event in await events(host):
        if ran := re.search(r"(\S+) : .*USER=(\S+) ; COMMAND=(.*)", event.message):
            host.changed("sudo_used", event.last, user=ran[1], line=ran[3])
        elif (login := re.match(r"Accepted \S+ for (\S+) from (\S+)", event.message)) and event.last < host.now - 60:
            host.changed("logged_in", event.last, user=login[1], address=login[2])


async def _files(host: Host) -> None:
    every = await recent_files(host)
    if host.is_container and (init := (await processes(host)).get(1)):
        # The rest came with its image, or from its runtime.
        every = {path: file for path, file in every.items() if file.modified > init.started + 2}
    parents = {path.rpartition("/")[0] for path in every}
    # A folder that changed with nothing new in it has lost something.
    emptied = [it for it in every.values() if it.type == "directory" and it.path not in parents and it.owner == "root"]
    emptied = [it for it in emptied if it.path.rpartition("/")[0] not in every]  # or else it may be new itself
    if len(emptied) > 4:
        emptied = []  # as when a package is installed, whose files keep their old times
    folders = [it for it in emptied if it.path.count("/") > 1 and not _CHURN.match(f"{it.path}/")][:3]
    recent = [it for it in every.values() if it.type != "directory" and _is_deliberate(it)]
    # Config first, and then links, which is how a release is often switched.
    recent.sort(key=lambda it: (not it.path.startswith("/etc/") and not is_config(it), it.is_regular))
    await host.all([*(_file(host, it) for it in recent[:MAX_FILES]), *(_folder(host, it) for it in folders)])
    if len(recent) > MAX_FILES:
        host.changed(
            "more_files", recent[MAX_FILES].modified, count=len(recent) - MAX_FILES, path=recent[MAX_FILES].path
        )


async def _folder(host: Host, folder: File) -> None:
    unlinked = host.start(_not_enabled(host, folder.path))
    owner = await _owner(host, folder.path)
    host.changed("folder_changed", folder.modified, service=owner, path=folder.path)
    found = host.report("file_removed", service=owner, path=folder.path, when=folder.modified)
    if names := await unlinked:
        found.sequels.append(Found("not_enabled", {"names": ", ".join(names)}, []))


async def _not_enabled(host: Host, folder: str) -> list[str]:
    """Where a link in one folder enables a file in another, as on Debian: the files with no link, if they are few."""
    store = re.sub(r"-enabled$", "-available", re.sub(r"/\w+/conf\.d$", "/mods-available", folder))
    if store == folder:
        return []
    enabled, available = [await it for it in (walk(host, f"{folder}/any"), walk(host, f"{store}/any"))]
    linked = {re.sub(r"^\d+-", "", name) for name in enabled.beside}
    unlinked = [name for name in available.beside if re.sub(r"^\d+-", "", name) not in linked]
    return unlinked if len(unlinked) <= 4 else []


def _is_deliberate(file: File) -> bool:
    """Config, code or a link, and not what a service writes as it works."""
    is_code = bool(file.mode & 0o100) or _CODE.fullmatch(file.name) is not None
    is_setup = is_code or is_config(file) or file.path.startswith(("/etc/", "/var/spool/cron")) or file.owner == "root"
    return is_setup and not _CHURN.match(file.path) and not file.original


async def _file(host: Host, file: File) -> None:
    is_setup = is_config(file) or file.path.startswith(("/etc/", "/var/spool/cron"))
    is_aside = file.name in ("motd", "issue") or file.name.endswith(".key")
    is_read = file.is_regular and not is_aside and (is_setup or bool(file.mode & 0o004)) and not is_secret(file.path)
    reading = host.start(_lines(host, file)) if is_read else None
    owner = await _owner(host, file.path)
    target = (await links(host)).targets.get(file.path, "")
    lines, detail = await reading if reading else ([], "")
    if detail is None:
        return
    host.changed("file_changed", file.modified, service=owner, path=file.path, target=target, detail=detail)
    is_deployed = file.path.startswith(("/var/www", "/srv", "/opt"))
    if is_aside or not (owner or lines or is_deployed):
        return
    risky = [(name, line) for line in lines if is_setup for name, pattern in _risky() if pattern.search(line.text)]
    for name, line in risky[:2]:
        host.report(name, str(line), service=owner, at=file.modified, setting=line.text.rstrip(";"), place=line.place)
    values: Values = {"path": file.path, "target": target, "detail": detail, "when": file.modified}
    if is_stale := is_setup and await _is_stale(host, owner, file):
        host.report("not_reloaded", service=owner, at=file.modified, **values)
    if (detail or not is_stale) and target != "/dev/null":  # a masked unit is told of as stopped
        found = host.report("recently_changed", service=owner, at=file.modified, **values)
        found.bonus = 20 if MEDDLING.search(detail) else 4 if detail else 0 if is_setup or target else -10


@cache
def _risky() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(kind.line, re.IGNORECASE)) for name, kind in kinds().items() if kind.line]


async def _lines(host: Host, file: File) -> tuple[list[Setting], str | None]:
    """The lines that may be new, and a word on them: what differs from the version before, or all of a short file.

    That version is a backup beside it, or the same file in the release before. The word is None if nothing differs.
    """
    release = re.match(r"(.*/releases)/[^/]+(/.*)", file.path)
    real = await listing(host, (release[1] if release else file.path.rpartition("/")[0],), 4 if release else 1)
    current = next((it for it in real.values() if it.inode == file.inode and it.name == file.name), None)
    if not current:
        return [], ""
    older = (it for it in real.values() if it.modified < current.modified and release and it.path.endswith(release[2]))
    backups = [*older, *(it for it in real.values() if it.original == current.path)]
    backup = max(backups, key=lambda it: it.modified, default=None)
    settings = await read_settings(host, filter(None, [current, backup]))
    now = [it for it in settings if it.path == current.path]
    old = dict.fromkeys(it.text for it in settings if it.path != current.path)
    if not old:
        shown = [it.text for it in now if not re.match(r"\[|(Description|After|WantedBy)=", it.text)]
        return now, "; ".join(shown if len(shown) <= 5 else [it for it in shown if it.startswith("ExecStart=")])
    added, kept = [it for it in now if it.text not in old], {it.text for it in now}
    removed = [text for text in old if text not in kept]
    differences = [*(f"+ {it.text}" for it in added[:3]), *(f"- {text}" for text in removed[:3])]
    return added, "; ".join(differences) or (None if release else "")


async def _owner(host: Host, path: str) -> str:
    if unit := _UNIT_PART.fullmatch(path):
        return unit[1]
    for container in (await containers(host)).values():
        if any(is_within(path, it["Source"]) for it in container["mounts"] or () if it["Source"].count("/") > 1):
            return container.name
    known = await services(host)
    for service in sorted(known.values(), key=lambda it: (bool(it.unit and it.unit.is_job), len(it.name))):
        folders = service.software.folders if service.software else []
        folders = [*folders, *re.findall(r"^!?(/\w+/.+)", service.unit["WorkingDirectory"] if service.unit else "")]
        if any(is_within(path, folder) for folder in folders):
            return service.name
    users = [name for name, config in (await configs(host)).items() if path in config.files]
    failing = [name for name in users if name in known and (its := known[name].unit) and its.has_failed]
    return next(iter(failing or users), "")


async def _is_stale(host: Host, name: str, file: File) -> bool:
    """Whether no process of the service or container has started since the change, and none has logged a reload."""
    container, service = (await containers(host)).get(name), (await services(host)).get(name)
    inside = [it for it in (await processes(host)).values() if container and it.container == container["id"]]
    newest = max((process.started for process in (service.processes if service else inside)), default=file.modified)
    later = (it for it in await events(host) if it.last >= file.modified - 1)
    if newest >= file.modified - 2 or any(re.search(r"(?i)reload|SIGHUP", it.message) for it in later):
        return False
    return bool(container) or file.path in (await config_of(host, name)).files
