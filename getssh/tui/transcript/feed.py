"""Turns records and passing events into the transcript's entries, for a live screen and a resumed one alike."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

from getssh.steps.events import Event, LiveViews, Notice, Output, Progress
from getssh.tui.transcript import markdown_chunks
from getssh.tui.transcript.entries import Note, PromptEntry, Thought, cost_entry, sources_entry
from getssh.tui.transcript.markdown_chunks import MarkdownChunk
from getssh.tui.transcript.step import StepEntry, undecided_step
from getssh.tui.widgets.line_view import Entry
from providers.base import Delta
from providers.blocks import ServerTool, ToolCall
from sessions import records
from sessions.records import Proposal

STEPS_KEPT_DRAWN = 10


class Feed:
    """The entries of one session, in order."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.steps: dict[str, StepEntry] = {}
        self.thinking_unfolded = False
        self._calls: dict[str, ToolCall] = {}
        self._turn: list[records.Record] = []  # the requests of this turn, for its cost
        self._unpainted: dict[str, list[str]] = {"text": [], "thinking": []}
        self._streamed: list[Entry] = []  # of the reply that is arriving; its record replaces them
        self._streamed_from = 0
        self._splitter: markdown_chunks.Splitter | None = None
        self._thought: Thought | None = None
        self._thinking_since = 0.0
        self._unfinished: dict[str, StepEntry] = {}
        self._finished: deque[StepEntry] = deque()
        self._second = 0

    def add(self, event: Event) -> None:
        match event:
            case Delta():
                self._unpainted[event.kind].append(event.text)
            case Output() | Progress() | LiveViews() | records.Deferred(cause="job"):
                self._follow_step(event)
            case records.Prompt():
                self._turn = self._turn if event.steering else []
                self.entries.append(PromptEntry(event))
            case records.Replied():
                self._add_reply(event)
            case records.Interrupted():
                self._replace_streamed(event.thinking, None, event.text)
            case records.Decision():
                self._add_step(StepEntry(event.step, event))
            case records.Result():
                self._add_result(event)
            case records.Failure():
                self.entries.append(
                    Note(event.message, *(("yellow", "■") if event.code == "cancelled" else ("red", "✗")))
                )
                self._add_cost()
            case records.Spent():
                self._turn.append(event)
            case _:
                self.entries += _remark(event)

    def paint(self) -> bool:
        """Take in the deltas that arrived since the last call. True if time alone changes the screen."""
        thinking, text = ("".join(self._unpainted[kind]) for kind in ("thinking", "text"))
        self._unpainted = {"text": [], "thinking": []}
        if thinking and self._thought is None:
            self._thought, self._thinking_since = Thought("", 0, self.thinking_unfolded), time.monotonic()
            self._stream([self._thought])
        if self._thought and (thinking or self._thought.live):
            self._thought.text += thinking
            self._thought.seconds = time.monotonic() - self._thinking_since
            self._thought.live = not text
            self._thought.changed()
        if text:
            self._splitter = self._splitter or markdown_chunks.Splitter()
            self._stream(self._splitter.add(text))
        return self._tick() or bool(self._thought and self._thought.live)

    def _tick(self) -> bool:
        """Once a second, have the running steps show their time anew."""
        if (second := int(time.time())) == self._second:
            return False
        self._second = second
        running = [entry for entry in self._unfinished.values() if entry.status == "running"]
        for entry in running:
            entry.changed()
        return bool(running)

    def end_turn(self, stranded: Iterable[Proposal]) -> None:
        """`stranded` are the steps that have no result, and that nothing is following."""
        self.paint()
        if self._thought:
            self._thought.live = False
            self._thought.changed()
        self._streamed, self._splitter, self._thought = [], None, None
        calls = {step.call for step in stranded}
        for call, entry in self._unfinished.items():
            entry.stranded = call in calls
            entry.changed()

    def fold_thinking(self) -> None:
        self.thinking_unfolded = not self.thinking_unfolded
        for entry in self.entries:
            if isinstance(entry, Thought):
                entry.unfold(self.thinking_unfolded)

    def _stream(self, entries: Sequence[Entry]) -> None:
        if not self._streamed:
            self._streamed_from = len(self.entries)
        self._streamed += entries
        self.entries += entries

    def _replace_streamed(self, thinking: str, seconds: float | None, text: str) -> None:
        unfolded = self._thought.unfolded if self._thought else self.thinking_unfolded
        final: list[Entry] = [Thought(thinking, seconds, unfolded)] if thinking.strip() else []
        # Cutting matters for a long text, and for the scroll position in one that was streamed. It also takes time.
        if text:
            final += (
                markdown_chunks.split(text)
                if self._streamed or len(text) > markdown_chunks.MAX_LENGTH
                else [MarkdownChunk(text)]
            )
        start, streamed = self._streamed_from if self._streamed else len(self.entries), set(self._streamed)
        self.entries[start:] = [*final, *(entry for entry in self.entries[start:] if entry not in streamed)]
        self._unpainted = {"text": [], "thinking": []}
        self._streamed, self._splitter, self._thought = [], None, None

    def _add_reply(self, record: records.Replied) -> None:
        reply = record.reply
        self._replace_streamed(reply.thinking, record.thinking_seconds, reply.text)
        self._turn.append(record)
        self._calls.update((call.id, call) for call in reply.calls)
        queries = [block.query for block in reply.blocks if isinstance(block, ServerTool) and block.query]
        if queries or reply.sources:
            self.entries.append(sources_entry(queries, reply.sources))
        if not reply.calls and not reply.paused:
            self._add_cost()

    def _add_cost(self) -> None:
        self.entries.append(cost_entry(self._turn))
        self._turn = []

    def _follow_step(self, event: Output | Progress | LiveViews | records.Deferred) -> None:
        if not (entry := self._unfinished.get(event.call)):
            return
        match event:
            case Output():
                entry.live.add(event.host, event.text)
            case Progress():
                entry.states[event.host] = event.state
            case LiveViews():
                entry.live_views = event.views
            case records.Deferred():
                entry.in_background = True
        entry.stranded = False
        entry.changed()

    def _add_step(self, entry: StepEntry) -> StepEntry:
        self.steps[entry.step.call] = self._unfinished[entry.step.call] = entry
        self.entries.append(entry)
        return entry

    def _add_result(self, result: records.Result) -> None:
        entry = self.steps.get(result.call)
        if entry is None:
            call = self._calls.get(result.call) or ToolCall(result.call, "step", "")
            entry = self._add_step(StepEntry(undecided_step(call, result)))
        elif entry.result:  # what was unknown has been found out: that is news, and goes at the end
            was_job, entry = entry.in_background, self._add_step(StepEntry(entry.step, entry.decision))
            entry.in_background = was_job
        elif entry.in_background and self.entries[-1] is not entry:  # likewise, and a line stays where it began
            self.entries[self.entries.index(entry)] = entry.as_started()
            self.entries.append(entry)
        self._unfinished.pop(result.call, None)
        entry.finish(result)
        self._finished.append(entry)
        if len(self._finished) > STEPS_KEPT_DRAWN:
            self._finished.popleft().put_away()


def _remark(event: Event) -> list[Entry]:
    match event:
        case Notice(text=text) | records.Repair(message=text):
            return [Note(text)]
        case records.Conversation(cause="handover"):
            words = f"Handed over to {event.origin.model} ({event.origin.provider}), as plain facts with no reasoning."
            return [Note(words, "cyan", details=event.opening)]
        case records.Conversation(cause="renewal"):
            words = "The instructions or tools have changed, so the model goes on from a plain record of the session."
            return [Note(words, "cyan", details=event.opening)]
        case records.Conversation(cause="compaction"):
            note = Note("Compacted. Unfold this for all that the model now has.", "cyan", details=event.opening)
            return [note, MarkdownChunk(event.summary)]
        case records.Postmortem():
            return [
                Note(f"Postmortem drafted by {event.model}. /export includes it.", "cyan"),
                *markdown_chunks.split(event.text),
            ]
    return []
