"""Drives getssh as its two consumers do: the Agent in process, or the command in a subprocess."""

import contextlib
import json
import subprocess

from getssh.agent.agent import Agent
from getssh.options import Options
from getssh.steps.frontend import Approve
from tests.lab.forks import shared_forks
from tests.lab.programs import GETSSH
from tests.lab.prompter import ScriptedPrompter


class ScriptedUser(ScriptedPrompter):
    """Gives `answers` to the cards in turn, and then approves. An answer may be an async function of the card."""

    def __init__(self, *answers, available=True):
        super().__init__(available=available)
        self.answers = list(answers)
        self.cards = []

    async def approve(self, question):
        self.cards.append(question)
        answer = self.answers.pop(0) if self.answers else Approve()
        return await answer(question) if callable(answer) else answer


def open_agent(user=None, in_app=False, **options):
    return contextlib.aclosing(Agent(Options(**options), user or ScriptedUser(), in_app=in_app))


def gated(folder, name="go"):
    """A change that runs until the file `name` exists, and then adds a line to `ran`."""
    return f"cd {folder}; until [ -e {name} ]; do sleep 0.05; done; echo {name} >> ran; echo {name}-en''ded"


class Events(list):
    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]


async def collect(events, on_event=lambda event: None):
    seen = Events()
    async for event in events:
        seen.append(event)
        on_event(event)
    return seen


def getssh(*arguments, stdin=b"", **settings):
    """The finished process, with its output as text and, under --json, as `events`.

    With any of `subprocess.run`'s settings it is the installed command. Without, it is a fork, which starts faster.
    """
    if settings:
        done = subprocess.run([GETSSH, *map(str, arguments)], input=stdin, capture_output=True, check=False, **settings)
    else:
        done = shared_forks().run(*arguments, stdin=stdin)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    if "--json" in arguments:
        done.events = [json.loads(line) for line in done.stdout.splitlines()]
    return done


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]
