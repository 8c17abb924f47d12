"""An open session: its journal, and the views that follow it record by record."""

import getpass
from collections.abc import Callable
from typing import Literal, Self

from getssh import paths
from getssh.agent.events import Event
from getssh.agent.history import History
from sessions.cost import totals
from sessions.journal import Journal
from sessions.listing import find_session
from sessions.records import Conversation, EffortChosen, Prompt, Record, ScopeChosen
from sessions.steps import Ledger


class Session:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.ledger = Ledger()
        self.history = History(self.ledger)
        self.totals = totals([])
        self.scope: ScopeChosen | None = None
        self.scope_is_news = False
        """The scope changed after the model was last told of it."""
        self.effort: str | None = None
        self.emit: Callable[[Event], None] = lambda event: None
        for record in journal.records:
            self._follow(record)

    @classmethod
    def open(cls, resume: str | None, kind: Literal["chat", "exec"] = "chat") -> Self:
        if resume:
            return cls(Journal.open(find_session(paths.sessions_dir(), resume)))
        return cls(Journal.create(paths.sessions_dir(), getpass.getuser(), kind))

    def write(self, record: Record) -> None:
        """Disk first: nobody sees or acts on a record that a crash could take back."""
        self.journal.append(record)
        self._follow(record)
        self.emit(record)

    def _follow(self, record: Record) -> None:
        self.ledger.add(record)
        self.history.add(record)
        self.totals.add(record)
        if isinstance(record, ScopeChosen):
            self.scope, self.scope_is_news = record, True
        elif isinstance(record, Conversation | Prompt):
            self.scope_is_news = False
        elif isinstance(record, EffortChosen):
            self.effort = record.effort
