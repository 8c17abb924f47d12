"""MySQL's and MariaDB's own view: connections, locks, read-only mode and replication."""

import re
from collections import Counter

from tools.diagnosis.facts.config import config_of
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import connections, listeners
from tools.diagnosis.findings import Values
from tools.diagnosis.host import Host

_USUAL_LIMIT = 151
_LOCKED = re.compile(r"(?i)waiting for .*lock|user lock|waiting for table")


async def check(host: Host) -> None:
    for service in (await services(host)).running("mysql")[:1]:
        if host.is_root:
            await _ask(
                host, service.name, "mariadb" if any("maria" in it.name for it in service.processes) else "mysql"
            )
        else:
            host.gaps["mysql", "needs_root"] = ""
            await _from_sockets(host, service.name)


async def _from_sockets(host: Host, service: str) -> None:
    """What anyone can see: who is connected to its port."""
    ports = {it.port for it in await listeners(host) if it.service == service and it.port} or {3306}
    clients = [it for it in await connections(host) if it.inward and it.state == "ESTAB" and it.port in ports]
    limits = (await config_of(host, service)).find(r"^max[_-]connections\W+(\d+)")
    count, limit = sum(it.count for it in clients), int(limits[-1][1][1]) if limits else _USUAL_LIMIT
    if 0.9 * limit <= count <= limit + 1:  # with more, the limit was raised while it ran
        most = max(clients, key=lambda it: it.count)
        evidence = f"{most.count} connections from {most.address}"
        host.report("mysql_connections", evidence, service=service, count=count, limit=limit, user="")


async def _ask(host: Host, service: str, client: str) -> None:
    answer = await host.read("mysql", client=client)
    if "Too many connections" in answer.text:
        host.report("mysql_connections", *answer.lines[:1], service=service, count=0, limit=0, user="")
    elif refusals := answer.matches(r"ERROR .*|.*: not found"):
        host.gaps["mysql", "refused"] = refusals[0][0]
    settings = {row[1]: row[2] for row in answer.matches(r"(\w+)\t(\w+)$")}
    sessions = {row[1]: row for row in answer.matches(r"process\t(\d+)\t([^\t]*)\t([^\t]*)\t(\d+)\t([^\t]*)\t(.*)")}
    if len(sessions) >= 0.9 * int(settings.get("max_connections", 1 << 30)):
        user = Counter(row[2] for row in sessions.values()).most_common(1)[0][0]
        limit = int(settings["max_connections"])
        host.report("mysql_connections", service=service, count=len(sessions), limit=limit, user=user)
    replica = {row[1]: row[2] for row in answer.matches(r" *(?:Slave_|Replica_)?(\w+): ?(.*)")}
    if settings.get("read_only", "OFF") != "OFF":
        host.report("mysql_read_only", service=service, severity="note" if replica.get("IO_Running") else None)
    if {replica.get("IO_Running", "Yes"), replica.get("SQL_Running", "Yes")} != {"Yes"}:
        message = replica.get("Last_SQL_Error") or replica.get("Last_IO_Error", "")
        host.report("replica_stopped", service=service, message=message)
    transactions = answer.matches(r"transaction\t(\d+)\t([^\t]*)\t(\d+)\t(\d+)")
    waiting = [row for row in sessions.values() if _LOCKED.search(row[5])]
    waiting += [sessions[it[1]] for it in transactions if it[2] == "LOCK WAIT" and it[1] in sessions]
    open_ones = [sessions[it[1]] for it in transactions if it[2] == "RUNNING" and int(it[4]) and it[1] in sessions]
    others = [row for row in sessions.values() if row not in waiting and row[3] in ("Sleep", "Query") and int(row[4])]
    for row in sorted(open_ones or others, key=lambda row: -int(row[4]))[:1]:
        values: Values = {"pid": int(row[1]), "user": row[2], "age": int(row[4]), "query": row[6].removeprefix("NULL")}
        if waiting:
            wait: Values = {"count": len(waiting), "state": waiting[0][5], "message": waiting[0][6]}
            host.report("mysql_blocked", service=service, **values, **wait)
        elif open_ones and int(row[4]) >= 3:
            host.report("mysql_open_transaction", service=service, **values)
        elif row[3] == "Query" and int(row[4]) >= 2:
            host.report("pg_long_query", service=service, client="", **values)
