"""The hosts that a session may touch, and what a tool call's host list means among them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

from tools.errors import InvalidCall, InventoryError
from tools.hosts import names
from tools.hosts.containers import Container
from tools.hosts.inventory import Inventory
from tools.hosts.names import (
    LOCAL,
    HostList,
    Names,
    bounded,
    expand_ranges,
    fold,
    host_key,
    is_glob,
    split_user,
    with_user,
)


class Scope:
    """The hosts that a session may touch: those chosen with -H, or else the inventory and `local`.

    A container is among them if its host is, or if it is named itself. A pod is only if it is named.
    """

    def __init__(self, inventory: Inventory, chosen: tuple[str, ...] | None = None) -> None:
        """`chosen` is as `Inventory.expand` gives it."""
        self.inventory = inventory
        self.chosen = chosen
        self._left_out = [item[1:] for item in chosen or () if item.startswith("!")]
        self._listings: Mapping[str, Sequence[str]] = {}

    @cached_property
    def hosts(self) -> tuple[str, ...]:
        """A glob of containers is one entry."""
        if self.chosen is None:
            return (*self.inventory.names(), *self.inventory.containers, LOCAL)
        return tuple(item for item in self.chosen if not item.startswith("!"))

    def resolve(self, patterns: str | Iterable[str]) -> tuple[str, ...]:
        """The hosts that a tool call means. A glob or a group means its members in scope. Raises `InvalidCall`.

        A glob of containers stays a glob, one for each host, except under `knowing`.
        """
        try:
            listed = self.inventory.parse(patterns)
            if self.chosen is None and listed == HostList((LOCAL,)):
                return (LOCAL,)  # works even while the inventory is broken
            hosts = bounded(host for item in listed.included for host in self._resolve_item(item, listed))
            if self._listings:
                hosts = self._with_listings(listed, hosts)
            return self.inventory.exclusions.apply(listed, hosts, self.chosen or ())
        except InventoryError as error:
            raise InvalidCall(str(error)) from None

    @contextmanager
    def knowing(self, listings: Mapping[str, Sequence[str]]) -> Iterator[None]:
        """Meanwhile, each of these globs resolves to the containers that its host has just listed."""
        self._listings = listings
        try:
            yield
        finally:
            self._listings = {}

    def require(self, hosts: Iterable[str]) -> None:
        """Raises `InvalidCall` unless every one of these exact names is in scope."""
        # As in `resolve`, this machine does not depend on the inventory.
        named = (host for host in hosts if host != LOCAL or self.chosen is not None)
        if outside := [host for host in named if host not in self._in_scope(host)]:
            raise self._refusal(f"{fold(outside)[:300]} is not among this session's hosts")

    def has_container(self, name: str) -> bool:
        """Whether it is a container that is in scope, under any login."""
        name = split_user(name)[1]
        with suppress(InventoryError):
            return self.inventory.container(name) is not None and name.lower() in map(host_key, self._in_scope(name))
        return False

    def names(self, inside: Container) -> bool:
        """Whether it is in scope by its own name, and not only through its host."""
        return any(inside.narrowed(each) == inside for each in self._containers.get(host_key(inside.host), ()))

    def _resolve_item(self, item: str, listed: HostList) -> list[str]:
        members = self._members(item)
        if members is None:
            found = {name: self._in_scope(name) for name in expand_ranges(item)}
            missing = (name for name, hosts in found.items() if not hosts)
            if outside := [name for name in missing if not self.inventory.leave_out(listed.excluded, name)]:
                raise self._refusal(f"{fold(outside)[:300]} is not among this session's hosts", outside[0])
            return [host for hosts in found.values() for host in hosts]
        if hosts := [host for name in members for host in self._in_scope(with_user(split_user(item)[0], name))]:
            return hosts
        raise self._refusal(f"{item[:300]} matches none of this session's hosts", item)

    def _members(self, item: str) -> Sequence[str] | None:
        """What a glob or a group stands for, in scope or not. None for a plain name or a range."""
        inventory, pattern = self.inventory, split_user(item)[1]
        inside = inventory.container(pattern)
        pool = () if not is_glob(pattern) else self._with_slashes if inside else self._plain
        matching = [host for host in pool if names.matches(pattern, host)]
        if matching or inside is None:
            return matching if is_glob(pattern) else inventory.members(pattern)
        if is_glob(inside.host):
            hosts: Sequence[str] | None = [host for host in self._machines if names.matches(inside.host, host)]
        else:
            hosts = inventory.members(inside.host)
        if hosts is None:
            return None
        paths = expand_ranges("/".join(inside.path))
        return [f"{host}/{path}" for host in hosts if not inventory.container(host) for path in paths]

    def _in_scope(self, name: str) -> list[str]:
        """The name as the scope spells it or, for a glob of containers, as much of it as is in scope."""
        if (inside := self.inventory.container(name)) is None:
            # `web1` may stand for `deploy@web1`, but never the other way round: that would be another account.
            logins = self._logins.get(name.lower(), [])
            return [found] if (found := self._allowed.find(name)) else logins if len(logins) == 1 else []
        inside = inside.checked()
        if self.inventory.leave_out(self._left_out, name):
            return []
        if not inside.is_pod and (hosts := self._in_scope(inside.host)):
            return [str(inside._replace(host=hosts[0]))]
        if found := self._allowed.find(name):
            return [found]
        named = self._containers.get(host_key(inside.host), [])
        accounts = {each.host.lower() for each in named}
        account = accounts.pop() if len(accounts) == 1 and "@" not in inside.host else inside.host.lower()
        parts = (inside._replace(host=each.host).narrowed(each) for each in named if each.host.lower() == account)
        found_names = dict.fromkeys(str(part) for part in parts if part)
        return [it for it in found_names if self.chosen is not None or is_glob(it) or self.inventory.groups_of(it)]

    def _with_listings(self, listed: HostList, globs: Sequence[str]) -> tuple[str, ...]:
        inventory = self.inventory
        found = [name for glob in globs for name in self._listings.get(glob, [glob])]
        own = inventory.exclusions.of_containers(listed)
        is_whole_scope = self._listings.keys() >= set(filter(is_glob, self.hosts))
        for item in [*own, *(self._left_out if is_whole_scope else ())]:
            if not any(is_glob(name) or inventory.any_covers([item], name) for name in found):
                raise InventoryError(f"!{item[:300]} leaves out no running container. Mend its spelling, or remove it.")
        return bounded(name for name in found if self._in_scope(name) and not inventory.leave_out(own, name))

    def _refusal(self, what: str, name: str = "") -> InvalidCall:
        listed = fold(self.hosts)
        said = [f"{what}: {listed if len(listed) <= 1000 else 'list_hosts shows them'}."]
        if (inside := self.inventory.container(name)) and inside.is_pod:
            said.append("A pod is among them only if -H, /hosts or a group names it.")
        return InvalidCall(" ".join([*said, *(self.inventory.failures() if self.chosen is None else ())]))

    @cached_property
    def _plain(self) -> Sequence[str]:
        """What `*` stands for. It takes in this machine only if the user put it on the list."""
        if self.chosen is None:
            return self.inventory.names()
        return [host for host in self.hosts if not self.inventory.container(host)]

    @cached_property
    def _with_slashes(self) -> list[str]:
        """The aliases that could be mistaken for containers."""
        return [host for host in self._plain if "/" in host]

    @cached_property
    def _allowed(self) -> Names:
        return Names(self.hosts)

    @cached_property
    def _logins(self) -> dict[str, list[str]]:
        logins: dict[str, list[str]] = {}
        for host in self._allowed.all:
            logins.setdefault(host_key(host), []).append(host)
        return logins

    @cached_property
    def _containers(self) -> dict[str, list[Container]]:
        """Those that are named themselves, by their host's key."""
        named: dict[str, list[Container]] = {}
        for inside in filter(None, map(self.inventory.container, self.hosts)):
            named.setdefault(host_key(inside.host), []).append(inside)
        return named

    @cached_property
    def _machines(self) -> list[str]:
        """The hosts on which a container may be in scope."""
        hosts = (inside.host if (inside := self.inventory.container(host)) else host for host in self.hosts)
        return [host for host in dict.fromkeys(hosts) if host != LOCAL or self.chosen is not None]
