"""Units that have failed, keep restarting, are stuck or were left stopped, and why."""

import re

from tools.diagnosis.facts.events import Event, can_read_journal, events, is_alarming, is_noise
from tools.diagnosis.facts.files import links, listing, recent_files
from tools.diagnosis.facts.machine import accounts
from tools.diagnosis.facts.services import Service, services, software_named
from tools.diagnosis.facts.units import Unit, parse_units, units
from tools.diagnosis.findings import Found, kinds
from tools.diagnosis.host import Host
from tools.diagnosis.trails import paths
from tools.diagnosis.trails.addresses import follow_taken_port
from tools.diagnosis.trails.certificates import follow_key
from tools.diagnosis.trails.signs import explain, gist, ports_of, sign_of
from tools.views import Severity

MAX_EXPLAINED = 8
_RESULTS = {"oom-kill": "unit_oom", "timeout": "unit_timeout", "watchdog": "unit_watchdog", "core-dump": "unit_dumps"}
_SHOWN = ("ActiveState", "SubState", "Result", "ExecMainStatus", "NRestarts", "UnitFileState")


async def check(host: Host) -> None:
    written, pointers = listing(host, ("/etc/systemd/system",), 1), links(host)
    loaded = await units(host)
    # systemd forgets a unit that is both stopped and disabled.
    names = {file.name for file in (await written).values()}
    names |= {path.rpartition("/")[2] for path, target in (await pointers).targets.items() if target == "/dev/null"}
    names = {it for it in names if re.fullmatch(r"[\w.-]+\.(service|timer)", it) and not it.startswith("systemd-")}
    forgotten = host.read("units", names=tuple(sorted(it for it in names if it.removesuffix(".service") not in loaded)))
    troubled = [it for it in loaded.values() if _is_troubled(host, it)]
    troubled.sort(key=lambda it: (_age(host, it) > host.window, it.is_job))
    explaining = host.start(
        host.all(_troubled(host, unit) for unit in host.at_most(MAX_EXPLAINED, troubled, "unit_log"))
    )
    stopped = await _stopped_lately(host)
    missing = tuple(f"{name}.service" for name in stopped if name not in loaded and f"{name}.service" not in names)
    every = parse_units(await forgotten) | parse_units(await host.read("units", names=missing[:20])) | loaded
    for unit in every.values():
        if unit["ActiveState"] == "inactive" and unit not in troubled:
            await _inactive(host, unit, every, stopped.get(unit.name, 0))
        elif unit["SubState"] == "exited" and unit["UnitFileState"] == "generated":
            host.report("unit_exited", unit.shown(*_SHOWN), service=unit.name)
        elif unit["NeedDaemonReload"] and unit.is_active and (unit.is_local or unit["DropInPaths"]):
            host.report("unit_not_reloaded", service=unit.name, path=" ".join(unit.files))
    await explaining


def _is_troubled(host: Host, unit: Unit) -> bool:
    is_looping = unit.number("NRestarts") > 0 and unit.time("ExecMainStartTimestamp") > host.now - 900
    is_stuck = unit["SubState"].startswith(("start", "stop")) and not unit.is_job and _age(host, unit) > 5
    return unit["ActiveState"] == "failed" or unit["SubState"] == "auto-restart" or is_looping or is_stuck


def _age(host: Host, unit: Unit) -> float:
    return host.now - unit.time("StateChangeTimestamp")


async def _stopped_lately(host: Host) -> dict[str, float]:
    ended = (
        it for it in await events(host) if it.last > host.since and re.search(r"^Stopped |Deactivated succ", it.message)
    )
    return {found[1]: it.last for it in ended if (found := re.search(r"([\w@.-]+)\.service", it.message))}


async def _troubled(host: Host, unit: Unit) -> None:
    severity = await _severity(host, unit)
    last_words = host.start(_last_words(host, unit) if severity != "note" else _usual_words(host, unit))
    cause = await _cannot_start(host, unit) if severity != "note" else None
    found = await _ending(host, unit)
    if event := await last_words:
        # A process that was killed had no say in it.
        found.values["message"] = (
            gist(event.message) if is_alarming(event.message) or not found.values["signal"] else ""
        )
        if severity != "note" and not cause and sign_of(event.message):
            cause = (await explain(host, event))[0]
    for each in filter(None, (found, cause)):
        each.severity, each.is_live = severity, severity == "problem"
        each.can_rise, each.is_old = True, severity == "note"


async def _ending(host: Host, unit: Unit) -> Found:
    """How it last ended. A restart wipes that from the unit and from its cgroup, but not from the journal."""
    status, at, limit = unit.number("ExecMainStatus"), unit.time("StateChangeTimestamp"), unit.number("MemoryMax")
    signal = status if unit["ExecMainCode"] in ("2", "3") else 0
    if not status:
        ends = [it for it in await events(host) if it.service == unit.name and "Main process exited" in it.message]
        last = re.search(r"code=killed, status=(\d+)", max(ends, key=lambda it: it.last).message) if ends else None
        signal = int(last[1]) if last else 0
    kind = "unit_restarts" if unit["ActiveState"] != "failed" else "job_failed" if unit.is_job else "unit_failed"
    if unit["SubState"].startswith(("start", "stop")) and not unit["NRestarts"]:
        kind = "unit_stuck"
    kind = _RESULTS.get(unit["Result"], "killed_at_limit" if signal == 9 and limit else kind)
    found = host.report(kind, unit.shown(*_SHOWN), service=unit.name, at=at, count=unit.number("NRestarts"))
    found.values |= {"when": at, "state": unit["SubState"], "limit": limit, "message": "", "signal": signal}
    found.values["status"] = status if unit["ExecMainCode"] == "1" else 0
    timeouts = [it for it in ("RuntimeMaxUSec", "WatchdogUSec", "TimeoutStartUSec") if unit[it]]
    found.values["setting"] = "".join(f"{it.replace('USec', 'Sec')}={unit[it]}" for it in timeouts[:1])
    if kind == "unit_restarts" and not (status or signal):
        found.sequels += [Found("has_memory_limit", {"limit": limit}, [])] if limit else []
        timed = unit["RuntimeMaxUSec"] or unit["WatchdogUSec"]
        found.sequels += [Found("has_time_limit", {"setting": found.values["setting"]}, [])] if timed else []
    return found


async def _severity(host: Host, unit: Unit) -> Severity:
    """A job that has always failed harms nobody. A daemon that is down does."""
    if unit["ActiveState"] == "failed" and _age(host, unit) > host.window and not software_named(unit.name):
        return "warning" if unit["Restart"] and unit["UnitFileState"] == "enabled" else "note"
    needed = any(unit["Id"] in f"{it['Requires']} {it['BindsTo']}".split() for it in (await units(host)).values())
    if unit.is_job and not needed and not unit["RemainAfterExit"]:
        failures = [it for it in await events(host) if it.service == unit.name and "Failed with" in it.message]
        is_usual = any(not it.is_new for it in failures)
        is_new = bool(failures) and all(it.is_new and it.has_past for it in failures)
        is_usual = is_usual or not (failures or unit["TriggeredBy"])
        return "note" if is_usual else "problem" if is_new and unit["TriggeredBy"] else "warning"
    is_once = unit.is_active and unit.number("NRestarts") < 2
    return "warning" if is_once or unit["UnitFileState"] == "transient" else "problem"


async def _usual_words(host: Host, unit: Unit) -> Event | None:
    said = (it for it in await events(host) if it.service == unit.name and unit["Id"] not in it.message)
    return max(said, key=lambda it: (it.is_trouble, it.last), default=None)


async def _last_words(host: Host, unit: Unit) -> Event | None:
    """The line of its last runs that best tells why they ended."""
    if not await can_read_journal(host):
        return None
    rows = (await host.read("unit_log", unit=unit["Id"])).matches(r"(?:(\d+)\.\d+ \S+ ([^\s:\[]+)\S*:| {8,}) (.*)")
    latest = max((int(row[1]) for row in rows if row[1]), default=0)
    rows = [row for row in rows if not row[1] or int(row[1]) >= latest - 120]
    lines = host.mask("\n".join(row[3][:2000] for row in rows)).split("\n")
    own = {line for row, line in zip(rows, lines, strict=False) if row[2] != "systemd"}

    def telling(line: str) -> int:
        sign = sign_of(line)
        return kinds()[sign].weight if sign else (line in own) + 2 * (line in own and is_alarming(line))

    best = max((line for line in reversed(lines) if not is_noise(line)), key=telling, default="")
    if not telling(best):
        return None
    # Apache and others name the place on one line, and the fault on the next.
    before = lines[max(len(lines) - lines[::-1].index(best) - 2, 0)]
    best = f"{before} {best}" if before.endswith(":") and before in own and "Traceback" not in before else best
    if best.endswith(":"):
        best += " " + "".join(lines[lines.index(best) + 1 :][:1]) if best in lines else ""
    return Event(unit.name, f"journalctl -n 50 -u {unit['Id']}", best, best, 1, latest, latest)


async def _cannot_start(host: Host, unit: Unit) -> Found | None:
    """What its exit status and its settings show, which needs no log."""
    name, status = unit.name, unit.number("ExecMainStatus") if unit["ExecMainCode"] == "1" else 0
    user, folder = unit["User"] or "root", unit["WorkingDirectory"].lstrip("!-")
    if status in (216, 217) and (user not in await accounts(host) or status == 216):
        return host.report("unit_account_missing", service=name, account=unit["Group"] if status == 216 else user)
    if status == 200 and folder:
        missing = await paths.follow_missing(host, folder, name)
        return missing or await paths.follow_access(host, folder, name, "read", user)
    if status in (203, 126) and unit.program:
        return await paths.follow_script(host, unit.program, name, user)
    if unit["Result"] == "resources" or status == 226:
        needed = re.findall(r"(/\S+) \(ignore_errors=no\)", unit["EnvironmentFiles"])
        needed += [it for it in unit["ReadWritePaths"].split() if it.startswith("/")]
        return next(filter(None, await host.all(paths.follow_missing(host, it, name) for it in needed[:4])), None)
    if unit.is_active:
        return None
    return await follow_taken_port(host, await ports_of(host, name), name) or await follow_key(host, name)


async def _inactive(host: Host, unit: Unit, every: dict[str, Unit], stopped_at: float) -> None:
    name, state = unit.name, unit["UnitFileState"]
    known = (await services(host)).get(name, Service(name, unit))
    mask = (await recent_files(host)).get(unit["FragmentPath"]) if state == "masked" else None
    booted = min(filter(None, (it.time("ActiveEnterTimestamp") for it in every.values())), default=0)
    if mask and mask.modified <= booted and not known.software:
        return  # it has not run since the boot, on purpose
    at = stopped_at or (mask.modified if mask else unit.time("StateChangeTimestamp"))
    is_recent, evidence = at > host.since, unit.shown(*_SHOWN, "LoadError")
    if unit["Id"].endswith(".timer"):
        if unit.is_local or (is_recent and (stopped_at or mask or unit["ActiveEnterTimestamp"])):
            host.report("timer_stopped", evidence, service=name.removesuffix(".timer"), state=state, when=at)
        return
    is_daemon = unit["Id"].endswith(".service") and (not unit.is_job or unit["RemainAfterExit"])
    waits = any(every[it].is_active for it in unit["TriggeredBy"].split() if it in every)
    if not is_daemon or waits or known.processes or known.is_plumbing:
        return
    is_ours = unit.is_local or known.software is not None or mask is not None
    failed = [
        it for it in f"{unit['Requires']} {unit['BindsTo']}".split() if _is_down(every.get(it.removesuffix(".service")))
    ]
    if unit["LoadState"] in ("bad-setting", "error"):
        host.report("unit_invalid", evidence, service=name, message=unit["LoadError"], path=unit["FragmentPath"])
    elif unit["ConditionTimestamp"] and not unit["ConditionResult"]:
        if unit.is_local or unit["DropInPaths"]:
            conditions = await _conditions(host, unit)
            host.report("unit_condition", evidence, service=name, at=at, setting=conditions)
    elif failed and is_ours and state == "enabled":
        host.report("unit_dependency", evidence, service=name, at=at, other=failed[0])
    elif (is_recent and (is_ours or state in ("enabled", "generated"))) or (is_ours and state == "enabled"):
        ran = bool(stopped_at or unit["ActiveEnterTimestamp"]) and is_recent
        severity: Severity = "problem" if ran and (is_ours or state == "generated") else "warning"
        host.report("unit_stopped", evidence, service=name, at=at, severity=severity, state=state, when=at)
    elif is_ours:
        host.report("unit_off", evidence, service=name, state=state).can_rise = True


def _is_down(unit: Unit | None) -> bool:
    return bool(unit and unit["ActiveState"] == "failed")


async def _conditions(host: Host, unit: Unit) -> str:
    files = await listing(host, tuple(unit.files), 0)
    rows = (await host.read("settings", paths=tuple(files))).matches(r".*?:\d+:((?:Condition|Assert)\w+=.*)")
    return ", ".join(row[1] for row in rows)
