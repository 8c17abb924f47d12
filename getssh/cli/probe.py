"""`getssh doctor --probe`: a short made-up job that shows what a model can do through getssh. No host is involved."""

import asyncio
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import asdict, dataclass, field
from typing import Literal

from providers.base import Delta, ProviderError, Repaired, Request, ToolSpec
from providers.blocks import Message, Reply, Text, ToolCall, ToolResult, Usage, UserMessage
from providers.http.client import Client
from providers.jsontext import Json, dig, parse_object

REPLY_SECONDS = 120
MAX_REPLIES = 4
CANCEL_SECONDS = 2
ESTIMATE = Usage(input=30_000, output=3000)
"""For all the requests together, with nothing cached."""

FILLER_LINES = 420
"""No vendor needs more than 4,096 tokens to cache a prompt. A line is up to 14."""

_TOOL = ToolSpec(
    "read_gauge",
    "Read one gauge.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)
_TASK = (
    "Read the gauges alpha and bravo, with two calls in one reply. Once you have both, read the gauge charlie."
    " Then give all three readings, and work out whether their sum is divisible by 7."
)

Row = tuple[str, Literal["ok", "warning", "fault"], str]


@dataclass
class _Seen:
    """One reply, and how it arrived."""

    reply: Reply
    pieces: int
    first_seconds: float
    events: list[Json]


@dataclass
class Probe:
    """One run of the job. `rows` judges whatever part of it took place."""

    client: Client
    _seen: list[_Seen] = field(default_factory=list)
    _readings: list[str] = field(default_factory=list)
    _repairs: list[Repaired] = field(default_factory=list)
    _cancel_seconds: float | None = None
    _conversation: str = field(default_factory=lambda: secrets.token_hex(16))

    async def run(self) -> None:
        """Raises `ProviderError`."""
        try:
            await self._converse()
            await self._cancel()
        except TimeoutError:
            raise ProviderError("network", f"A reply took more than {REPLY_SECONDS} s. Try a lower --effort.") from None

    async def _converse(self) -> None:
        messages: list[Message] = [UserMessage((Text(_TASK),))]
        lines = min(FILLER_LINES, self.client.model.window // 32) if self.client.model.window else FILLER_LINES
        system = "You are testing a connection. Follow the user exactly. The log below is filler.\n" + "".join(
            f"Line {number} of the log says that all is well.\n" for number in range(lines)
        )
        for _ in range(MAX_REPLIES):
            repairs = frozenset(repair.name for repair in self._repairs)
            reply = await self._ask(Request(system, tuple(messages), (_TOOL,), self._conversation, repairs))
            if not reply.complete:
                raise ProviderError(
                    "refusal" if reply.finish == "refusal" else "truncated", "A reply was not completed."
                )
            if not reply.calls:
                return
            messages += [reply, UserMessage(tuple(map(self._answer, reply.calls)))]

    def _answer(self, call: ToolCall) -> ToolResult:
        if call.name != _TOOL.name or not isinstance(dig(parse_object(call.arguments), "name"), str):
            return ToolResult(call.id, "Call read_gauge with a name.", is_error=True)
        self._readings.append(str(100 + secrets.randbelow(900)))
        return ToolResult(call.id, self._readings[-1])

    async def _ask(self, request: Request) -> Reply:
        started, arrivals = time.monotonic(), []
        events = self.client.link.tape = []
        async with asyncio.timeout(REPLY_SECONDS), aclosing(self.client.stream(request)) as stream:
            async for event in stream:
                if isinstance(event, Delta):
                    arrivals.append(time.monotonic() - started)
                elif isinstance(event, Repaired):
                    self._repairs.append(event)
        assert isinstance(event, Reply)
        self._seen.append(_Seen(event, len(arrivals), min(arrivals, default=0), events))
        return event

    async def _cancel(self) -> None:
        self.client.link.tape = None
        request = Request("", (UserMessage((Text("Count from 1 to 300, one number a line."),)),))
        async with asyncio.timeout(REPLY_SECONDS), aclosing(self.client.stream(request)) as stream:
            async for event in stream:
                if isinstance(event, Delta):
                    started = time.monotonic()
                    await stream.aclose()
                    self._cancel_seconds = time.monotonic() - started

    def rows(self, *, has_ended: bool) -> Iterator[Row]:
        if not self._seen:
            return
        replies = [seen.reply for seen in self._seen]
        longest = max(self._seen, key=lambda seen: seen.pieces)
        if longest.pieces > 1:
            yield "streaming", "ok", f"{longest.pieces} pieces, the first after {longest.first_seconds:.1f} s"
        else:
            yield "streaming", "warning", "no text came in more than one piece"
        if thought := sum(len(reply.thinking) for reply in replies):
            yield "thinking", "ok", f"{thought:,} characters shown"
        else:
            yield "thinking", "warning", f"none was shown at effort {self.client.effort}"
        most = max(len(reply.calls) for reply in replies)
        if not self._readings:
            yield "calls", "fault", "the model made no valid tool call, so it cannot work on hosts"
        else:
            yield ("calls", "ok", f"{most} in one reply") if most > 1 else ("calls", "warning", "only one at a time")
        if has_ended and self._readings:
            yield self._replay_row(replies)
        yield from self._usage_rows(replies)
        if has_ended:
            yield self._cancel_row()

    def _replay_row(self, replies: list[Reply]) -> Row:
        rounds = sum(bool(reply.calls) for reply in replies[:-1])
        if self._repairs:
            return "replay", "warning", self._repairs[0].message
        if replies[-1].calls or not all(reading in replies[-1].text for reading in self._readings):
            return "replay", "warning", "the history was accepted, but the answer does not give all the results"
        if rounds < 2:
            return "replay", "warning", "one round was accepted, and the model took no second"
        return "replay", "ok", f"{rounds} rounds were accepted, and the answer gives their results"

    def _usage_rows(self, replies: list[Reply]) -> Iterator[Row]:
        usages = [reply.usage for reply in replies]
        if cached := sum(usage.cached or 0 for usage in usages):
            yield "cache", "ok", f"{cached:,} tokens were read from it"
        else:
            yield "cache", "warning", "no hit was reported, so a long session may be slow or dear"
        if all(usage.input and usage.output for usage in usages):
            sent, made = sum(usage.input or 0 for usage in usages), sum(usage.output or 0 for usage in usages)
            yield "usage", "ok", f"{sent:,} tokens in, {made:,} out"
        else:
            yield "usage", "warning", "not every reply counted its tokens"
        costs = [self.client.cost(reply.usage) if reply.cost is None else reply.cost for reply in replies]
        if None in costs:
            yield "cost", "warning", "unknown, so spending_limit cannot count it; set price in the entry"
        else:
            yield "cost", "ok", f"${sum(filter(None, costs)):.4f}, without the cancelled request"

    def _cancel_row(self) -> Row:
        if self._cancel_seconds is None:
            return "cancel", "warning", "the reply had no text to break off"
        detail = f"a reply was broken off in {self._cancel_seconds:.2f} s"
        return ("cancel", "ok", detail) if self._cancel_seconds < CANCEL_SECONDS else ("cancel", "warning", detail)

    def capture(self) -> Json:
        """Each whole reply's events, and what they were decoded to. It holds no key, header or address."""
        target = self.client.target
        replies = [{"events": seen.events, "expect": essence(seen.reply)} for seen in self._seen]
        return {
            "preset": target.preset.name if target.preset and not target.preset.file else None,
            "kind": "ollama" if target.is_ollama else target.kind,
            "model": target.model.id,
            "replies": json.loads(self.client.link.auth.scrub(json.dumps(replies), short_keys=False)),
        }


def essence(reply: Reply) -> Json:
    """What a replay of its events must come to again."""
    calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
    return {
        "text": reply.text,
        "thinking": reply.thinking,
        "calls": calls,
        "finish": reply.finish,
        **asdict(reply.usage),
    }
