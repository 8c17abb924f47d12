"""A survey's result as a view, in the asker's language, and the short form of it that a model is given."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tools.diagnosis.findings import Values
from tools.diagnosis.host import Host
from tools.diagnosis.logs.times import iso
from tools.diagnosis.probes import specs
from tools.diagnosis.ranking import Ranked, rank
from tools.diagnosis.wording import Wording, command, language_of
from tools.hosts.names import fold
from tools.output.clipping import clip, size
from tools.views import Change, Finding, Findings, Unchecked, as_text

MAX_FINDINGS = 40
MAX_NOTES = 5
MAX_CHANGES = 30
MAX_EVIDENCE = 4
_CAUSE = 75
"""A finding of less weight says what fails, and not why."""
_TELLING = ("processes", "units", "journal", "containers", "log_file")
"""The probes whose loss is named first."""


def findings_of(hosts: Sequence[Host], failed: Mapping[str, str], symptom: str, mask: Callable[[str], str]) -> Findings:
    """`failed` says why each host that could not be surveyed could not."""
    wording = Wording(language_of(symptom), mask)
    ranked = rank(hosts, symptom)
    chosen = [it for it in ranked if it.severity != "note"][:MAX_FINDINGS]
    chosen += [it for it in ranked if it.severity == "note"][:MAX_NOTES]
    findings = tuple(_finding(it, wording, is_first=it is chosen[0]) for it in chosen)
    title = _verdict(hosts, failed, chosen, wording)
    return Findings(findings, _changes(hosts, wording), _unchecked(hosts, failed, wording), title, wording.language)


def _verdict(hosts: Sequence[Host], failed: Mapping[str, str], chosen: Sequence[Ranked], wording: Wording) -> str:
    """What was not seen comes before any word that all is well."""
    if troubled := dict.fromkeys(host.name for it in chosen if it.severity == "problem" for host in it.hosts):
        return wording.say("verdict_problems", {"where": fold(troubled)})
    if not hosts:
        return wording.say("verdict_no_host", {})
    rest = "warnings" if any(it.severity == "warning" for it in chosen) else "nothing"
    if failed:
        lack = wording.say("verdict_lacks_host", {"where": fold(failed)})
    elif not (lack := _lack(hosts, wording)):
        return wording.say(f"verdict_{rest}", {"where": fold(host.name for host in hosts)})
    return f"{lack} {wording.say(f'verdict_rest_{rest}', {})}"


def _lack(hosts: Sequence[Host], wording: Wording) -> str:
    closed = [host for host in hosts if host.lacks_root]

    def missed(host: Host) -> list[str]:
        """A file of passwords is never read, and shows no fault."""
        return [probe for probe, gap in host.gaps if (gap == "needs_root" if closed else gap != "secret")]

    lacking = closed or [host for host in hosts if missed(host) or host.broken or host.system != "Linux"]
    probes = {probe for host in lacking for probe in missed(host)}
    is_chinese = wording.language == "zh"
    things = [wording.say("gap_system", {}) for host in lacking if host.system != "Linux"]
    things += [specs()[name].what[is_chinese] for name in sorted(probes, key=lambda it: (it not in _TELLING, it))]
    things += [wording.say("gap_broken", {}) for host in lacking if host.broken]
    things = list(dict.fromkeys(things))
    values: Values = {"where": fold(host.name for host in lacking), "more": len(things[2:])}
    values["what"] = ("、" if is_chinese else ", ").join(things[:2])
    return wording.say("verdict_lacks_root" if closed else "verdict_lacks_reads", values) if lacking else ""


def _finding(ranked: Ranked, wording: Wording, *, is_first: bool) -> Finding:
    found, now = ranked.found, ranked.hosts[0].now
    sentences = [wording.say(it.name, it.values, now) for it in (found, *found.sequels)]
    if ranked.after:
        change = wording.say(ranked.after.name, ranked.after.values, now)
        sentences.append(wording.say("after_change", {"when": ranked.after.at, "change": change}, now))
    is_unexplained = found.kind.weight < _CAUSE and not found.values.get("message") and ranked.severity == "problem"
    if is_first and is_unexplained and ranked.hosts[0].lacks_root:
        sentences.append(wording.say("root_would_tell" if ranked.hosts[0].has_sudo else "root_login_would_tell", {}))
    stop = "。" if wording.language == "zh" else "."
    ended = [it if it.endswith((".", "。")) or it is sentences[-1] else it.rstrip(":") + stop for it in sentences]
    summary = " ".join(ended)
    quoted = list(dict.fromkeys(map(wording.quote, found.evidence)))
    evidence = [line for line in quoted if line not in summary] or (quoted if ranked.severity != "note" else [])
    names = tuple(sorted(host.name for host in ranked.hosts))
    source = f"{ranked.hosts[0].name}: " if len(names) > 1 else ""
    return Finding(
        names,
        fold(names),
        ranked.severity,
        summary,
        tuple(source + line for line in evidence[:MAX_EVIDENCE]),
        wording.say(found.name, found.values, now, part=1),
        found.shown_by or command(found.kind.see, found.values),
        inferred=found.kind.inferred,
    )


def _changes(hosts: Sequence[Host], wording: Wording) -> tuple[Change, ...]:
    """The same change on several hosts is one entry, at its earliest time."""
    seen: dict[tuple[object, ...], dict[str, float]] = defaultdict(dict)
    for host in hosts:
        for it in host.happenings:
            seen[it.name, *it.values.items()][host.name] = it.at
    latest = sorted(seen.items(), key=lambda entry: min(entry[1].values()))[-MAX_CHANGES:]
    return tuple(
        Change(tuple(at), fold(at), iso(min(at.values())), wording.say(str(name), dict(values)))  # type: ignore[arg-type]
        for (name, *values), at in latest
    )


def _unchecked(hosts: Sequence[Host], failed: Mapping[str, str], wording: Wording) -> tuple[Unchecked, ...]:
    where: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(name: str, kind: str, detail: str) -> None:
        what, why = (wording.say(kind, {"detail": detail}, part=part) for part in (0, 1))
        where[what, why].append(name)

    for name, why in failed.items():
        add(name, "gap_host", why)
    for host in hosts:
        if host.system != "Linux":
            add(host.name, "gap_system", host.system)
        if host.broken:
            add(host.name, "gap_broken", ", ".join(sorted(set(host.broken))))
        by_reason: dict[str, dict[str, None]] = defaultdict(dict)
        for (probe, gap), detail in sorted(host.gaps.items()):
            kind = "gap_needs_root_login" if gap == "needs_root" and not host.has_sudo else f"gap_{gap}"
            by_reason[wording.say(kind, {"detail": detail})][specs()[probe].what[wording.language == "zh"]] = None
        for why, things in by_reason.items():
            where["、".join(things) if wording.language == "zh" else ", ".join(things), why].append(host.name)
    return tuple(Unchecked(tuple(names), fold(names), *entry) for entry, names in where.items())


def brief(view: Findings, budget: int, rest: str) -> str:
    """As much as fits in `budget` bytes, the best first. `rest` says where all of it is."""
    if size(whole := as_text(view)) <= budget:
        return whole
    footer = f"\n[Shortened. All {len(view.findings)} findings and {len(view.changes)} changes: {rest}]"
    for count in (12, 8, 6, 4, 3, 2, 1):
        bare = (replace(it, evidence=(), command="", next="") for it in view.findings[2:count])
        detailed = (replace(it, evidence=it.evidence[:2]) for it in view.findings[: min(count, 2)])
        shorter = replace(view, findings=(*detailed, *bare), changes=view.changes[-count // 2 :])
        text = as_text(replace(shorter, unchecked=view.unchecked[: max(count, 3)]))
        if size(text + footer) <= budget:
            break
    return clip(text, budget - size(footer)) + footer
