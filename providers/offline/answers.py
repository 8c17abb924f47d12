"""What a step came to, as a short answer in Markdown: as short for 200 hosts as for five."""

from collections.abc import Iterator, Sequence

from providers.offline.question import Plain
from providers.offline.surroundings import Found, HostAnswer, Step
from providers.offline.wording import block, code, prose, say

_LISTED = 5
_PATTERNS = 10
_EVIDENCE_LINES = 6
_OUTPUT_LINES = 40


def survey_answer(step: Step, chinese: bool, *, last: Step) -> Iterator[str]:
    """The survey has ranked and worded its findings. `last` is that step, or a later survey that gave nothing."""
    yield from survey_lead(step, chinese)
    if cause := _cause(step):
        yield from _grounds(cause, chinese)
    yield from _section("changes", [prose(change) for change in step.changes[::-1][:3]], chinese)
    # A host that could not be surveyed is among these.
    yield from _section("unchecked", [prose(line) for line in step.unchecked], chinese)
    if last is not step and (noted := [_trouble(answer) for answer in last.answers if answer.note]):
        yield say("second failed", chinese, noted[0])
    elif needs_sudo(step):
        yield say("sudo", chinese)


def needs_sudo(step: Step) -> bool:
    return not step.sudo and any("sudo" in line.rpartition(": ")[2] for line in step.unchecked)


def cause_needs_sudo(step: Step) -> bool:
    """Whether the survey found no cause, or says of the likeliest that only sudo would show why."""
    cause = _cause(step)
    return needs_sudo(step) and (not cause or "sudo" in cause.summary)


def _cause(step: Step) -> Found | None:
    return next((found for found in step.findings[:1] if found.severity == "problem"), None)


def survey_lead(step: Step, chinese: bool) -> Iterator[str]:
    cause = _cause(step)
    others = [found for found in step.findings if found.severity != "note" and found is not cause]
    if cause:
        yield say("cause", chinese, code(cause.where), _inferred(cause, chinese), prose(cause.summary))
    else:
        yield prose(step.title)
    lines = [f"{code(found.where)}{_inferred(found, chinese)}: {prose(found.summary)}" for found in others]
    yield from _section("also" if cause else "worth a look", lines, chinese)


def _grounds(cause: Found, chinese: bool) -> Iterator[str]:
    if cause.evidence:
        yield say("evidence", chinese)
        yield block("\n".join(cause.evidence[:_EVIDENCE_LINES]))
    if cause.command:
        yield say("see", chinese, code(cause.command))
    if cause.next:
        yield say("next", chinese, prose(cause.next))


def logs_answer(step: Step, chinese: bool) -> Iterator[str]:
    yield prose(step.title)
    many = len({found.where for found in step.findings}) > 1
    lines = [code(found.summary) + (f" {code(found.where)}" if many else "") for found in step.findings]
    yield _bullets(lines, chinese, _PATTERNS)
    if step.findings and step.findings[0].severity != "note":
        yield block("\n".join(step.findings[0].evidence))
    yield _bullets([_trouble(answer) for answer in step.answers if answer.note], chinese)


def plain_answer(step: Step, plain: Plain, chinese: bool) -> Iterator[str]:
    title = say("edited", chinese) if step.edited else plain.title[chinese]
    nothing = plain.nothing[chinese] if plain.nothing and not step.edited else say("no output", chinese)
    for answer in step.answers[:_PATTERNS]:
        heading, lines = f"**{title}**, {code(answer.where)}", answer.output.strip("\n").splitlines()
        if answer.status != "ok":
            heading = f"**{title}**, {_trouble(answer)}"
        elif len(lines) <= 1:
            yield f"{heading}: {code(lines[0].strip()) if lines else nothing}"
            continue
        yield heading
        if lines:
            yield block("\n".join(lines[:_OUTPUT_LINES]))
        if len(lines) > _OUTPUT_LINES:
            yield say("more", chinese, len(lines) - _OUTPUT_LINES)
    if len(step.answers) > _PATTERNS:
        yield say("more", chinese, len(step.answers) - _PATTERNS)


def no_answer(step: Step, chinese: bool) -> Iterator[str]:
    if not step.status:
        yield say("running", chinese)
        return
    noted = [_trouble(answer) for answer in step.answers if answer.note]
    yield say("not done", chinese, noted[0] if noted else prose(step.report[:500] or step.status))
    yield _bullets(noted[1:], chinese)
    if step.status == "denied" and not noted and not step.by_rule:
        yield say("allow", chinese)


def _trouble(answer: HostAnswer) -> str:
    status = "" if answer.status == "ok" else f" ({answer.status.replace('_', ' ')})"
    return f"{code(answer.where)}{status}" + (f": {prose(answer.note[:300])}" if answer.note else "")


def _inferred(found: Found, chinese: bool) -> str:
    return say("inferred", chinese) if found.inferred else ""


def _section(heading: str, lines: Sequence[str], chinese: bool) -> list[str]:
    return [say(heading, chinese), _bullets(lines, chinese)] if lines else []


def _bullets(lines: Sequence[str], chinese: bool, most: int = _LISTED) -> str:
    more = [say("more", chinese, len(lines) - most)] if len(lines) > most else []
    return "\n".join(f"- {line}" for line in [*lines[:most], *more])
