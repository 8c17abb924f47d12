"""Which hosts there are (ssh config, `[groups]`, Ansible), what a list of them means, and their settings."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from tools.hosts.exclusions import DoubtfulList, Exclusions
from tools.hosts.groups import ANSIBLE, Groups
from tools.hosts.names import LOCAL, HostList, bounded, host_key, is_glob, is_name, split_user
from tools.hosts.settings import HostSettings

__all__ = ["HostSettings", "Inventory"]


class UnreadGroup(DoubtfulList):
    """A list that may cover a host through a group of a source that could not be read."""


class Inventory(Groups):
    """The known hosts and groups. Each source is read when first needed, so any method may raise `InventoryError`."""

    def __init__(
        self,
        groups: dict[str, list[str]] | None = None,
        settings: dict[str, HostSettings] | None = None,
        ansible: list[Path] | None = None,
        ssh_config: Path | None = None,
        hidden_env: Collection[str] = (),
    ) -> None:
        super().__init__(groups or {}, ansible or [], ssh_config, hidden_env)
        self._settings = settings or {}
        self._lists: dict[str, tuple[HostList, bool]] = {}
        self._doubts: dict[tuple[str, bool], str] = {}
        self.exclusions = Exclusions(self)

    def names(self) -> tuple[str, ...]:
        """Every known host but `local` and containers."""
        return tuple(self._known.all)

    @cached_property
    def containers(self) -> tuple[str, ...]:
        """The containers, and the globs of them, that a group of the config or Ansible names."""
        groups = (group for group in self._groups if any(map(self.container, self.definition(group).included)))
        members = (member for group in groups for member in self.members(group) or ())
        theirs = (host.container for host in self._ansible.containers.values())
        return tuple(filter(self.container, dict.fromkeys([*members, *theirs])))

    def groups(self) -> dict[str, tuple[str, ...]]:
        return {group: self.members(group) or () for group in self._all_groups}

    def groups_of(self, host: str) -> tuple[str, ...]:
        listed, with_globs = self._group_index
        found = listed.get(host_key(host), [])
        if host_key(host) not in self._known_keys:
            found = [*found, *(group for group in with_globs if self._in_group(group, host))]
        return tuple(sorted(set(found), key=self._all_groups.__getitem__))

    def is_known(self, host: str) -> bool:
        name = host_key(host)
        return name == LOCAL or bool(self._aliases.find(name)) or name in self._known_keys

    def expand(self, patterns: str | Iterable[str]) -> tuple[str, ...]:
        """The hosts that a list stands for, in order and once each. As with ssh, a plain name need not be known.

        A glob of containers is kept as one, and is then followed by `!NAME` for any that it must leave out.
        """
        listed = self.parse(patterns)
        hosts = self.exclusions.apply(listed, bounded(h for item in listed.included for h in self._expand_item(item)))
        is_open = any(map(is_glob, hosts))
        return (*hosts, *(f"!{item}" for item in self.exclusions.of_containers(listed))) if is_open else hosts

    def matches(self, pattern_list: str, host: str) -> bool:
        """Whether the list covers the host, whatever the letter case and `user@` of either.

        Raises `DoubtfulList` if it does, but perhaps only because what it leaves out is misspelt, or if it may
        do so through a group of a source that could not be read.
        """
        if pattern_list not in self._lists:
            listed = self.parse(pattern_list)
            self._lists[pattern_list] = listed, self.exclusions.are_in(listed)
        listed, has_exclusions = self._lists[pattern_list]
        is_covered = self.any_covers(listed.included, host)
        if not (is_covered or self._may_cover(listed.included, host)) or self.leave_out(listed.excluded, host):
            return False
        if not is_covered:
            raise UnreadGroup(f"{pattern_list[:300]!r} may name a group that is missing. {self.failures()[0]}")
        if has_exclusions:
            # An inventory that lacks this host is no evidence against the names that it lacks as well.
            key = (pattern_list, self.is_known(host))
            if key not in self._doubts:
                self._doubts[key] = self.exclusions.doubt(listed, only_known=key[1])
            if self._doubts[key]:
                raise DoubtfulList(self._doubts[key])
        return True

    def settings(self, host: str) -> HostSettings:
        """Later tables override earlier ones, and one that names just this host overrides them all.

        A container starts from its host's settings, and is production if that is.
        """
        name = host_key(host)
        outer = self.settings(inside.host) if (inside := self.container(host)) else None
        merged = outer.model_dump() if outer else {}
        for pattern in sorted(self._settings, key=lambda pattern: pattern.lower() == name):
            try:
                if self.matches(pattern, host):
                    merged.update(self._settings[pattern].model_dump(exclude_unset=True))
            except UnreadGroup:
                merged.update({"production": True} if self._settings[pattern].production else {})
        if outer:
            merged.update(production=outer.production or merged["production"], transport=outer.transport)
        return HostSettings(**merged)

    def _may_cover(self, items: Iterable[str], host: str, within: tuple[str, ...] = ()) -> bool:
        """Whether an item could be a group of an unreadable source, and the host one of its members."""
        inside = self.container(host)
        machine = inside.host if inside else host
        for item in items:
            named = self.container(item)
            if named and not (inside and inside.narrowed(named)):
                continue
            name = split_user(named.host if named else item)[1]
            if (group := self._group_names.find(name)) and group not in within:
                if self._may_cover(self.definition(group).included, machine if named else host, (*within, group)):
                    return True
            elif is_name(name) and LOCAL not in (name.lower(), machine) and not self._aliases.find(name):
                theirs = self._ansible
                if theirs.failures and name not in theirs.hosts and split_user(machine)[1] not in theirs.hosts:
                    return True
        return False

    @cached_property
    def _all_groups(self) -> dict[str, int]:
        """The name that leads to each group, with its place in the order."""
        listed = list(self._groups)
        for group, hosts in self._ansible.groups.items():
            if not hosts:  # it can be named, but is not worth listing
                continue
            if not self._group_names.find(group) and self.members(group) is not None:
                listed.append(group)
            elif list(hosts) != [group]:
                listed.append(ANSIBLE + group)
        return {group: place for place, group in enumerate(listed)}

    @cached_property
    def _group_index(self) -> tuple[dict[str, list[str]], list[str]]:
        """The groups of each known host, and the groups that can cover other hosts too."""
        listed: dict[str, list[str]] = {}
        for group, hosts in self.groups().items():
            for host in hosts:
                listed.setdefault(host_key(host), []).append(group)
        return listed, [group for group in self._groups if self._patterns(group)]

    @cached_property
    def _known_keys(self) -> frozenset[str]:
        return frozenset(map(host_key, self._known.all))
