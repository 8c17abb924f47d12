"""Examines a path as the failing process sees it: each folder on the way, the mount, and the unit's sandbox."""

import difflib
import posixpath
import re
from dataclasses import dataclass, field
from typing import Literal

from tools.diagnosis.facts.containers import Container, containers
from tools.diagnosis.facts.files import File, is_within, mounts, parse_files
from tools.diagnosis.facts.machine import Account, accounts
from tools.diagnosis.facts.processes import locks, processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.units import Unit
from tools.diagnosis.findings import Found, Values
from tools.diagnosis.host import Host, fact

Need = Literal["read", "write", "run", "use"]
"""`use` is for an error that does not say which."""

_PATH = re.compile(r"""(?<![\w./~-])(?<!GET )(?<!POST )(?<!HEAD )(?<!:/)(/[\w.@+-]+(?:/[\w.@+~=%-]+)+)""")
_NOT_THE_OBJECT = re.compile(r""", client: .*|\bin /\S+(?: on line |:)\d+|File "[^"]*", line|^\S*sh: (line )?\d+: """)


@dataclass(frozen=True)
class Step:
    """A folder on the way, or the file at its end."""

    path: str
    mode: str
    owner: str
    group: str

    def allows(self, account: Account, letter: str) -> bool:
        if account.uid == 0:
            return letter != "x" or self.mode[0] == "d" or bool(re.search("[xst]", self.mode))
        start = 1 if self.owner == account.name else 4 if self.group in account.groups else 7
        return letter in re.sub("[st]", "x", self.mode[start : start + 3])

    def __str__(self) -> str:
        return f"{self.mode} {self.owner}:{self.group} {self.path}"


@dataclass
class Walk:
    steps: list[Step] = field(default_factory=list)
    missing: str = ""
    """The first part that does not exist."""
    link: tuple[str, str] | None = None
    """The link that leads to it, and its target."""
    is_complete: bool = False
    file: File | None = None
    beside: list[str] = field(default_factory=list)
    granted: list[str] = field(default_factory=list)
    """The users and groups that an ACL names."""


def paths_in(message: str) -> list[str]:
    return [path.rstrip(".") for path in _PATH.findall(_NOT_THE_OBJECT.sub("", message))]


@fact
async def walk(host: Host, path: str) -> Walk:
    answer = await host.read("path", path=path, folder=posixpath.dirname(path))
    found = Walk(beside=[it[1] for it in answer.matches("beside (.*)")])
    found.file = next(iter(parse_files(answer).values()), None)
    found.granted = [it[1] for it in answer.matches(r"(?:user|group):([^:]+):")]
    here, link, of_link = "/", None, 0
    for row in answer.matches(
        r" *(?:([-dlbcps][-rwxsStT]{9}) +(\S+) +(\S+) +(.+?)(?: -> (.*))?$|(.+) - (No such|Perm))"
    ):
        there = posixpath.normpath(posixpath.join(here, row[4] or row[6].strip()))
        if row[7]:
            found.missing, found.link = there if row[7] == "No such" else "", link if of_link > 0 else None
            return found
        of_link -= 1
        if row[5]:
            link, of_link = (there, row[5]), max(of_link, 0) + len(row[5].rstrip("/").split("/"))
        else:
            found.steps.append(Step(here := there, row[1], row[2], row[3]))
    found.is_complete = bool(found.steps)
    return found


async def follow_missing(host: Host, path: str, service: str) -> Found | None:
    if container := (await containers(host)).get(service):
        path = container.on_host(path)
    if not path:
        return None
    seen = await walk(host, path)
    if seen.link:
        return host.report("broken_link", service=service, link=seen.link[0], target=seen.link[1])
    if not seen.missing:
        return await _sandboxed(host, path, service, "read")
    alike = difflib.get_close_matches(posixpath.basename(path), seen.beside, 1, 0.75)
    folder = seen.missing if posixpath.basename(seen.missing) != posixpath.basename(path) else ""
    return host.report("path_missing", service=service, path=path, folder=folder, alike="".join(alike))


async def follow_access(host: Host, path: str, service: str, need: Need, user: str = "") -> Found | None:
    """Why the service cannot use the path, if it cannot."""
    if container := (await containers(host)).get(service):
        return await _in_container(host, path, container, need)
    known, users = (await services(host)).get(service), await accounts(host)
    account = users.get(user or (known.user if known else "root"))
    if known and known.unit and account:
        more = f"{known.unit['Group']} {known.unit['SupplementaryGroups']}".split()
        account = Account(account.name, account.uid, account.gid, account.groups | set(more))
    seen = await walk(host, path)
    found = _refused(host, seen, seen.steps, account, need, service) if account else None
    return found or await _sandboxed(host, path, service, need) or await _by_mount(host, path, service, need)


def _refused(host: Host, seen: Walk, steps: list[Step], account: Account, need: Need, service: str) -> Found | None:
    if not steps or {account.name, *account.groups} & set(seen.granted):
        return None
    last = steps[-1]
    tests = [(step, "x", "cannot_enter") for step in steps if step.mode[0] == "d"]
    if seen.missing and need in ("write", "use"):
        tests.append((last, "w", "cannot_write"))
    elif seen.is_complete:
        is_program = need == "run" or (need == "use" and re.search(r"/s?bin/|\.sh$", last.path))
        tests += [(last, "x", "cannot_run")] if is_program and last.mode[0] == "-" else []
        tests += [(last, "r", "cannot_read")] if need in ("read", "use") and last.mode[0] == "-" else []
        tests += [(last, "w", "cannot_write")] if need in ("write", "use") or last.mode[0] == "s" else []
    for step, letter, kind in tests:
        if not step.allows(account, letter):
            values: Values = {"path": step.path, "mode": step.mode, "owner": f"{step.owner}:{step.group}"}
            wanted = last.path if last is not step else ""
            return host.report(kind, str(step), service=service, user=account.name, wanted=wanted, **values)
    return None


async def _in_container(host: Host, path: str, container: Container, need: Need) -> Found | None:
    mount, name = container.mount_of(path), container.name
    if need == "write" and (not mount["RW"] if mount else container["read_only"]):
        return host.report("container_read_only", service=name, path=mount["Destination"] if mount else "/")
    process = (await processes(host)).get(container["pid"])
    user = str(container["user"] or "0").partition(":")[0]
    if not mount or not (process or user.isdigit()):
        return None
    account = (await accounts(host)).of(process.ids[0] if process else int(user))
    seen = await walk(host, container.on_host(path))
    return _refused(host, seen, [it for it in seen.steps if is_within(it.path, mount["Source"])], account, need, name)


def _sandbox(unit: Unit, path: str, need: Need) -> str:
    def covered(name: str) -> bool:
        return any(is_within(path, folder.lstrip("-+")) for folder in unit[name].split())

    is_own = re.match(rf"/(run|var/(lib|log|cache))/{re.escape(unit.name)}\b", path)
    writes = need == "write" and not covered("ReadWritePaths") and not is_own
    protected = {"strict": r"/(?!dev|proc|sys|tmp)", "full": "/(usr|boot|etc)/", "yes": "/(usr|boot)/"}
    hits = {
        "InaccessiblePaths": covered("InaccessiblePaths"),
        "ProtectHome": re.match("/(home|root)/", path) and (writes or unit["ProtectHome"] != "read-only"),
        "PrivateTmp": need == "read" and re.match("(/var)?/tmp/", path),
        "ReadOnlyPaths": writes and covered("ReadOnlyPaths"),
        "ProtectSystem": writes and re.match(protected.get(unit["ProtectSystem"], "$"), path),
    }
    return next((f"{name}={unit[name]}" for name, hit in hits.items() if hit and unit[name]), "")


async def _sandboxed(host: Host, path: str, service: str, need: Need) -> Found | None:
    known = (await services(host)).get(service)
    if known and known.unit and (setting := _sandbox(known.unit, path, need)):
        kind = "sandbox_read_only" if need == "write" else "sandbox_hides"
        return host.report(kind, service=service, path=path, setting=setting)
    return None


async def _by_mount(host: Host, path: str, service: str, need: Need) -> Found | None:
    mount = (await mounts(host)).holding(path)
    if mount and need == "write" and "ro" in mount.options:
        return host.report("read_only_mount", str(mount), severity="problem", mount=mount.path)
    if mount and need in ("run", "use") and "noexec" in mount.options and not mount.path.startswith("/run"):
        return host.report("noexec_mount", str(mount), service=service, path=path, mount=mount.path)
    return None


async def follow_attributes(host: Host, path: str, service: str) -> Found | None:
    answer = await host.read("attributes", paths=(path, posixpath.dirname(path)))
    for row in answer.matches(r"[-a-zA-Z]{0,6}[ia][-a-zA-Z]{8,} (/.*)"):
        return host.report("immutable", row[0], service=service, path=row[1])
    return None


async def follow_lock(host: Host, path: str, service: str) -> Found | None:
    if container := (await containers(host)).get(service):
        path = container.on_host(path)
    file = (await walk(host, path)).file if path else None
    if not file:
        return None
    running = await processes(host)
    for lock in await locks(host):
        if lock.inode == file.inode and not lock.waits:
            holder = running.get(lock.pid)
            values: Values = {
                "pid": lock.pid,
                "holder": holder.line if holder else "",
                "began": holder.started if holder else 0,
            }
            return host.report("lock_held", str(holder or ""), service=service, path=path, **values)
    return host.report("stale_lock", str(file), service=service, path=path, made=file.modified)


async def follow_program(host: Host, path: str, service: str, user: str = "") -> Found | None:
    """Why a program cannot be started, as far as shows without opening it."""
    if (await walk(host, path)).missing:
        return await follow_missing(host, path, service)
    return await follow_access(host, path, service, "run", user)


async def follow_script(host: Host, path: str, service: str, user: str) -> Found | None:
    """Likewise, and by its first line. So the path must come from a unit or a cron table, and never from a log."""
    if found := await follow_program(host, path, service, user):
        return found
    seen = await walk(host, path)
    for row in (await host.read("first_line", path=seen.steps[-1].path if seen.is_complete else "")).matches(
        "#! ?(.*)"
    ):
        if row[1].endswith("^"):
            return host.report("script_has_crlf", f"#!{row[1]}M", service=service, path=path)
        interpreter = row[1].split()[0]
        if not re.fullmatch("(/usr)?/bin/(env|sh|bash)", interpreter) and (await walk(host, interpreter)).missing:
            return host.report("interpreter_missing", row[0], service=service, path=path, interpreter=interpreter)
    return None
