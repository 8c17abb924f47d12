"""Drives one agent from the screen: starts its turns, paints their events, and ends them."""

from __future__ import annotations

import asyncio
import contextlib
import copy
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import TypeVar

from rich.text import Text
from textual.screen import Screen

from getssh.agent.agent import Agent
from getssh.errors import UsageError
from getssh.options import Options
from getssh.prompt_history import PromptHistory
from getssh.steps.events import Event, LiveViews, Output, Progress
from getssh.tui import status
from getssh.tui.frontend import ScreenFrontend
from getssh.tui.notifications import notify
from getssh.tui.questions.panel import Panel
from getssh.tui.slash.completion import Completer, own_command
from getssh.tui.slash.dispatcher import Commands, complain
from getssh.tui.slash.quit import cancel_turn
from getssh.tui.slash.sessions import pick_session
from getssh.tui.slash.shell import offer_shell
from getssh.tui.transcript.entries import Note, PromptEntry, Thought
from getssh.tui.transcript.feed import Feed
from getssh.tui.transcript.welcome import welcome
from getssh.tui.turns import Turns
from getssh.tui.widgets.line_view import Entry
from getssh.tui.widgets.page import Page
from getssh.tui.widgets.themes import apply_theme
from getssh.tui.window import Window
from providers.base import Delta
from providers.blocks import Image
from sessions.records import Decision, Prompt, Replied

FRAME = 0.1
"""Seconds between paints while there is work. Nothing is painted, and no timer runs, while the app is idle."""
QUIET_FRAME = 1.0
"""The same while only jobs run, and they print nothing."""

T = TypeVar("T")


class Controller:
    """One open session on the screen. Slash commands see it as a `Ui`."""

    agent: Agent
    feed: Feed
    images: list[Image]
    files: list[str]
    _turns: Turns

    def __init__(self, window: Window) -> None:
        self._window = window
        self.transcript, self.composer = window.transcript, window.composer
        self.commands = Commands(self, window.run_worker, self._after_command)
        self.opened = asyncio.Event()
        """Clear while another session is being opened, so that a message waits for it."""
        self._activity = status.Activity()
        self._frontend = ScreenFrontend(window, self._announce_question, self.say)
        self._history = PromptHistory()
        self._listening = contextlib.ExitStack()
        self._frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._stale = False

    @classmethod
    async def start(cls, window: Window) -> Controller | None:
        """None if the user left the list of sessions without choosing one."""
        controller, resume = cls(window), window.options.resume
        if resume == "" and (resume := await pick_session(controller, None)) is None:
            return None
        await controller.open(resume, first=True)
        apply_theme(window, controller.agent.config.theme)
        controller._history.load()
        window.composer.earlier = controller._history.texts
        window.composer.complete = Completer(controller).complete
        window.composer.offer()
        return controller

    async def open(self, resume: str | None, *, first: bool = False) -> None:
        """Open a session, or a new one with the same model and hosts. If that fails, the old one stays."""
        options = copy.copy(self._window.options) if first else self._carried_over(resume)
        options.resume = resume

        def load() -> tuple[Agent, Feed]:
            agent, feed = Agent(options, self._frontend, in_app=True), Feed()
            feed.entries.append(welcome(agent, resumed=bool(resume)))
            for record in agent.records:
                feed.add(record)
            feed.end_turn(agent.steps.stranded)
            return agent, feed

        self.opened.clear()
        try:
            agent, feed = await asyncio.to_thread(load)
            if not first:
                self._listening.close()
                await self.agent.aclose()
        finally:
            self.opened.set()
        self.agent, self.feed, self._window.options = agent, feed, options
        self._turns = Turns(agent, self._window, self._after_work, lambda text: complain(self, text))
        self.images, self.files = self._turns.images, self._turns.files
        self._listening.enter_context(agent.subscribe(self._follow))
        agent.steps.before_secrets(self._window.held_typing.hold)
        self._activity = status.Activity(next(reversed(agent.records)))
        self.transcript.show(feed.entries, None)
        self._paint()

    def _carried_over(self, resume: str | None) -> Options:
        options = copy.copy(self._window.options)
        options.provider = options.model = options.effort = options.hosts = None
        if resume:
            options.allow = "none"
        else:
            provider, scope = self.agent.provider, self.agent.scope
            options.provider, options.model = provider.origin.provider, provider.origin.model
            options.effort, options.hosts = provider.effort, ",".join(scope.chosen or ()) or None
            options.ssh_config = scope.inventory.ssh_config
        return options

    @property
    def busy(self) -> bool:
        """Whether there is anything for Esc to cancel."""
        return self._turns.in_turn or bool(self._turns.own_commands)

    def require_idle(self) -> None:
        if self.busy or not self.opened.is_set():
            raise UsageError("Wait for this turn to end, or cancel it with Esc, first.")

    def submit(self, text: str) -> None:
        """What the user sent from the composer."""
        self._history.add(self.agent.session_id, text, self.agent.mask, recallable_masked=not own_command(text))
        self.transcript.go_to(None)
        if self.commands.start_typed(text):
            return
        if own := own_command(text):
            self._start_own(*own)
        elif text.lstrip().startswith("!"):
            complain(self, "Usage: !command, or !@hosts command")
        else:
            self._turns.send(text)
        self._paint()

    def run(self, events: AsyncIterator[Event], *, beside: bool = False) -> None:
        if beside:
            self._turns.start_own(events)
        else:
            self.require_idle()
            self._turns.start(events)
        self._paint_soon()

    def show(self, entry: Entry, *, from_top: bool = False) -> None:
        self.feed.entries.append(entry)
        self.transcript.go_to((len(self.feed.entries) - 1, 0) if from_top else None)
        self._paint()

    def say(self, text: str) -> None:
        self.show(Note(text))

    async def ask(self, panel: Panel[T]) -> T:
        return await self._window.dock.ask(panel)

    async def view(self, screen: Screen[T]) -> T:
        try:
            return await self._window.push_screen_wait(screen)
        finally:
            self._window.dock.rearm()

    def lend_terminal(self) -> AbstractContextManager[None]:
        return self._window.lend_terminal()

    def copy(self, text: str) -> None:
        self._window.copy_to_clipboard(text)

    def exit(self) -> None:
        self._window.exit()

    def cancel(self) -> None:
        self._window.run_worker(cancel_turn(self))

    async def close(self) -> None:
        """However the app ends, a change runs on unless the user stopped it."""
        self._listening.close()
        if self.agent.steps.running_change:
            self.agent.leave_running()
        else:
            self.agent.cancel()
        await self.agent.steps.wound_up()
        self._save_history()
        with contextlib.suppress(OSError):
            await self.agent.aclose()

    def farewell(self) -> str:
        if not self.agent.path.exists():
            return ""
        changing = any(step.risk != "read" for step in self.agent.steps.stranded)
        return f"{'A step may still be running. ' if changing else ''}To go on: getssh resume {self.agent.session_id}"

    def _start_own(self, command: str, hosts: str | None) -> None:
        from tools.policy.behaviour import wants_terminal

        if wants_terminal(command):
            self._window.run_worker(offer_shell(self, command, hosts))
        else:
            self.run(self.agent.run_own(command, hosts), beside=True)

    def _follow(self, event: Event) -> None:
        self.feed.add(event)
        self._activity.follow(event)
        self._turns.follow(event)
        self._stale = True
        if isinstance(event, Prompt | Decision):
            self._save_history()
        self._paint_soon(FRAME if isinstance(event, Delta | Output | Progress | LiveViews) else FRAME / 3)

    def _after_work(self) -> None:
        if not self._turns.in_turn:
            self.feed.end_turn(self.agent.steps.stranded)
            self._keep_verdict_in_sight()
        self._activity.rest()
        self._stale = True
        self._paint_soon()

    def _keep_verdict_in_sight(self) -> None:
        """An answer from fixed rules comes all at once and leads with the cause, so its start matters most."""
        transcript = self.transcript
        if transcript.top is None and not self.agent.provider.has_model and isinstance(self._activity.last, Replied):
            turn = (n + 1 for n, entry in enumerate(self.feed.entries) if isinstance(entry, PromptEntry | Thought))
            transcript.go_to((max(turn, default=0), 0))

    def _after_command(self) -> None:
        self._save_history()
        self._history.load()  # a deleted session takes its messages along
        self._paint_soon()

    def _save_history(self) -> None:
        """A provider's key can be masked only once it has been fetched, so until then nothing is written."""
        if self.agent.knows_keys:
            self._history.save(self.agent.mask)

    def _announce_question(self, about: str) -> None:
        if about:
            notify(self._window, self.agent.config, about)
        if self._window.is_running and isinstance(self._window.screen, Page):
            self._window.screen.announce(bool(about))
        self._paint_soon()

    def _paint_soon(self, after_last: float = FRAME / 3) -> None:
        """A burst of events is painted once."""
        due = self._painted_at + after_last
        if self._frame is None or self._frame.when() > due:
            if self._frame:
                self._frame.cancel()
            self._frame = asyncio.get_running_loop().call_at(due, self._window.call_later, self._paint)

    def _paint(self) -> None:
        if self._frame:
            self._frame.cancel()
        self._frame, self._painted_at = None, asyncio.get_running_loop().time()
        working = self.busy and not self._frontend.asking
        if self.feed.paint() or self._stale:
            self._stale = False
            self.transcript.redraw()
        self._window.status.show(*status.status_line(self.agent, self._window.options.allow))
        line = self._activity.line(self.agent) if working else Text()
        if not self.busy:
            line = self._activity.idle_line() or status.jobs_line(self.agent)
        self._window.activity.show(line, status.pending(self._turns.queued, self.images, self.files))
        if working or self.agent.steps.running:
            self._paint_soon(FRAME if working else QUIET_FRAME)
