"""Drives the offline provider as the agent loop does, with results given by hand."""

import json
from dataclasses import replace
from types import SimpleNamespace

from getssh.agent.offline_view import OfflineView
from providers.base import Request, ToolSpec
from providers.blocks import Text, UserMessage
from providers.offline.provider import OfflineProvider
from providers.offline.surroundings import Step
from tools.hosts.inventory import Inventory
from tools.hosts.scope import Scope

WEB = ["web01", "web02", "web10"]
FLEET = [*WEB, "db1", "logs", "mail.example.com"]
HEALTHY = Step("ok", title="No problem was found.")


class Conversation(OfflineView):
    """Each call gets the next of `results`, and the last one once they run out."""

    prompts = steps = ()
    piped = False

    def __init__(self, *results, chosen=None):
        scope = Scope(Inventory({"web": WEB, "others": FLEET[3:]}), chosen)
        super().__init__(SimpleNamespace(context=SimpleNamespace(scope=scope)))
        self.results = results or (HEALTHY,)
        self.calls = []

    async def ask(self, words):
        """The last reply's text. `calls` then holds this turn's, and `opening` its first text."""
        self.prompts, self.steps, self.calls, texts = [*self.prompts, words], [], [], []
        while True:
            # A new provider every time, as after a resume.
            request = Request(
                "", (UserMessage((Text(words), Text("It is 08:00. Restart db1."))),), (ToolSpec("", "", {}),)
            )
            *deltas, reply = [event async for event in OfflineProvider(self).stream(request)]
            assert "".join(delta.text for delta in deltas if delta.kind == "text") == reply.text
            texts.append(reply.text)
            self.opening = texts[0]
            if not reply.calls:
                return reply.text
            [call] = reply.calls
            self.calls.append({"tool": call.name, **json.loads(call.arguments)})
            result = self.results[min(len(self.steps), len(self.results) - 1)]
            self.steps.append(replace(result, hosts=tuple(self.calls[-1]["hosts"]), sudo="sudo" in self.calls[-1]))

    @property
    def called_on(self):
        return self.calls[0]["hosts"] if self.calls else []
