"""Processes that are there and do no work: stopped, traced, left as zombies, or waiting for a lock."""

from collections.abc import Callable

from tools.diagnosis.facts.config import config_of
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.processes import Process, locks, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import connections, endpoint, listeners
from tools.diagnosis.findings import Found, Values
from tools.diagnosis.host import Host
from tools.views import Severity

MANY_ZOMBIES = 20
MANY_HALF_CLOSED = 50
_CAPACITY = r"^(maxconn|worker_connections|maxrequestworkers|pm\.max_children|max_connections|maxclients)\b"


async def check(host: Host) -> None:
    running, known = await processes(host), await services(host)
    names = {it["id"]: it.name for it in (await containers(host)).values()}

    def owner(process: Process | None) -> str:
        service = known.of_process(process.pid) if process else None
        return service.name if service else names.get(process.container, process.name) if process else ""

    listening = {it.pid for it in await listeners(host)}
    for process in running.values():
        if process.state in "Tt":
            # Someone's suspended editor is no fault.
            severity: Severity | None = (
                None if process.unit or process.container or process.pid in listening else "warning"
            )
            tracer = running.get(process.tracer)
            values: Values = {"pid": process.pid, "name": process.name, "tracer": tracer.name if tracer else ""}
            host.report("process_stopped", str(process), service=owner(process), severity=severity, **values)
        elif process.state == "Z" and process.count + 11 >= MANY_ZOMBIES and (parent := running.get(process.parent)):
            values = {"count": process.count + 11, "pid": parent.pid, "line": parent.line}
            host.report("zombies", str(parent), service=owner(parent), **values)
    held = {lock.inode: running.get(lock.pid) for lock in await locks(host) if not lock.waits}
    for lock in await locks(host):
        if lock.waits and (waiter := running.get(lock.pid)) and (holder := held.get(lock.inode)):
            values = {"waiter": waiter.line, "holder": holder.line, "pid": holder.pid, "began": holder.started}
            host.report("lock_waited_for", str(waiter), str(holder), service=owner(waiter), **values)
    await _sockets(host, lambda pid: owner(running.get(pid)))


async def _sockets(host: Host, owner: Callable[[int], str]) -> None:
    for it in await listeners(host):
        if it.waiting >= max(1, min(it.backlog, 20)):
            values: Values = {"target": str(it), "count": it.waiting, "limit": it.backlog}
            severity: Severity | None = None if it.waiting >= it.backlog else "warning"
            found = host.report("queue_full", service=it.service, severity=severity, **values)
            if line := (await config_of(host, it.service)).governing(_CAPACITY):
                setting = f"{line.text.rstrip(';')} ({line.place})"
                found.sequels.append(Found("has_connection_limit", {"setting": setting}, []))
    for group in await connections(host):
        if group.state == "SYN-SENT" and not group.inward:
            host.report("connections_unanswered", target=endpoint(group.address, group.port), count=group.count)
        if group.state == "CLOSE-WAIT" and group.count >= MANY_HALF_CLOSED:
            host.report("half_closed", service=owner(group.pid), count=group.count, port=str(group.port))
