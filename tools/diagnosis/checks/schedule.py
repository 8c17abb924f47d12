"""Scheduled work: cron tables that cron will not run, jobs that cannot start, and work that has stopped."""

import re

from tools.diagnosis.facts.events import container_events, events
from tools.diagnosis.facts.files import File, listing
from tools.diagnosis.facts.machine import accounts
from tools.diagnosis.facts.processes import MEDDLING, locks, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.units import units
from tools.diagnosis.findings import Found, Values
from tools.diagnosis.host import Host
from tools.diagnosis.trails import paths
from tools.diagnosis.trails.signs import gist
from tools.views import Severity

MAX_JOBS = 10
_TABLES = ("/etc/crontab", "/etc/cron.d", "/var/spool/cron")
_PARTS = ("/etc/cron.hourly", "/etc/cron.daily", "/etc/cron.weekly")
_JOB = r"(/.*?):(\d+):(#? *)((?:@\w+|(?:[\d*][\w*/,-]* +){3}(?:[\w*/,-]+ +)[\w*/,-]+))\s+(.*)"
_STOCK = re.compile(r"run-parts|e2scrub|sessionclean|/run/systemd/system|debian-sa1|anacron")


async def check(host: Host) -> None:
    files = await listing(host, _TABLES + _PARTS, 2)
    await host.all([_cron(host, files), _timers(host), _silences(host)])


async def _cron(host: Host, files: dict[str, File]) -> None:
    tables = {path: it for path, it in files.items() if path.startswith(_TABLES) and not it.name.startswith(".")}
    answer = await host.read("job_tables", paths=tuple(tables))
    rows = [row for row in answer.matches(_JOB) if not _STOCK.search(row[5])]
    jobs = [row for row in rows if not row[3].startswith("#")]
    if jobs and not (await services(host)).running("cron") and 1 in await processes(host):
        host.report("cron_not_running", jobs[0][0], count=len(jobs), path=jobs[0][1])
    for row in rows:
        if row[3].startswith("#") and tables[row[1]].modified > host.now - 7 * 86_400 and "tar -zcf" not in row[5]:
            host.report("job_commented_out", row[0], path=row[1], line=row[5], when=tables[row[1]].modified)
    ended = {row[2]: int(row[1]) for row in answer.matches(r" *(\d+) (/.*)")}
    unended = {row[1] for row in answer.matches(r"(/[^:]*):(\d+)$") if int(row[2]) > ended.get(row[1], 1 << 30)}
    for path in dict.fromkeys(row[1] for row in jobs):
        _table(host, tables[path], path in unended)
    for file in files.values():
        is_script = file.path.startswith(_PARTS) and not file.name.startswith(".") and not file.original
        if is_script and (not file.mode & 0o100 or "." in file.name):
            host.report("job_skipped", str(file), path=file.path)
    await host.all(_job(host, row) for row in host.at_most(MAX_JOBS, jobs, "job_tables"))


def _table(host: Host, file: File, is_unended: bool) -> None:
    if file.path.startswith("/etc/cron.d/") and "." in file.name and not file.original:
        host.report("cron_table_misnamed", str(file), path=file.path)
    elif file.path.startswith("/etc/") and (file.mode & 0o022 or file.owner != "root"):
        host.report("cron_table_insecure", str(file), path=file.path, mode=f"{file.mode:04o}", owner=file.owner)
    elif is_unended:
        host.report("cron_table_unended", path=file.path)


async def _job(host: Host, row: re.Match[str]) -> None:
    path, name = row[1], row[1].rpartition("/")[2]
    user, line = (name, row[5]) if path.startswith("/var/") else (*row[5].split(None, 1), "")[:2]
    found = []
    if MEDDLING.search(line):
        host.report("job_meddles", row[0], path=path, line=line)
    if await accounts(host) and user not in await accounts(host):
        found.append(host.report("job_account_missing", path=path, account=user))
    elif re.search(r"(?<!\\)%", line):
        found.append(host.report("job_has_percent", path=path, line=line))
    elif re.fullmatch(r"\S+ +\S+ +(3[01] +2|31 +(4|6|9|11)) +\*", row[4]):
        found.append(host.report("job_never_due", path=path, line=row[4]))
    else:
        program = re.match(r"(?:cd \S+ && |(?:\S*/)?(?:flock(?: -\w+)* \S+|nice|timeout \S+) )*(/[\w./+-]+)", line)
        output = re.search(r">>? *(/(?!dev/)[\w./+-]+)", line)
        lock = re.search(r"flock(?: -\w+)* (/\S+)", line)
        works = [paths.follow_script(host, program[1], name, user)] if program else []
        works += [_output(host, output[1], name, user)] if output else []
        works += [_held(host, lock[1], name)] if lock else []
        found += filter(None, await host.all(works))
    for each in found:
        each.evidence.append(row[0])
        each.severity, each.can_rise, each.topic = "warning", True, "jobs"


async def _output(host: Host, path: str, name: str, user: str) -> Found | None:
    missing = (await paths.walk(host, path)).missing
    if missing and missing != path:
        return await paths.follow_missing(host, path, name)
    return await paths.follow_access(host, path, name, "write", user)


async def _held(host: Host, path: str, name: str) -> Found | None:
    file = (await paths.walk(host, path)).file
    is_held = file and any(lock.inode == file.inode for lock in await locks(host))
    return await paths.follow_lock(host, path, name) if is_held else None


async def _timers(host: Host) -> None:
    loaded = await units(host)
    for unit in loaded.values():
        if unit["SubState"] == "elapsed" and unit.is_local and unit["TimersCalendar"]:
            host.report("timer_never_due", service=unit.name, setting=unit["TimersCalendar"])
        elif unit.is_job and unit["SubState"] == "start" and unit["TriggeredBy"]:
            service = (await services(host)).get(unit.name)
            line = service.processes[-1].line if service and service.processes else ""
            began = unit.time("ExecMainStartTimestamp")
            severity: Severity | None = None if began < host.now - 3600 else "note"
            host.report("job_hangs", service=unit.name, severity=severity, line=line, began=began)


async def _silences(host: Host) -> None:
    """Lines that came at a steady pace for hours, and then stopped."""
    quiet = {}
    for event in [*await events(host), *await container_events(host)]:
        pace = (event.last - event.first) / max(event.count - 1, 1)
        is_steady = event.count >= 5 and event.last - event.first >= 3600 and not event.is_trouble
        if is_steady and host.now - 7 * 86_400 < event.last < host.now - max(3 * pace, 1800):
            quiet[event.service] = event, pace
    for service, (event, pace) in list(quiet.items())[:3]:
        if not service.startswith(("session-", "init", "systemd", "user@", "ssh")):
            values: Values = {"message": gist(event.message), "pace": pace, "last": event.last}
            host.report("gone_quiet", service=service, **values).shown_by = event.source
