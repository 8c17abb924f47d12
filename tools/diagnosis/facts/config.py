"""The lines of config that are in force: those of known software, of the system, and of every other service."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.files import File, is_within, listing, recent_files
from tools.diagnosis.facts.services import Service, Software, known_software, services
from tools.diagnosis.host import Host, fact

MAX_FILES = 80
"""Read at once."""
MAX_FILE_BYTES = 200_000
MAX_CUSTOM_SERVICES = 16
SYSTEM = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/fstab", "/etc/environment")
_CONFIG_NAME = re.compile(r".*\.(?:conf|cfg|cnf|ini|toml|ya?ml|json|env|properties|htaccess|rc)|config(?:\.\w+)?|env")
_NAMED = re.compile(r"""["']?[\w.*@/\[\]-]{1,60}["']?(?:\s*=\s*[^\s=]|:?\s+\S)""")
_ELSEWHERE = re.compile(r"/(usr/)?s?bin/|/(dev|proc|sys|run|tmp|var/(lib|log))/")
_SCRATCH_CONFIG = re.compile(r"/tmp/.*\.(?:conf|cfg|ini|toml|ya?ml)")
_NO_CONFIG = re.compile(r".*(?:\.(?:pem|crt|cer|der|key|so|gz|db|http|html?|types|log|pyc)|-lock\.json|package\.json)")


class Setting(NamedTuple):
    path: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}" if self.number else self.path

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


@dataclass
class Config:
    files: dict[str, File] = field(default_factory=dict)
    """All that belong to it, read or not: its programs and its unit too."""
    settings: list[Setting] = field(default_factory=list)

    def find(self, pattern: str) -> list[tuple[Setting, re.Match[str]]]:
        search = re.compile(pattern, re.IGNORECASE).search
        return [(setting, found) for setting in self.settings if (found := search(setting.text))]

    def governing(self, pattern: str) -> Setting | None:
        """Of the lines that match, the last in the file that changed last."""
        found = [setting for setting, _ in self.find(pattern)]
        return max(reversed(found), key=lambda it: self.modified(it.path), default=None)

    def modified(self, path: str) -> float:
        return self.files[path].modified if path in self.files else 0.0


async def read_settings(host: Host, files: Iterable[File], account: tuple[int, int] | None = None) -> list[Setting]:
    readable = [file for file in files if 0 < file.size <= MAX_FILE_BYTES and not _NO_CONFIG.fullmatch(file.name)]
    paths = tuple(sorted(file.path for file in host.at_most(MAX_FILES, readable, "settings")))
    rows = (await host.read("settings", paths=paths, account=account)).matches(r"(/.*?):(\d+):\s*(.*?)\s*(?:\s#\s.*)?$")
    # A bare value in a private file may be a secret, which masking could not know by its name.
    private = {file.path for file in readable if not file.mode & 0o004}
    kept = (row for row in rows if row[1] not in private or _NAMED.match(row[3]))
    return [Setting(row[1], int(row[2]), " ".join(row[3].split())) for row in kept]


def is_config(file: File) -> bool:
    in_etc = file.path.startswith("/etc/") and "." not in file.name and not file.mode & 0o111
    return not file.original and file.name != "README" and (in_etc or _CONFIG_NAME.fullmatch(file.name) is not None)


@fact
async def system_config(host: Host) -> Config:
    """Its files go by their usual names, even where those are links."""
    files = await listing(host, SYSTEM, 0)
    usual = {path: next((it for it in SYSTEM if path.endswith(posixpath.basename(it))), path) for path in files}
    settings = await read_settings(host, files.values())
    named = [setting._replace(path=usual.get(setting.path, setting.path)) for setting in settings]
    return Config({usual[path]: file for path, file in files.items()}, named)


@fact
async def config_of(host: Host, name: str) -> Config:
    """Of a service. That of known software is there after two rounds, and any other after three."""
    usual = listing(host, tuple(path for it in known_software() for path in it.config or it.folders), 5)
    service = (await services(host)).get(name)
    if not service:
        return Config()
    software, claimed = service.software, None
    if software and not service.is_custom:
        files = {path: file for path, file in (await usual).items() if _belongs(file, software)}
        wanted = list(files.values())
    elif name in await custom_services(host):
        given, own_word = _places(service)
        claimed = host.start(config_at(host, own_word, _least_trusted(service))) if own_word else None
        files = dict(await listing(host, given, 2))
        wanted = list(filter(is_config, files.values()))
    else:
        files, wanted = {}, []
    own = [file for file in (await recent_files(host)).values() if service.unit and file.path in service.unit.files]
    settings = _unit_settings(service) + await read_settings(host, wanted)
    more = await claimed if claimed else Config()
    return Config(more.files | files | {file.path: file for file in own}, list(dict.fromkeys(settings + more.settings)))


@fact
async def custom_services(host: Host) -> list[str]:
    """Those asked about or in trouble first, and then those that someone wrote a unit for."""

    def rank(service: Service) -> tuple[bool, ...]:
        unit, is_other = service.unit, not host.is_asked_about(service.name)
        return is_other, not unit or not unit["Result"], not (unit and unit.is_local), not service.processes

    found = sorted((service for service in (await services(host)).values() if service.is_custom), key=rank)
    return [service.name for service in host.at_most(MAX_CUSTOM_SERVICES, found, "settings")]


@fact
async def configs(host: Host) -> dict[str, Config]:
    """By service. An application with no process of its own, such as a PHP site, goes by its folder's name."""
    config_of(host, "")  # its listing joins the first round
    folders = host.read("applications")
    names = [name for name, service in (await services(host)).items() if service.software or service.is_custom]
    asked = {name: config_of(host, name) for name in names}
    for folder in (await folders).matches(r"/.*/([\w.-]+)$")[:MAX_CUSTOM_SERVICES]:
        if folder[1] not in asked:
            asked[folder[1]] = host.start(config_at(host, (folder[0], f"/etc/{folder[1]}")))
    found = {name: await later for name, later in asked.items()}
    return {name: config for name, config in found.items() if config.files or config.settings}


async def config_at(host: Host, places: tuple[str, ...], account: tuple[int, int] | None = None) -> Config:
    files = await listing(host, places, 2)
    return Config(dict(files), await read_settings(host, filter(is_config, files.values()), account))


@fact
async def container_config(host: Host, name: str) -> Config:
    """Its variables, and the files that are mounted into it."""
    container = (await containers(host))[name]
    bound = tuple(it["Source"] for it in container["mounts"] or () if it.get("Type") == "bind")
    config = await config_at(host, tuple(path for path in bound if not re.match(r"/(proc|sys|dev|run|$)", path)))
    variables = [Setting(f"container {name}", 0, variable) for variable in container["env"] or ()]
    return Config(config.files, variables + config.settings)


def _belongs(file: File, software: Software) -> bool:
    is_ignored = bool(file.original) and "sites-" not in file.path
    is_inside = any(is_within(file.path, folder) for folder in software.folders)
    return is_inside and not is_ignored and re.search(software.only, file.path) is not None


def _places(service: Service) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Where its config may be: by its unit, and by its processes' own word, which anyone can choose."""
    unit, given = service.unit, set[str]()
    if unit:
        named = [*unit.files, *re.findall(r"/\S+", f"{unit['EnvironmentFiles']} {unit['WorkingDirectory']}")]
        given = _around(service.name, unit.arguments + unit["Environment"].split(), named)
    words = [word for process in service.processes[:2] for word in process.line.split()]
    return tuple(sorted(given)), tuple(sorted(_around(service.name, words, []) - given))


def _around(name: str, words: list[str], named: list[str]) -> set[str]:
    paths = (found[1] for word in words if (found := re.search(r"(?:^|=)(/[\w.@+/-]+)", word)))
    named += [path for path in paths if not _ELSEWHERE.match(path) or _SCRATCH_CONFIG.fullmatch(path)]
    for root in {found[0] for path in named if (found := re.match(r"/(?:opt|srv)/[^/]+", path))}:
        named += [f"{root}/{folder}" for folder in ("etc", "conf", "config")]
    for stem in {name.partition("@")[0], re.split(r"[-_@.]", name)[0]} - {""}:
        named += [f"/etc/{stem}/", f"/etc/default/{stem}", f"/etc/sysconfig/{stem}"]
        named += [f"/etc/{stem}.{ending}" for ending in ("conf", "ini", "toml", "yml", "yaml", "env", "json")]
    return {path for path in named if path.count("/") > 1 and path != "/etc/systemd"}


def _least_trusted(service: Service) -> tuple[int, int]:
    return max(process.ids for process in service.processes[:2])


def _unit_settings(service: Service) -> list[Setting]:
    if not service.unit:
        return []
    unit = service.unit
    try:
        variables = shlex.split(unit["Environment"])
    except ValueError:
        variables = unit["Environment"].split()
    limits = ("LimitFSIZE", "LimitAS", "RuntimeMaxUSec", "WatchdogUSec", "RestrictAddressFamilies", "UMask")
    lines = variables + [f"{name}={unit[name]}" for name in limits if unit[name]]
    if unit.is_local or unit["DropInPaths"]:
        lines.append("ExecStart=" + " ".join(unit.arguments))
    return [Setting(unit["Id"], 0, line) for line in lines]
