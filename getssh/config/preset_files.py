"""The presets in `presets/*.toml` of the config folder and of included folders. A `git pull` must never move a key."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from getssh import paths
from getssh.config.schema import Config, read_config_text
from getssh.errors import UsageError
from providers.catalogue.preset import Preset, preset_for_host, presets

OFFLINE = "offline"


def added_presets(config: Config) -> dict[str, Preset]:
    """Raises `UsageError` for the first mistake."""
    added = own_presets()
    for folder in config.included_folders:
        for path in _entries(folder):
            if path.exists() and not path.resolve().is_relative_to(folder.resolve()):
                raise UsageError(f"{path} is a link that leads out of the included folder.")
        for preset in _read_folder(folder):
            for key, why in _oversteps(preset):
                raise UsageError(f"{preset.file}: {preset.name}.{key}: {why}")
            _add(added, replace(preset, is_included=True))
    return added


def own_presets() -> dict[str, Preset]:
    added: dict[str, Preset] = {}
    for preset in _read_folder(paths.config_dir()):
        _add(added, preset)
    return added


def key_variables(config: Config) -> set[str]:
    """Every environment variable that may hold a provider's key."""
    named = {entry.api_key_env for entry in config.providers if entry.api_key_env}
    known = dict(presets())
    with suppress(UsageError):  # a broken file is reported as soon as a provider is chosen
        known |= own_presets()
    return named.union(*(preset.key_variables for preset in known.values()))


def unread_files(config: Config) -> list[Path]:
    """What lies among the presets and is not read as one, but for Markdown."""
    entries = (path for folder in (paths.config_dir(), *config.included_folders) for path in _entries(folder))
    return [path for path in entries if path.suffix.lower() not in (".toml", ".md")]


def _entries(folder: Path) -> list[Path]:
    folder /= "presets"
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UsageError(f"Cannot read {folder}: {error.strerror}.") from None


def _read_folder(folder: Path) -> Iterator[Preset]:
    for file in _entries(folder):
        if file.suffix.lower() == ".toml":
            yield from _read_file(file)


def _read_file(file: Path) -> list[Preset]:
    from providers.catalogue.preset_schema import checked_preset

    if not file.is_file():
        raise UsageError(f"{file} is not a file, or is a link to nothing.")
    try:
        tables = tomllib.loads(read_config_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None
    try:
        return [replace(checked_preset(name, table), file=file) for name, table in tables.items()]
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None


def _add(added: dict[str, Preset], preset: Preset) -> None:
    name = preset.name
    if name in presets() or name == OFFLINE:
        advice = "Choose another, or change that one with a [[providers]] entry."
        raise UsageError(f"{preset.file}: {name}: getssh has a preset of this name. {advice}")
    if name in added:
        raise UsageError(f"{preset.file}: {name}: {added[name].file} has a preset of this name. Rename one.")
    added[name] = preset


def _oversteps(preset: Preset) -> Iterator[tuple[str, str]]:
    if preset.key_variables:
        yield "key_variables", f"an included preset cannot name a key. Each user runs `getssh login {preset.name}`."
    if preset.hosts:
        yield "hosts", "an included preset cannot claim hosts. Give its addresses in regions."
    for region, url in preset.regions.items():
        if vendor := preset_for_host((urlsplit(url).hostname or "").rstrip(".")):
            yield f"regions.{region}", f"this host is {vendor.label}'s, which an included preset cannot claim."
