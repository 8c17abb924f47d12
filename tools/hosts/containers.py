"""The names of containers and pods: `web01/docker/api`, `local/podman/db` and `local/kube/NAMESPACE/POD/CONTAINER`."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import NamedTuple, Self

from tools.errors import InventoryError
from tools.hosts.names import expand_ranges, host_key, is_glob

KUBE = "kube"
FORMS = "Write HOST/docker/NAME, HOST/podman/NAME or HOST/kube/NAMESPACE/POD[/CONTAINER]."

_CONTAINER = re.compile(r"(.+?)/((?:docker|podman|kube)(?:/.*)?)", re.IGNORECASE | re.DOTALL)
_PART = re.compile(r"[\w*?][\w.*?-]{0,252}", re.ASCII)


class Container(NamedTuple):
    """A container, or a glob of them, and how it is entered as far as that is known."""

    host: str
    """Where its runtime is called, with any `user@`."""
    path: tuple[str, ...]
    """`("docker", "api")`, or `("kube", "shop", "api-0")` with perhaps one of the pod's containers."""
    sudo: bool = False
    """The runtime is called with sudo."""
    context: str = ""
    """kubectl's."""

    def __str__(self) -> str:
        return "/".join([self.host, *self.path])

    @property
    def is_pod(self) -> bool:
        return self.path[0] == KUBE

    @property
    def is_glob(self) -> bool:
        return any(map(is_glob, self.path))

    @property
    def program(self) -> list[str]:
        """The runtime's command, up to its verb."""
        if not self.is_pod:
            return [self.path[0]]
        return ["kubectl", *([f"--context={self.context}"] if self.context else [])]

    @property
    def manner(self) -> tuple[str, ...]:
        """In words, what its name does not say."""
        return tuple(filter(None, [self.context and f"in the context {self.context}", "with sudo" * self.sudo]))

    def exec_words(self, *options: str) -> list[str]:
        """What goes before a command to run it inside."""
        if not self.is_pod:
            return [*self.program, "exec", *options, self.path[1]]
        inner = ["-c", *self.path[3:]] if self.path[3:] else []
        return [*self.program, "exec", *options, "-n", *self.path[1:3], *inner, "--"]

    def log_words(self) -> list[str]:
        """Prints what it has written to stdout and stderr, also once it has stopped."""
        if not self.is_pod:
            return [*self.program, "logs", "--timestamps", self.path[1]]
        inner = ["-c", *self.path[3:]] if self.path[3:] else ["--all-containers"]
        return [*self.program, "logs", "--timestamps", "-n", *self.path[1:3], *inner]

    def checked(self) -> Self:
        """Raises `InventoryError`. `local/kube/*` is short for every pod of every namespace."""
        path = (*self.path, "*") if self.path == (KUBE, "*") else self.path
        if len(path) not in ((3, 4) if self.is_pod else (2,)) or not all(map(_PART.fullmatch, path)):
            raise InventoryError(f"{str(self)[:300]!r} is not a container's name. {FORMS}")
        return self._replace(path=(*(part.lower() for part in path),) if self.is_pod else path)

    def is_named_by(self, pattern: str, covers_host: Callable[[str, str], bool]) -> bool:
        """Each part is matched by itself, so that no `*` crosses a slash. A pattern may leave off the last parts."""
        depth = self.host.count("/") + 1
        for parts in (each.split("/") for each in (expand_ranges(host_key(pattern)) if "/" in pattern else ())):
            if parts[depth:] and self._fits(parts[depth:]) and covers_host("/".join(parts[:depth]), self.host):
                return True
        return False

    def narrowed(self, other: "Container") -> Self | None:
        """What both paths stand for, on this one's host. None unless, in each part, one covers the other."""
        path = []
        for own, theirs in zip_longest(self.path, other.path, fillvalue=""):
            if not theirs or _covers(theirs, own):
                path.append(own)
            elif not own or _covers(own, theirs):
                path.append(theirs)
            else:
                return None
        return self._replace(path=tuple(filter(None, path)))

    def _fits(self, parts: list[str]) -> bool:
        return all(_covers(part, own) for part, own in zip_longest(parts, self.path[: len(parts)], fillvalue=""))


def _covers(pattern: str, part: str) -> bool:
    """A `?` stands for one letter, and so never for a `*`."""
    return fnmatchcase(part.lower(), pattern.lower().replace("?", "[!*]"))


def container_of(name: str) -> Container | None:
    """By its form alone. `Inventory.container` also knows of the ssh aliases that look like one."""
    if "/" not in name or not (found := _CONTAINER.fullmatch(name)):
        return None
    runtime, *rest = found[2].split("/")
    return Container(found[1], (runtime.lower(), *rest))
