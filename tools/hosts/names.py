"""Host names, and the lists that stand for them: `web[01-20],db*,deploy@cache1,!web02`."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from tools.errors import InventoryError

LOCAL = "local"
EXCEPT = "except"
MAX_HOSTS = 10_000

# A name can reach a shell as %h or %r of a ProxyCommand, so it holds nothing that a shell or ssh would interpret.
_NAME = re.compile(r"(?:\w[\w.@+-]{0,254}@)?[\w:][\w.:+/%-]{0,254}")
_ITEM = re.compile(r"(?:\[[^\[\]]*\]|[^,\s])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_SPAN = re.compile(r"([0-9]{1,18})(?:[-:]([0-9]{1,18}))?(?:/[0-9]{1,18})?")


class Names:
    """Names in order, found by their own spelling or, failing that, by any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = dict.fromkeys(names)
        self._by_lower = {name.lower(): name for name in reversed(self.all)}

    def find(self, name: str) -> str | None:
        return name if name in self.all else self._by_lower.get(name.lower())

    def matching(self, pattern: str) -> list[str]:
        """Those that a glob covers, in order. Only names that start as it does are tried."""
        start = re.split(r"[*?\[]", host_key(pattern))[0]
        first, end = (bisect_left(self._sorted, (bound,)) for bound in (start, start + "\U0010ffff"))
        found = sorted((place, name) for _, place, name in self._sorted[first:end] if matches(pattern, name))
        return [name for _, name in found]

    @cached_property
    def _sorted(self) -> list[tuple[str, int, str]]:
        return sorted((host_key(name), place, name) for place, name in enumerate(self.all))


class HostList(NamedTuple):
    """A list's items. What it leaves out is left out of all of it, wherever that was written."""

    included: tuple[str, ...]
    excluded: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ",".join([*self.included, *(f"!{item}" for item in self.excluded)])


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def checked_name(name: str) -> str:
    if not is_name(name):
        raise InventoryError(f"{name[:300]!r} is not a host name. Use names, user@host, globs, ranges and groups.")
    user, host = split_user(name)
    if user and host.lower() == LOCAL:
        raise InventoryError(f"{name} cannot work: local runs as you. Use sudo for another user.")
    return name


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


def split_user(name: str) -> tuple[str, str]:
    """`deploy@web1` is ("deploy", "web1"), and `web1` is ("", "web1")."""
    user, _, host = name.rpartition("@")
    return user, host


def with_user(user: str, name: str) -> str:
    return f"{user}@{split_user(name)[1]}" if user else name


def split_list(text: str) -> list[str]:
    """Split at commas and white space outside brackets."""
    return [re.sub(r"\s", "", item) for item in _ITEM.findall(text.removeprefix("\ufeff"))]


def parse_list(patterns: str | Iterable[str], is_alias: Callable[[str], object] = lambda name: False) -> HostList:
    """One text, or the texts of a JSON or TOML list, as one list.

    `except` holds to the end of its text. A text that starts or ends with it is no list by itself, so there it also
    holds for the texts that follow.
    """
    included: list[str] = []
    excluded: list[str] = []
    carries_on = awaits_host = False
    for items in map(split_list, [patterns] if isinstance(patterns, str) else patterns):
        leaving_out = carries_on
        for position, item in enumerate(items):
            if item.lower() == EXCEPT and not is_alias(item):
                leaving_out = awaits_host = True
                carries_on = carries_on or position in (0, len(items) - 1)
            elif leaving_out or item.startswith("!"):
                excluded.append(item.removeprefix("!"))
                awaits_host = False
            else:
                included.append(item)
    if awaits_host or "" in excluded:
        raise InventoryError("The list does not say which host to leave out. Write web,!web02 or web except web02.")
    if excluded and not included:
        raise InventoryError(f"A list cannot only leave hosts out. For all the others, write *,!{excluded[0][:300]}.")
    return HostList(tuple(included), tuple(excluded))


def checked_list(text: str) -> str:
    """For a setting that is only ever matched against, where a slip would pass unseen. Raises ValueError."""
    try:
        included, excluded = parse_list(text)
        for item in [*included, *excluded] or [text]:
            if not is_name(re.sub(r"[*?]|\[[^\[\]]*\]", "0", item)):
                raise ValueError(f"{item!r} is not a name, a glob, a range or a group")
            expand_ranges(item)
    except InventoryError as error:
        raise ValueError(error) from None
    return text


def joined_list(texts: Iterable[str]) -> str:
    """The one text that means what a TOML list of them does. Raises ValueError."""
    try:
        return str(parse_list(texts))
    except InventoryError as error:
        raise ValueError(error) from None


def bounded(hosts: Iterable[str]) -> tuple[str, ...]:
    distinct: dict[str, None] = {}
    for host in hosts:
        distinct[host] = None
        if len(distinct) > MAX_HOSTS:
            raise InventoryError(f"The list stands for more than {MAX_HOSTS:,} hosts.")
    if not distinct:
        raise InventoryError("The host list is empty.")
    return tuple(distinct)


@lru_cache(maxsize=256)
def expand_ranges(pattern: str) -> tuple[str, ...]:
    """`web[1-2]*` is `web1*` and `web2*`. Ansible's `web[1:2]` works too."""
    pieces = _BRACKETS.split(pattern)
    if len(pieces) == 1:
        return (pattern,)
    if prod(_range_size(numbers, pattern) for numbers in pieces[1::2]) > MAX_HOSTS:
        raise InventoryError(f"{pattern!r} stands for more than {MAX_HOSTS:,} hosts.")

    from ClusterShell.RangeSet import RangeSet, RangeSetParseError

    names = [pieces[0]]
    for numbers, text in zip(pieces[1::2], pieces[2::2], strict=True):
        try:
            members = [member for part in numbers.split(",") for member in RangeSet(part.replace(":", "-"))]
        except RangeSetParseError as error:
            raise InventoryError(f"{pattern!r} has a bad range: {error}.") from None
        names = [f"{name}{member}{text}" for name in names for member in members]
    return tuple(names)


def _range_size(numbers: str, pattern: str) -> int:
    """Counted before anything is built, so that a slip of the finger cannot fill the memory."""
    size = 0
    for part in numbers.split(","):
        if not (span := _SPAN.fullmatch(part)):
            raise InventoryError(f"{pattern!r} has a bad range. Write it like web[01-20] or web[1,3,5-7].")
        size += abs(int(span[2] or span[1]) - int(span[1])) + 1
    return size


@lru_cache(maxsize=1024)
def _names_and_globs(pattern: str) -> tuple[frozenset[str], tuple[str, ...]]:
    members = expand_ranges(host_key(pattern))
    return frozenset(members), tuple(filter(is_glob, members))


def matches(pattern: str, host: str) -> bool:
    """Whether one name, glob or range covers the host, whatever the letter case and `user@` of either."""
    names, globs = _names_and_globs(pattern)
    name = host_key(host)
    return name in names or any(fnmatchcase(name, glob) for glob in globs)


def host_key(name: str) -> str:
    """What is the same for every account on a host, and for every way to spell it."""
    return split_user(name)[1].lower()


def fold(hosts: Iterable[str]) -> str:
    """The shortest readable list that expands to these hosts. Families keep the order in which they first appear."""
    families: dict[tuple[str, ...], list[str]] = {}
    for host in dict.fromkeys(hosts):
        families.setdefault(tuple(re.split(r"[0-9]{1,18}", host)), []).append(host)
    return ",".join(map(_fold_family, families.values()))


def _fold_family(names: list[str]) -> str:
    """Fold names that differ only in their numbers, along the number that varies most.

    NodeSet folds along every number at once, which takes quadratic time on a list of scattered addresses.
    """
    if len(names) == 1:
        return names[0]

    from ClusterShell.RangeSet import RangeSet

    rows = [re.split(r"([0-9]{1,18})", name) for name in names]
    axis = max(range(len(rows[0]) - 2, 0, -2), key=lambda column: len({row[column] for row in rows}))
    runs: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        runs.setdefault(("".join(row[:axis]), "".join(row[axis + 1 :])), []).append(row[axis])
    return ",".join(
        f"{before}{numbers[0]}{after}" if len(numbers) == 1 else f"{before}[{RangeSet(','.join(numbers))}]{after}"
        for (before, after), numbers in runs.items()
    )
