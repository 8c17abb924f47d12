"""What the card says of a copy. It names files and sizes, and never shows content."""

from collections.abc import Iterator, Mapping

from tools.files.access import ANY
from tools.files.change import grouped
from tools.files.copying.progress import amount, counted
from tools.files.copying.targets import Backup, Landing, Layout
from tools.files.intent import CHECKERS
from tools.files.remote import ABSENT

_LISTED = 12


def describe(layouts: Mapping[str, Layout], owner: str = "") -> list[str]:
    """Each line once, behind the hosts that it is true of unless that is all of them."""
    lines = [(host, line) for host, layout in layouts.items() for line in _lines(layout, owner)]
    everywhere = grouped((host, "") for host in layouts)[0][0]
    return [line if hosts == everywhere else f"{hosts}: {line}" for hosts, line in grouped(lines)]


def _lines(layout: Layout, owner: str) -> Iterator[str]:
    # What is replaced matters most, where not all can be listed.
    files = sorted(layout.files, key=lambda file: len(layout.files) > _LISTED and file.before == ABSENT)
    yield from dict.fromkeys(_line(file, owner) for file in files[:_LISTED])
    if rest := files[_LISTED:]:
        replaced = sum(file.before != ABSENT for file in rest)
        yield f"and {len(rest):,} more, of which {replaced:,} exist: {amount(layout.size)} in all"
    if folders := list(layout.folders):
        yield f"makes {folders[0]}/" + (f" and {counted(len(folders) - 1, 'more folder')}" if folders[1:] else "")
    if layout.emptied:
        more = f" and {counted(len(layout.emptied) - 1, 'more folder')}" if layout.emptied[1:] else ""
        yield f"removes {layout.emptied[0]}/{more}, if empty"
    if not (files or layout.folders or layout.emptied):
        yield "everything is already as intended"


def _line(file: Landing, owner: str) -> str:
    if file.source is None:
        return f"removes {file.target}"
    verb = "restores" if isinstance(file.source, Backup) else "creates" if file.before == ABSENT else "replaces"
    old, new = file.old_access, file.new_access
    facts = [amount(file.size), f"mode {new.mode:0>4}"]
    if old.mode not in (ANY, new.mode):
        facts[-1] += f" (now {old.mode:0>4})"
    if new[1:] != old[1:]:
        facts.append(f"owner {owner or ':'.join(new[1:])}")
    if file.kind:
        facts.append(f"if it passes {CHECKERS[file.kind]}")
    return f"{verb} {file.target}: {', '.join(facts)}"
