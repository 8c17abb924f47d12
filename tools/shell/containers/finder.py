"""Finds what a container's name or glob stands for now, and how to enter it. Each look is a fixed read on its host."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from tools.connections.base import Unreachable
from tools.connections.container import ABOUT_LOGS, Entrance
from tools.connections.local import last_words
from tools.connections.pool import Connections
from tools.errors import InventoryError
from tools.hosts.containers import Container
from tools.hosts.names import is_name
from tools.shell.command import PASSWORD_TRIES, Command, RawResult
from tools.shell.containers.listings import CURRENT_CONTEXT, Listed, listing_command, read_listing

TIMEOUT = 30
LISTING_BYTES = 16 << 20
_AT_ONCE = 32
_NOT_INSTALLED = 127
_NEEDS_ROOT = re.compile(r"permission denied", re.IGNORECASE)
_ROOT_USES_PODMAN = 'test "$(id -u)" != 0 && test -d /var/lib/containers/storage'


class NoMatch(Unreachable):
    """The host has answered, and runs no such container."""


class NotRunning(Unreachable):
    def __init__(self, reason: str, container: Container) -> None:
        super().__init__(reason)
        self.container = container


class Reader(Protocol):
    """What the finder asks of the `Shell`."""

    connections: Connections
    read_denial: Callable[[str, Command], str | None]

    async def script(self, host: str, command: Command, *, limit: int) -> RawResult: ...


class _Listing(NamedTuple):
    containers: list[Listed]
    sudo: bool


class Finder:
    """What has been found holds until the next step that names it."""

    def __init__(self, shell: Reader, password: Callable[[str], str | None], mask: Callable[[str], str]) -> None:
        self._shell, self._password, self._mask = shell, password, mask
        self._inventory = shell.connections.inventory
        self.contexts: dict[str, str] = {}
        """By host, the context that its pods' names were first found in. A later `use-context` must not move them."""
        self.current_contexts: dict[str, str] = {}
        self._found: dict[str, Entrance | Unreachable] = {}
        self._may_ask = True
        self._need_sudo: set[tuple[str, str]] = set()

    def known(self, name: str) -> Entrance | None:
        found = self._found.get(name)
        return found if isinstance(found, Entrance) else None

    def seen(self, name: str) -> Container | None:
        """How its runtime is called, if the last look found it, running or not."""
        found = self._found.get(name)
        return found.container if isinstance(found, Entrance | NotRunning) else None

    async def glance(self, glob: str) -> list[str]:
        """The names in a glob, while the user types: it asks for no password, and no step is held to what it finds."""
        aside = Finder(self._shell, self._password, self._mask)
        aside.contexts, aside._need_sudo, aside._may_ask = dict(self.contexts), self._need_sudo, False
        return [name for name in (await aside.look([glob])).get(glob, ()) if name != glob]

    def trouble(self, name: str) -> str | None:
        """Why the last look did not find it."""
        return str(found) if isinstance(found := self._found.get(name), Unreachable) else None

    async def entrance(self, name: str) -> Entrance:
        """Raises `Unreachable`."""
        if name not in self._found:
            await self.look([name])
        if found := self.known(name):
            return found
        raise Unreachable(self.trouble(name) or "It is not a container.")

    async def look(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Look afresh for those that are containers, and return the running containers of each glob.

        A glob that could not be listed stands for itself, so that a step reports why. So do all, if none matches.
        """
        turns, globs = asyncio.Semaphore(_AT_ONCE), dict[str, list[str]]()
        together: dict[tuple[object, ...], list[Container]] = {}
        for name in dict.fromkeys(names):
            if inside := self._inventory.container(name):
                theirs = self._inventory.ansible_host(name)
                if theirs and theirs.problem:
                    self._found[name] = Unreachable(theirs.problem)
                else:
                    key = (inside.host, *inside.path[: 2 if inside.is_pod else 1], theirs and theirs.context)
                    together.setdefault(key, []).append(inside._replace(context=theirs.context if theirs else ""))

        async def look_on_host(wanted: list[Container]) -> None:
            async with turns:
                globs.update(await self._look(wanted))

        await asyncio.gather(*map(look_on_host, together.values()))
        return globs if any(globs.values()) else {glob: [glob] for glob in globs}

    async def replaced(self, identities: Mapping[str, str]) -> list[str]:
        """Look afresh, and return the names that another container now has."""
        await self.look(identities)
        return [name for name, was in identities.items() if (found := self.known(name)) and found.identity != was]

    async def _look(self, wanted: list[Container]) -> dict[str, list[str]]:
        try:
            if wanted[0].is_pod and not wanted[0].context:
                context = await self._context(wanted[0].host)
                wanted = [each._replace(context=context) for each in wanted]
            listing = await self._list(wanted)
        except Unreachable as error:
            self._found |= dict.fromkeys(map(str, wanted), error)
            return {str(each): [] if isinstance(error, NoMatch) else [str(each)] for each in wanted if each.is_glob}
        by_name: dict[tuple[str, ...], list[Listed]] = {}
        for listed in listing.containers:
            by_name.setdefault(tuple(map(str.lower, listed.path[:3])), []).append(listed)
        globs = {}
        for each in (each._replace(sudo=listing.sudo) for each in wanted):
            if each.is_glob:
                running = (listed for listed in _matching(each, listing.containers) if not listed.is_over)
                globs[str(each)] = list(filter(None, (self._enter_by_glob(each, listed) for listed in running)))
                none = f"No running container matches it{_in_context(each)}."
                self._found[str(each)] = NoMatch("Name one container here, not a glob." if globs[str(each)] else none)
            else:
                alike = _matching(each, by_name.get(tuple(map(str.lower, each.path[:3])), []))
                self._found[str(each)] = self._enter(each, alike)
        return globs

    def _enter_by_glob(self, glob: Container, listed: Listed) -> str:
        """The container's name, unless that could not be written in a list or is taken by an ssh alias."""
        inside = glob._replace(path=listed.path[: len(glob.path)])
        try:
            if not (is_name(inside.path[-1]) and self._inventory.container(str(inside.checked()))):
                return ""
        except InventoryError:
            return ""
        self._found[str(inside)] = self._enter(inside, [listed])
        return str(inside)

    def _enter(self, inside: Container, alike: list[Listed]) -> Entrance | Unreachable:
        """`alike` have its name, but for letter case."""
        alike = [listed for listed in alike if listed.path == inside.path] or alike
        if len(alike) != 1:
            glob = "/".join([inside.host, *inside.path[: 3 if inside.path[3:] else -1], "*"])
            what = "pod" if len(inside.path) == 3 else "container"
            missing = f"{inside.host} has no {what} of that name{_in_context(inside)}."
            return NoMatch(f"{missing} `getssh hosts -H '{glob}'` lists those that run.")
        found = inside._replace(path=alike[0].path)
        if alike[0].trouble:
            return NotRunning(f"It is not running: {self._mask(alike[0].trouble[:200])}. {ABOUT_LOGS}", found)
        theirs = self._inventory.ansible_host(str(inside))
        account = theirs.account if theirs else ""
        return Entrance(found, alike[0].identity, account, lambda: self._password(inside.host))

    async def _context(self, host: str) -> str:
        """Empty where kubectl has none, as inside a cluster."""
        result = await self._read(host, CURRENT_CONTEXT, sudo=(host, "kubectl") in self._need_sudo, program="kubectl")
        if result.exit and _NEEDS_ROOT.search(result.output):
            result = await self._read(host, CURRENT_CONTEXT, sudo=True, program="kubectl")
        current = result.stdout.decode(errors="replace").strip() if result.exit == 0 else ""
        if not current.isprintable() or {"\\", "!"} & set(current):
            raise Unreachable(f"The name of kubectl's context on {host} cannot be passed on safely.")
        self.current_contexts[host] = current
        return self.contexts.setdefault(host, current) if current else self.contexts.get(host, "")

    async def _list(self, wanted: Sequence[Container]) -> _Listing:
        host, runtime, program = wanted[0].host, wanted[0].path[0], wanted[0].program[0]
        command, sudo = listing_command(wanted), (host, program) in self._need_sudo
        result = await self._read(host, command, sudo=sudo, program=program)
        containers = read_listing(runtime, result.stdout.decode(errors="replace"))
        if runtime == "podman":  # each account has containers of its own
            is_own = any(_matching(each, containers) for each in wanted)
            tries_root = not is_own and (await self._read(host, _ROOT_USES_PODMAN, program=program)).exit == 0
        else:
            tries_root = bool(result.exit and not sudo and _NEEDS_ROOT.search(result.output))
        if tries_root:
            result, sudo = await self._read(host, command, sudo=True, program=program), True
            containers = read_listing(runtime, result.stdout.decode(errors="replace"))
        if result.exit:
            said = self._mask(last_words(result.stderr.decode(errors="replace")))
            raise Unreachable(f"{'sudo ' * sudo}{program} on {host} failed{_in_context(wanted[0])}: {said}")
        if sudo and runtime != "podman":
            self._need_sudo.add((host, program))
        return _Listing(containers, sudo)

    async def _read(self, host: str, text: str, *, program: str, sudo: bool = False) -> RawResult:
        """A result that has an exit status. Raises `Unreachable`."""
        tries = PASSWORD_TRIES if self._may_ask else int(self._password(host) is not None)
        command = Command(text, TIMEOUT, sudo, password_tries=tries, purpose=f"use {program}")
        if denial := self._shell.read_denial(host, command):
            raise Unreachable(f"It was not looked for: {denial}.")
        result = await self._shell.script(host, command, limit=LISTING_BYTES)
        if result.exit == _NOT_INSTALLED:
            raise NoMatch(f"{host} has no {program} on the PATH of {'sudo' if sudo else 'this login'}.")
        if result.exit is None or result.status not in ("ok", "failed"):
            lead = "" if result.status == "unreachable" else f"{program} on {host}{' needs sudo' * sudo}: "
            raise Unreachable(lead + result.note)
        return result


def _matching(wanted: Container, containers: Iterable[Listed]) -> list[Listed]:
    """A pod that is named without a container stands for its default one."""
    pattern = "/".join(["*", *wanted.path])
    candidates = (listed for listed in containers if listed.is_default or wanted.path[3:])
    return [listed for listed in candidates if Container("*", listed.path).is_named_by(pattern, lambda *_: True)]


def _in_context(inside: Container) -> str:
    return f" in the context {inside.context}" if inside.context else ""
