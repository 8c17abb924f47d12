"""What getssh knows of each program's changes, read from `tables/effects/`."""

import re
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache

from tools.policy.table import TABLES, ProgramSpec, spec_of


@dataclass(frozen=True, eq=False)
class Guide:
    """The changes that one program makes. A table named `a = b, c` describes `a`, its synonym `b`, and also `c`.

    The keys of `means`, `includes`, `destroys` and `changes` are patterns, and their values are templates: `rows.py`
    explains both.
    """

    program: str
    values: str = ""
    """The options that take a value, besides those in the table of reads. `+name` is `-name`."""
    same: str = ""
    """Groups of synonyms, options or words, separated by commas. The first of a group is the usual one."""
    suffix: str = ""
    """An ending that makes no difference to an operand."""
    long_options: bool = False
    """`-abc` is one option, as is `--abc`."""
    trial: str = ""
    """Options with which it only says what it would do, besides `--dry-run`."""
    recursive: str = ""
    """The option with which it also acts on all that is below a folder."""

    means: dict[str, str] = field(default_factory=dict)
    """Another way to write a command. The arguments that the pattern did not use follow the template."""
    includes: dict[str, str] = field(default_factory=dict)
    """Commands, separated by `;`, whose work this one does too. A rule against one of them catches it."""
    destroys: dict[str, str] = field(default_factory=dict)
    """Uses that can lose data, take a host down or lock its users out. The first row that applies gives the words."""
    changes: dict[str, str] = field(default_factory=dict)
    """The other changes, tried after those."""

    party: str = ""
    """Who does the work, if that is not a process that the command starts."""
    input: tuple[str, ...] = ()
    """Patterns of the uses that read standard input."""
    prompt: tuple[str, ...] = ()
    """Those that take commands from it, and are meant for a terminal unless it is given to them."""
    terminal: tuple[str, ...] = ()
    """Those that need a terminal in any case."""

    @cached_property
    def usual(self) -> dict[str, str]:
        groups = (group.split() for group in self.same.split(","))
        return {word: group[0] for group in groups for word in group}

    @cached_property
    def known_options(self) -> frozenset[str]:
        patterns = " ".join([*self.means, *self.includes, *self.destroys, *self.changes])
        return frozenset([*re.findall(r"--[\w-]+", patterns), *self.usual, *self.with_value])

    @cached_property
    def with_value(self) -> frozenset[str]:
        reads = spec_of(self.program) or ProgramSpec()
        names = {name for name, mark in reads.options.items() if mark and mark != "?"}
        for flag in self.values.split():
            is_whole = flag.startswith(("--", "+"))
            names |= {flag.replace("+", "-", 1)} if is_whole else {"-" + letter for letter in flag[1:]}
        usual = {self.usual.get(name, name) for name in names}
        return frozenset(names | usual | {word for word, name in self.usual.items() if name in usual})


@cache
def guides() -> dict[str, Guide]:
    found: dict[str, Guide] = {}
    for path in sorted((TABLES / "effects").glob("*.toml")):
        for title, fields in tomllib.loads(path.read_text("utf-8")).items():
            for names in (each.replace("=", " ").split() for each in title.split(",")):
                found |= dict.fromkeys(names, Guide(names[0], **fields))
    return found


@cache
def _families() -> list[str]:
    return [name for name in guides() if "*" in name]


@lru_cache(maxsize=1024)
def guide_for(program: str) -> Guide:
    name = program if program in guides() else next((each for each in _families() if fnmatchcase(program, each)), "")
    return guides().get(name) or Guide(program)
