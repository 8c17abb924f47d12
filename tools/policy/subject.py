"""A step as the rules see it, and what a set of rules makes of it."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tools.hosts.containers import Container
from tools.policy import matching
from tools.policy.analysis import analyse
from tools.policy.parsed import ParsedCommand, brief
from tools.policy.rules import Rule
from tools.policy.words import Word, shown
from tools.step import Plan, Risk

_SUDO = Word("sudo")


@dataclass(frozen=True)
class Subject:
    """The commands and the files of a step."""

    lines: dict[str, list[ParsedCommand]]
    paths: Sequence[str] = ()
    sudo: bool | str = False
    writes: bool = False
    may_contact: Callable[[str], bool] = lambda host: False

    @classmethod
    def of(cls, plan: Plan[Any], may_contact: Callable[[str], bool]) -> "Subject":
        lines = {line: _commands(line, plan.sudo) for line in (*plan.commands.values(), *plan.probes)}
        return cls(lines, plan.paths, (plan.sudo_user or True) if plan.sudo else False, plan.writes, may_contact)

    @property
    def commands(self) -> list[ParsedCommand]:
        return [command for commands in self.lines.values() for command in commands]

    def by_contact(self) -> dict[str, "Subject"]:
        """For each host that the step contacts, the commands that do so and those that they run."""
        found: dict[str, list[ParsedCommand]] = {}
        for command in self.commands:
            for host in {host for each in (command, *command.wrappers) for host in each.contacts}:
                found.setdefault(host, []).append(command)
        return {host: Subject({"": commands}) for host, commands in found.items()}

    def caught_by(self, rules: Sequence[Rule], action: str) -> str:
        """The first deny or ask rule that matches, in words."""
        for rule in (rule for rule in rules if rule.action == action):
            if rule.command:
                found = (shown(each.words) for each in self.commands if matching.catches(rule.command, each))
            elif rule.path:
                found = (path for path in self.paths if matching.covers_path(rule.path, path))
            else:
                found = (each for each in ["this step"])
            if what := next(found, None):
                return brief(f'the rule "{rule}" matches {what}')
        return ""

    def escapes(self, rules: Sequence[Rule]) -> str:
        """Why a deny or ask rule cannot be checked."""
        unresolved = next(filter(None, (analyse(line).unresolved for line in self.lines)), "")
        for rule in rules:
            if unresolved and rule.action == "deny":
                return f'the rule "{rule}" cannot be checked: {unresolved}'
            if rule.command and any(matching.could_catch(rule.command, each) for each in self.commands):
                return f'the rule "{rule}" cannot be checked: some arguments are known only as the command runs'
        return ""

    def is_allowed(self, rules: Sequence[Rule], risk: Risk, *, with_reads: bool = False) -> bool:
        """Whether one host's allow rules cover it. `with_reads`: proven reads need no rule."""
        with_reads = with_reads or any(rule.risk == "read" and not (rule.command or rule.path) for rule in rules)
        rules = [rule for rule in rules if rule.covers_class(risk)]
        if not (rules and (self.lines or self.paths)):
            return any(rule.tool and not (rule.command or rule.path) for rule in rules)
        patterns = [rule.path or "*" for rule in rules if not rule.command]
        has_paths = all(any(matching.covers_path(each, path) for each in patterns) for path in self.paths)
        if self.writes and not self.paths and all(map(self._is_proven, self.commands)):
            with_reads = False  # or nothing would be left for a rule to cover
        return has_paths and all(self._is_line_allowed(line, rules, with_reads) for line in self.lines)

    def _is_line_allowed(self, line: str, rules: list[Rule], with_reads: bool) -> bool:
        if any(rule.exact and (rule.command, rule.sudo) == (line.strip(), self.sudo) for rule in rules):
            return True
        analysis = analyse(line)
        patterns = [rule.command or "*" for rule in rules if not (rule.path or rule.exact)]
        return not analysis.beyond_rules and all(
            (self._is_proven(command) and (command.is_transparent or (with_reads and not analysis.opens_secret)))
            or any(matching.allows(pattern, command) for pattern in patterns)
            for command in self.lines[line]
        )

    def _is_proven(self, command: ParsedCommand) -> bool:
        return command.is_read and all(map(self.may_contact, command.contacts))


def _commands(line: str, sudo: bool) -> list[ParsedCommand]:
    """With `sudo`, as if each had been written after it."""
    if not sudo:
        return analyse(line).commands
    elevated = []
    for command in analyse(line).commands:
        wrapper = ParsedCommand((_SUDO, *command.words), is_read=True, is_transparent=True)
        elevated += [wrapper, replace(command, wrappers=(wrapper, *command.wrappers))]
    return elevated


def entry_into(inside: Container, commands: Iterable[str]) -> Subject:
    """As getssh calls it, and as a person would for each command. What runs inside is judged as the step itself."""
    by_hand = shlex.join(inside._replace(context="").exec_words())
    lines = [shlex.join([*inside.exec_words("-i"), "sh"]), *(f"{by_hand} {command}" for command in commands)]
    whole = Subject.of(Plan(None, commands={line: line for line in lines}, sudo=inside.sudo), lambda host: False)
    outer = ([inside.program[0]], ["sudo", inside.program[0]])
    return Subject({"": [it for it in whole.commands if any([w.text for w in it.words[: len(o)]] == o for o in outer)]})
