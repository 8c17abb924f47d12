"""Services against the limits that really bind them: a process's, a unit's or a container's."""

from collections import Counter
from dataclasses import dataclass

from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.processes import Process, descriptors, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.units import Unit, counters
from tools.diagnosis.host import Host

_CONTAINER_LIMITS = ("--memory", "--pids-limit", "--cpus")
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True)
class Bounded:
    """A unit or a container. A limit of 0 is none."""

    name: str
    processes: list[Process]
    counts: dict[str, int]
    memory: int
    tasks: int
    cores: float
    settings: tuple[str, str, str]
    """What the three limits are called."""


async def check(host: Host) -> None:
    counted, known, running = await counters(host), await services(host), await processes(host)
    await _per_process(host, list(running.values()))
    for name, service in known.items():
        if unit := service.unit:
            memory, tasks = unit.number("MemoryMax") or unit.number("MemoryLimit"), unit.number("TasksMax")
            names = ("MemoryMax", "TasksMax", "CPUQuota")
            _per_group(
                host, Bounded(name, service.processes, counted.get(name, {}), memory, tasks, _quota(unit), names)
            )
            if counted.get(name, {}).get("memory.high") and unit["MemoryHigh"]:
                host.report("memory_throttled", service=name, limit=unit.number("MemoryHigh"))
    for it in (await containers(host)).values():
        inside = [process for process in running.values() if process.container == it["id"]]
        limits = (it["memory"] or 0, max(it["pids"] or 0, 0), (it["cpus"] or 0) / 1e9)
        _per_group(host, Bounded(it.name, inside, counted.get(it["id"], {}), *limits, _CONTAINER_LIMITS))
    if host.is_container:
        _per_group(host, await _own_group(host, list(running.values())))


async def _own_group(host: Host, running: list[Process]) -> Bounded:
    rows = (await host.read("own_cgroup")).matches(r".*/([\w.]+):(?:([a-z_]+) )?(\d{1,15})(?: (\d+))?$")
    limits = {row[1]: int(row[3]) for row in rows if not row[2]}
    counts = {
        "pids.max" if (row[1], row[2]) == ("pids.events", "max") else row[2]: int(row[3]) for row in rows if row[2]
    }
    period = next((int(row[4]) for row in rows if row[4]), limits.get("cpu.cfs_period_us", 100_000))
    cores = (limits.get("cpu.max") or limits.get("cpu.cfs_quota_us", 0)) / period
    memory = limits.get("memory.max") or limits.get("memory.limit_in_bytes", 0)
    name = host.name.rpartition("/")[2]
    return Bounded(name, running, counts, memory, limits.get("pids.max", 0), cores, _CONTAINER_LIMITS)


def _quota(unit: Unit) -> float:
    text = unit["CPUQuotaPerSecUSec"]
    number = text.rstrip("ums")
    return float(number) * _SECONDS[text[len(number) :]] if number.replace(".", "").isdigit() else 0


def _per_group(host: Host, group: Bounded) -> None:
    name, counts = group.name, group.counts
    used = sum(it.memory * it.count for it in group.processes)
    tasks = sum(it.threads * it.count for it in group.processes)
    is_young = any(it.started > host.now - 3600 for it in group.processes)
    if counts.get("oom_kill") or counts.get("under_oom"):
        found = host.report("oom_killed", service=name, limit=group.memory, setting=group.settings[0])
        found.values["count"], found.severity = counts.get("oom_kill", 0), "problem" if is_young else "note"
    elif group.memory and max((it.memory for it in group.processes), default=0) >= 0.85 * group.memory:
        host.report("memory_near_limit", service=name, size=used, limit=group.memory, setting=group.settings[0])
    if group.tasks and (tasks >= 0.9 * group.tasks or counts.get("pids.max")):
        found = host.report("tasks_at_limit", service=name, count=tasks, limit=group.tasks, setting=group.settings[1])
        is_sure = counts.get("pids.max") and tasks >= 0.5 * group.tasks
        found.values["refused"], found.severity = counts.get("pids.max", 0), "problem" if is_sure else None
    throttled = counts.get("nr_throttled", 0) / (counts.get("nr_periods") or 1)
    if group.cores and (throttled >= 0.25 or group.cores <= 0.05):
        found = host.report("cpu_throttled", service=name, quota=group.cores * 100, setting=group.settings[2])
        found.values["share"] = throttled * 100
    if counts.get("frozen") and group.settings[0] == "MemoryMax":
        host.report("unit_frozen", service=name)


async def _per_process(host: Host, running: list[Process]) -> None:
    opened, known = (await descriptors(host)).counts, await services(host)
    names = {it["id"]: it.name for it in (await containers(host)).values()}
    tasks: Counter[str] = Counter()
    for process in running:
        tasks[process.user] += process.threads * process.count
    for process in running:
        owner = known.of_process(process.pid)
        name = owner.name if owner else names.get(process.container, process.name)
        count, usual = opened.get(process.pid, (0, ""))
        limit = process.limits.get("open_files", 1 << 30)
        if count >= min(0.9 * limit, limit - 3):
            host.report("files_at_limit", str(process), service=name, count=count, limit=limit, usual=usual)
        elif limit <= 64 and not (owner and owner.is_plumbing) and process.name != "sshd":
            host.report("files_limit_low", str(process), service=name, limit=limit)
        limit = process.limits.get("processes", 1 << 30)
        if process.ids[0] and 1 < limit <= tasks[process.user] / 0.9:
            host.report("processes_at_limit", service=name, user=process.user, count=tasks[process.user], limit=limit)
        if 0 < (limit := process.limits.get("file_size", 0)) < 1 << 30:
            host.report("file_size_limited", str(process), service=name, limit=limit)
