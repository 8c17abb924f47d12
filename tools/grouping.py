"""A step's results as one text: like hosts once, and the odd ones as a difference from the majority."""

import difflib
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tools.base import STATUSES, HostResult
from tools.clipping import clip, end_line, size
from tools.host_names import fold

OWN_NAME = "<host>"
_LEAST_SHARE = 160
"""Below this many bytes an output says nothing, so fewer groups are shown instead."""
_MAX_DIFF_LINES = 1000
"""difflib is quadratic at worst."""


@dataclass(frozen=True, slots=True)
class _Section:
    results: list[HostResult]
    heading: str
    body: str


def without_own_name(text: str, host: str) -> str:
    """Replace the host's name, in full or up to its first dot, wherever it stands as a word."""
    name = host.rpartition("@")[2]
    short = name.partition(".")[0]
    for spelling in (name,) if short == name or short.isdigit() else (name, short):
        if spelling and spelling in text:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", OWN_NAME, text)
    return text


def report(results: Sequence[HostResult], budget: int, step_id: str = "") -> str:
    """At most `budget` bytes, failures first. With `step_id`, says how to read whatever was cut."""
    sections = _sections(_groups(results))
    summary = f"{len(results)} hosts: {_tally(results)}\n" if len(results) > 1 else ""
    whole = summary + "".join(section.heading + section.body for section in sections)
    hint = f'Cut short. For the rest: read_output(step="{step_id}", host=...)\n' if step_id else ""
    if size(whole) + size(hint) <= budget:
        return (whole + (hint if " bytes left out ...]\n" in whole else "")).rstrip("\n")
    return (summary + _share_out(sections, budget - size(summary) - size(hint)) + hint).rstrip("\n")


def _tally(results: Sequence[HostResult]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])


def _likenesses(result: HostResult) -> tuple[Hashable, Hashable]:
    """What a host may share with others: its result with its own name ignored, and its result to the letter.

    Both count, because `primary=db1` on every host would otherwise single out db1.
    """
    nameless, _, exact = result.digest.partition(":")
    outcome = (result.status, result.exit, without_own_name(result.note, result.host))
    return (
        ("nameless", outcome, nameless or without_own_name(result.output, result.host)),
        ("exact", outcome, exact or nameless or result.output),
    )


def _groups(results: Sequence[HostResult]) -> list[list[HostResult]]:
    likenesses = [_likenesses(result) for result in results]
    counts = Counter(key for keys in likenesses for key in keys)
    groups: dict[Hashable, list[HostResult]] = {}
    for result, keys in zip(results, likenesses, strict=True):
        groups.setdefault(max(keys, key=counts.__getitem__), []).append(result)
    return sorted(groups.values(), key=lambda group: (STATUSES.index(group[0].status), -len(group)))


def _common(group: list[HostResult], texts: list[str]) -> str:
    return end_line(texts[0] if len(set(texts)) == 1 else without_own_name(texts[0], group[0].host))


def _output(group: list[HostResult]) -> str:
    return _common(group, [result.output for result in group])


def _sections(groups: list[list[HostResult]]) -> list[_Section]:
    majority = max(groups, key=len, default=[])
    usual = _output(majority) if len(majority) > 1 else ""
    sections = []
    for group in groups:
        first, output = group[0], _output(group)
        heading = f"== {_names(group)}: {first.status}" + (f", exit {first.exit}" if first.exit is not None else "")
        if usual and output and group is not majority:
            remark, output = _against_majority(first, output, majority[0], usual)
            heading += remark
        note = _common(group, [result.note for result in group])
        body = (f"[getssh] {note}" if note else "") + output
        sections.append(_Section(group, heading + ("\n" if body or first.exit is None else ", no output\n"), body))
    return sections


def _against_majority(odd: HostResult, output: str, typical: HostResult, usual: str) -> tuple[str, str]:
    """A remark for the heading, and the shorter way to show the output."""
    comparable = without_own_name(output, odd.host) if OWN_NAME in usual else output
    if comparable != usual:
        difference = _difference(usual, comparable)
        if difference and size(difference) < size(output):
            return " (as a difference: - the majority, + here)", difference
    elif (odd.status, odd.exit, odd.note) == (typical.status, typical.exit, typical.note):
        return " (differs from the majority only in masked or omitted text)", output
    elif output.count("\n") > 3:
        return "", "[getssh] The output reads the same as the majority's.\n"
    return "", output


def _names(results: Sequence[HostResult], room: int = 400) -> str:
    names = fold([result.host for result in results])
    if len(names) > room:
        names = names[:room].rpartition(",")[0] + ",..."
    return names if len(results) == 1 else f"{names} ({len(results)} hosts)"


def _difference(usual: str, odd: str) -> str:
    before, after = usual.split("\n"), odd.split("\n")
    if max(len(before), len(after)) > _MAX_DIFF_LINES:
        return ""
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return "".join(line + "\n" for line in lines if not line.startswith("@@"))


def _share_out(sections: list[_Section], room: int) -> str:
    """Give each section an equal share, of which the short ones leave the rest to the long."""
    shown = _those_that_fit(sections, room)
    rest = ""
    if len(shown) < len(sections):
        shown = _those_that_fit(sections, room - 400)
        hidden = [result for section in sections[len(shown) :] for result in section.results]
        rest = f"== Not shown: {_names(hidden, 200)}: {_tally(hidden)}\n"
    room -= size(rest) + sum(size(section.heading) for section in shown)
    bodies = {}
    for done, index in enumerate(sorted(range(len(shown)), key=lambda index: size(shown[index].body))):
        bodies[index] = clip(shown[index].body, room // (len(shown) - done))
        room -= size(bodies[index])
    return "".join(section.heading + bodies[index] for index, section in enumerate(shown)) + rest


def _those_that_fit(sections: list[_Section], room: int) -> list[_Section]:
    for count, section in enumerate(sections):
        room -= size(section.heading) + min(size(section.body), _LEAST_SHARE)
        if room < 0:
            return sections[: max(count, 1)]
    return sections
