"""The reads that list a runtime's containers, and what their answers mean."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tools.hosts.containers import KUBE, Container
from tools.hosts.names import is_glob

CURRENT_CONTEXT = "kubectl config current-context"
_NONE = "<none>"
_RUNNING = "[?(@.state.running)]"
_POD_COLUMNS = (
    ".metadata.namespace",
    ".metadata.name",
    ".metadata.uid",
    r".metadata.annotations.kubectl\.kubernetes\.io/default-container",
    ".spec.containers[*].name",
    f".status.containerStatuses{_RUNNING}.name",
    f".status.containerStatuses{_RUNNING}.containerID",
    f".status.initContainerStatuses{_RUNNING}.name",
    f".status.initContainerStatuses{_RUNNING}.containerID",
    ".status.containerStatuses[*].state.*.reason",
    ".status.phase",
)


class Listed(NamedTuple):
    """One container, alone or in a pod."""

    path: tuple[str, ...]
    identity: str
    trouble: str = ""
    """Its state, if it is not running."""
    is_default: bool = True
    """It is what its pod's name stands for."""
    is_over: bool = False
    """It is not meant to run. One that keeps crashing is, and a glob must not pass it over in silence."""


def listing_command(wanted: Sequence[Container]) -> str:
    """For containers of one runtime and, if pods, of one namespace or glob of them."""
    first = wanted[0]
    if not first.is_pod:
        return shlex.join([*first.program, "ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Names}} {{.Status}}"])
    namespace, pods = first.path[1], {each.path[2] for each in wanted}
    where = ["-A"] if is_glob(namespace) else ["-n", namespace]
    # Whoever may enter a pod may not always list its neighbours.
    only = [*pods, "--ignore-not-found"] if len(pods) == 1 and not any(map(is_glob, first.path[:3])) else []
    columns = "custom-columns=" + ",".join(f"C:{column}" for column in _POD_COLUMNS)
    return shlex.join([*first.program, "get", "pods", *only, *where, "--no-headers", "-o", columns])


def read_listing(runtime: str, text: str) -> list[Listed]:
    """In order of name. A line of another shape, such as a wrapper's greeting, is passed over."""
    rows = map(str.split, text.splitlines())
    found = (each for row in rows for each in (_of_pod(row) if runtime == KUBE else _of_container(runtime, row)))
    return sorted(found)


def _of_container(runtime: str, row: list[str]) -> Iterator[Listed]:
    if len(row) > 2 and len(row[0]) == 64 and row[0].isalnum():
        # A link gives a container further names, which hold a slash.
        name = next((name for name in row[1].split(",") if "/" not in name), row[1])
        trouble = "" if row[2] == "Up" and "(Paused)" not in row else " ".join(row[2:])
        yield Listed((runtime, name), row[0], trouble, is_over=row[2] not in ("Up", "Restarting", "Paused"))


def _of_pod(row: list[str]) -> Iterator[Listed]:
    if len(row) != len(_POD_COLUMNS):
        return
    namespace, pod, uid = row[:3]
    default, declared, names, ids, init_names, init_ids, reasons = (
        [] if cell == _NONE else cell.split(",") for cell in row[3:-1]
    )
    running = dict(zip([*names, *init_names], [*ids, *init_ids], strict=False))
    chosen = next((name for name in [*default, *declared] if name in declared), "")
    for name in dict.fromkeys([*declared, *running]):
        identity = f"{uid}/{running.get(name, '').rpartition('/')[2]}"
        trouble = "" if name in running else ", ".join(dict.fromkeys(reasons)) or row[-1]
        yield Listed(
            (KUBE, namespace, pod, name), identity, trouble, name == chosen, row[-1] in ("Succeeded", "Failed")
        )
