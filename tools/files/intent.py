"""What a file on one host is and what it is to become, and what the card says of that beside the diff."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tools.files.access import ANY, Access
from tools.files.document import Row
from tools.files.remote import Found

STALE_MOUNT = "a container still mounts an earlier version of the file, and needs a restart to see this one."

CHECKERS = {"sudoers": "visudo -c", "sshd_config": "sshd -t", "sshd_config.d": "sshd -t"}
_OBSTACLES = {
    "mountpoint": "it is a mount point",
    "bound": "it is mounted elsewhere, as in a container",
    "acl": "it or its folder has an ACL or extended attributes",
    "label": "a copy might not keep its security label",
    "unseen_acls": "this host cannot show ACLs (it has no getfacl)",
    "unseen_mounts": "this account cannot see whether a container mounts it",
}


@dataclass(frozen=True, slots=True)
class Intent:
    """What one host has, and what it is to have. A content of None is no file."""

    found: Found
    content: bytes | None
    access: Access = field(default_factory=Access)
    """What is to be set. The rest is kept."""
    rows: list[Row] | None = None
    """The content as the card shows it, if a model wrote some of it. Otherwise every secret in it is masked."""

    @property
    def new_access(self) -> Access:
        return self.access.over(self.found.access)

    @property
    def changes_access(self) -> bool:
        return self.new_access != self.found.access


def candidate_kind(*paths: str) -> str:
    """Which of keeper.sh's checks a file must pass before it is installed, if any."""
    for path in map(PurePosixPath, paths):
        if path.name == "sudoers" or path.parent.name == "sudoers.d":
            return "sudoers"
        if path.name == "sshd_config":
            return "sshd_config"
        if path.parent.name == "sshd_config.d":
            return "sshd_config.d"
    return ""


def remarks(path: str, intent: Intent) -> Iterator[str]:
    found = intent.found
    if found.target != path:
        yield f"the path leads to {found.target}."
    if found.stale_mount:
        yield STALE_MOUNT
    if found.content == intent.content and not intent.changes_access:
        yield "the file is already as intended."
        return
    yield from _access_remarks(intent)
    if found.obstacle and intent.content is not None:
        yield f"the file is written in place, as {_OBSTACLES.get(found.obstacle, 'a rename is not safe')}."
        if found.links > 1:
            yield f"the file has {found.links} hard links, which all change."
    elif found.links > 1:
        yield f"the file has {found.links} hard links; the others keep the old content."
    if intent.content is not None and (kind := candidate_kind(path, found.target)):
        yield f"the new file must first pass {CHECKERS[kind]}, if that is installed."


def _access_remarks(intent: Intent) -> Iterator[str]:
    old, new, found = intent.found.access, intent.new_access, intent.found
    changes = [
        ("mode", old.mode, new.mode, {old.mode: old.mode.zfill(4), new.mode: new.mode.zfill(4)}),
        ("owner", old.user, new.user, {found.owner.user: found.owner_names[0]}),
        ("group", old.group, new.group, {found.owner.group: found.owner_names[1]}),
    ]
    said = [
        f"{what} {names.get(after, after)}" + ("" if before == ANY else f" (now {names.get(before, before)})")
        for what, before, after, names in changes
        if before != after
    ]
    if said:
        yield f"the file gets {', '.join(said)}."
