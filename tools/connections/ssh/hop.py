"""One SSH login, with the settings that `ssh -G` gave for it."""

import hashlib
import os
import pwd
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tools.connections.ssh.step_logins import StepLogins

CONNECT_TIMEOUT = 15
LOGIN_TIMEOUT = 60
KEEPALIVE_INTERVAL = 7
LOGINS_PER_SERVER = 8  # by default sshd starts to drop connections at 10
_SHORTEST_TIMEOUT = 3
USE_OPENSSH = 'set transport = "openssh" for this host in config.toml'

Settings = Mapping[str, tuple[str, ...]]


class HopError(Exception):
    """Why a login failed. Whoever catches it adds which hop that was."""


class LoginRefused(HopError):
    """A server's refusal of all that was offered to log in with."""


class Destination(NamedTuple):
    """What would follow `ssh` on a command line. Hosts and jump hosts with the same one share a login."""

    name: str
    options: tuple[str, ...] = ()
    known_as: str = ""
    """The host's name in an Ansible inventory, where `name` is only its address."""
    folder: str = ""
    """Where ssh would run, if not in the working folder: an Ansible project's relative paths start there."""

    def in_folder(self, argv: list[str]) -> list[str]:
        """The command line, made to run where ssh would."""
        return ["/bin/sh", "-c", 'cd "$0" && exec "$@"', self.folder, *argv] if self.folder else argv


@dataclass(frozen=True)
class Hop:
    """A destination with its settings, and the jump host before it."""

    destination: Destination
    settings: Settings
    via: "Hop | None" = None
    step_timeout: float | None = None
    """The timeout of the step that needs this login, which shortens the login's own."""
    step: StepLogins = field(default_factory=StepLogins, compare=False)

    def get(self, keyword: str) -> str:
        value = self.settings.get(keyword, ("",))[0]
        return "" if value == "none" else value

    def enabled(self, keyword: str) -> bool:
        return self.get(keyword) not in ("", "no", "false")

    @property
    def name(self) -> str:
        return self.destination.known_as or self.destination.name

    @property
    def address(self) -> str:
        return self.settings["hostname"][0]

    @property
    def port(self) -> int:
        return int(self.get("port"))

    @property
    def user(self) -> str:
        return self.settings["user"][0]

    @property
    def endpoint(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"

    @property
    def label(self) -> str:
        return self.endpoint if self.name == self.address else f"{self.name} ({self.endpoint})"

    @property
    def jumps(self) -> list["Hop"]:
        """From the nearest to the farthest."""
        return [*self.via.jumps, self.via] if self.via else []

    @property
    def route(self) -> str:
        """`deploy@10.0.0.5:22 via gate`."""
        hops = [*self.jumps, self]
        passes = ["ProxyCommand"] if hops[0].get("proxycommand") else []
        passes += [jump.name for jump in hops[:-1]]
        return f"{self.user}@{self.endpoint}" + (f" via {', '.join(passes)}" if passes else "")

    @property
    def connect_timeout(self) -> float:
        return self._shortened(int(self.get("connecttimeout") or 0) or CONNECT_TIMEOUT)

    @property
    def login_timeout(self) -> float:
        return self._shortened(LOGIN_TIMEOUT)

    def _shortened(self, seconds: float) -> float:
        return seconds if self.step_timeout is None else min(seconds, max(self.step_timeout, _SHORTEST_TIMEOUT))

    @property
    def keepalive_interval(self) -> int:
        """ssh's default of none would leave a silent link unnoticed for hours."""
        return int(self.get("serveraliveinterval")) or KEEPALIVE_INTERVAL

    def environment(self, local: Mapping[str, str]) -> dict[str, str]:
        """The variables that SendEnv and SetEnv pass to a command."""
        patterns = self.settings.get("sendenv", ())
        sent = {name: local[name] for pattern in patterns for name in local if fnmatchcase(name, pattern)}
        return sent | dict(pair.split("=", 1) for pair in self.settings.get("setenv", ()))

    def expand(self, text: str) -> str:
        """Fill in the TOKENS of ssh_config(5), which `ssh -G` leaves in some settings."""
        if "%" not in text:
            return text
        account, machine = pwd.getpwuid(os.getuid()), socket.gethostname()
        tokens = {
            "%": "%",
            "C": hashlib.sha1(f"{machine}{self.address}{self.port}{self.user}".encode()).hexdigest(),
            "d": account.pw_dir,
            "h": self.address,
            "i": str(account.pw_uid),
            "j": self.get("proxyjump"),
            "k": self.get("hostkeyalias") or self.destination.name,
            "L": machine.partition(".")[0],
            "l": machine,
            "n": self.destination.name,
            "p": str(self.port),
            "r": self.user,
            "u": account.pw_name,
        }
        return _substitute(r"%(.)", tokens, text)

    def path(self, text: str) -> Path:
        if text.startswith("~/"):
            text = f"%d{text[1:]}"  # ssh takes the home folder from the account, not from $HOME
        named = _substitute(r"\$\{(\w+)\}", os.environ, os.path.expanduser(self.expand(text)))
        return Path(self.destination.folder, named)

    def paths(self, keyword: str) -> list[Path]:
        return [self.path(text) for text in self.settings.get(keyword, ()) if text != "none"]


def _substitute(pattern: str, values: Mapping[str, str], text: str) -> str:
    try:
        return re.sub(pattern, lambda found: values[found[1]], text)
    except KeyError as error:
        raise HopError(f"the ssh config has {text!r}, in which {error} has no value") from None
