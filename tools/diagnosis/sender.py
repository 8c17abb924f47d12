"""The one place that sends probes. Each must be proven a read, and no rule may deny it or a path that it names."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

from tools.diagnosis.host import Host
from tools.diagnosis.logs.reducer import reducer
from tools.diagnosis.probes import Answer, Gap, Probe
from tools.policy.files import is_secret
from tools.policy.judge import Policy
from tools.policy.rules import Rule
from tools.shell.command import Command, NotRun
from tools.step import Plan
from tools.tool import ToolContext

TOOL = "survey"
ROUND_SECONDS = 40
"""Ends a round in which a probe cannot be killed, as on a hung disk."""
ROUND_BYTES = 4 << 20
MAX_SCRIPT_BYTES = 100_000
_SECRET = "is a well-known secret file"
_GAPS: dict[int, Gap] = {113: "moved", 127: "missing", 137: "timeout"}


@cache
def log_reducer() -> str:
    return reducer(most=80, longest=1500)


@cache
def _runner() -> str:
    lines = map(str.strip, resources.files(__package__).joinpath("round.sh").read_text(encoding="utf-8").splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


class Gate:
    """Judges probes for all the hosts that one set of deny rules binds. Like hosts ask for like probes."""

    def __init__(self, policy: Policy, host: str, *, sudo: bool) -> None:
        self._policy, self._host, self._sudo = policy, host, sudo
        self._has_path_rules = any(rule.path for rule in policy.deny_rules([host]))
        self.admit = cache(self._admit)
        self._path_refusal = cache(self._why_not_path)

    def _admit(self, probe: Probe, permitted: frozenset[str]) -> tuple[str, Answer]:
        """The arguments of `gs_probe` after its number, if it may run at all, and the gap that refusals leave."""
        spec = probe.spec
        listed = spec.opens or spec.examines
        refusals = {path: self._path_refusal(path, bool(spec.opens)) for path in probe.values(listed)}
        paths = tuple(path for path, refusal in refusals.items() if not refusal)
        denial = next((why for why in refusals.values() if why and not why.endswith(_SECRET)), "")
        left_out = denial or next(filter(None, refusals.values()), "")
        fixed = (self._path_refusal(path, False) for path in spec.files)
        if refusal := next(filter(None, fixed), "" if paths else left_out):
            return "", _withheld(refusal)
        command = probe.command(**({listed: paths} if listed else {}))
        for part in (command, log_reducer()) if spec.reduced else (command,):
            judged = self._policy.judge_probe(self._host, part, sudo=self._sudo, tool=TOOL, internal=permitted)
            if judged.denial:
                return "", Answer(gap="denied", why=judged.denial)
            if judged.risk != "read":
                strangers = ", ".join(set(probe.values(spec.contacts)) - permitted)
                return "", Answer(gap="stranger" if strangers else "unproven", why=strangers or judged.reason)
        line = f'{{ {command}\n}} | eval "$gs_reducer"' if spec.reduced else command
        words = [str(spec.seconds), str(spec.limit), spec.needs, line, *(paths if spec.opens else ())]
        return shlex.join(words), _withheld(left_out)

    def sift(self, probe: Probe, answer: Answer) -> Answer:
        """A listing may come upon a denied path, or a link may lead to one. What it says of that is dropped."""
        if not (probe.spec.examines and self._has_path_rules):
            return answer
        named = ((line, re.findall(r"(?<![^\s|])/.*?(?= -> |$)", line)) for line in answer.lines)
        judged = [
            (line, next(filter(None, (self._path_refusal(it, False) for it in paths)), "")) for line, paths in named
        ]
        if probe.spec.follows and (refusal := next((why for _, why in judged if why), "")):
            return Answer(gap="denied", why=refusal)
        return replace(answer, lines=tuple(line for line, why in judged if not why))

    def _why_not_path(self, path: str, opens: bool) -> str:
        if not path.startswith("/"):
            return f"{path} is not a full path"
        if opens and is_secret(path):
            return f"{path} {_SECRET}"
        return self._policy.denial([self._host], path=path, sudo=self._sudo, tool=TOOL) or ""


def _withheld(why: str) -> Answer:
    return Answer(gap="secret" if why.endswith(_SECRET) else "denied" if why else "", why=why)


class Sender:
    def __init__(self, context: ToolContext, plan: Plan[Any]) -> None:
        self._context, self._plan = context, plan
        self._gates: dict[tuple[tuple[Rule, ...], bool], Gate] = {}

    async def send(self, host: Host, probes: Sequence[Probe]) -> dict[Probe, Answer]:
        """Raises `NotRun` if the host runs nothing at all."""
        answers = await self._send(host, [it for it in probes if not it.spec.outside], host.name, self._plan)
        for probe in (it for it in probes if it.spec.outside):
            answers[probe] = await self._send_outside(host, probe)
        return answers

    async def _send_outside(self, host: Host, probe: Probe) -> Answer:
        if not (container := self._context.shell.containers.seen(host.name)):
            return Answer(gap="refused", why="its runtime")
        asked = replace(probe, arguments=(("logs", tuple(container.log_words())),))
        plan = replace(self._plan, sudo=container.sudo, sudo_user=None)
        try:
            return (await self._send(host, [asked], container.host, plan))[asked]
        except NotRun as error:
            return Answer(gap="refused", why=error.note)

    async def _send(self, host: Host, probes: Sequence[Probe], where: str, plan: Plan[Any]) -> dict[Probe, Answer]:
        gate = self._gate(where, sudo=plan.sudo)
        answers: dict[Probe, Answer] = {}
        calls: dict[Probe, str] = {}
        room = MAX_SCRIPT_BYTES - len(_runner()) - len(log_reducer())
        # Those that may block start first, in the background.
        for probe in sorted(probes, key=lambda it: not it.spec.waits):
            call, refused = gate.admit(probe, frozenset(host.contacts.intersection(probe.values(probe.spec.contacts))))
            if not call or (room := room - len(call.encode())) < 0:
                answers[probe] = Answer(gap="cut") if call else refused
                continue
            if refused.gap:
                host.gaps[probe.name, refused.gap] = refused.why
            calls[probe] = f"gs_probe {len(calls)} {call}{' &' if probe.spec.waits else ''}\n"
        if not calls:
            return answers
        reducing = shlex.quote(log_reducer()) if any(probe.spec.reduced for probe in calls) else ""
        script = f"gs_reducer={reducing}\n{_runner()}{{\n{''.join(calls.values())}wait\n}} | cat"
        command = Command.of(plan, script, ROUND_SECONDS, purpose="survey the host")
        result = await self._context.shell.script(where, command, limit=ROUND_BYTES)
        if not result.stdout and result.status != "ok":
            raise NotRun(result.status, result.note or result.stderr.decode(errors="replace").strip())
        printed = parse_round(result.stdout.decode(errors="replace"), len(calls))
        return answers | {probe: gate.sift(probe, answer) for probe, answer in zip(calls, printed, strict=True)}

    def _gate(self, host: str, *, sudo: bool) -> Gate:
        key = tuple(self._context.policy.deny_rules([host])), sudo
        if key not in self._gates:
            self._gates[key] = Gate(self._context.policy, host, sudo=sudo)
        return self._gates[key]


def parse_round(output: str, count: int) -> list[Answer]:
    """A probe's lines end with its exit status and a full stop, or with a plus if it printed too much."""
    lines: dict[str, list[str]] = defaultdict(list)
    for line in output.split("\n"):
        number, _, text = line.partition(" ")
        lines[number].append(text)
    return [_answer(lines[str(n)], "." if f"{n}." in lines else "+" if f"{n}+" in lines else "") for n in range(count)]


def _answer(lines: list[str], end: str) -> Answer:
    if end != "." or not lines or not lines[-1].isdigit():
        return Answer(tuple(lines), gap="cut" if end == "+" else "timeout")
    exit = int(lines[-1])
    said = tuple(line for line in lines[:-1] if exit != 137 or not re.match(r"(.*: +\d+ )?Killed( |$)", line))
    return Answer(said, gap=_GAPS[exit]) if exit in _GAPS else Answer(said, exit)
