"""What a host list leaves out, and the check that no slip of the finger lets such a host in."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Protocol

from tools.errors import InventoryError
from tools.hosts.containers import Container
from tools.hosts.names import EXCEPT, LOCAL, HostList, expand_ranges, host_key, is_glob, matches, split_user

_MEANT_AS_EXCEPT = {"not", "but", "without", "exclude", "excludes", "excluding", "minus", "skip"}


class DoubtfulList(InventoryError):
    """A list that tries to leave a host out, and may have failed to."""


class KnownHosts(Protocol):
    """What the check asks of the inventory."""

    def names(self) -> tuple[str, ...]: ...
    def is_known(self, host: str) -> bool: ...
    def members(self, name: str) -> tuple[str, ...] | None: ...
    def definition(self, name: str) -> HostList: ...
    def any_covers(self, items: Iterable[str], host: str) -> bool: ...
    def leave_out(self, items: Sequence[str], host: str) -> bool: ...
    def container(self, name: str) -> Container | None: ...


class Exclusions:
    """The hosts that lists leave out, judged against one inventory."""

    def __init__(self, inventory: KnownHosts) -> None:
        self._inventory = inventory

    def apply(self, listed: HostList, hosts: Sequence[str], also_known: Sequence[str] = ()) -> tuple[str, ...]:
        """`hosts` are what the rest of the list stands for. Raises `InventoryError`."""
        if doubt := self.doubt(listed, also_known):
            raise DoubtfulList(doubt)
        inventory, named = self._inventory, _spelt_out(listed.excluded)
        wider = [item for item in listed.excluded if is_glob(item) or self._is_group(item)]

        def is_left_out(host: str) -> bool:
            if inventory.container(host):
                return inventory.leave_out(listed.excluded, host)
            return host_key(host) in named or inventory.any_covers(wider, host)

        if kept := tuple(host for host in hosts if not is_left_out(host)):
            return kept
        raise InventoryError(f"{str(listed)[:300]!r} leaves out every one of its hosts.")

    def of_containers(self, listed: HostList) -> list[str]:
        """The containers that the list and its groups leave out, which must hold once its globs have been listed."""
        items = (item for _, each in self._lists(listed) for item in each.excluded)
        names = (name for item in items for name in self._inventory.members(split_user(item)[1]) or [item])
        return list(filter(self._inventory.container, dict.fromkeys(names)))

    def are_in(self, listed: HostList) -> bool:
        """Whether the list, or a group in it, leaves anything out or seems meant to."""
        return any(each.excluded or any(map(_is_like_except, each.included)) for _, each in self._lists(listed))

    def doubt(self, listed: HostList, also_known: Sequence[str] = (), *, only_known: bool = True) -> str:
        """Why the list, or a group in it, may hold a host that it was meant to leave out. Empty if it is sound.

        With `only_known`, what is left out must be in the inventory, in `also_known` or spelt out in the list.
        """
        for group, each in self._lists(listed):
            place = f"the group {group}" if group else repr(str(each)[:300])
            if word := self._failed_except(each.included):
                return f"{word!r} in {place} is taken for a host. To leave hosts out, write {EXCEPT} or !name."
            if name := next(self._idle(each, set(map(host_key, also_known)), only_known), ""):
                return f"!{name[:300]} in {place} leaves out no host. Mend its spelling, or remove it."
        return ""

    def _lists(self, listed: HostList) -> Iterator[tuple[str, HostList]]:
        """The list, and that of each group which it names at any depth."""
        waiting, seen = [("", listed)], set()
        while waiting:
            group, each = waiting.pop()
            yield group, each
            for item in (*each.included, *each.excluded):
                name = split_user(item)[1]
                if name not in seen and (inner := self._inventory.definition(name)).included:
                    seen.add(name)
                    waiting.append((name, inner))

    def _failed_except(self, items: Sequence[str]) -> str:
        """The `exept` of `web exept web02`: no known host, and followed by one that the list already has."""
        for position, word in enumerate(items[:-1]):
            if position and _is_like_except(word):
                inventory = self._inventory
                following = inventory.members(items[position + 1]) or expand_ranges(items[position + 1])
                is_meant = inventory.is_known(word) or self._is_group(word)
                if not is_meant and any(inventory.any_covers(items[:position], host) for host in following):
                    return word
        return ""

    def _idle(self, listed: HostList, also_known: set[str], only_known: bool) -> Iterator[str]:
        """Each name and glob that is left out of the list, and was never in it."""
        inventory = self._inventory
        items = (item for _, each in self._lists(listed) for item in each.included) if listed.excluded else ()
        containers = list(filter(None, map(inventory.container, items)))
        included = [*listed.included, *(each.host for each in containers)]
        spelt_out = _spelt_out(included) if listed.excluded else set()
        # A group is spelt right, and may well be empty for now.
        for name in (name for item in listed.excluded if not self._is_group(item) for name in expand_ranges(item)):
            if inside := inventory.container(name):
                if not (inventory.any_covers(included, name) or any(self._meet(inside, each) for each in containers)):
                    yield name
            elif is_glob(name):
                known = chain(spelt_out, also_known, inventory.names(), [LOCAL])
                if only_known and not any(matches(name, h) and inventory.any_covers(included, h) for h in known):
                    yield name
            elif host_key(name) not in spelt_out:
                is_real = not only_known or host_key(name) in also_known or inventory.is_known(name)
                if not (is_real and inventory.any_covers(included, name)):
                    yield name

    def _meet(self, one: Container, other: Container) -> bool:
        covers = self._inventory.any_covers
        return bool(one.narrowed(other)) and (covers([one.host], other.host) or covers([other.host], one.host))

    def _is_group(self, item: str) -> bool:
        return self._inventory.members(split_user(item)[1]) is not None


def _spelt_out(items: Iterable[str]) -> set[str]:
    return {host_key(name) for item in items if not is_glob(item) for name in expand_ranges(item)}


def _is_like_except(word: str) -> bool:
    word = word.lower()
    return word in _MEANT_AS_EXCEPT or (word.isalpha() and SequenceMatcher(None, word, EXCEPT).ratio() > 0.65)
