"""Groups, of the config and of Ansible: the hosts that a name stands for, and whether it covers a given one."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tools.errors import InventoryError
from tools.hosts import names
from tools.hosts.containers import FORMS
from tools.hosts.names import (
    LOCAL,
    HostList,
    Names,
    checked_name,
    expand_ranges,
    host_key,
    is_glob,
    is_name,
    parse_list,
    split_user,
    with_user,
)
from tools.hosts.sources import Sources

ANSIBLE = "ansible:"
"""Before the name of an Ansible group, for when that name alone means something else."""


class Groups(Sources):
    """The sources' hosts and groups, with those of the config."""

    def __init__(
        self, groups: dict[str, list[str]], ansible: list[Path], ssh_config: Path | None, hidden_env: Collection[str]
    ) -> None:
        super().__init__(ansible, ssh_config, hidden_env)
        self._groups = groups
        self._group_names = Names(self._groups)
        self._members: dict[str, tuple[str, ...]] = {}
        self._member_keys: dict[str, frozenset[str]] = {}
        self._group_lists: dict[str, HostList] = {}
        self._group_patterns: dict[str, list[str]] = {}

    def parse(self, patterns: str | Iterable[str]) -> HostList:
        return parse_list(patterns, lambda name: self._aliases.find(name))

    def members(self, name: str, within: tuple[str, ...] = ()) -> tuple[str, ...] | None:
        """The hosts of a group, or None if this is not a group's name. A host wins over an Ansible group."""
        if (group := self._group_names.find(name)) and group not in within:
            if group not in self._members:
                included, excluded = self.definition(group)
                for item in excluded:
                    self.members(split_user(item)[1], (*within, group))  # finds a loop
                hosts = dict.fromkeys(host for item in included for host in self._expand_item(item, (*within, group)))
                self._members[group] = tuple(host for host in hosts if not self._leaves_out(group, host))
            return self._members[group]
        if group and group != within[-1]:  # `db = ["db"]` names a host
            raise InventoryError(f"The groups {', '.join(within)} contain each other.")
        is_host = name.lower() == LOCAL or self._aliases.find(name) or self.container(name)
        if is_host or not is_name(name) or name in self._ansible.hosts:
            return None
        group = self._ansible_groups.find(name.removeprefix(ANSIBLE))
        return tuple(self._ansible.groups[group]) if group else None

    def definition(self, name: str) -> HostList:
        """The list that the config gives for this group. It is empty for any other name."""
        if (group := self._group_names.find(name)) is None:
            return HostList(())
        if group not in self._group_lists:
            try:
                self._group_lists[group] = self.parse(self._groups[group])
            except InventoryError as error:
                raise InventoryError(f"In the group {group}: {error}") from None
        return self._group_lists[group]

    def any_covers(self, items: Iterable[str], host: str) -> bool:
        """A container is covered only by what names it: not by its host, nor by `*` or `all`."""
        return any(
            self._is_named(item, host)
            or self._in_group(split_user(item)[1], host)
            or (self._means_every_host(item) and not self.container(host))
            for item in items
        )

    def leave_out(self, items: Sequence[str], host: str) -> bool:
        """To leave out a host is to leave out its containers."""
        inside = self.container(host)
        return self.any_covers(items, host) or (inside is not None and self.any_covers(items, inside.host))

    def _is_named(self, item: str, host: str) -> bool:
        if (inside := self.container(host)) is None:
            return names.matches(item, host)
        return inside.is_named_by(item, lambda pattern, its_host: self.any_covers([pattern], its_host))

    def _means_every_host(self, item: str) -> bool:
        """Ansible's users write `all`, and a deny rule must not then match nothing."""
        return item.lower() == "all" and not self._aliases.find(item) and self.members(item) is None

    def _in_group(self, group: str, host: str) -> bool:
        if group not in self._member_keys:
            self._member_keys[group] = frozenset(map(host_key, self.members(group) or ()))
        if host_key(host) in self._member_keys[group]:
            return True
        # A group's globs also cover hosts that are in no inventory, or a rule could be escaped with -H.
        return split_user(host)[1] != LOCAL and self._in_globs(group, host)

    def _in_globs(self, group: str, host: str) -> bool:
        """Those of a group of the config, and of the groups within it."""
        return any(
            self._is_named(item, host) if self._is_pattern(item) else self._in_globs(split_user(item)[1], host)
            for item in self._patterns(group)
        ) and not self._leaves_out(group, host)

    def _patterns(self, group: str) -> list[str]:
        """The globs and the other groups that a group of the config names."""
        if group not in self._group_patterns:
            self._group_patterns[group] = [
                item
                for item in self.definition(group).included
                if self._is_pattern(item)
                or self._group_names.find(host_key(item)) not in (None, self._group_names.find(group))
            ]
        return self._group_patterns[group]

    def _is_pattern(self, item: str) -> bool:
        """A pod's name also covers its containers."""
        return is_glob(item) or self.container(item) is not None

    def _leaves_out(self, group: str, host: str) -> bool:
        return any(
            names.matches(item, host) if host_key(item) == group.lower() else self.leave_out([item], host)
            for item in self.definition(group).excluded
        )

    def _expand_item(self, item: str, within: tuple[str, ...] = ()) -> Iterator[str]:
        user, pattern = split_user(item)
        if self.container(pattern) and not self._known.matching(pattern):
            yield from self._expand_containers(item, within)
            return
        if is_glob(pattern):
            found = self._known.matching(pattern)
        elif (members := self.members(pattern, within)) is not None:
            found = list(members)
        else:
            found = [self._spelling(name) for name in expand_ranges(pattern)]
            for name in () if within else found:
                self._require_sources(name)
        if not found and not within:  # a group may be empty for now without breaking every other use of the inventory
            advice = FORMS if "/" in item else "`getssh hosts` lists them."
            raise InventoryError(" ".join([f"No host matches {item!r}. {advice}", *self.failures()]))
        for name in (with_user(user, name) for name in found):
            if inside := self.container(name):
                checked_name(inside.host)
            yield name if inside else checked_name(name)

    def _expand_containers(self, item: str, within: tuple[str, ...]) -> Iterator[str]:
        """Only the host is worked out. A glob after it stays as it is, since only that host can say what it matches."""
        for name in expand_ranges(item):
            if inside := self.container(name):
                hosts = (host for host in self._expand_item(inside.host, within) if not self.container(host))
                yield from (str(inside.checked()._replace(host=host)) for host in hosts)
            else:
                yield from self._expand_item(name, within)

    def _spelling(self, name: str) -> str:
        """ssh compares Host lines by case, so `WEB1` would miss the bastion and user of `web1`."""
        if name.lower() == LOCAL:
            return LOCAL
        return self._aliases.find(name) or self._known.find(name) or name

    @cached_property
    def _ansible_groups(self) -> Names:
        return Names(self._ansible.groups)

    @cached_property
    def _known(self) -> Names:
        aliases = (name for name in self._aliases.all if name not in self._aliases.forges)
        defined = Names([*aliases, *self._ansible.hosts])
        listed = (
            name
            for group in self._groups
            for item in self.definition(group).included
            if not is_glob(item) and self._group_names.find(split_user(item)[1]) in (None, group)
            for name in expand_ranges(item)
            if not defined.find(split_user(name)[1])
            and not self.container(name)
            and not self._ansible_groups.find(split_user(name)[1].removeprefix(ANSIBLE))
        )
        return Names(name for name in [*defined.all, *map(checked_name, listed)] if name.lower() != LOCAL)
