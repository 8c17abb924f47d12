"""Containers that have ended, keep restarting, are paused or unhealthy, or cannot reach each other."""

from tools.diagnosis.facts.backends import named_in
from tools.diagnosis.facts.config import container_config
from tools.diagnosis.facts.containers import Container, containers
from tools.diagnosis.facts.events import Event, container_events
from tools.diagnosis.facts.services import services
from tools.diagnosis.findings import Found
from tools.diagnosis.host import Host
from tools.diagnosis.trails.containers import follow_from_container, unanswered_port
from tools.diagnosis.trails.signs import explain, gist, sign_of

MAX_FOLLOWED = 12


async def check(host: Host) -> None:
    everyone = list((await containers(host)).values())
    if not everyone and not host.is_root and (await services(host)).running("docker"):
        host.gaps["containers", "needs_root"] = ""
    for it in everyone:
        if it["glimpsed"] and it.time("started") > min(other.time("started") for other in everyone) + 20:
            host.changed("service_started", it.time("started"), service=it.name)
        host.changed("container_made", it.time("created"), service=it.name, image=it["image"])
    lasting = [it for it in everyone if it.is_running or it["status"] == "restarting"][:MAX_FOLLOWED]
    await host.all([*(_state(host, it) for it in everyone), *(_links(host, it) for it in lasting)])


async def _state(host: Host, it: Container) -> None:
    status, ended = it["status"], it.time("finished")
    is_service = it["policy"] not in ("", "no", None) or bool(it.published)
    health = (it["state"] or {}).get("Health") or (it["state"] or {}).get("Healthcheck") or {}
    is_looping = status == "restarting" or (it["restarts"] and it.time("started") > host.now - 900)
    said = [event for event in await container_events(host) if event.service == it.name]
    last = max(said, key=lambda event: (event.last >= ended - 2, event.is_trouble, event.last), default=None)
    message = it["error"] or (gist(last.message) if last and last.is_trouble else "")
    if status == "paused":
        kind = "container_paused"
    elif it["oom"] or (it["exit"] == 137 and it["memory"] and is_looping):
        kind = "container_oom"
    elif is_looping:
        kind = "container_restarts"
    elif it.is_running:
        if health.get("Status") != "unhealthy":
            return
        kind, message = "container_unhealthy", str((health.get("Log") or [{}])[-1].get("Output", ""))
    elif is_service or it["exit"] or it["error"]:
        kind = "container_down"
    else:
        return
    found = host.report(kind, service=it.name, at=ended or None, runtime=it.runtime, message=message, status=status)
    found.values |= {
        "handle": it.name.split()[0],
        "count": it["restarts"],
        "exit": it["exit"],
        "when": ended,
        "limit": it["memory"],
    }
    if kind == "container_restarts" and it["memory"] and not it["exit"]:
        found.sequels.append(Found("has_memory_limit", {"limit": it["memory"]}, []))
    if not (it.is_running or is_looping or status == "paused"):
        is_recent = max(ended, it.time("created")) > host.since
        found.severity = "problem" if is_recent and is_service else "warning" if is_recent or is_service else "note"
        found.can_rise, found.is_old = True, not is_service
    found.is_live = found.level == "problem"
    if found.is_live and sign_of(message):
        event = Event(it.name, f"{it.runtime} logs --tail 50 {it.name}", host.mask(message), "", 1, host.now, host.now)
        (await explain(host, event))[0].severity = "problem"


async def _links(host: Host, it: Container) -> None:
    config = container_config(host, it.name)
    for address, port, inner in it.published:
        await unanswered_port(host, it, inner, f"{address}:{port}")
    for target in named_in(await config, it.name) if not it["glimpsed"] else ():  # its peers' names do not show
        if found := await follow_from_container(host, it, target):
            logged = [event for event in await container_events(host) if event.is_trouble and event.service == it.name]
            is_usual = any(target.name in event.whole and not event.is_new for event in logged)
            found.severity = "note" if is_usual else "problem" if any(event.is_new for event in logged) else "warning"
            found.can_rise = not is_usual
