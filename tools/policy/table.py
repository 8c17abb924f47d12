"""The programs that getssh knows, read from `tables/`."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal

TABLES = Path(__file__).with_name("tables")


@dataclass(frozen=True)
class ProgramSpec:
    """The harmless uses of one program or subcommand.

    A table named `a, b` describes two programs, and one named `a, b: c, d` two subcommands of each.
    """

    flags: str = ""
    """Allowed options, spelled in full. `-abc` is three of them; `+name` is `-name`; `*` is all but those in `refuse`.

    A last character says that there is a value: `=` any, `<` a file that is read, `@` a host, `?` only when attached.
    """
    shared: str = ""
    """Further options, which the subcommands take too."""
    refuse: str = ""
    """Subcommands inherit this, and `long_options`."""
    needs: str = ""
    """One of these options must come before any operand."""
    operands: Literal["names", "none", "files", "hosts", "command", "script"] = "names"
    verbs: str = ""
    """The first operands must be one of these, separated by commas. `a b|c` is two, and `-` is no operand."""
    match: str = ""
    """A regular expression for all the operands, joined by spaces."""
    most: int | None = None
    """Any further operand would be written to."""
    no_getopt: bool = False
    """It parses options its own way, so one with a value must be a word of its own: `tree -Lo 2 out` writes a file."""
    long_options: bool = False
    """`-abc` is one option, as is `--abc`. Both are listed as `+abc`."""
    in_order: bool = False
    """The first operand ends the options."""
    globs: bool = False
    """No option writes or runs anything, so it does not matter if a glob matches a file that is named like one."""
    reader: str = ""
    """The function in `programs/` that looks further, as `module.function`."""
    skip: int = 0
    """Operands before the `command` or `script`."""
    place: str = ""
    """`in` or `on`, if the first of those is where it runs."""
    effect: str = ""
    """Why the program is a change even though what it runs is not."""
    transparent: bool = False
    """All it does is run its command here, so a rule that allows the command need not name it."""

    @cached_property
    def verb_list(self) -> tuple[str, ...]:
        """Each with a space after it."""
        choices = (
            product(*(word.split("|") for word in verb.split())) for verb in self.verbs.split(",") if verb.strip()
        )
        return tuple(" ".join(words) + " " for each in choices for words in each)

    @cached_property
    def options(self) -> dict[str, str]:
        """Each option, with the mark of its value or an empty string."""
        options = {}
        for flag in f"{self.shared} {self.flags}".split():
            name, mark = (flag[:-1], flag[-1]) if flag[-1] in "=<@?" else (flag, "")
            if name.startswith("--") or name == "*":
                options[name] = mark
            elif name.startswith("+"):
                options["-" + name[1:]] = mark
            else:
                options |= {"-" + letter: mark for letter in name[1:]}
        return options


@cache
def _texts() -> list[str]:
    return [path.read_text("utf-8") for path in sorted((TABLES / "programs").glob("*.toml"))]


@cache
def _specs_in(text: str) -> dict[str, ProgramSpec]:
    """By program, or by program and subcommands, separated by spaces. A program is described in one file."""
    found: dict[str, ProgramSpec] = {}
    for names, fields in tomllib.loads(text).items():
        programs, _, subcommands = (part.split(",") for part in names.partition(": "))
        for name in (f"{program.strip()} {sub.strip()}".strip() for program in programs for sub in subcommands):
            parent = found.get(name.rpartition(" ")[0], ProgramSpec())
            inherited: dict[str, Any] = {key: getattr(parent, key) for key in ("shared", "refuse", "long_options")}
            found[name] = ProgramSpec(**inherited | fields)
    return found


def all_specs() -> list[tuple[str, ProgramSpec]]:
    return [entry for text in _texts() for entry in _specs_in(text).items()]


@lru_cache(maxsize=2048)
def _beside(program: str) -> dict[str, ProgramSpec]:
    """Its file. Only those that mention it are parsed, which spares a short run most of them."""
    return next((_specs_in(text) for text in _texts() if program in text and program in _specs_in(text)), {})


def spec_of(name: str) -> ProgramSpec | None:
    return _beside(name.partition(" ")[0]).get(name)


@lru_cache(maxsize=2048)
def is_parent(name: str) -> bool:
    return any(other.rpartition(" ")[0] == name for other in _beside(name.partition(" ")[0]))


def has_subcommands(program: str) -> bool:
    spec = spec_of(program)
    return spec is not None and (bool(spec.verbs) or is_parent(program) or spec.reader.startswith("clouds."))
