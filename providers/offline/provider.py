"""The provider for when there is no model: a symptom gets a survey, and a plain question one read."""

import json
import re
import shlex
import uuid
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from dataclasses import replace

from providers.base import Delta, ModelInfo, ProviderError, Request, StreamEvent
from providers.blocks import Image, Origin, Reply, Source, Text, Thinking, ToolCall, Usage
from providers.offline import answers
from providers.offline.surroundings import Step, Surroundings
from providers.offline.turn import Turn, current_turn
from providers.offline.wording import code, say

MOST_NEIGHBOURS = 20
"""In a session with no more hosts than this, a survey that does not settle on the named ones goes on to all."""
_ADDRESS = re.compile(r"\b(?!127\.|0\.)\d+\.\d+\.\d+\.\d+\b")
_KINDS = {
    "symptom": "A symptom, so I start with a survey.",
    "plain": "This is a plain question, which needs no survey.",
    "logs": "This asks for a log.",
    "change": "This asks for a change, which fixed rules never propose.",
    "greeting": "This asks nothing of a host.",
}


class OfflineProvider:
    """A `Provider` that needs no key and contacts nobody."""

    has_model = False

    def __init__(self, around: Surroundings | None) -> None:
        """With no surroundings it can only be looked at."""
        self._around = around
        self.origin = Origin("offline", "offline", "", "no-model")
        self.model = ModelInfo(self.origin.model, vision=False)
        self.effort = "auto"
        self.search_route = False

    async def stream(self, request: Request, *, keep_retrying: bool = False) -> AsyncGenerator[StreamEvent, None]:
        self.check_images(block for block in request.messages[-1].blocks if isinstance(block, Image))
        if not request.tools or not self._around:
            raise _unsupported("write a summary")
        turn = current_turn(self._around)
        thinking, (text, calls) = _thought(turn, self._around), _respond(turn, self._around)
        yield Delta("thinking", thinking)
        for line in text.splitlines(keepends=True):
            yield Delta("text", line)
        yield Reply((Thinking(thinking), Text(text), *calls), "tool_calls" if calls else "stop", self.origin)

    async def load_key(self) -> None:
        """It needs none."""

    async def learn_model(self) -> list[str]:
        """There is no server to ask."""
        return []

    def check_images(self, images: Iterable[Image]) -> None:
        if any(images):
            raise _unsupported("read images")

    async def list_models(self) -> list[ModelInfo]:
        return [self.model]

    async def search(self, query: str) -> list[Source]:
        raise _unsupported("search the web")

    def cost(self, usage: Usage) -> float:
        return 0.0

    async def aclose(self) -> None:
        """There is nothing to close."""


def _unsupported(what: str) -> ProviderError:
    message = f"The offline provider has no model, so it cannot {what}. {say('add a model', False)}"
    return ProviderError("unsupported", message)


def _thought(turn: Turn, around: Surroundings) -> str:
    return "The answer is in the step's result." if around.steps else _KINDS[turn.question.kind]


def _respond(turn: Turn, around: Surroundings) -> tuple[str, list[ToolCall]]:
    """The text and the calls of the next reply."""
    if text := _without_a_step(turn, around):
        return text, []
    chinese, steps = turn.question.chinese, around.steps
    if not steps:
        where = say("here", chinese) if turn.by_default else code(around.fold(turn.hosts))
        return say("survey" if turn.question.kind == "symptom" else "read", chinese, where), [_call(turn, turn.hosts)]
    if len(steps) == 1 and _points_elsewhere(turn, steps[0], around):
        return say("widen", chinese, code(around.fold(around.hosts))), [_call(turn, around.hosts)]
    step = _fullest(steps)
    if _sudo_would_help(turn, steps):
        with_sudo = replace(turn, question=replace(turn.question, sudo=True))
        said = [*answers.survey_lead(step, chinese), say("offer sudo", chinese)]
        return "\n\n".join(said), [_call(with_sudo, step.hosts)]
    closing = [
        say("no model", chinese),
        *([say("piped", chinese)] if around.piped else []),
        say("add a model", chinese),
    ]
    return "\n\n".join(filter(None, [*_answer(turn, step, steps[-1]), f"*{' '.join(closing)}*"])), []


def _without_a_step(turn: Turn, around: Surroundings) -> str:
    question, chinese = turn.question, turn.question.chinese
    if question.kind == "greeting":
        return f"{say('abilities', chinese)}\n\n{say('add a model', chinese)}"
    if question.plain and not question.plain.command:
        return say("hosts", chinese, code(around.fold(around.hosts)))
    if not turn.hosts:
        problem = (
            say("unknown", chinese, ", ".join(map(code, turn.unknown))) if turn.unknown else say("none left", chinese)
        )
        return f"{problem} {say('hosts', chinese, code(around.fold(around.hosts)))}"
    if question.kind == "change":
        command = question.subject or "COMMAND"
        line = f"getssh exec -H {shlex.quote(around.fold(turn.hosts))} --sudo -- {command}"
        return f"{say('change', chinese, code(f'!sudo {command}'), code(line))}\n\n{say('add a model', chinese)}"
    return ""


def _points_elsewhere(turn: Turn, step: Step, around: Surroundings) -> bool:
    """Whether the survey of the named hosts found no cause, or one that involves another machine."""
    others = set(around.hosts) - set(turn.hosts)
    may_widen = turn.question.kind == "symptom" and turn.named and around.targeted and step.title
    if not (may_widen and others and len(around.hosts) <= MOST_NEIGHBOURS):
        return False
    problems = " ".join(found.summary for found in step.findings if found.severity == "problem")
    return not problems or bool(_ADDRESS.search(problems) or others.intersection(re.findall(r"[\w-]+", problems, re.A)))


def _fullest(steps: Sequence[Step]) -> Step:
    """A later survey can fail where the first did not, as when sudo is refused."""
    return max(reversed(steps), key=lambda step: (bool(step.title), step.status == "ok" or bool(step.findings)))


def _sudo_would_help(turn: Turn, steps: Sequence[Step]) -> bool:
    """It is only ever offered on a card, once: sudo that was not asked for must not run under a standing allowance."""
    last = steps[-1]
    is_offer = last.asks_again and not any(step.sudo for step in steps) and not turn.question.sudo
    return turn.question.kind == "symptom" and is_offer and answers.cause_needs_sudo(last)


def _answer(turn: Turn, step: Step, last: Step) -> Iterator[str]:
    question, chinese = turn.question, turn.question.chinese
    if question.plain and any(answer.output or answer.status == "ok" for answer in step.answers):
        return answers.plain_answer(step, question.plain, chinese)
    if not step.title:
        return answers.no_answer(step, chinese)
    if question.kind == "logs":
        return answers.logs_answer(step, chinese)
    return answers.survey_answer(step, chinese, last=last)


def _call(turn: Turn, hosts: tuple[str, ...]) -> ToolCall:
    question, chinese = turn.question, turn.question.chinese
    if question.plain:
        command = question.plain.command.strip().replace("SUBJECT", shlex.quote(question.subject))
        tool, given = "run", {"command": command, "why": question.plain.title[chinese]}
    elif question.kind == "logs":
        tool, given = "read_logs", {"source": question.subject, "why": say("logs why", chinese)}
    else:
        tool, given = "survey", {"focus": question.text, "why": say("survey why", chinese)}
    arguments = {"hosts": hosts, **given, "since": question.since, "sudo": question.sudo}
    kept = {name: value for name, value in arguments.items() if value}
    return ToolCall(uuid.uuid4().hex, tool, json.dumps(kept, ensure_ascii=False))
