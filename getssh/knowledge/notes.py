"""What a model must know without asking: `instructions.md`, and the notes on all hosts, on a group or on one host."""

from collections.abc import Sequence
from pathlib import Path

from getssh.knowledge.folders import Folder, folders_of, is_page
from tools.hosts.inventory import Inventory
from tools.hosts.names import host_key

NOTES_BYTES = 8_000
INSTRUCTIONS_BYTES = 16_000
EVERY_HOST = "all"

_UNDERSTOOD = {"config.toml", "instructions.md", "notes", "presets", "runbooks"}
_USUAL_IN_A_CHECKOUT = ("readme", "licen", "changelog", "contributing", "codeowners", ".")


class Notes:
    """Each folder's notes on a name are all kept: the user's own first, and then each team's."""

    def __init__(self, config_dir: Path, included: Sequence[Path] = ()) -> None:
        self.problems: list[str] = []
        self._notes: dict[str, list[str]] = {}
        self._instructions: list[str] = []
        for folder in folders_of(config_dir, included, self.problems):
            self._read_top(folder)
            self._read_notes(folder)

    def on(self, name: str) -> str:
        """The notes on a host or a group, whatever the letter case or the login."""
        return "\n\n".join(self._notes.get(host_key(name), ()))

    def covering(self, hosts: Sequence[str], inventory: Inventory) -> dict[str, str]:
        """By name, the notes on these hosts, on the hosts that they run in, and on their groups."""
        if not self._notes.keys() - {EVERY_HOST}:
            return {}
        outer = (inside.host for inside in map(inventory.container, hosts) if inside)
        machines = [*hosts, *outer]
        groups = (group for host in machines for group in inventory.groups_of(host) if group != EVERY_HOST)
        # No file's name can hold a slash, so a note on a name that has one is filed under what stands before it.
        files = (host.partition("/")[0] for host in machines)
        return {name: text for name in dict.fromkeys([*files, *groups]) if (text := self.on(name))}

    @property
    def standing(self) -> str:
        """What is in every conversation."""
        instructions = "\n\n".join(self._instructions)
        parts = {"The user's instructions": instructions, "The user's notes on all hosts": self.on(EVERY_HOST)}
        return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)

    def _read_top(self, folder: Folder) -> None:
        try:
            entries = sorted(folder.path.iterdir())
        except FileNotFoundError:
            return
        except OSError as error:
            folder.skip(folder.path, error.strerror)
            return
        for path in entries:
            if path.name.lower() == "instructions.md" and (text := folder.read(path, INSTRUCTIONS_BYTES)):
                self._instructions.append(text)
        unknown = (path for path in entries if path.name not in _UNDERSTOOD and path.name.lower() != "instructions.md")
        strays = [path for path in unknown if not path.name.lower().startswith(_USUAL_IN_A_CHECKOUT)]
        folder.skip_others(strays, f"getssh reads only {', '.join(sorted(_UNDERSTOOD))}")

    def _read_notes(self, folder: Folder) -> None:
        files, named = folder.files("notes"), set()
        folder.skip_others([path for path in files if not is_page(path)], "not Markdown")
        for path in filter(is_page, files):
            if (name := path.stem.lower()) in named:
                folder.skip(path, f"another file there is also named {name}")
            elif text := folder.read(path, NOTES_BYTES):
                self._notes.setdefault(name, []).append(text)
            named.add(name)
