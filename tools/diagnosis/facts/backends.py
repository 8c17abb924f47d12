"""Whom each service depends on, as its own config says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tools.diagnosis.facts.config import Config, Setting, configs, system_config
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import endpoint
from tools.diagnosis.host import Host, fact

MAX_BACK_ENDS = 16
_USUAL_PORTS = {
    "https": 443, "http": 80, "postgres": 5432, "pg": 5432, "mysql": 3306, "maria": 3306, "redis": 6379,
    "amqp": 5672, "rabbit": 5672, "mongo": 27017, "memcache": 11211, "smtp": 25, "ldap": 389,
}  # fmt: skip
_NAME = r"(?P<name>\[[\da-f:]+\]|[a-z\d][\w.-]*)"
_KEY = re.compile(r"""(?:export )?["']?([\w.-]+)["']?\s*[=: ]\s*["']?(.*)""")
_NOT_A_DEPENDENCY = re.compile(
    r"listen|bind|advertise|public|site|(?<!data)base|root_url|redirect|return|rewrite|header|origin|doc|help|home|allow|deny"
    r"|server_?(name|alias|admin)|virtual|stats|statsd|syslog|^log$|exec|^(host|hostname|port|addr|address|url|local)$"
    r"|no_proxy|callback|issuer|schema|cors|trusted|real_ip|acl|^http-|^option|^require|ssl|^pidfile|^unix",
    re.IGNORECASE,
)
_SOCKET = re.compile(r"unix[:@]/*(/[^\s|;:\"']+)")
_URL = re.compile(rf"(?P<scheme>[a-z]+)[\w+]*://(?:[^/@\s]*@)?{_NAME}(?::(?P<port>\d+))?(?![\w$.{{-])", re.IGNORECASE)
_PAIR = re.compile(rf"(?:^|\s){_NAME}:(?P<port>\d{{2,5}})(?![\w:.])", re.IGNORECASE)
_WORDS = re.compile(
    rf"(?:host=|^(?:replica|slave)of ){_NAME}(?:.*?[ ;](?:port=)?(?P<port>\d{{2,5}})\b)?", re.IGNORECASE
)
_HOST_KEY = re.compile(r"(\w+?)[_.-]?(?:host(?:name)?|server|addr(?:ess)?)", re.IGNORECASE)


@dataclass(frozen=True)
class BackEnd:
    name: str
    """A name, an address or the path of a socket."""
    port: int
    """0 if the config does not say."""
    service: str = ""
    setting: Setting | None = None
    is_proxied: bool = False
    """A web server passes requests to it."""
    port_setting: Setting | None = None
    """If the port has a line of its own."""

    def __str__(self) -> str:
        return endpoint(self.name, self.port)


@fact
async def back_ends(host: Host) -> list[BackEnd]:
    """Of the services that run or should. The survey may contact these, and the resolvers."""
    known = await services(host)
    found: dict[tuple[str, int], BackEnd] = {}
    for name, config in sorted((await configs(host)).items(), key=lambda entry: len(entry[0])):
        service = known.get(name)
        software = service.software if service else None
        if not (
            software and (software.key in ("ssh", "dns", "docker", "php") or not service or not service.is_running)
        ):
            for each in named_in(config, name, is_proxied=bool(software and software.web)):
                found.setdefault((each.name, each.port), each)
    # A link-local address may be a cloud's metadata service.
    chosen = [it for it in found.values() if not re.match(r"169\.254\.|fe80|metadata|0\.0\.0\.0", it.name)]
    chosen = list(host.at_most(MAX_BACK_ENDS, sorted(chosen, key=lambda it: not it.is_proxied), "connect"))
    host.contacts.update(it.name for it in chosen if not it.name.startswith("/"))
    return chosen


@fact
async def resolvers(host: Host) -> list[str]:
    return [found[1] for _, found in (await system_config(host)).find(r"^nameserver\s+(\S+)")]


def named_in(config: Config, service: str, *, is_proxied: bool = False) -> Iterator[BackEnd]:
    groups = {found[1] for _, found in config.find(r"^upstream\s+(\S+)")}
    # A kubeconfig lists every cluster that was ever added to it.
    catalogues = {setting.path for setting, _ in config.find(r"^current-context:|^kind: Config$")}
    for setting in (it for it in config.settings if it.path not in catalogues):
        pair = _KEY.match(setting.text)
        if not pair or _NOT_A_DEPENDENCY.search(pair[1]) or re.search(r"\s(down|disabled)\b", pair[2]):
            continue
        name, port = _target(pair[1], pair[2], setting, config)
        if name and name not in groups and port < 65536:
            own_line = _port_line(pair[1], config)
            yield BackEnd(name.strip("[]"), port, service, setting, is_proxied, own_line[0] if own_line else None)


def _port_line(key: str, config: Config) -> tuple[Setting, int] | None:
    """`DB_PORT`, for `DB_HOST`."""
    stem = _HOST_KEY.fullmatch(key)
    ports = config.find(rf"""^(?:export )?["']?{stem[1]}[_.-]?port\W+(\d+)""") if stem else []
    return (ports[-1][0], int(ports[-1][1][1])) if ports else None


def _target(key: str, value: str, setting: Setting, config: Config) -> tuple[str, int]:
    if found := _SOCKET.search(value):
        return found[1], 0
    if found := _URL.search(value):
        is_link = found["scheme"] in ("file", "sqlite", "balancer") or not (found["port"] or _usual(found["scheme"]))
        return ("", 0) if is_link else (found["name"], int(found["port"] or _usual(found["scheme"])))
    if (found := _PAIR.search(value)) and not found["name"].isdigit():
        return found["name"], int(found["port"])
    if found := _WORDS.search(value) or _WORDS.match(setting.text):
        return found["name"], int(found["port"] or 0)
    if (stem := _HOST_KEY.fullmatch(key)) and (found := re.fullmatch(rf"""{_NAME}["',;]*""", value, re.IGNORECASE)):
        if re.fullmatch(r"(?i)on|off|true|false|yes|no|\d+", found["name"]):
            return "", 0
        port = own_line[1] if (own_line := _port_line(key, config)) else _usual(stem[1])
        return (found["name"], port) if port or "." in found["name"] or "host" in key.lower() else ("", 0)
    return "", 0


def _usual(word: str) -> int:
    return next((port for start, port in _USUAL_PORTS.items() if word.lower().startswith(start)), 0)
