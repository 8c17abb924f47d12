"""Puts the hosts' findings in order, a cause above its symptoms, and merges those that hosts share."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tools.diagnosis.findings import Found, Happening
from tools.diagnosis.host import Host
from tools.diagnosis.knowledge import table
from tools.views import Severity

_STANDING: dict[Severity, int] = {"problem": 20, "warning": 0, "note": -45}
_ONE_UP: dict[Severity, Severity] = {"note": "warning", "warning": "problem", "problem": "problem"}
_COMMON = re.compile(
    "the|and|for|with|that|this|from|not|are|was|has|have|but|our|all|any|can|get|gives|since|after|some|site|pages?"
    "|errors?|fail.*|servers?|service|var|etc|usr|lib|log|run|www|com"
)
_EDITS = ("file_changed", "folder_changed", "container_made")
_ECHO = 12
"""What a finding loses for each better one of its kind. It loses a third of this for one on its service."""


@dataclass
class Ranked:
    found: Found
    hosts: list[Host]
    """The first is the one whose figures it gives."""
    severity: Severity
    score: float
    after: Happening | None = None


@cache
def _topics() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(words, re.IGNORECASE) for name, words in table("topics").items()}


def _words(text: str) -> set[str]:
    return {
        word.removesuffix("s") for word in re.findall(r"[a-z][a-z\d]{2,}", text.lower()) if not _COMMON.fullmatch(word)
    }


def rank(hosts: Sequence[Host], symptom: str) -> list[Ranked]:
    asked = {name for name, pattern in _topics().items() if pattern.search(symptom)}
    words = _words(symptom)
    live = {topic for host in hosts for found in host.found if found.is_live for topic in found.topics}
    has_problem = any(found.level == "problem" for host in hosts for found in host.found)
    merged: dict[object, Ranked] = {}
    for host in hosts:
        is_blind = bool(symptom) and host.lacks_root
        for found in host.found:
            severity = _severity(found, asked, words, live, has_problem or bool(asked) or is_blind)
            score = found.kind.weight + found.bonus + _STANDING[severity] + _bearing(found, asked, words, live)
            score -= 30 if found.is_old and severity == "note" else 0
            score += 4 if host.name.lower() in symptom.lower() else 0
            _merge(merged, Ranked(found, [host], severity, score, _change_before(found, host)))
    ranked = _without_echoes(sorted(merged.values(), key=lambda it: -it.score))
    return sorted(ranked, key=lambda it: (it.severity == "note", -it.score))


def _without_echoes(ranked: list[Ranked]) -> list[Ranked]:
    """Lowers or drops what better findings have said, so that the first few lines say different things."""
    kept, kinds, services = [], Counter[str](), Counter[str]()
    quoted: dict[str, list[str]] = defaultdict(list)
    blamed: set[tuple[str, float]] = set()
    for each in ranked:
        found, where = each.found, each.hosts[0].name
        quote = str(found.values.get("rule") or found.values.get("message", ""))[-80:]
        if len(quote) > 20 and any(quote in earlier for earlier in quoted[where]):
            if found.kind.match or "rule" in found.values or found.name in ("new_error", "usual_error"):
                continue
            found.values["message"] = "" if "[: {message}]" in found.kind.en[0] else found.values["message"]
        quoted[where] += [str(found.values.get("rule") or found.values.get("message", "")), *found.evidence]
        each.score -= _ECHO * kinds[found.name] + _ECHO / 3 * min(services[found.service], 3)
        kinds[found.name] += 1
        services[found.service] += 1 if found.service else 0
        change = (where, each.after.at) if each.after else None
        each.after = None if change in blamed else each.after
        blamed.update(filter(None, [change]))
        kept.append(each)
    return kept


def _severity(found: Found, asked: set[str], words: set[str], live: set[str], is_in_doubt: bool) -> Severity:
    """A suspect rises if the user's words or a live error are on its first topic."""
    if found.kind.circumstantial and is_in_doubt:
        return "warning"
    if found.kind.suspect or found.can_rise:
        is_named = bool(found.service) and _words(found.service) <= words and bool(_words(found.service))
        if (found.topics[0] in asked | live and not found.is_old) or (is_named and found.level == "note"):
            return _ONE_UP[found.level]
    return found.level


def _bearing(found: Found, asked: set[str], words: set[str], live: set[str]) -> float:
    topics = set(found.topics)
    named = (
        words & _words(" ".join(value for value in found.values.values() if isinstance(value, str))) if words else ()
    )
    return (7 if topics & asked else 0) + (3 if topics & live else 0) + 3 * min(len(named), 2)


def _merge(merged: dict[object, Ranked], new: Ranked) -> None:
    old = merged.setdefault(new.found.identity, new)
    if old is not new:
        best, other = (new, old) if new.score > old.score else (old, new)
        if best.hosts[0] is other.hosts[0]:
            best.found.evidence += other.found.evidence
        best.hosts += [host for host in other.hosts if all(host is not it for it in best.hosts)]
        merged[new.found.identity] = best


def _change_before(found: Found, host: Host) -> Happening | None:
    """The last change to the service before the trouble began, which is the prime suspect."""
    if (
        not found.service
        or found.level == "note"
        or found.kind.line
        or ("when" in found.values and "path" in found.values)
    ):
        return None
    began = (found.at or host.now) + 2
    stem = re.split(r"[-@]", found.service)[0]

    def is_related(change: Happening) -> bool:
        if change.name.startswith("package"):
            return str(change.values["name"]).startswith(stem) or change.name == "package_removed"
        return change.name in _EDITS and change.values["service"] == found.service

    related = [it for it in host.happenings if it.at <= began and is_related(it)]
    # Of the many files in a deploy, the one whose difference is known says most, and then the link that switched to it.
    return max(
        related,
        key=lambda it: it.at + (90 if it.values.get("detail") else 60 if it.values.get("target") else 0),
        default=None,
    )
