"""How a container is set up to fail, which shows with no log: its listeners, its networks and its volumes."""

import re

from tools.diagnosis.facts.backends import named_in
from tools.diagnosis.facts.config import container_config
from tools.diagnosis.facts.containers import Container, container_listeners, containers
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.host import Host
from tools.diagnosis.trails.paths import follow_access

MAX_CONTAINERS = 12
MAX_VOLUMES = 2
_ONLY_READ = re.compile(r"(?i)conf|/etc|html|static|public|cert|ssl|tls|secret|src|code|initdb")


async def check(host: Host) -> None:
    """Where the runtime answers, the containers' logs say whether any of this matters."""
    running = [it for it in (await containers(host)).values() if it["glimpsed"]][:MAX_CONTAINERS]
    await host.all(work for it in running for work in (_reach(host, it, running), _volumes(host, it)))
    await host.all(_old_address(host, it, running) for it in running)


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


async def _old_address(host: Host, it: Container, everyone: list[Container]) -> None:
    """With no `resolver`, nginx looks a name up once, when it reads its config."""
    workers = [each for each in (await processes(host)).values() if each.container == it["id"] and each.name == "nginx"]
    if not workers or (config := await container_config(host, it.name)).find(r"^resolver\s"):
        return
    listening, loaded = await container_listeners(host), max(each.started for each in workers)
    for target in named_in(config, it.name):
        servers = [other for other in everyone if any(target.port == at.port for at in listening.get(other.name, ()))]
        if "." not in target.name and servers and all(other.time("started") > loaded + 1 for other in servers):
            line = str(target.setting)
            host.report("container_may_have_moved", line, service=it.name, name=target.name, other=servers[0].name)
