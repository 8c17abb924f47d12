"""What the card says of a copy. It names files and sizes, and never shows content."""

import posixpath
from collections.abc import Iterator, Mapping

from tools.amounts import amount, counted
from tools.files.access import ANY
from tools.files.change import grouped
from tools.files.copying.targets import Backup, Landing, Layout
from tools.files.intent import CHECKERS
from tools.files.remote import ABSENT
from tools.hosts.names import fold

_LISTED = 12
_MOST_LINES = 60


def describe(layouts: Mapping[str, Layout], to: str, owner: str = "") -> list[str]:
    """Each line once, behind the hosts that it is true of unless that is all of them."""
    found = grouped((host, line) for host, layout in layouts.items() for line in _lines(layout, to, owner))
    everywhere = fold(layouts)
    lines = [line if hosts == everywhere else f"{hosts}: {line}" for hosts, line in found]
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {more:,} more lines, as the hosts differ"] if more > 1 else lines


def _lines(layout: Layout, to: str, owner: str) -> Iterator[str]:
    if layout.root != posixpath.normpath(to):
        yield f"the path leads to {layout.root}"
    # What is replaced matters most, where not all can be listed.
    files = sorted(layout.files, key=lambda file: len(layout.files) > _LISTED and file.before == ABSENT)
    yield from (_line(file, layout.name_of(file.target), owner) for file in files[:_LISTED])
    if rest := files[_LISTED:]:
        replaced = sum(file.before != ABSENT for file in rest)
        yield f"and {len(rest):,} more, of which {replaced:,} exist: {amount(layout.size)} in all"
    if folders := list(layout.folders):
        yield f"makes {layout.name_of(folders[0])}/" + (
            f" and {counted(len(folders) - 1, 'more folder')}" if folders[1:] else ""
        )
    if layout.emptied:
        more = f" and {counted(len(layout.emptied) - 1, 'more folder')}" if layout.emptied[1:] else ""
        yield f"removes {layout.name_of(layout.emptied[0])}/{more}, if empty"
    if not (files or layout.folders or layout.emptied):
        yield "everything is already as intended"


def _line(file: Landing, name: str, owner: str) -> str:
    if file.source is None:
        return f"removes {name}"
    verb = "restores" if isinstance(file.source, Backup) else "creates" if file.before == ABSENT else "replaces"
    old, new = file.old_access, file.new_access
    facts = [amount(file.size), f"mode {new.mode:0>4}"]
    if old.mode not in (ANY, new.mode):
        facts[-1] += f" (now {old.mode:0>4})"
    if new[1:] != old[1:]:
        facts.append(f"owner {owner or ':'.join(new[1:])}")
    if file.kind:
        facts.append(f"if it passes {CHECKERS[file.kind]}")
    return f"{verb} {name}: {', '.join(facts)}"
