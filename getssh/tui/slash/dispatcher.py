"""Starts the slash command that was typed or chosen, and shows what went wrong."""

from collections.abc import Awaitable, Callable

from getssh.errors import UsageError
from getssh.failures import EXPECTED
from getssh.tui.slash.commands import COMMANDS
from getssh.tui.slash.typed_command import typed_command
from getssh.tui.slash.ui import Ui
from getssh.tui.transcript.entries import Note


def complain(ui: Ui, text: str) -> None:
    ui.show(Note(ui.agent.mask(text), "red", "✗"))


class Commands:
    """Starts slash commands, each at most once at a time."""

    def __init__(self, ui: Ui, spawn: Callable[[Awaitable[None]], object], after: Callable[[], None]) -> None:
        self._ui = ui
        self._after = after
        self._spawn = spawn
        self._under_way: set[str] = set()
        self._refused = ""

    def start_typed(self, text: str) -> bool:
        """Whether the text was a command, or looked so much like one that the model should not be paid to read it."""
        refused, self._refused = self._refused, ""
        typed = typed_command(text, COMMANDS)
        if typed is None or text.strip() == refused:
            return False
        if typed.name in COMMANDS:
            self.start(typed.name, typed.argument)
        else:
            self._refused = text.strip()
            advice = f"Did you mean /{typed.nearest}?" if typed.nearest else "/help lists them."
            complain(self._ui, f"There is no command /{typed.name}. {advice}\nIf it is a message, press ↑ and Enter.")
        return True

    def start(self, name: str, argument: str = "") -> None:
        if name not in self._under_way:
            self._under_way.add(name)
            self._spawn(self._perform(name, argument))

    async def _perform(self, name: str, argument: str) -> None:
        usage, _, handler = COMMANDS[name]
        try:
            if (usage.isupper() and not argument) or (argument and not usage):
                raise UsageError(f"Usage: /{name} {usage}")
            await handler(self._ui, argument)
        except EXPECTED as error:
            complain(self._ui, str(error))
        finally:
            self._under_way.discard(name)
            self._after()
