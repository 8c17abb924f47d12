"""PostgreSQL's own view: locks, connections, replication and settings. The questions are in its probe."""

import re

from tools.diagnosis.facts.config import config_of
from tools.diagnosis.facts.events import Event
from tools.diagnosis.facts.services import Service, services
from tools.diagnosis.facts.sockets import listeners
from tools.diagnosis.findings import Value, Values, kinds
from tools.diagnosis.host import Host
from tools.diagnosis.trails.signs import explain

_SESSION = re.compile(r"postgres: (?:\S+: )?(\S+) (\S+) (\S+\(\d+\)|\[local\]) (.*)")


async def check(host: Host) -> None:
    await host.all(_ask(host, service) for service in (await services(host)).running("postgres")[:3])


async def _ask(host: Host, service: Service) -> None:
    port = next((it.port for it in await listeners(host) if it.service == service.name and it.port), 5432)
    if not host.is_root:
        # An attempt would only leave a failed login in its log.
        host.gaps["postgres", "needs_root"] = ""
        await _from_titles(host, service)
        return
    answer = await host.read("postgres", account=service.processes[0].ids, port=port)
    for row in answer.matches(r"(pg_\w+)(?:\|(.*))?$"):
        cells = (row[2] or "").split("|", 13)
        if row[1] in kinds():
            values: Values = {name: _value(name, cell) for name, cell in zip(cells[::2], cells[1::2], strict=False)}
            host.report(row[1], service=service.name).values |= values
    for row in answer.matches(r"psql: .*(FATAL: .*(?:too many|slots|recovery).*)")[:1]:
        await explain(host, Event(service.name, "", row[1], row[1], 1, host.now, host.now))
    if answer.exit == 2:
        host.gaps["postgres", "refused"] = "".join(answer.lines[:1])
        await _from_titles(host, service)


def _value(name: str, cell: str) -> Value:
    if span := re.fullmatch(r"(?:(\d+) days? )?(\d\d):(\d\d):(\d\d)[.\d]*", cell):
        return sum(int(part or 0) * unit for part, unit in zip(span.groups(), (86_400, 3600, 60, 1), strict=True))
    return int(cell) if cell.isdigit() else cell


async def _from_titles(host: Host, service: Service) -> None:
    """What anyone can see: each session's process says whose it is and what it does."""
    sessions = [(it, row) for it in service.processes if (row := _SESSION.match(it.line))]
    waiting = [it for it, row in sessions if row[4].endswith(" waiting")]
    idle = [(it, row) for it, row in sessions if row[4].startswith("idle in transaction")]
    if waiting:
        holder, title = min(idle or sessions, key=lambda session: session[0].started)
        found = host.report("pg_blocked", *map(str, [holder, *waiting[:2]]), service=service.name, count=len(waiting))
        found.values |= {"pid": holder.pid, "user": title[1], "state": title[4], "client": "", "query": ""}
        found.values["age"] = host.now - holder.started
    if any(re.search(r"postgres: (\S+: )?startup (recovering|waiting for)", it.line) for it in service.processes):
        host.report("pg_standby", service=service.name)
    limit = (await config_of(host, service.name)).find(r"^max_connections\W+(\d+)")
    count = sum(it.count for it, _ in sessions)
    if limit and count >= 0.9 * (int(limit[-1][1][1]) - 3):
        title = sessions[len(sessions) // 2][1]
        values: Values = {
            "count": count,
            "limit": int(limit[-1][1][1]),
            "user": title[1],
            "state": title[4],
            "client": "",
        }
        host.report("pg_connections", service=service.name, **values)
