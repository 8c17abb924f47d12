"""Where each file of a copy lands on one host, and what is there now."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tools.files.access import ANY, Access
from tools.files.copying.sources import CONTENTS, NOT_UNDERSTOOD, Entry, tidy, usable
from tools.files.document import FileProblem
from tools.files.intent import candidate_kind
from tools.files.remote import ABSENT, Remote, plain_id, reading_library
from tools.shell.streams import Stream
from tools.step import READ_TIMEOUT

_FROM_SOURCE = 0o755
"""Of a source's mode, what a new file takes over. A host's word makes nothing setuid, or writable by others."""


@dataclass(frozen=True, slots=True)
class Backup:
    """A file as an earlier change kept it on the host."""

    change: str
    number: int
    digest: str
    size: int


@dataclass(frozen=True, slots=True)
class Landing:
    """One file that a copy writes, or that its undoing puts back or removes."""

    source: Entry | Backup | None
    path: str
    target: str
    """`path`, with no symlink left in it."""
    place: str
    """The last folder on the way to it that exists."""
    before: str
    """The digest that it must still have, or `ABSENT`. Empty for any content."""
    old_access: Access
    new_access: Access

    @property
    def size(self) -> int:
        return self.source.size if self.source else 0

    @property
    def kind(self) -> str:
        return candidate_kind(self.path, self.target)


@dataclass
class Layout:
    """All that a copy does on one host."""

    root: str
    machine: str
    files: list[Landing] = field(default_factory=list)
    folders: dict[str, Access] = field(default_factory=dict)
    """Those to make, outermost first."""
    places: set[str] = field(default_factory=set)
    emptied: list[str] = field(default_factory=list)
    """Folders to remove afterwards, if nothing is left in them."""

    named: list[str] = field(default_factory=list)
    """The files' paths from the root as the user spelt it, which is how a rule may know them."""

    def name_of(self, path: str) -> str:
        """From the root, where it lies below that."""
        return path.removeprefix(f"{self.root.rstrip('/')}/")

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


async def lay_out(remote: Remote, entries: Sequence[Entry], to: str, mode: str, owner: str, *, by_host: bool) -> Layout:
    """With `by_host`, each source has a folder of its own. Raises `FileProblem`."""
    async with remote.stream(reading_library("copying/targets"), READ_TIMEOUT) as stream:
        stream.call("look_at_root", tidy(to), *owner.partition(":")[::2])
        machine, user, group = await stream.fields(3)
        root, place, kind, _ = await _take_target(stream)
        given = Access(f"{int(mode, 8):o}" if mode else ANY, plain_id(user), plain_id(group))
        tops = [entry for entry in entries if "/" not in entry.name]
        into = by_host or kind == "folder" or to.endswith("/") or len(tops) > 1 or not all(it.is_named for it in tops)
        if not into and place != posixpath.dirname(root):
            raise FileProblem(f"The folder {posixpath.dirname(root)} does not exist. To have it made, end `to` in /.")
        paths = [posixpath.normpath(posixpath.join(root, _below(it, into, by_host))) for it in entries]
        for entry, path in zip(entries, paths, strict=True):
            stream.call("look_at", path, "folder" if entry.is_folder else "file")

        layout = Layout(root, usable(machine))
        bounds = root
        taken: dict[str, Entry] = {}
        for entry, path in zip(entries, paths, strict=True):
            target, place, kind, access = await _take_target(stream)
            if "/" not in entry.name:
                bounds = target if entry.is_named and not by_host else root
            if not f"{target}/".startswith(f"{bounds.rstrip('/')}/"):
                raise FileProblem(f"A symlink leads from {path} out of {bounds}, to {target}. Copy that one by name.")
            if target in taken and not (entry.is_folder and taken[target].is_folder):
                raise FileProblem(f"Both {taken[target].path} and {entry.path} would become {target}.")
            taken[target] = entry
            if kind != "folder":
                layout.named.append(posixpath.normpath(posixpath.join(to, _below(entry, into, by_host))))
                _add(layout, Landing(entry, path, target, place, "" if access else ABSENT, Access.parse(access), given))
        return layout


def _below(entry: Entry, into: bool, by_host: bool) -> str:
    """Its path from the root."""
    if by_host:
        return f"{entry.host.replace('/', '_')}/{entry.name}"
    return entry.name if into else entry.name.partition("/")[2] or CONTENTS


def _add(layout: Layout, asked: Landing) -> None:
    """What `asked` leaves open of its access is kept from the file that it replaces, or else is the source's."""
    entry, owner = asked.source, asked.new_access._replace(mode=ANY)
    assert isinstance(entry, Entry)
    layout.places.add(asked.place)
    for folder in reversed(list(_missing_folders(asked))):
        layout.folders.setdefault(folder, Access("755").over(owner))
    if entry.is_folder:
        layout.folders[asked.target] = Access(f"{entry.mode & _FROM_SOURCE | 0o700:o}").over(owner)
        return
    new = Access("440" if asked.kind == "sudoers" else f"{entry.mode & _FROM_SOURCE:o}")
    access = asked.new_access.over(asked.old_access).over(new)
    layout.files.append(Landing(entry, asked.path, asked.target, asked.place, asked.before, asked.old_access, access))


def _missing_folders(landing: Landing) -> Iterator[str]:
    folder = landing.target
    while len(folder := posixpath.dirname(folder)) > len(landing.place):
        yield folder


async def _take_target(stream: Stream) -> tuple[str, str, str, str]:
    target, place, kind, access = map(usable, await stream.fields(4))
    if not (target.startswith("/") and place.startswith("/")):
        raise FileProblem(NOT_UNDERSTOOD)
    return "/" + posixpath.normpath(target).lstrip("/"), place, kind, access
