"""Disks: space, inodes and what takes them, and mounts that are read-only, absent or hung."""

from tools.diagnosis.facts.config import system_config
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.files import Mount, Mounts, mounts
from tools.diagnosis.facts.processes import descriptors, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.findings import Found, Values
from tools.diagnosis.host import Host
from tools.diagnosis.probes import Answer
from tools.views import Severity

FULL, NEARLY_FULL = 98, 90
MAX_REMOTE_MOUNTS = 8
_WRITABLE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "vfat")
_ROOMY = 5 << 30
"""Free bytes that are enough, whatever share of the disk they are."""


async def check(host: Host) -> None:
    table = await mounts(host)
    # A file that is bound over another, as a container's /etc/hosts is, shows a disk that is listed anyway.
    usable = [it for it in table.values() if "rw" in it.options and not it.path.startswith(("/etc/", "/dev/k"))]
    local = tuple(it.path for it in usable if it.type in _WRITABLE and it.path != "/dev") or ("/",)
    remote = host.at_most(
        MAX_REMOTE_MOUNTS, [it for it in table.values() if it.is_remote and "lxcfs" not in it.type], "space"
    )
    await host.all([_space(host, table, local), _fstab(host, table), *(_remote(host, table, it) for it in remote)])


async def _remote(host: Host, table: Mounts, mount: Mount) -> None:
    answer = await _space(host, table, (mount.path,))
    if answer.gap == "timeout" or any(words in answer.text for words in ("Stale file", "not connected")):
        host.report("mount_hangs", str(mount), *answer.lines[:1], mount=mount.path, source=mount.source)


async def _space(host: Host, table: Mounts, paths: tuple[str, ...]) -> Answer:
    answer = await host.read("space", mounts=paths)
    split = answer.lines.index("inodes") if "inodes" in answer.lines else len(answer.lines)
    works, seen = [], set()
    for row in answer.matches(r"(.+?) +(\d+) +(\d+) +(-?\d+) +(\d+)% +(/.*)"):
        is_inodes, total, free, share = answer.lines.index(row[0]) > split, int(row[2]), int(row[4]), int(row[5])
        if share < NEARLY_FULL or (key := (is_inodes, row[1], total)) in seen:
            continue
        seen.add(key)
        if is_inodes:
            kind = "inodes_full" if share >= FULL else "inodes_filling"
            works.append(_crowded(host, host.report(kind, row[0], mount=row[6], share=share, total=total)))
        elif free * 1024 < _ROOMY:
            kind = "disk_full" if share >= FULL else "disk_filling"
            found = host.report(kind, row[0], mount=row[6], share=share, free=max(free, 0) * 1024)
            works.append(_largest(host, found, table, int(row[3]) * 1024, total * 1024))
    await host.all(works)
    return answer


async def _largest(host: Host, found: Found, table: Mounts, used: int, total: int) -> None:
    mount = str(found.values["mount"])
    held = [it for it in (await descriptors(host)).deleted if (on := table.holding(it.path)) and on.path == mount]
    by_link = {f"/proc/{it.pid}/fd/{it.descriptor}": it for it in held[:200]}
    sizes = host.read("sizes", descriptors=tuple(by_link))
    files, folders = host.read("large_files", mount=mount), host.read("large_folders", mount=mount)
    size, link = max(((int(it[1]) * 512, it[2]) for it in (await sizes).matches(r"(\d+) (/.*)")), default=(0, ""))
    largest = (await files).matches(r"(\d+) (\d+) (\S+) (/.*)")
    found.evidence += [f"{int(it[1]) >> 11:,} MiB {it[3]} {it[4]}" for it in largest[:3]]
    tree = [(int(it[1]) * 1024, it[2]) for it in (await folders).matches(r"(\d+)\s+(/.*)")]
    seen = tree[0][0] if tree else used
    if size >= used / 10:
        file = by_link[link]
        process, service = (await processes(host)).get(file.pid), (await services(host)).of_process(file.pid)
        values: Values = {"path": file.path, "size": size, "pid": file.pid, "holder": process.name if process else ""}
        found.sequels.append(Found("held_deleted", {"service": service.name if service else "", **values}, []))
    elif largest and int(largest[0][1]) * 512 >= used / 6:
        values = {"path": largest[0][4], "size": int(largest[0][1]) * 512, "written": int(largest[0][2])}
        owners = (it.name for it in (await containers(host)).values() if it["id"] in largest[0][4])
        found.sequels.append(Found("largest_file", values | {"container": next(owners, "")}, []))
    elif seen < used / 2 and host.is_root:
        found.sequels.append(Found("space_unseen", {"size": used - seen}, []))
    elif deep := [it for it in tree if it[0] >= used / 4 and it[1] != mount]:
        size, path = max(deep, key=lambda it: it[1].count("/"))
        found.sequels.append(Found("largest_folder", {"path": path, "size": size}, []))
    if used < total * 0.8:
        found.sequels.append(Found("space_reserved", {"size": total - used}, []))


async def _crowded(host: Host, found: Found) -> None:
    for row in (await host.read("crowded_folders", mount=str(found.values["mount"]))).matches(r"(\d+) (/.*)")[:1]:
        if host.is_root or int(row[1]) * 5 >= int(found.values["total"]):
            found.sequels.append(Found("crowded_folder", {"path": row[2], "count": int(row[1])}, []))


async def _fstab(host: Host, table: Mounts) -> None:
    planned = {}
    for line, row in (await system_config(host)).find(r"^(\S+)\s+(/\S*)\s+(\S+)\s+(\S+)"):
        if line.path == "/etc/fstab":
            path = row[2].replace("\\040", " ").rstrip("/") or "/"
            planned[path] = options = row[4].split(",")
            if table and path not in table and "noauto" not in options and not path.startswith(("/proc", "/sys")):
                host.report("not_mounted", str(line), mount=path, source=row[1])
    for mount in table.values():
        is_disk = mount.type in _WRITABLE or mount.is_remote
        is_meant = "ro" in planned.get(mount.path, ()) or mount.path.startswith(
            ("/boot", "/usr", "/etc/", "/run", "/dev")
        )
        if is_disk and "ro" in mount.options and not is_meant:
            severity: Severity | None = "problem" if mount.path in planned or mount.path == "/" else None
            host.report("read_only_mount", str(mount), severity=severity, mount=mount.path)
