"""config.toml: its keys, and one clear message for a mistake in it."""

import difflib
import os
import re
import tomllib
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from getssh import paths
from getssh.config.include import merged_keys
from getssh.errors import UsageError
from providers.catalogue.settings import ProviderSettings
from tools.hosts.inventory import HostSettings, Inventory
from tools.hosts.names import checked_list
from tools.mcp.settings import ServerSettings
from tools.policy.addresses import checked_internal
from tools.policy.rules import Rule

MAX_BYTES = 1_000_000

_ONE_OR_SEVERAL = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Config(BaseModel):
    """The contents of config.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: str | None = None
    providers: list[ProviderSettings] = []
    groups: dict[str, Annotated[list[str], _ONE_OR_SEVERAL]] = {}
    hosts: dict[Annotated[str, AfterValidator(checked_list)], HostSettings] = {}
    ansible_inventory: Annotated[list[Path], _ONE_OR_SEVERAL] = []
    rules: list[Rule] = []
    include: Annotated[list[Path], _ONE_OR_SEVERAL] = []
    internal: Annotated[list[Annotated[str, AfterValidator(checked_internal)]], _ONE_OR_SEVERAL] = []
    mcp: dict[str, ServerSettings] = {}
    mcp_config: Annotated[list[Path], _ONE_OR_SEVERAL] = []
    concurrency: int = Field(default=64, ge=1, le=500)
    max_steps: int = Field(default=100, ge=1)
    spending_limit: float | None = Field(default=None, gt=0)
    theme: Literal["auto", "dark", "light"] = "auto"
    notify: bool = True
    notify_command: str | None = None

    _included_groups: dict[str, Path] = PrivateAttr(default_factory=dict)
    """The groups that came from an included folder, each with its file."""

    @property
    def included_folders(self) -> list[Path]:
        """A relative one is beside config.toml, and never in the working folder."""
        return list(dict.fromkeys(paths.config_dir() / os.path.expanduser(path) for path in self.include))

    @property
    def mcp_files(self) -> list[Path]:
        return [paths.config_dir() / os.path.expanduser(path) for path in self.mcp_config]

    @field_validator("providers")
    @classmethod
    def _names_are_unique(cls, providers: list[ProviderSettings]) -> list[ProviderSettings]:
        for name, count in Counter(entry.name.lower() for entry in providers).items():
            if count > 1:
                raise ValueError(f"{count} entries are named {name!r}; each needs a name of its own")
        return providers

    @field_validator("theme", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    def including(self, team: "Config", file: Path) -> "Config":
        merged = self.model_copy(update=merged_keys(self, team, file))
        merged._included_groups = self._included_groups | dict.fromkeys(team.groups, file)
        return merged

    def inventory(self, ssh_config: Path | None, hidden_env: Collection[str] = ()) -> Inventory:
        """`hidden_env` names the variables that Ansible, and so its inventory scripts, are not given."""
        if self._included_groups:
            without = self._own_inventory(ssh_config, hidden_env)
            for group, file in self._included_groups.items():
                if without.is_known(group) or without.members(group) is not None:
                    raise UsageError(f"{file}: groups.{group}: a host or an Ansible group already has this name.")
        return Inventory(self.groups, self.hosts, self._ansible_files, ssh_config, hidden_env)

    def hosts_of_others(self, inventory: Inventory) -> list[str]:
        """The hosts that only an included folder names. A `git pull` must not make a probe of one a read."""
        if not self._included_groups:
            return []
        own = self._own_inventory(inventory.ssh_config, inventory.hidden_env)
        return [host for host in inventory.names() if not own.is_known(host)]

    def _own_inventory(self, ssh_config: Path | None, hidden_env: Collection[str]) -> Inventory:
        own = {name: members for name, members in self.groups.items() if name not in self._included_groups}
        return Inventory(own, {}, self._ansible_files, ssh_config, hidden_env)

    @property
    def _ansible_files(self) -> list[Path]:
        return [paths.config_dir() / os.path.expanduser(path) for path in self.ansible_inventory]


def read_config_text(path: Path | None = None) -> str:
    path = path or paths.config_file()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES:,} bytes, the most that a config may be.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def parse_config(text: str, path: Path | None = None) -> Config:
    path = path or paths.config_file()
    try:
        return Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_syntax_hint(text, error)}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the more useful of the two to hear about.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise UsageError(f"{path}: {_key_name(first['loc'])}: {_explain(first)}") from None


def load_config() -> Config:
    config = parse_config(read_config_text())
    for folder in config.included_folders:
        if not folder.is_dir():
            raise UsageError(f"{paths.config_file()}: include: {folder} is not a folder.")
        file = folder / "config.toml"
        config = config.including(parse_config(read_config_text(file), file), file)
    return config


def _syntax_hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name a character that a word processor or a web page put there, since it looks right on the screen."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            return f" The character there is U+{ord(character):04X}; TOML needs plain quotes and spaces."
    return ""


def _key_name(location: tuple[int | str, ...]) -> str:
    parts = (part for part in location if part != "[key]")
    return "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in parts).removeprefix(".")


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    """The keys of the table that `location` is in."""
    model: type[BaseModel] = Config
    for part in location[:-1]:
        if isinstance(part, str) and (field := model.model_fields.get(part)):
            inner = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in inner if isinstance(kind, type) and issubclass(kind, BaseModel)), model)
    return list(model.model_fields)


def _explain(error: ErrorDetails) -> str:
    """Never quotes the value, which may be a key that was pasted in the wrong place."""
    if error["type"] == "extra_forbidden":
        if error["loc"][0] == "hosts" and isinstance(error["input"], dict):
            return 'unknown key. A name with dots needs quotes, as in [hosts."web1.example.com"].'
        allowed = _keys_beside(error["loc"])
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), allowed, n=1)
        guess = f" Did you mean {close[0]}?" if close else ""
        return f"unknown key.{guess} Allowed here: {', '.join(allowed)}."
    if error["type"] == "missing":
        return "this key is required."
    if error["type"] == "list_type" and isinstance(error["input"], dict):
        return f"should be a list of tables: write [[{error['loc'][-1]}]], with two brackets."
    return error["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".") + "."
