"""What a step would do, whatever the rules say of it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tools.policy import files
from tools.policy.analysis import analyse
from tools.policy.effects.meaning import effect_of
from tools.policy.parsed import brief, risk_of, worst_first
from tools.policy.ruling import Assessment
from tools.policy.subject import Subject
from tools.policy.words import Word, shown
from tools.step import Effect, Plan

MAX_IN_REASON = 4


def effects(command: str) -> set[str]:
    """Each part of the line that is not a proven read, the same whatever its spacing, quoting and wrappers."""
    analysis = analyse(command)
    found = {shown(each.words) for each in analysis.commands if not each.is_read}
    found |= {f"> {path}" for path in analysis.written}
    if analysis.unresolved:
        found.add(re.sub(r"""\bsudo\s|[\s'"]""", "", command))
    return found


def of_both_ends(target: Assessment, source: Assessment, caution: str) -> Assessment:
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


def effects_of(plan: Plan[Any], may_contact: Callable[[str], bool]) -> list[Effect]:
    found = [_effect_of_writing(plan), *_permissions(plan)] if plan.writes and plan.paths else []
    found += _effects_of_commands(plan, may_contact)
    if plan.writes and risk_of(found) == "read":
        found.append(Effect("is run as a change on the hosts", "change"))
    if not plan.writes:
        found += filter(None, (files.effect_of_reading(Word(path)) for path in plan.paths))
    if not plan.says_what_it_does and not (plan.only_reads and not plan.hosts):
        unlisted = "does not list what it runs" if plan.hosts else f"sends text to {plan.service or 'another service'}"
        found.append(Effect(unlisted, "unproven"))
    return worst_first(found)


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


def reason_for(found: list[Effect], subject: Subject, service: str) -> str:
    if not found:
        programs = dict.fromkeys(command.words[0].text for command in subject.commands)
        return f"it only reads: {', '.join([*subject.paths[:1], *programs][:8]) or service or 'nothing is run'}"
    more = [f"and {len(found) - MAX_IN_REASON} more"] if len(found) > MAX_IN_REASON else []
    return "; ".join([*(effect.words for effect in found[:MAX_IN_REASON]), *more])
