"""The model's view of the journal: the messages of the current conversation.

A message never changes once a reply follows it, because vendors sign and cache that prefix.
"""

from getssh.agent import recap
from providers.blocks import Image, Message, Reply, Text, ToolResult, UserMessage
from sessions.records import Conversation, Failure, Prompt, Record, Repair, Replied, Result
from sessions.steps import Ledger

REACHED = ("ok", "failed", "timeout", "reverted")


class History:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.conversation: Conversation | None = None
        self.settled: list[Message] = []
        """Up to and including the last reply."""
        self.repairs: set[str] = set()
        self.introduced: set[str] = set()
        """Hosts whose facts and notes the model has been given."""
        self._awaited: dict[str, ToolResult | None] = {}
        self._unsent: list[Text | Image] = []
        self.prompt: Prompt | None = None
        """The last prompt, while it has no reply."""
        self._rejection = ""

    def add(self, record: Record) -> None:
        match record:
            case Conversation():
                self._restart(record)
            case Prompt():
                self._withdraw_rejected()
                self._ask(record)
            case Replied(reply=reply) if reply.complete and reply.blocks:
                self._settle(reply)
            case Result():
                self._answer(record)
            case Repair():
                self.repairs.add(record.name)
            case Failure():
                self._rejection = record.code

    @property
    def awaits_reply(self) -> bool:
        last = self.settled[-1] if self.settled else None
        return bool(self.pending().blocks) or (isinstance(last, Reply) and last.paused)

    def pending(self) -> UserMessage:
        """What the model has yet to reply to."""
        return UserMessage((*(result for result in self._awaited.values() if result), *self._unsent))

    def messages(self) -> tuple[Message, ...]:
        pending = self.pending()
        return (*self.settled, pending) if pending.blocks else tuple(self.settled)

    def _restart(self, conversation: Conversation) -> None:
        kept = self.prompt if conversation.keeps_prompt else None
        self.conversation = conversation
        self.settled, self.repairs, self.introduced, self._awaited, self.prompt = [], set(), set(), {}, None
        if conversation.opening:
            self._unsent = [Text(conversation.opening)]
        if kept:
            self._ask(kept)

    def _ask(self, prompt: Prompt) -> None:
        piped = prompt.piped and recap.piped_input(prompt.piped)
        self._unsent += [Text(text) for text in (prompt.briefing, piped) if text]
        self._unsent += [*prompt.images, Text(prompt.text)]
        self.prompt, self._rejection = prompt, ""

    def _withdraw_rejected(self) -> None:
        """What a vendor will never accept would otherwise fail every later request too."""
        if self.prompt and self._rejection in ("refusal", "bad_request", "unsupported"):
            self._unsent = [block for block in self._unsent if not isinstance(block, Image)]
            if self._rejection == "refusal":
                self._unsent.remove(Text(self.prompt.text))

    def _settle(self, reply: Reply) -> None:
        if (pending := self.pending()).blocks:
            self.settled.append(pending)
        self.settled.append(reply)
        self._awaited = {call.id: None for call in reply.calls}
        self._unsent, self.prompt = [], None

    def _answer(self, result: Result) -> None:
        step = self._ledger.steps[result.call]
        if result.call in self._awaited and self._awaited[result.call] is None:
            text = "\n\n".join(part for part in (result.report, result.briefing) if part) or result.status
            edited = bool(step.decision and step.decision.step.edited)
            self._awaited[result.call] = ToolResult(result.call, text, result.status != "ok", result.hosts, edited)
        else:
            self._unsent.append(Text(recap.unasked_result(step, result)))
        if not result.recovered:
            self.introduced.update(host.host for host in result.hosts if host.status in REACHED)
