"""Files as `stat` shows them: listings, recent changes, links and mounts."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from tools.diagnosis.host import Host, fact
from tools.diagnosis.probes import Answer

WATCHED = ("/etc", "/opt", "/srv", "/var/www", "/usr/local", "/var/spool/cron")
"""Where config and deployed code usually are."""
_STAT = r"(?:stat )?(\d+) (\d+) (\d+) ([0-7]+) (\S+) (\S+) (\d+) ([a-z ]+)\|(/.*)"
_BACKUP = re.compile(r"(?:[.-](?:bak|backup|old|orig|save|prev|previous|good|dpkg-old|rpmsave|\d{8})[\w.-]*|[~-])$")


class File(NamedTuple):
    path: str
    modified: float
    changed: float
    """When its content, mode or owner last changed."""
    size: int
    mode: int
    owner: str
    group: str
    inode: int
    type: str

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_regular(self) -> bool:
        return self.type.startswith("regular")

    @property
    def original(self) -> str:
        """The path that this is a backup of, by its name, if any."""
        return _BACKUP.sub("", self.path) if _BACKUP.search(self.path) else ""

    def __str__(self) -> str:
        return f"{self.path}: mode {self.mode:04o}, {self.owner}:{self.group}, {self.size} bytes"


def parse_files(answer: Answer) -> dict[str, File]:
    return {
        row[9]: File(row[9], int(row[1]), int(row[2]), int(row[3]), int(row[4], 8), row[5], row[6], int(row[7]), row[8])
        for row in answer.matches(_STAT)
    }


async def search(host: Host, probe: str, paths: tuple[str, ...], **more: Any) -> Answer:
    """A probe that walks some folders. A hung mount in one of them must not cost the others."""
    answer = await host.read(probe, paths=paths, **more)
    if answer.gap != "timeout":
        return answer
    remote = [it.path for it in (await mounts(host)).values() if it.is_remote]
    safe = tuple(path for path in paths if not any(is_within(it, path) or is_within(path, it) for it in remote))
    return await host.read(probe, paths=safe, **more) if safe else answer


@fact
async def listing(host: Host, paths: tuple[str, ...], depth: int = 4) -> dict[str, File]:
    """The regular files at or below some paths, by their real names."""
    files = parse_files(await search(host, "listing", paths, depth=depth))
    return {path: file for path, file in files.items() if file.is_regular}


@fact
async def recent_files(host: Host) -> dict[str, File]:
    """The latest first."""
    return parse_files(await search(host, "recent_files", WATCHED, minutes=max(2, round(host.window / 60))))


@dataclass(frozen=True)
class Links:
    targets: dict[str, str]
    broken: list[str]


@fact
async def links(host: Host) -> Links:
    folders = ("/opt", "/srv", "/var/www", "/etc/nginx", "/etc/systemd/system", "/etc/apache2/sites-enabled")
    answer = await search(host, "links", folders)
    targets = {row[1]: row[2] for row in answer.matches(r"l[^/]+ (/.*?) -> (.*)")}
    return Links(targets, [line for line in answer.lines if line in targets])


@dataclass(frozen=True)
class Mount:
    source: str
    path: str
    type: str
    options: tuple[str, ...]

    @property
    def is_remote(self) -> bool:
        return self.type.startswith(("nfs", "cifs", "smb", "fuse", "ceph", "gluster", "lustre", "9p"))

    def __str__(self) -> str:
        return f"{self.source} on {self.path} type {self.type} ({','.join(self.options[:6])})"


class Mounts(dict[str, Mount]):
    def holding(self, path: str) -> Mount | None:
        return max((it for it in self.values() if is_within(path, it.path)), key=lambda it: len(it.path), default=None)


@fact
async def mounts(host: Host) -> Mounts:
    found = Mounts()
    for row in (await host.read("mounts")).matches(r"(\S+) (/\S*) (\S+) (\S+) \d"):
        path = row[2].replace("\\040", " ")
        found[path] = Mount(row[1], path, row[3], tuple(row[4].split(",")))
    return found


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
