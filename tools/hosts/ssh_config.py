"""The lines of an ssh config, with its Includes in place. What they mean for a host is left to `ssh -G`."""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tools.errors import InventoryError
from tools.hosts.names import Names, is_name

_MAX_DEPTH = 16  # as in OpenSSH
_KEYWORD = re.compile(r"\s*([^\s=#]+)\s*=?\s*(.*)")
_FORGE = re.compile(
    r"(?:(?:alt)?ssh\.|vs-ssh\.|gist\.)?(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|gitee\.com|gitea\.com"
    r"|dev\.azure\.com|visualstudio\.com|(?:git|hg)\.sr\.ht|git\.launchpad\.net|hf\.co|aur\.archlinux\.org"
    r"|source\.developers\.google\.com|git-codecommit\.[\w-]+\.amazonaws\.com)",
    re.IGNORECASE,
)


class Aliases(Names):
    """Every name on a Host line that is not a pattern."""

    def __init__(self, names: Iterable[str] = (), forges: Iterable[str] = ()) -> None:
        super().__init__(names)
        self.forges = frozenset(forges)
        """Those that lead to a git server, which gives no shell."""


class ConfigLine(NamedTuple):
    keyword: str
    """In lower case."""
    value: str
    file: Path
    depth: int
    """How many Includes deep. A Host line holds only until its own file ends."""

    @property
    def words(self) -> list[str]:
        if not re.search(r"""["'#\\]""", self.value):
            return self.value.split()  # shlex takes thirty times as long
        try:
            return shlex.split(re.sub(r"(?:^|\s)#.*", "", self.value))
        except ValueError:
            return []  # ssh names the line when a host is resolved


def user_config(chosen: Path | None) -> Path:
    return chosen or Path(os.path.expanduser("~/.ssh/config"))


def read_lines(path: Path, folder: str = "~/.ssh", depth: int = 0) -> Iterator[ConfigLine]:
    """`folder` is where a relative Include is looked for."""
    if depth > _MAX_DEPTH:
        raise InventoryError(f"The Include lines of {path} form a loop.")
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InventoryError(f"Cannot read the ssh config {path}: {error.strerror}.") from None
    if text.startswith("\ufeff"):
        raise InventoryError(
            f"{path} starts with a byte order mark, which ssh rejects. Save it as UTF-8 without a BOM."
        )
    for found in filter(None, map(_KEYWORD.match, text.split("\n"))):
        line = ConfigLine(found[1].lower(), found[2].strip(), path, depth)
        if line.keyword != "include":
            yield line
            continue
        for pattern in line.words:
            anchored = pattern if pattern.startswith(("/", "~")) else f"{folder}/{pattern}"
            for name in sorted(glob.glob(os.path.expanduser(anchored))):  # noqa: PTH207
                if Path(name).is_file():
                    yield line
                    yield from read_lines(Path(name), folder, depth + 1)


def read_aliases(chosen: Path | None) -> Aliases:
    path = user_config(chosen)
    if str(chosen) == "none" or not (chosen or path.exists()):
        return Aliases()
    settings: dict[str, dict[str, str]] = {}
    in_force: dict[int, list[str]] = {}  # the names of the Host line at each depth of Include
    for line in read_lines(path):
        in_force = {depth: names for depth, names in in_force.items() if depth <= line.depth}
        if line.keyword in ("host", "match"):
            in_force[line.depth] = list(filter(is_name, line.words)) if line.keyword == "host" else []
            settings |= {name: {} for name in in_force[line.depth] if name not in settings}
        elif line.keyword in ("hostname", "user") and in_force:
            for name in in_force[max(in_force)]:
                settings[name].setdefault(line.keyword, "".join(line.words))
    forges = (
        name for name, it in settings.items() if it.get("user") == "git" or _FORGE.fullmatch(it.get("hostname", name))
    )
    return Aliases(settings, forges)
