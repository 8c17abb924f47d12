"""The list of sessions, for /sessions and `getssh resume`: search, open, rename and delete."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from functools import partial

from rich.text import Text
from textual import events

from getssh import paths
from getssh.agent.agent import Agent
from getssh.errors import UsageError
from getssh.failures import EXPECTED
from getssh.prompt_history import delete_with_history
from getssh.terminal_text import one_line
from getssh.tui.questions.inputs import Choice, Item, Picker, TextQuestion
from getssh.tui.slash.ui import Ui
from getssh.tui.widgets.layout import key_hints
from sessions.listing import SessionInfo, list_sessions, rename_session
from sessions.search import Search
from tools.output.masking import Masker

MAX_LISTED = 200
_SLICE = 0.1
"""Seconds for which a search goes on before it shows what it has, or finds that it was cancelled."""
_ACTIONS = {"ctrl+r": "rename", "ctrl+d": "delete"}


def _search_a_while(search: Search, waiting: deque[SessionInfo], most: int) -> list[SessionInfo]:
    found: list[SessionInfo] = []
    until = time.monotonic() + _SLICE
    while waiting and len(found) < most:
        if search.finds((session := waiting.popleft()).path):
            found.append(session)
        if time.monotonic() >= until:
            break
    return found


class SessionPicker(Picker):
    def __init__(self, sessions: Sequence[SessionInfo], open_id: str, words: str) -> None:
        self._sessions, self._open_id = sessions, open_id
        super().__init__("Sessions", [])
        self._items = self._items_of(sessions, "")
        self.input.placeholder = "Type to search all that was said and run, by `getssh exec` too"
        self.input.value = words
        self.action = "open"
        self._searched: str | None = ""
        self._listed_for = ""

    def _items_of(self, sessions: Sequence[SessionInfo], words: str) -> list[Item]:
        """Every `getssh exec` leaves a session, so those show only in a search, or where there is nothing else."""
        chats = [session for session in sessions if session.kind == "chat" or session.id == self._open_id]
        listed = chats if chats and not words else sessions
        self.border_subtitle = f"The newest {MAX_LISTED}: type to narrow them" if len(listed) > MAX_LISTED else ""
        return [self._item(session) for session in listed[:MAX_LISTED]]

    def _item(self, session: SessionInfo) -> Item:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated))
        title = Text(one_line(session.title) or ("(cannot be read)" if session.problem else "(no title)"))
        if session.kind == "exec":
            title = Text("exec: ") + title
        title.truncate(44, overflow="ellipsis")
        return Item(session.id, title.plain, f"{when}  {'this one' if session.id == self._open_id else session.id}")

    def hints(self) -> Text:
        return key_hints(("Enter", "open"), *((key.title(), does) for key, does in _ACTIONS.items()), ("Esc", "close"))

    def filter(self, typed: str) -> None:
        self.run_worker(partial(self._search, typed), exclusive=True)  # type: ignore[arg-type]

    async def _search(self, words: str) -> None:
        """Newest first, showing what has been found so far. Typing cancels it."""
        if words == self._searched:
            return
        self._searched = None
        found: list[SessionInfo] = []
        waiting = deque(self._sessions)
        if words:
            search = await asyncio.to_thread(Search, paths.sessions_dir(), words)
            while waiting and len(found) <= MAX_LISTED:
                found += await asyncio.to_thread(_search_a_while, search, waiting, MAX_LISTED + 1 - len(found))
                if waiting and len(found) <= MAX_LISTED:
                    self._list_found(found, words, f"Searching: {len(waiting):,} older sessions to go")
        self._list_found(found if words else self._sessions, words)
        self._searched = words

    def _list_found(self, sessions: Sequence[SessionInfo], words: str, progress: str = "") -> None:
        # What the user has moved to stays chosen as older sessions are added below it.
        chosen = self.highlighted.value if self.highlighted and words == self._listed_for else ""
        self.show(self._items_of(sessions, words), chosen)
        self._listed_for, self.border_subtitle = words, progress or self.border_subtitle

    def choose(self, action: str = "open") -> None:
        async def after_search() -> None:
            if (words := self.input.value.strip()) != self._listed_for or not self.highlighted:
                await self._search(words)
            self.action = action
            Picker.choose(self)

        self.run_worker(after_search, exclusive=True)  # type: ignore[arg-type]

    def press(self, event: events.Key) -> bool:
        if event.key not in _ACTIONS:
            return super().press(event)
        self.after_typing(partial(self.choose, _ACTIONS[event.key]))
        return True


async def pick_session(ui: Ui, agent: Agent | None, words: str = "") -> str | None:
    """The ID of the session to open. `agent` has the one that is open now."""
    while True:
        sessions = {found.id: found for found in await asyncio.to_thread(list_sessions, paths.sessions_dir())}
        if not sessions:
            raise UsageError("There is no session yet.")
        picker = SessionPicker(list(sessions.values()), agent.session_id if agent else "", words)
        chosen = await ui.ask(picker)
        if chosen is None or picker.action == "open":
            return chosen
        words = picker.input.value
        try:
            if session := sessions.get(chosen):
                await (_rename if picker.action == "rename" else _delete)(ui, agent, session)
        except (*EXPECTED, OSError) as error:
            await ui.ask(Choice("Not done", str(error), {}))


async def _rename(ui: Ui, agent: Agent | None, session: SessionInfo) -> None:
    typed = await ui.ask(TextQuestion("Rename", "The new title:", one_line(session.title)))
    if title := one_line(typed or ""):
        if agent and agent.session_id == session.id:
            agent.rename(title)
        else:
            rename_session(session.path, agent.mask(title) if agent else Masker().mask(title))


async def _delete(ui: Ui, agent: Agent | None, session: SessionInfo) -> None:
    if agent and agent.session_id == session.id:
        raise UsageError("This session is open. Leave it with /new first.")
    words = f"Delete “{session.title or session.id}” and its output for good?"
    if await ui.ask(Choice("Delete", words, {"y": "delete", "n": "keep"})) == "y":
        delete_with_history(session.path)
