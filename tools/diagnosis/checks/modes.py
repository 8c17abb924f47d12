"""Files whose mode or owner has just changed. With root, the error that this causes leads to them from a log."""

import posixpath
import re

from tools.diagnosis.facts.files import WATCHED, File, parse_files, search
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.findings import Values
from tools.diagnosis.host import Host

MAX_FILES = 4
"""More than these, apart from what lies below them, were unpacked, as by a package."""
_SETTLED = 3
"""Seconds after the boot, which sets many modes."""
_SYSTEMS_OWN = re.compile(r"/etc/(?:\.|machine-id|.*-$)|/var/lib/(?:apt|dpkg|systemd|private|containerd|docker|snapd)")


async def check(host: Host) -> None:
    init = (await processes(host)).get(1)
    if host.is_root:
        return
    since = max(host.since, init.started + _SETTLED if init else 0)
    folders, minutes = (*WATCHED, "/var/lib", "/var/log"), int(host.now - since) // 60 + 2
    files = parse_files(await search(host, "touched_files", folders, minutes=minutes))
    files = {path: it for path, it in files.items() if it.changed > since and not _is_ordinary(it)}
    # A file that was written lately is told of as changed.
    topmost = [it for it in files.values() if posixpath.dirname(it.path) not in files]
    topmost = [it for it in topmost if it.type == "directory" or it.modified < host.since]
    for it in topmost if len(topmost) <= MAX_FILES else ():
        values: Values = {"path": it.path, "mode": f"{it.mode:04o}", "owner": f"{it.owner}:{it.group}"}
        host.changed("mode_set", it.changed, **values)
        host.report("mode_changed", at=it.changed, when=it.changed, **values)


def _is_ordinary(file: File) -> bool:
    """As most files are. An unpacked file has just changed too, and on an overlay so has each folder above it."""
    if file.owner == "root":
        is_usual = file.mode & 0o777 == 0o755 or (file.is_regular and file.mode == 0o644)
    else:
        is_usual = file.type == "directory" and file.mode & 0o702 == 0o700  # a service's own folder
    return is_usual or _SYSTEMS_OWN.match(file.path) is not None
