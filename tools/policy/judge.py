"""Classes a step, and applies the user's rules to it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from tools.hosts.containers import Container, container_of
from tools.hosts.exclusions import DoubtfulList
from tools.hosts.names import host_key
from tools.policy import files
from tools.policy.addresses import Internal, names_of
from tools.policy.analysis import analyse
from tools.policy.behaviour import hands_off, reads_stdin, wants_terminal
from tools.policy.effects.meaning import effect_of
from tools.policy.parsed import brief, risk_of, worst_first
from tools.policy.rules import Rule
from tools.policy.ruling import Assessment, PolicyRuling, decide, literal_rules
from tools.policy.subject import Subject, entry_into
from tools.policy.words import Word, shown
from tools.step import Effect, Plan

__all__ = [
    "PROVEN_READS",
    "Assessment",
    "Policy",
    "PolicyRuling",
    "decide",
    "effects",
    "hands_off",
    "literal_rules",
    "reads_stdin",
    "wants_terminal",
]

MAX_IN_REASON = 4

PROVEN_READS = (
    "Proven reads, which may run unasked: well-known programs that only report, SQL on catalogues and statistics, and "
    "probes of the session's hosts; no scripts, secret files or writes. Keep them in steps apart from anything else."
)


class Policy:
    """The user's rules, and the judge of every step."""

    def __init__(
        self,
        rules: Sequence[Rule],
        matches: Callable[[str, str], bool],
        *,
        internal: Iterable[str] = (),
        session_hosts: Callable[[], Iterable[str]] = lambda: (),
        never_internal: Iterable[str] = (),
        container: Callable[[str], Container | None] = container_of,
    ) -> None:
        """The hosts of `never_internal` may not be probed merely for being among the session's or a step's."""
        self._strangers = set(map(host_key, never_internal))
        self._rules = list(rules)
        self._matches = matches
        self._internal = Internal(internal)
        self._session_hosts = session_hosts
        self._container = container

    def add(self, rules: Iterable[Rule]) -> None:
        """Rules that the user has just saved."""
        self._rules += rules

    def judge(self, plan: Plan[Any], tool: str = "", *, internal: Iterable[str] = ()) -> Assessment:
        """`internal` are further names and addresses that this step may probe.

        A plan that has commands but no hosts is judged by the rules that apply to every host.
        """
        if source := plan.source:
            reading = Plan(None, source.hosts, paths=source.paths, sudo=source.sudo)
            return _both(self.judge(replace(plan, source=None), tool), self.judge(reading, tool), plan.caution)
        named = tuple(internal)
        may_contact = cache(lambda host: self._internal.covers(host, (*named, *self._own_hosts(plan))))
        found = worst_first(_effects(plan, may_contact))
        risk = risk_of(found)
        subject = Subject.of(plan, may_contact)
        in_force = [rule for rule in self._rules if rule.covers_tool(tool, plan.service)]
        restrictions = [rule for rule in in_force if rule.action != "allow" and rule.covers_class(risk)]
        rules = self._on_any(restrictions, plan.hosts)
        # A narrow deny rule costs a step only the probes that it catches.
        kept = [line for line in plan.probes if not self.denial(plan.hosts, command=line, sudo=plan.sudo, tool=tool)]
        if kept or plan.commands or plan.paths:
            subject = Subject.of(replace(plan, probes=tuple(kept)), may_contact)
        targets = [(self._on_any(restrictions, names_of(host)), part) for host, part in subject.by_contact().items()]
        checks = [(rules, subject), *targets]
        allowances, doubts = self._allowances([rule for rule in in_force if rule.action == "allow"], plan.hosts)
        entries = self._entries(restrictions, plan)
        return Assessment(
            risk,
            "; ".join([_reason(found, subject, plan.service), *doubts]),
            tuple(found),
            denial=next(filter(None, (part.caught_by(each, "deny") for each, part in [*checks, *entries])), ""),
            question=next(
                filter(None, (part.caught_by(each, "ask") or part.escapes(each) for each, part in checks)), ""
            )
            or next(filter(None, (part.caught_by(each, "ask") for each, part in entries)), ""),
            allowed=all(subject.is_allowed(each, risk) for each in allowances),
            allowed_but_for_reads=all(subject.is_allowed(each, risk, with_reads=True) for each in allowances),
        )

    def restriction_on(self, tool: str) -> PolicyRuling | None:
        """What a deny or ask rule that names it says of a tool that touches no host, command or file."""
        named = (rule for rule in self._rules if rule.tool and rule.covers_tool(tool) and rule.covers_class("read"))
        whole = [rule for rule in named if rule.hosts == "*" and not (rule.command or rule.path)]
        found = (rule for action in ("deny", "ask") for rule in whole if rule.action == action)
        return next((PolicyRuling(rule.action, "rule", f'the rule "{rule}"') for rule in found), None)

    def judge_probe(
        self, host: str, command: str, *, sudo: bool = False, tool: str = "", internal: Iterable[str] = ()
    ) -> Assessment:
        """One of getssh's own commands, which may run only if it is a read."""
        return self.judge(Plan(None, (host,), commands={"command": command}, sudo=sudo), tool, internal=internal)

    def denial(
        self, hosts: Sequence[str], *, command: str = "", path: str = "", sudo: bool = False, tool: str = ""
    ) -> str | None:
        """The deny rule, in words, that binds a command of the user's own or a fixed read."""
        if not any(rule.action == "deny" for rule in self._rules):
            return None
        commands = {} if path and not command else {"command": command}
        plan = Plan(None, tuple(hosts), commands=commands, paths=(path,) if path else (), sudo=sudo)
        return self.judge(plan, tool).denial or None

    def deny_rules(self, hosts: Sequence[str]) -> list[Rule]:
        """Those that bind any of the hosts."""
        return self._on_any([rule for rule in self._rules if rule.action == "deny"], hosts)

    def _own_hosts(self, plan: Plan[Any]) -> Iterable[str]:
        hosts = (*plan.hosts, *self._session_hosts())
        return (host for host in hosts if host_key(host) not in self._strangers) if self._strangers else hosts

    def _entries(self, restrictions: list[Rule], plan: Plan[Any]) -> list[tuple[list[Rule], Subject]]:
        """For each container, its host's rules on commands, and the runtime's command that enters it."""
        on_commands = [rule for rule in restrictions if rule.command]
        containers = filter(None, map(self._container, plan.hosts if on_commands else ()))
        with_rules = ((self._on_any(on_commands, [inside.host]), inside) for inside in containers)
        return [(rules, entry_into(inside, plan.commands.values())) for rules, inside in with_rules if rules]

    def _on_any(self, rules: list[Rule], hosts: Sequence[str]) -> list[Rule]:
        return [rule for rule in rules if rule.hosts == "*" or any(self._restricts(rule, host) for host in hosts)]

    def _restricts(self, rule: Rule, host: str) -> bool:
        """A container is also bound by its host's rules, and a pod by those of the container that it stands for."""
        names = (host, str(inside), inside.host) if (inside := self._container(host)) else (host,)
        try:
            return any(self._matches(rule.hosts, name) for name in names)
        except DoubtfulList:
            return True

    def _allowances(self, rules: list[Rule], hosts: Sequence[str]) -> tuple[set[tuple[Rule, ...]], list[str]]:
        """Each set of rules that some host has, and why any rule was left out of them."""
        doubts = {}

        def applies(rule: Rule, host: str) -> bool:
            try:
                if rule.hosts == "*":
                    return not self._container(host)
                return bool(host) and self._matches(rule.hosts, host)
            except DoubtfulList as error:
                doubts[rule] = f'the rule "{rule}" is set aside: {error}'
                return False

        return {tuple(rule for rule in rules if applies(rule, host)) for host in hosts or [""]}, list(doubts.values())


def effects(command: str) -> set[str]:
    """Each part of the line that is not a proven read, the same whatever its spacing, quoting and wrappers."""
    analysis = analyse(command)
    found = {shown(each.words) for each in analysis.commands if not each.is_read}
    found |= {f"> {path}" for path in analysis.written}
    if analysis.unresolved:
        found.add(re.sub(r"""\bsudo\s|[\s'"]""", "", command))
    return found


def _both(target: Assessment, source: Assessment, caution: str) -> Assessment:
    """A copy, from what its two ends come to. A caution asks even if all that is left is to say what was found."""
    # A file that was named from a home folder is there again under its full path.
    tails = tuple(effect.words[1:] for effect in source.effects if effect.words.startswith("~/"))
    once = (it for it in source.effects if it.words.startswith("~/") or not it.words.endswith(tails))
    found = worst_first([*target.effects, *once])
    return Assessment(
        risk_of(found),
        "; ".join([target.reason, *([source.reason] if source.effects else [])]),
        tuple(found),
        denial=target.denial or source.denial,
        question=target.question or source.question or caution,
        allowed=target.allowed and source.allowed,
        allowed_but_for_reads=target.allowed_but_for_reads and (source.allowed or source.risk == "read"),
    )


def _effects(plan: Plan[Any], may_contact: Callable[[str], bool]) -> list[Effect]:
    found = [_effect_of_writing(plan), *_permissions(plan)] if plan.writes and plan.paths else []
    found += _effects_of_commands(plan, may_contact)
    if plan.writes and risk_of(found) == "read":
        found.append(Effect("is run as a change on the hosts", "change"))
    if not plan.writes:
        found += filter(None, (files.effect_of_reading(Word(path)) for path in plan.paths))
    if not plan.says_what_it_does and not (plan.only_reads and not plan.hosts):
        unlisted = "does not list what it runs" if plan.hosts else f"sends text to {plan.service or 'another service'}"
        found.append(Effect(unlisted, "unproven"))
    return found


def _effects_of_commands(plan: Plan[Any], may_contact: Callable[[str], bool]) -> list[Effect]:
    """Each once, after the names of the parts that have it, as in `validate, check: runs ./ctl`."""
    parts: dict[tuple[Effect, bool], dict[str, None]] = {}
    for name, line in (*plan.commands.items(), *(("probe", line) for line in plan.probes)):
        for effect in analyse(line).effects_within(may_contact):
            is_clear = name == "command" or (name == "reload" and effect.kind == "change")
            parts.setdefault((effect, is_clear), {})[name] = None
    return [
        effect if is_clear else replace(effect, words=f"{', '.join(names)}: {effect.words}")
        for (effect, is_clear), names in parts.items()
    ]


def _effect_of_writing(plan: Plan[Any]) -> Effect:
    removes = not plan.diffs or any(re.search(r"(?m)^(?:-(?!-- )|[^-+@ \\])", diff) for diff in plan.diffs.values())
    for path in plan.paths:
        if (stake := files.stake_of(path)) and (removes or not files.is_key_list(path)):
            return Effect(brief(f"changes {path}, which {stake}"), "destructive")
    return Effect(brief(f"changes {plan.paths[0]}"), "change")


def _permissions(plan: Plan[Any]) -> list[Effect]:
    """A tool's `mode` and `owner` do what chmod and chown do."""
    given = (("chmod", getattr(plan.arguments, "mode", None)), ("chown", getattr(plan.arguments, "owner", None)))
    commands = ([Word(program), Word(value), Word(plan.paths[-1])] for program, value in given if value)
    return list(filter(None, map(effect_of, commands)))


def _reason(found: list[Effect], subject: Subject, service: str) -> str:
    if not found:
        programs = dict.fromkeys(command.words[0].text for command in subject.commands)
        return f"it only reads: {', '.join([*subject.paths[:1], *programs][:8]) or service or 'nothing is run'}"
    more = [f"and {len(found) - MAX_IN_REASON} more"] if len(found) > MAX_IN_REASON else []
    return "; ".join([*(effect.words for effect in found[:MAX_IN_REASON]), *more])
