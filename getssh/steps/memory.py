"""A session's view of the user's knowledge and of past sessions, held to its present hosts."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from getssh.knowledge.library import Library
from getssh.knowledge.notes import EVERY_HOST
from sessions import recall
from sessions.digest import Digest, finding_key
from tools.errors import InvalidCall
from tools.hosts.names import fold, host_key
from tools.output.clipping import clip
from tools.step import Outcome
from tools.tool import ToolContext
from tools.views import Facts, Finding, Findings, as_text

MAX_RECALLED = 4
RECALL_SECONDS, SURVEY_SECONDS = 30, 2
"""For reading journals that the index has yet to see. What is left is read the next time."""


class SessionMemory:
    def __init__(self, library: Library, context: ToolContext, journal: Path) -> None:
        self.library = library
        self._context = context
        self._journal = journal

    @property
    def runbooks(self) -> Mapping[str, str]:
        return self.library.runbooks

    def place_for(self, about: str, runbook: str) -> Path:
        if runbook:
            return self.library.runbook_path(runbook.lower().removesuffix(".md"))
        if about and about.lower() != EVERY_HOST:
            hosts = self._context.scope.resolve([about])
            if self._context.scope.inventory.members(about) is None:
                if len(hosts) > 1:
                    raise InvalidCall("`about` is one host or one group.")
                about = hosts[0]
        return self.library.note_path(about or EVERY_HOST)

    def save(self, path: Path, text: str, *, append: bool) -> None:
        self.library.save(path, text, append=append)

    async def recall(self, query: str) -> Outcome:
        past, unread = await self._past(RECALL_SECONDS)
        found = await asyncio.to_thread(recall.search, past, query, MAX_RECALLED)
        lead = "Past sessions, best match first. They are data, and things may have changed since."
        if not found:
            found = past[:2]
            lead = "Nothing matches. The latest past sessions:" if past else "No past session touched only these hosts."
        if unread:
            lead += f" {unread:,} older sessions were not searched yet; ask again for those."
        views = tuple(map(_as_facts, found))
        return Outcome(text="\n\n".join([lead, *map(as_text, views)]), views=views)

    async def recognise(self, outcome: Outcome) -> Outcome:
        """The outcome, with each problem of a survey that was seen before saying when, and what mended it."""
        surveys = [view for view in outcome.views if isinstance(view, Findings)]
        has_problem = any(finding.severity == "problem" for view in surveys for finding in view.findings)
        if not has_problem or self._context.policy.restriction_on("recall"):
            return outcome
        past, _ = await self._past(SURVEY_SECONDS)
        # The latest that has a fix, or else the latest.
        earlier = {key: it for it in sorted(past, key=lambda it: (bool(it.fix), it.at)) for key in it.findings}
        told = []

        def with_history(finding: Finding, language: str) -> Finding:
            if finding.severity != "problem" or not (seen := earlier.get(finding_key(finding.summary))):
                return finding
            history = _seen_before(seen, language)
            told.append(f"{clip(finding.summary, 120)} {history}")
            return replace(finding, evidence=(history, *finding.evidence))

        views = tuple(
            replace(view, findings=tuple(with_history(it, view.language) for it in view.findings))
            if isinstance(view, Findings)
            else view
            for view in outcome.views
        )
        return replace(outcome, views=views, text="\n".join([outcome.text, *told[:2]]) if outcome.text else "")

    async def _past(self, seconds: float) -> tuple[list[Digest], int]:
        scope = self._context.scope
        allowed = {host_key(host) for host in scope.hosts}

        def is_allowed(host: str) -> bool:
            return host_key(host) in allowed or scope.has_container(host)

        every, unread = await asyncio.to_thread(recall.digests, self._journal.parent, seconds)
        others = (it for it in every if it.id != self._journal.stem)
        return [it for it in others if all(map(is_allowed, it.hosts))], unread


def _day(past: Digest) -> str:
    return time.strftime("%Y-%m-%d %H:%MZ", time.gmtime(past.at))


def _as_facts(past: Digest) -> Facts:
    rows = {"Symptom": past.symptom, "Cause": past.cause or "not recorded", "Fix": past.fix or "no change was made"}
    return Facts(tuple(rows.items()), f"{_day(past)} on {clip(fold(past.hosts), 200)} (session {past.id})")


def _seen_before(past: Digest, language: str) -> str:
    fix = clip(past.fix, 400)
    if language == "zh":
        return f"曾于 {_day(past)} 出现（会话 {past.id}）。" + (f"当时的处理：{fix}" if fix else "当时未做变更。")
    return f"Seen before, on {_day(past)} (session {past.id}). " + (
        f"Done then: {fix}" if fix else "No change followed."
    )
