"""How a container is set up to fail, which shows with no log: its listeners, its networks and its volumes."""

import re

from tools.diagnosis.facts.backends import named_in
from tools.diagnosis.facts.config import container_config
from tools.diagnosis.facts.containers import Container, container_listeners, containers
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.host import Host
from tools.diagnosis.trails.addresses import values_of
from tools.diagnosis.trails.paths import follow_access

MAX_CONTAINERS = 12
MAX_VOLUMES = 2
_ONLY_READ = re.compile(r"(?i)conf|/etc|html|static|public|cert|ssl|tls|secret|src|code|initdb")


async def check(host: Host) -> None:
    """Where the runtime answers, the containers' logs say whether any of this matters."""
    running = [it for it in (await containers(host)).values() if it["glimpsed"]]
    await host.all(
        work
        for it in running[:MAX_CONTAINERS]
        for work in (_reach(host, it, running), _volumes(host, it), _back_ends(host, it, running))
    )


async def _reach(host: Host, it: Container, everyone: list[Container]) -> None:
    listening = (await container_listeners(host)).get(it.name)
    others = [other for other in everyone if other is not it and other.networks]
    if not listening or not it.networks or it.published or not others:
        return
    # Containers with one address share a loopback.
    if all(each.is_private for each in listening) and not any(other.networks == it.networks for other in others):
        host.report("container_only_loopback", service=it.name, other=", ".join(map(str, listening[:3])))
    elif not any(it.networks.keys() & other.networks.keys() for other in others):
        theirs = ", ".join(sorted({name for other in others for name in other.networks}))
        host.report("container_alone", service=it.name, own=", ".join(it.networks), theirs=theirs)


async def _volumes(host: Host, it: Container) -> None:
    writable = [each for each in it["mounts"] if each["RW"] and not _ONLY_READ.search(each["Destination"])]
    folders = [each["Destination"] for each in writable if "." not in each["Destination"].rpartition("/")[2]]
    for found in await host.all(follow_access(host, path, it.name, "write") for path in folders[:MAX_VOLUMES]):
        if found:
            found.severity, found.bonus = "warning", -10


async def _back_ends(host: Host, it: Container, everyone: list[Container]) -> None:
    """Those that its mounted config calls by a bare name. Which container has that name shows only by its port."""
    config, listening = await container_config(host, it.name), await container_listeners(host)
    running = await processes(host)
    workers = [each for each in running.values() if each.container == it["id"] and each.name == "nginx"]
    # With no `resolver`, nginx looks a name up once, when it reads its config.
    looked_up = max(each.started for each in workers) if workers and not config.find(r"^resolver\s") else host.now
    for target in named_in(config, it.name) if listening and it.networks else ():
        if not target.port or re.search("[.:/]|^localhost$", target.name):
            continue
        servers = [other for other in everyone if any(target.port == at.port for at in listening.get(other.name, ()))]
        line = str(target.setting)
        if not servers:
            ports = sorted({at.port for other in everyone if other is not it for at in listening.get(other.name, ())})
            others = ", ".join(map(str, ports[:8]))
            host.report("container_port_unserved", line, service=it.name, others=others).values |= values_of(target)
        elif all(running[other["pid"]].started > looked_up for other in servers):
            host.report("container_may_have_moved", line, service=it.name, name=target.name, other=servers[0].name)
