"""All the written knowledge of one session, and adding to the user's own part of it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from getssh.knowledge.folders import is_page
from getssh.knowledge.notes import NOTES_BYTES, Notes
from getssh.knowledge.runbooks import RUNBOOK_BYTES, Runbooks
from sessions.private import write_atomically
from tools.errors import InvalidCall


class Library:
    def __init__(self, config_dir: Path, included: Sequence[Path] = (), mcp_files: Sequence[Path] = ()) -> None:
        self._mcp_files = mcp_files
        self._config_dir = config_dir
        self._included = included
        self._load()

    def _load(self) -> None:
        self.runbooks = Runbooks(self._config_dir, self._included)
        self.notes = Notes(self._config_dir, self._included)

    @property
    def problems(self) -> list[str]:
        return [*self.runbooks.problems, *self.notes.problems]

    def steers_getssh(self, text: str) -> bool:
        """Whether a path, or a command line, names the config folder, an included one or an MCP file."""
        places = {self._config_dir, *self._included}
        # Any part of a config folder may be a link into the user's dotfiles.
        parts = ("", "config.toml", "instructions.md", "notes", "presets", "runbooks")
        places |= {(folder / part).resolve() for folder in places for part in parts}
        places |= {*self._mcp_files, *(file.resolve() for file in self._mcp_files)}
        home, homes = f"{Path.home()}/", (f"{Path.home()}/", "~/", "$HOME/", "${HOME}/", '$HOME"/', '${HOME}"/')
        spellings = {place.replace(home, spelt, 1) for place in map(str, places) for spelt in homes}
        patterns = [rf"{re.escape(spelling)}(?![\w.-])" for spelling in spellings]
        # A command starts in the home folder, or on `local` in the working one. One bare word is too often no path.
        for start in (Path.home(), Path(os.environ.get("PWD", Path.home()))):
            near = (os.path.relpath(place, start) for place in places)
            patterns += [rf"(?<![\w./-])(?:\./)?{re.escape(it)}(?![\w.-])" for it in near if "/" in it or "." in it[1:]]
        return bool(re.search("|".join(patterns), text))

    def note_path(self, about: str) -> Path:
        """The user's own file for a host or a group, in the spelling and the subfolder that it already has."""
        name, folder = about.rpartition("@")[2].partition("/")[0], self._config_dir / "notes"
        existing = (path for path in sorted(folder.rglob("*")) if is_page(path) and path.stem.lower() == name.lower())
        return next(existing, folder / f"{name}.md")

    def runbook_path(self, name: str) -> Path:
        known = next((runbook.path for runbook in self.runbooks.runbooks() if runbook.name == name), None)
        if known and any(known.is_relative_to(folder) for folder in self._included):
            raise InvalidCall(f"{name} is a runbook of the team's. Choose another name.")
        own = known and known.is_relative_to(self._config_dir / "runbooks")
        return known if known and own else self._config_dir / "runbooks" / f"{name}.md"

    def save(self, path: Path, text: str, *, append: bool) -> None:
        """Raises `InvalidCall` if the file would be too large to be used, and OSError."""
        content = f"{text.strip()}\n".encode()
        with suppress(FileNotFoundError):
            if append and (earlier := path.read_bytes().rstrip()):
                content = earlier + b"\n\n" + content
        if len(content) > (limit := NOTES_BYTES if append else RUNBOOK_BYTES):
            raise InvalidCall(f"{path} would be over {limit:,} bytes, and so go unread. Nothing was saved.")
        write_atomically(path, content)
        self._load()
