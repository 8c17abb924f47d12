"""Reads one command's arguments by its spec in the table, and says what the command would do."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import takewhile

from tools.policy.streams import Stream
from tools.policy.table import ProgramSpec, is_parent, spec_of
from tools.policy.words import UNKNOWN, Word, shown
from tools.step import Effect

LOOPBACK = r"(?:localhost|127(?:\.(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|0\.0\.0\.0|::1|\[::1\])"
HOST = r"(?P<host>\w[\w.-]*|\[[\da-fA-F:.]+\])"
_BARE_HOST = r"(?P<host>\w[\w.-]*|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*)"
_SERVER = rf"(?:(?:https?|tcp)://)?{HOST}(?::\d+)?/?|::1|(?:unix://)?/[\w/.-]*"


@dataclass
class Invocation:
    """One use of a program: its arguments, sorted by its spec, and what they would make it do."""

    name: str
    spec: ProgramSpec
    input: Stream
    """Its standard input. A wrapper leaves here what its command gets."""
    spend: Callable[[int], None]
    """Counts further work towards the line's limit."""
    options: list[tuple[str, Word | None]] = field(default_factory=list)
    leading: set[str] = field(default_factory=set)
    """The options before the first operand: the only ones that BSD and busybox programs take as such."""
    operands: list[Word] = field(default_factory=list)
    sure: int | None = None
    """How many operands precede the first option that is not listed. Any later one may be that option's value."""

    doubt: str = ""
    """Why this is not proven to be a read."""
    unresolved: str = ""
    """Why there is no telling what it runs."""
    effects: list[Effect] = field(default_factory=list)
    """Those that its reader finds. The table of effects has the others."""
    requests: list[str] = field(default_factory=list)
    """What it asks a server to do, for rules to match."""
    contacted: list[str] = field(default_factory=list)
    place: str = ""
    """Where its command runs, if not here: "in web"."""
    lists: list[Word] = field(default_factory=list)
    """The paths that it prints, if that is all that it prints."""
    opens: list[Word] = field(default_factory=list)
    enters: list[Word] = field(default_factory=list)
    sets: list[str] = field(default_factory=list)
    """Shell variables."""
    exports: list[Word] = field(default_factory=list)
    """As NAME=value."""
    commands: list[list[Word]] = field(default_factory=list)
    scripts: list[Word] = field(default_factory=list)

    @property
    def subcommand(self) -> str:
        """The operands that surely are operands, up to the first that is not known."""
        words = takewhile(lambda word: word.exact and not word.sampled, self.operands[: self.sure])
        return " ".join(re.sub(r"\s", "_", word.text) or "_" for word in words)

    @property
    def is_transparent(self) -> bool:
        """With nothing to run, `env` and `set` print the environment."""
        return self.spec.transparent and bool(self.commands or self.scripts or (self.name == "set" and self.options))

    def refuse(self, reason: str) -> None:
        self.doubt = self.doubt or reason

    def refuse_argument(self, argument: object) -> None:
        self.refuse(f"`{f'{self.name} {argument}'.strip()}` is not known to be a read")

    def has(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self.options)

    def values(self, names: str) -> list[Word]:
        return [value for name, value in self.options if value and name in names.split()]

    def require(self, pattern: str, words: list[Word]) -> None:
        for word in words:
            if not word.exact or not re.fullmatch(pattern, word.text, re.DOTALL):
                self.refuse_argument(word)

    def does(self, effect: Effect) -> None:
        self.effects.append(effect)
        self.refuse(effect.words)

    def contacts(self, address: Word, pattern: str = _BARE_HOST) -> None:
        """The pattern's group `host`, if it takes part, must be loopback or, by the judge's word, internal."""
        match = re.fullmatch(pattern, address.text, re.ASCII) if address.exact else None
        host = match and match.groupdict().get("host")
        # An example may stand for what ends the path of a URL, but never for a part of its host.
        if not match or (
            host and address.sampled and not address.typed.startswith(address.text[: match.end("host") + 1])
        ):
            self.refuse(f"`{self.name}` would contact {address}")
        elif host and not re.fullmatch(LOOPBACK, host, re.IGNORECASE):
            self.contacted.append(host)


def examine(program: str, arguments: list[Word], given: Stream, spend: Callable[[int], None]) -> Invocation:
    spec = spec_of(program)
    if spec is None:
        return Invocation(program, ProgramSpec(), given, spend, doubt=f"`{program}` is not known to be a read")
    invocation = Invocation(program, spec, given, spend)
    if arguments in ([Word("--help")], [Word("--version")]) and not spec.reader.startswith("shell."):
        return invocation
    _parse(invocation, arguments[::-1])
    _check_operands(invocation)
    if invocation.spec.reader:
        module, function = invocation.spec.reader.split(".")
        getattr(import_module(f"tools.policy.programs.{module}"), function)(invocation)
    if invocation.spec.effect:
        invocation.refuse(f"`{invocation.name}` {invocation.spec.effect}")
    if "*" not in invocation.spec.options:  # it may open what it is given in order to see what that is
        invocation.opens += [word for word in arguments if word.text.startswith("/dev/watchdog")]
    return invocation


def _parse(invocation: Invocation, pending: list[Word]) -> None:
    """`pending` has the next argument last. A spec that lists no options at all gets its arguments as they are."""
    takes_options = bool(invocation.spec.options) or not invocation.spec.reader
    dashes = False
    while pending:
        word = pending.pop()
        spec = invocation.spec
        if takes_options and word.text == "--":
            takes_options, dashes = False, True
            invocation.options.append(("--", None))
        elif takes_options and word.text.startswith("-") and word.text != "-":
            _option(invocation, word, pending)
        elif not invocation.operands and word.exact and (inner := spec_of(f"{invocation.name} {word.text}")):
            if invocation.sure is not None and not invocation.doubt:
                invocation.refuse_argument(word)
            invocation.name += f" {word.text}"
            invocation.spec = inner
        else:
            if takes_options:
                _check_certain(invocation, word)
            elif spec.operands == "names" and not spec.globs and "*" not in spec.options and dashes:
                _check_after_dashes(invocation, word)
            invocation.operands.append(word)
            runs = spec.operands in ("command", "script") and len(invocation.operands) > spec.skip
            takes_options &= not (runs or spec.in_order) and spec.most is None


def _check_certain(invocation: Invocation, word: Word) -> None:
    spec = invocation.spec
    is_harmless = ("*" in spec.options and not spec.refuse) or (spec.globs and not (word.unknown or word.splits))
    if word.may_become_option and not is_harmless:
        invocation.refuse(f"`{word}` could become any option of `{invocation.name}`")


def _check_after_dashes(invocation: Invocation, word: Word) -> None:
    """Not every program ends its options at `--`."""
    if word.text.startswith("-") or word.may_become_option:
        invocation.refuse_argument(word)


def _option(invocation: Invocation, word: Word, pending: list[Word]) -> None:
    known = invocation.spec.options
    name, equals, attached = word.text.partition("=")
    if invocation.spec.long_options:
        name = name[1:] if name.startswith("--") else name
    if name.startswith("--") or invocation.spec.long_options or (len(name) > 2 and name in known):
        _accept(invocation, word, name, replace(word, text=attached) if equals else None, pending)
    else:
        for index, letter in enumerate(word.text[1:], 2):
            name, attached = "-" + letter, word.text[index:]
            if known.get(name) and invocation.spec.no_getopt and word.text != name:
                invocation.refuse_argument(word)
            takes_rest = bool(known.get(name) and attached)
            _accept(invocation, word, name, replace(word, text=attached) if takes_rest else None, pending)
            if takes_rest:
                break
    if word.splits or not known.get(name):
        _check_certain(invocation, word)


def _accept(invocation: Invocation, word: Word, name: str, value: Word | None, pending: list[Word]) -> None:
    spec = invocation.spec
    mark = spec.options.get(name)
    if mark is None and invocation.sure is None:
        invocation.sure = len(invocation.operands)
    # GNU programs take any unambiguous beginning of a long option.
    if mark is None and ("*" not in spec.options or any(each.startswith(name) for each in spec.refuse.split())):
        if not invocation.doubt:
            invocation.refuse_argument(str(word).partition("=")[0])
        if spec.operands in ("command", "script"):
            invocation.unresolved = f"`{invocation.name} {name}` hides which command it runs"
    if value is None and mark in ("=", "<", "@") and pending:
        value = pending.pop()
        # Some version of the program may take no value here, and this would then be an option.
        if value.splits or (re.match(r"--?[A-Za-z]", value.text) and not (spec.globs and name == "-e")):
            invocation.refuse_argument(f"{name} {value}")
        if value.glob and not (value.single and not value.may_become_option):
            _check_certain(invocation, value)
            invocation.operands.append(value)
    # `prlimit --nofile=9` sets what `--nofile` shows, and `--list=false` takes `--list` back.
    if value and mark == "" and value.text != "true" and (value.text != "false" or name in spec.needs.split()):
        invocation.refuse_argument(word)
    invocation.options.append((name, value))
    if not invocation.operands:
        invocation.leading.add(name)
    if value and mark == "<":
        invocation.opens.append(value)
    if value and mark == "@":
        invocation.contacts(value, _SERVER)


def _has_verb(invocation: Invocation) -> bool:
    if not invocation.spec.verbs:
        return bool(invocation.spec.match) or not invocation.operands or not is_parent(invocation.name)
    given = f"{invocation.subcommand} " if invocation.operands else "- "
    return given.startswith(invocation.spec.verb_list)


def _check_shape(invocation: Invocation) -> None:
    spec, operands = invocation.spec, invocation.operands
    # What is uncertain counts as two operands that fit nothing in particular.
    line = " ".join(re.sub(r"\s", "_", word.text) or "_" if word.exact else f"{UNKNOWN} {UNKNOWN}" for word in operands)
    most = 0 if spec.operands == "none" else spec.most
    if not _has_verb(invocation):
        if invocation.sure != 0 and operands:
            invocation.doubt = ""  # the subcommand is to blame, not its options
        invocation.refuse_argument(shown(operands[: min(2, invocation.sure or 2)]))
    elif (spec.match and not re.fullmatch(spec.match, line, re.VERBOSE)) or (
        most is not None and len(line.split()) > most
    ):
        invocation.refuse_argument(shown(operands[:3]))
    elif spec.verbs and any("\n" in word.text for word in operands):  # a server may take each line for a command
        invocation.refuse(f"`{invocation.name}` has an argument of several lines")


def _check_operands(invocation: Invocation) -> None:
    spec, operands = invocation.spec, invocation.operands
    _check_shape(invocation)
    if spec.needs and invocation.leading.isdisjoint(spec.needs.split()):
        if "--version" in spec.needs.split()[:2]:
            invocation.refuse_argument(shown(operands[:1]))
        invocation.refuse(f"`{invocation.name}` is a read only with {' or '.join(spec.needs.split()[:3])}")
    rest = operands[spec.skip :]
    if spec.operands == "files":
        invocation.opens += operands
    elif spec.operands == "hosts":
        for host in operands:
            invocation.contacts(host)
    elif spec.operands == "command" and rest:
        invocation.place = f"{spec.place} {operands[0]}" if spec.place else ""
        invocation.commands.append(rest)
    elif spec.operands == "script" and rest:
        invocation.place = f"{spec.place} {operands[0]}" if spec.place else ""
        invocation.scripts.append(Word(" ".join(word.text for word in rest), glob=any(word.glob for word in rest)))
    if any(word.splits or word.glob for word in operands[: spec.skip]):
        invocation.refuse_argument(operands[0])
