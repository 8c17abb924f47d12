"""What the five protocols share: a request in neutral form, and the rules that every vendor has."""

import base64
import hashlib
import json
from dataclasses import dataclass, field

from tests.lab.vendors.script import Call


class Rejected(Exception):
    def __init__(self, message, kind="bad_request"):
        super().__init__(message)
        self.kind = kind


def need(condition, message):
    if not condition:
        raise Rejected(message)


def only(fields, allowed, where):
    unknown = sorted(set(fields) - set(allowed.split()))
    need(not unknown, f"Unknown field in {where}: {', '.join(unknown)}")


@dataclass
class Turn:
    """One reply, or everything between two replies."""

    role: str
    text: str = ""
    thinking: str | None = None
    signatures: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[tuple[str, str]] = field(default_factory=list)
    """The ID of a call, and the text that answers it."""
    images: int = 0

    def says_the_same_as(self, other):
        said = [(turn.text, [(call.id, call.name) for call in turn.calls]) for turn in (self, other)]
        return said[0] == said[1]


@dataclass
class Received:
    method: str
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: dict
    vendor: str = ""
    protocol: str = ""
    system: str = ""
    tools: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    raw: bytes = b""
    open_searches: list[str] = field(default_factory=list)
    """The IDs of the web searches that the vendor is to run now."""

    @property
    def model(self):
        return self.body.get("model", "")

    @property
    def origin(self):
        return self.vendor, self.protocol, self.model

    @property
    def prompt(self):
        """The text of the last user turn."""
        return self.turns[-1].text

    @property
    def results(self):
        """The text of each tool result in the last user turn."""
        return [text for _, text in self.turns[-1].results]

    @property
    def text(self):
        """All that was said by anyone, tool results included, but not the system prompt."""
        return "\n".join(part for turn in self.turns for part in (*(text for _, text in turn.results), turn.text))

    @property
    def tokens(self):
        """One for every four bytes of the body."""
        size = len(json.dumps(self.body, ensure_ascii=False, separators=(",", ":")).encode())
        return size // 4

    def turn(self, role):
        """The turn to add to: the last one, unless it is the other side's."""
        if not self.turns or self.turns[-1].role != role:
            self.turns.append(Turn(role))
        return self.turns[-1]

    def answer(self, call_id, text):
        turn = self.turn("user")
        need(not turn.text and not turn.images, "Tool results must come straight after their calls")
        need(isinstance(text, str), "A tool result must be text")
        turn.results.append((call_id, text))

    def replies(self):
        return [turn for turn in self.turns if turn.role == "assistant"]


def check_pairing(request):
    turns = request.turns
    need(turns and turns[0].role == "user", "The conversation must start with the user")
    need(turns[-1].role == "user" or request.open_searches, "Only a paused reply may end the conversation")
    for before, turn in zip([Turn("assistant"), *turns], turns, strict=False):
        asked = sorted(call.id for call in before.calls)
        answered = sorted(call_id for call_id, _ in turn.results)
        need(len(set(asked)) == len(asked) and all(asked), f"Each call of a turn needs an ID of its own: {asked}")
        need(asked == answered, f"Each tool call needs exactly one result: calls {asked}, results {answered}")


def check_reasoning(request, issued):
    """Reasoning goes back whole to the model that made it, and to no other. `issued` holds (origin, Turn) pairs."""
    own = [turn for origin, turn in issued if origin == request.origin]
    foreign = {turn.thinking for _, turn in issued} - {turn.thinking for turn in own} - {"", None}
    for turn in request.replies():
        need(turn.thinking not in foreign, "Reasoning from another model was sent")
        originals = [original for original in own if original.calls and original.says_the_same_as(turn)]
        if originals and request.tools:
            need(any(intact(turn, original) for original in originals), "The reasoning must be passed back unchanged")


def intact(turn, original):
    if original.signatures:
        return turn.signatures == original.signatures
    return (turn.thinking or "") == (original.thinking or "")


def sign(*facts):
    return base64.b64encode(hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).digest()).decode()


def frame(data, event=None):
    head = f"event: {event}\n" if event else ""
    return f"{head}data: {data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)}\n\n".encode()


@dataclass
class Counts:
    """Usage. `cached` is part of `input`, and `reasoning` of `output`."""

    input: int
    cached: int
    output: int
    reasoning: int
