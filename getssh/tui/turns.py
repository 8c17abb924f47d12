"""Turns what the user sends, and the end of a job, into work for the agent."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from getssh.agent.agent import Agent
from getssh.failures import EXPECTED
from getssh.steps.events import Event, LiveViews, Output, Progress
from getssh.terminal_text import duration
from getssh.tui.notifications import notify
from getssh.tui.transcript.step_text import host_list, status_words
from getssh.tui.window import Window
from providers.blocks import Image
from sessions.records import Failure, Prompt, Result

LONG_TURN = 30
"""Seconds after which the user has probably looked away."""


class Turns:
    def __init__(
        self, agent: Agent, window: Window, on_end: Callable[[], None], complain: Callable[[str], None]
    ) -> None:
        self._agent = agent
        self._window = window
        self._on_end = on_end
        self._complain = complain
        self.images: list[Image] = []
        self.files: list[str] = []
        """For the next message: each masked, and under its heading."""
        self.queued: list[str] = []
        """Messages that wait for work in which the model has no part, such as /compact, to end."""
        self.in_turn = False
        self.own_commands = 0
        self._unwritten = ""

    def send(self, text: str) -> None:
        """A message starts a turn, or steers the one that is under way."""
        self.queued.append(text)
        self._send_queued()

    def start(self, events: AsyncIterator[Event]) -> None:
        self.in_turn = True
        self._window.dock.forget_enter()
        self._spawn(asyncio.create_task(self._see_through(events)))

    def start_own(self, events: AsyncIterator[Event]) -> None:
        self.own_commands += 1
        self._window.dock.forget_enter()
        self._spawn(asyncio.create_task(self._see_own_through(events)))

    def follow(self, event: Event) -> None:
        if isinstance(event, Prompt):
            self._unwritten = ""
            self.images.clear()
            self.files.clear()
        elif isinstance(event, Result) and (job := self._agent.steps.job(event.call)):
            if event.status != "cancelled":
                words = f"{job.why or job.tool} on {host_list(job.hosts)}: {status_words(event.status)}"
                notify(self._window, self._agent.config, self._agent.mask(words))
            asyncio.get_running_loop().call_soon(self._wake_model)
        if self.queued:
            asyncio.get_running_loop().call_soon(self._send_queued)

    def _spawn(self, task: asyncio.Task[None]) -> None:
        self._window.run_worker(asyncio.shield(task))  # reports a fault; closing the agent decides how the work ends

    def _send_queued(self) -> None:
        while self.queued and (self._agent.conversing or not self.in_turn):
            text = self.queued.pop(0)
            if not self.in_turn:
                self._unwritten = text
                self.start(self._agent.ask(text.strip("\n"), tuple(self.images), "".join(self.files)))
                continue
            try:
                self._agent.steer(text.strip("\n"), tuple(self.images), "".join(self.files))
            except EXPECTED as error:
                self._complain(str(error))
                self._give_back([text])

    def _wake_model(self) -> None:
        if self._agent.history.job_has_ended and self._agent.history.conversation and not self.in_turn:
            self.start(self._agent.wake())

    def _give_back(self, texts: list[str]) -> None:
        if unsent := list(filter(None, texts)):
            self._window.composer.fill("\n".join([*unsent, self._window.composer.text]).rstrip("\n"))

    async def _see_through(self, events: AsyncIterator[Event]) -> None:
        began, failed = time.monotonic(), False
        async for event in events:
            failed = isinstance(event, Failure) or (failed and isinstance(event, Output | Progress | LiveViews))
        self.in_turn = False
        if not self._window.is_running:
            return
        self._on_end()
        if time.monotonic() - began >= LONG_TURN:
            ending = "ended early" if failed else "is done"
            notify(self._window, self._agent.config, f"The turn {ending}, after {duration(time.monotonic() - began)}.")
        if failed:
            # What was typed for a turn that went well may be wrong for one that did not.
            self._give_back([self._unwritten, *self.queued])
            self._unwritten, self.queued = "", []
        else:
            self._send_queued()
            self._wake_model()

    async def _see_own_through(self, events: AsyncIterator[Event]) -> None:
        async for _ in events:
            pass
        self.own_commands -= 1
        if self._window.is_running:
            self._on_end()
