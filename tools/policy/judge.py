"""Applies the user's rules to a step. Every session loads this module, so the parser is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from tools.hosts.containers import Container, container_of
from tools.hosts.exclusions import DoubtfulList
from tools.hosts.names import host_key
from tools.policy.addresses import Internal, names_of
from tools.policy.rules import Rule
from tools.policy.ruling import Assessment, PolicyRuling, decide, literal_rules
from tools.step import Plan

if TYPE_CHECKING:
    from tools.policy.subject import Subject

__all__ = ["PROVEN_READS", "Assessment", "Policy", "PolicyRuling", "decide", "literal_rules"]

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
        from tools.policy.classing import effects_of, of_both_ends, reason_for
        from tools.policy.parsed import risk_of
        from tools.policy.subject import Subject

        if source := plan.source:
            reading = Plan(None, source.hosts, paths=source.paths, sudo=source.sudo)
            return of_both_ends(self.judge(replace(plan, source=None), tool), self.judge(reading, tool), plan.caution)
        named = tuple(internal)
        may_contact = cache(lambda host: self._internal.covers(host, (*named, *self._own_hosts(plan))))
        found = effects_of(plan, may_contact)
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
            "; ".join([reason_for(found, subject, plan.service), *doubts]),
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
        from tools.policy.subject import entry_into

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
