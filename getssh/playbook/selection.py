"""Which of a session's changes a playbook replays, and why it leaves out the others."""

import re
from typing import Any, NamedTuple

from getssh.errors import UsageError
from getssh.terminal_text import one_line
from sessions.records import Proposal
from sessions.reports.story import Story
from sessions.reports.timeline import Timeline, TimelineStep
from tools.files.standing import MAX_REPLAYED, UPLOAD
from tools.hosts.names import LOCAL

REPLAYED = ("run", "rollout", "edit_file", "write_file", "copy")
_SUBJECT_CHARACTERS = 100
_NUMBERS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class Change(NamedTuple):
    """A step that can be replayed, and the hosts on which it succeeded and was not undone, in their order."""

    step: TimelineStep
    proposal: Proposal
    hosts: list[str]

    def uploads(self) -> dict[str, dict[str, Any]]:
        """Of a copy: what went to each host."""
        return {mark.host: mark.data for mark in self.step.state.marks if mark.kind == UPLOAD}


class Selection:
    """The changes for a playbook: by default, those that are known to change something."""

    def __init__(self, timeline: Timeline, steps: str = "") -> None:
        """`steps` is `all`, or numbers as in the report, such as `2,5-7`. Raises `UsageError`."""
        self.timeline = timeline
        story = Story(timeline)
        self.candidates: list[Change] = []
        reasons: dict[TimelineStep, str] = {}
        for step in sorted([*story.fixes, *story.unproven], key=lambda step: step.number):
            assert step.proposal
            if step.tool not in REPLAYED:
                reasons[step] = "since a playbook has no task for it"
            elif step.proposal.arguments.get("stdin_bytes"):  # `tee FILE` with no input would empty the file
                reasons[step] = "since its input was not kept"
            elif step.tool == "copy" and step.proposal.hosts == (LOCAL,):
                reasons[step] = "since it only brought files to this machine"
            else:
                standing = set(story.stands(step))
                change = Change(step, step.proposal, [host for host in step.proposal.hosts if host in standing])
                if step.tool == "copy" and not all(map(change.uploads().get, change.hosts)):
                    reasons[step] = f"since it copied nothing, or more than {MAX_REPLAYED} files"
                else:
                    self.candidates.append(change)

        known = {change.step.number for change in self.candidates if change.step.is_known_change}
        wanted = self._chosen(steps) if steps.strip() else known
        self.changes = [change for change in self.candidates if change.step.number in wanted]
        self.passed_over = [change.step for change in self.candidates if change.step.number not in wanted]
        why = "as it was not chosen" if steps.strip() else "since it is not known to change anything"
        reasons |= dict.fromkeys(self.passed_over, why)
        self.left_out = [
            f"Left out, {reasons[step]}: step {step.number}, {subject(step)}"
            for step in timeline.steps
            if step in reasons
        ]
        self.left_out += [f"Left out where its outcome is unknown: step {step.number}" for step in timeline.unknowns]

    def _chosen(self, steps: str) -> set[int]:
        numbers = [change.step.number for change in self.candidates]
        if steps.strip().lower() == "all":
            return set(numbers)
        chosen: set[int] = set()
        for word in re.split(r"[,\s]+", steps.strip(", \t")):
            if not (span := _NUMBERS.fullmatch(word)):
                raise UsageError(f"{one_line(word)!r} is not a step's number. Give numbers, such as 2,5-7, or all.")
            if not (found := {number for number in numbers if int(span[1]) <= number <= int(span[2] or span[1])}):
                choices = f"These can: {', '.join(map(str, numbers))}." if numbers else "No step of this session can."
                raise UsageError(f"Step {word} is not a change that stands and can be replayed. {choices}")
            chosen |= found
        return chosen


def subject(step: TimelineStep) -> str:
    text = one_line(step.subject)
    return text if len(text) <= _SUBJECT_CHARACTERS else f"{text[: _SUBJECT_CHARACTERS - 1]}…"
