"""A Kubernetes cluster, from one of its nodes: pods, nodes, services with no pods, and claims with no volume."""

import re
import shlex

from tools.diagnosis.facts.machine import moment
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.findings import Values
from tools.diagnosis.host import Host
from tools.diagnosis.logs.templates import TROUBLE
from tools.diagnosis.probes import Answer
from tools.diagnosis.trails.signs import gist, sign_of

MAX_LOGS = 5
_SAYS_NOTHING = ("BackOff", "MissingClusterDNS", "DNSConfigForming")
_NODE_PROCESS = re.compile(r"kubelet|kube-apiserver|k3s.*|rke2|kubelite")


async def check(host: Host) -> None:
    # Anyone can name a process so, and kubectl goes wherever the account's own config says.
    if not any(_NODE_PROCESS.fullmatch(it.name) and it.ids[0] == 0 for it in (await processes(host)).values()):
        return
    pods, cluster = host.read("pods"), host.read("cluster")
    if (await pods).exit:
        host.gaps["pods", "refused"] = (await pods).lines[-1] if (await pods).lines else ""
        return
    rows = [line.split("\t") for line in (await cluster).lines]
    warnings = {
        f"{it[1]}/{it[2]}": f"{it[3]}: {it[6]}"
        for it in rows
        if it[0] == "Event" and len(it) > 6 and it[3] not in _SAYS_NOTHING
    }
    _objects(host, [it for it in rows if len(it) == 7], warnings)
    await host.all(_last_words(host, *crash) for crash in _pods(host, await pods, warnings)[:MAX_LOGS])


def _pods(host: Host, answer: Answer, warnings: dict[str, str]) -> list[tuple[str, str]]:
    """Reports each pod in trouble, and returns the containers that crash."""
    crashing, pod, phase = [], "", ""
    for row in (line.split("\t") for line in answer.lines):
        if row[0] == "pod" and len(row) == 5:
            pod, phase = f"{row[1]}/{row[2]}", row[3]
            if row[4].strip() and phase in ("Pending", "Failed"):
                host.report("pod_unplaced" if phase == "Pending" else "pod_evicted", service=pod, message=row[4])
        elif row[0] == "container" and len(row) == 9 and phase in ("Pending", "Running"):
            _, name, ready, restarts, waiting, reason, exit, ended, message = row
            is_crashing = waiting == "CrashLoopBackOff" or (int(restarts) >= 2 and moment(ended) > host.now - 900)
            if is_crashing:
                kind = "pod_oom" if reason == "OOMKilled" else "pod_crashes"
                crashing.append((pod, name))
            elif waiting:
                kind = "pod_waits" if message or pod in warnings else ""
            else:
                kind = "pod_unready" if ready == "false" and pod in warnings else ""
            if kind:
                said = warnings.get(pod, "" if is_crashing else message)
                values: Values = {
                    "container": name,
                    "count": int(restarts),
                    "exit": exit,
                    "reason": waiting,
                    "message": said,
                }
                host.report(kind, message, service=pod, **values).is_live = True
    return crashing


async def _last_words(host: Host, pod: str, container: str) -> None:
    namespace, name = pod.split("/")
    answer = await host.read("pod_log", namespace=namespace, pod=name, container=container)
    lines = host.mask(answer.text).splitlines()[::-1]
    best = max(lines, key=lambda line: (bool(sign_of(line)), bool(TROUBLE.search(line))), default="")
    for found in host.found:
        if found.name == "pod_crashes" and found.service == pod and best:
            found.values["message"] = "; ".join(filter(None, [gist(best), str(found.values["message"])]))
            found.shown_by = shlex.join(["kubectl", "logs", "-n", namespace, name, "-c", container, "--previous"])


def _objects(host: Host, rows: list[list[str]], warnings: dict[str, str]) -> None:
    selectors = {(it[1], it[2]): it[6] for it in rows if it[0] == "Service"}
    for kind, namespace, name, conditions, state, addresses, _ in rows:
        named = f"{namespace}/{name}"
        pressures = [word for word in conditions.split() if word != "Ready"]
        if kind == "Node" and ("Ready" not in conditions.split() or pressures or state == "true"):
            trouble = pressures or ["cordoned" if state == "true" else "NotReady"]
            host.report("node_unwell", service=name, state=", ".join(trouble))
        elif kind == "Endpoints" and not addresses and selectors.get((namespace, name)):
            host.report("service_without_pods", service=named, selector=selectors[namespace, name])
        elif kind == "Deployment" and state == "0":
            host.report("scaled_to_zero", service=named)
        elif kind == "PersistentVolumeClaim" and state == "Pending":
            host.report("claim_unbound", service=named, message=warnings.get(named, ""))
    for named, message in warnings.items():
        if message.startswith("FailedCreate:"):
            host.report("pods_not_created", service=named, message=message)
