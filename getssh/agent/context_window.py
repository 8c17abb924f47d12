"""Keeps a conversation within the model's window, and starts a new one when the model changes.

Both replace the messages so far by plain text. Nothing signed is carried over, so no signature can go stale.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from getssh.agent import instructions, tokens
from getssh.agent.history import History
from getssh.agent.model import Model
from getssh.agent.summary import file_changes, recent_changes, transcript, unknown_outcomes, user_words
from getssh.errors import UsageError
from getssh.steps.events import Working
from getssh.steps.session import Session
from providers.base import ProviderError, ToolSpec
from sessions.records import Conversation, Record
from tools.output.clipping import clip, size
from tools.step import STEP_BUDGET

COMPACT_AT = 0.8
"""The share of the window at which to compact, which leaves the rest for the reply."""
ASSUMED_WINDOW = 128_000
MAX_OPENING_BYTES = 48_000
MAX_RETOLD_BYTES = 400_000
_LEADS = {
    "handover": "You are taking over this session from another model. This is its record.",
    "renewal": "Your instructions or tools have changed, so this session goes on from its record.",
}


class ContextWindow:
    """The model's window: how full it is, and the new conversation that makes room in it."""

    def __init__(
        self,
        session: Session,
        history: History,
        model: Model,
        fixed_parts: Callable[[int], tuple[str, tuple[ToolSpec, ...]]],
    ) -> None:
        self._session = session
        self._history = history
        self._model = model
        self._fixed_parts = fixed_parts
        self._overflowed_at: dict[str, int] = {}

    @property
    def known_window(self) -> int | None:
        """The stated window, unless the vendor has shown that less fits."""
        model = self._model.provider.model
        return min(filter(None, (model.window, self._overflowed_at.get(model.id))), default=None)

    @property
    def window(self) -> int:
        return self.known_window or ASSUMED_WINDOW

    @property
    def used(self) -> int:
        return tokens.context_used(self._history)

    @property
    def step_budget(self) -> int:
        """A quarter of the window, even at two bytes a token."""
        return min(STEP_BUDGET, self.window // 2)

    @property
    def nearly_full(self) -> bool:
        return self.known_window is not None and self.used > self.known_window * COMPACT_AT

    def note_overflow(self) -> None:
        """One huge turn says little of the window, and a wrong estimate must leave room for a summary."""
        least = (tokens.fixed_tokens(self._history.conversation or self._blank()) + 1000) / COMPACT_AT
        self._overflowed_at[self._model.provider.model.id] = int(max(4000, least, self.used * 0.8))

    def ensure_conversation(self, standing: str, *, keeps_prompt: bool) -> None:
        """Begin the first conversation, or hand over to another model, other tools or other `standing` text."""
        current, fresh = self._history.conversation, self._blank()
        if current is None:
            self._session.write(fresh)
        elif current.origin != fresh.origin or current.tools != fresh.tools or standing not in current.system:
            cause: Literal["renewal", "handover"] = "renewal" if current.origin == fresh.origin else "handover"
            fresh = replace(fresh, cause=cause, keeps_prompt=keeps_prompt and bool(self._history.prompt))
            room = min(MAX_RETOLD_BYTES, self._room(fresh) // 2)
            opening = self._opening(_LEADS[cause], current.summary, self._records(fresh), room)
            self._session.write(replace(fresh, opening=opening, summary=current.summary))

    async def compact(self, *, mid_turn: bool, overflowed: bool = False) -> bool:
        """False, with nothing changed, if it would not make the conversation smaller.

        After an overflow any reply is worth shedding, however short it looks: its reasoning may be hidden.
        """
        history = self._history
        fresh = replace(self._blank(), cause="compaction", keeps_prompt=mid_turn and bool(history.prompt))
        room = min(MAX_OPENING_BYTES, self._room(fresh) * 2 // 5)
        if history.conversation is None or room < 600:
            return False
        before = tokens.tokens_of(history.messages()) - self._kept_tokens(fresh)
        forced = overflowed and bool(history.settled)
        if before < 200 and not forced:
            return False
        self._session.emit(Working("compacting"))
        # A short conversation shrinks at the cost of its events, never of what the user typed.
        target = min(room, max(600, tokens.bytes_for(before * 0.8)))
        summary = await self._summarise(history.conversation, target // 4)
        opening = self._opening("The conversation so far was compacted.", summary, self._records(fresh), room, target)
        if mid_turn and not fresh.keeps_prompt:
            opening += "\n\nCarry on with the user's latest request. Do not repeat finished steps."
        if tokens.tokens_in(opening) >= before and not forced:
            return False
        self._session.write(replace(fresh, opening=opening, summary=summary))
        return True

    def retell(self, lead: str) -> str:
        """The whole session, sized for a request of its own."""
        conversation = self._history.conversation
        if conversation is None:
            raise UsageError("Nothing has been asked in this session yet.")
        diffs = file_changes(self._session.ledger, self._aside_room // 4)
        return (
            self._opening(lead, conversation.summary, self._session.journal.records, self._aside_room * 3 // 4) + diffs
        )

    @property
    def _aside_room(self) -> int:
        return min(MAX_RETOLD_BYTES, tokens.bytes_for(self.window * 0.6))

    def _blank(self) -> Conversation:
        return Conversation(secrets.token_hex(16), self._model.provider.origin, *self._fixed_parts(self.window // 10))

    def _kept_tokens(self, fresh: Conversation) -> int:
        prompt = self._history.prompt
        return tokens.prompt_tokens(prompt) if prompt and fresh.keeps_prompt else 0

    def _room(self, fresh: Conversation) -> int:
        """Bytes left in the window beside what must be there."""
        return tokens.bytes_for(self.window * COMPACT_AT - tokens.fixed_tokens(fresh) - self._kept_tokens(fresh))

    def _records(self, fresh: Conversation) -> list[Record]:
        """What an opening retells: all but the prompt that follows it."""
        kept = self._history.prompt if fresh.keeps_prompt else None
        return [record for record in self._session.journal.records if record is not kept]

    def _opening(self, lead: str, summary: str, records: Sequence[Record], room: int, target: int = 0) -> str:
        """The facts get their shares of `room`. The latest events fill it, or only up to `target`."""
        ledger = self._session.ledger
        sections = {
            "What the user typed; their constraints still hold": user_words(records, room // 4),
            "Changes whose outcome is UNKNOWN; check before relying on them or repeating them": (
                unknown_outcomes(ledger, room // 2)
            ),
            "Recent changes": recent_changes(ledger, room // 5),
            "Summary": clip(summary, room // 4),
        }
        text = "\n\n".join([lead, *(f"{title}:\n{body}" for title, body in sections.items() if body)])
        latest = transcript(records, ledger, max(400, (target or room) - size(text)))
        return f"{text}\n\nLatest events:\n{latest}" if latest else text

    async def _summarise(self, current: Conversation, limit: int) -> str:
        if not self._model.provider.has_model:
            return current.summary
        records = self._session.journal.records
        since = next(index for index in reversed(range(len(records))) if records[index] is current)
        # A handover's opening was never summarised, so what it retold still has to be.
        recent = records[since:] if current.cause == "compaction" else records
        earlier = f"Notes so far:\n{current.summary}\n\n" if current.summary else ""
        system = instructions.SUMMARISE.format(words=max(40, limit // 8))
        for share in (1, 4):
            record = transcript(recent, self._session.ledger, (self._aside_room - size(earlier)) // share)
            try:
                reply = await self._model.aside(system, f"{earlier}Record:\n{record}\n\nWrite the notes.", current.id)
            except ProviderError as error:
                if error.code == "empty":
                    break
                if error.code != "context_overflow":
                    raise
            else:
                return clip(reply.text.strip(), limit) if reply.finish != "refusal" else current.summary
        return current.summary  # the journal's own facts are enough to go on with
