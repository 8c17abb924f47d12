"""The machine's own resources: memory, processors and the kernel's tables."""

from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.machine import Gauges, gauges, machine
from tools.diagnosis.facts.processes import Process, processes
from tools.diagnosis.facts.sockets import connections
from tools.diagnosis.host import Host
from tools.views import Severity

_TABLES = {
    "fs.file-max": (("file-nr", 0), ("file-nr", 2)),
    "nf_conntrack_max": (("nf_conntrack_count", 0), ("nf_conntrack_max", 0)),
    "kernel.pid_max": (("loadavg", 4), ("pid_max", 0)),
}
"""Where the use of each is read, and its limit."""


async def check(host: Host) -> None:
    figures, running = await gauges(host), list((await processes(host)).values())
    await _memory(host, figures, running)
    await _processors(host, figures, running)
    for name, (use, limit) in _TABLES.items():
        if figures.number(*use) >= 0.9 * figures.number(*limit) > 0:
            host.report("kernel_table_full", table=name, count=figures.number(*use), limit=figures.number(*limit))
    ports = figures.number("ip_local_port_range", 1) - figures.number("ip_local_port_range") + 1
    outward = [it for it in await connections(host) if not it.inward]
    busiest = max(outward, key=lambda it: it.count, default=None)
    if 1 < ports < 1000 or (busiest and busiest.count >= 0.8 * ports > 1):
        span = "-".join(figures["ip_local_port_range"].split())
        severity: Severity | None = None if busiest and busiest.count >= 0.8 * ports else "warning"
        host.report("ports_used_up", severity=severity, span=span, count=busiest.count if busiest else 0)
    if "_" in "".join(part for part in figures.get("mdstat", "").split() if part.strip("[U_]") == ""):
        host.report("raid_degraded", *figures["mdstat"].splitlines()[1:4])


async def _owner(host: Host, process: Process) -> str:
    named = (it.name for it in (await containers(host)).values() if it["id"] == process.container)
    return next(named, process.unit)


async def _memory(host: Host, figures: Gauges, running: list[Process]) -> None:
    total, free = figures.number("MemTotal") * 1024, figures.number("MemAvailable") * 1024
    largest = sorted(running, key=lambda it: -it.memory * it.count)[:3]
    if not largest or not total:
        return
    top, is_short = largest[0], free < total * 0.1
    if is_short or (top.memory > total * 0.5 and top.started > host.since):
        is_dire = free < total * 0.05 or figures.number("memory") >= 10
        evidence = [f"{it.memory >> 20:,} MiB {it}" for it in largest]
        found = host.report("memory_short", *evidence, service=await _owner(host, top), free=free, total=total)
        found.values |= {"line": top.line, "pid": top.pid, "size": top.memory * top.count, "user": top.user}
        found.values["swapped"] = (figures.number("SwapTotal") - figures.number("SwapFree")) * 1024
        found.severity = "problem" if is_dire else None


def _never_rests(process: Process, age: float) -> bool:
    """On a crowded machine such a process may still get little of a core. Every service is busy as it starts."""
    is_busy = process.busy >= 70 or (process.demand and process.busy >= 35) or process.demand >= 0.8 * age
    return bool(is_busy) and age >= (15 if process.unit or process.container else 2)


async def _processors(host: Host, figures: Gauges, running: list[Process]) -> None:
    # A container is shown its host's load.
    cores, load = (await machine(host)).cores, 0 if host.is_container else figures.number("loadavg")
    hogs = [process for process in running if _never_rests(process, host.now - process.started)]
    if hogs:
        top = max(hogs, key=lambda it: (it.busy, it.cpu_seconds))
        found = host.report("cpu_hog", *map(str, hogs[:3]), service=await _owner(host, top), at=top.started)
        found.values |= {"line": top.line, "pid": top.pid, "user": top.user, "load": round(load)}
        found.values |= {"cores": cores, "count": len(hogs) if len(hogs) > 1 else 0}
        found.severity = "problem" if load >= 2 * cores else None
    elif load >= 2 * cores:
        host.report("load_high", figures["loadavg"], load=load, cores=cores)
    waiting = [it for it in running if it.state == "D"]
    if figures.number("io") >= 40 or len(waiting) >= 3:
        names = ", ".join(sorted({it.name for it in waiting})[:5])
        host.report("io_wait", *map(str, waiting[:3]), figures.get("io", ""), names=names)
