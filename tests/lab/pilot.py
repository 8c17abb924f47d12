"""Drives the app in this process, as a user at the keyboard would."""

import asyncio
import time

from textual import events
from textual.keys import _character_to_key


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def agent(self):
        return self.app.controller.agent

    @property
    def screen(self):
        return "".join(strip.text.rstrip() + "\n" for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition, what="a condition"):
        deadline = time.monotonic() + 60
        while not condition():
            assert self.app.failure is None
            assert time.monotonic() < deadline, f"waited in vain for {what}:\n{self.screen}"
            await asyncio.sleep(0.02)

    async def see(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts), texts)

    async def see_no(self, text):
        await self.until(lambda: text not in self.screen, f"{text!r} to go")

    def press(self, *keys):
        """All at once, as a terminal delivers them. Pilot's own `press` waits for the app to be idle after each."""
        for key in keys:
            plain = len(key) == 1
            self.app.post_message(events.Key(_character_to_key(key) if plain else key, key if plain else None))

    def send(self, text):
        self.press(*text, "enter")

    def paste(self, text):
        self.app.post_message(events.Paste(text))

    async def question(self, showing=""):
        """Wait until a panel that shows this has the keyboard."""

        def ready():
            panel = self.app.dock.panels[-1] if self.app.dock.panels else None
            waiting = panel and not panel.answer.done() and self.app.focused is panel.field
            return waiting and panel.keys.drawn_at < time.monotonic() and showing in self.screen

        await self.until(ready, f"a question with {showing!r}")

    async def answer(self, showing, *keys):
        await self.question(showing)
        self.press(*keys)

    async def finish(self, *texts):
        """Wait for the turn to end with these on the screen."""
        await self.see(*texts)
        await self.until(lambda: not self.app.controller.busy, "the end of the turn")
        await self.see_no("Esc cancel")
