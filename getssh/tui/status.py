"""The two lines around the composer: what getssh is doing, and what the session is set to."""

import math
import time
from collections.abc import Sequence

from rich.text import Text

from getssh.agent.agent import Agent
from getssh.steps.events import Event, LiveViews, Output, Progress, Working
from getssh.terminal_text import duration, one_line
from getssh.tui.transcript.step_text import host_list, subject
from getssh.tui.widgets.layout import dotted, key_hints
from providers.base import Delta, Retrying
from providers.blocks import Image
from sessions.records import Decision, Failure, Prompt, Stamped
from tools.amounts import counted

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
NEARLY_FULL = 75
MAX_JOBS_LISTED = 5
LONG_AWAY = 60
"""Seconds since a session's last record that are worth a word."""
_PHASES = {
    "model": "Waiting for the model",
    "preparing": "Reading the file",
    "recovering": "Checking on an interrupted step",
    "compacting": "Compacting",
    "thinking": "Thinking",
    "text": "Answering",
    "job": "Waiting for the job",
}


class Activity:
    """What getssh is doing just now, from its events."""

    def __init__(self, last: Event | None = None) -> None:
        self.last = last
        self._phase = "Working"
        self._since = time.monotonic()
        self._away = time.time() - last.at if isinstance(last, Stamped) else 0

    def follow(self, event: Event) -> None:
        if isinstance(event, Output | Progress | LiveViews):
            return
        self.last, self._away = event, 0
        match event:
            case Delta(kind=phase):
                self._phase = _PHASES[phase]
            case Working(on=phase):
                self._phase, self._since = _PHASES[phase], time.monotonic()
            case Retrying():
                self._since = time.monotonic()
            case Decision() | Prompt(steering=False):
                self._phase, self._since = "Working", time.monotonic()

    def rest(self) -> None:
        self._phase = "Working"

    def line(self, agent: Agent) -> Text:
        elapsed = time.monotonic() - self._since
        spinner = Text(f"{SPINNER[int(time.monotonic() * 10) % len(SPINNER)]} ", "cyan")
        words, hints = Text(f"{self._phase} {duration(elapsed)}"), key_hints(("Esc", "cancel"))
        if agent.steps.stopping:
            return Text.assemble(spinner, "Stopping")
        if isinstance(self.last, Retrying) and elapsed < self.last.seconds:
            left = f"Retry {self.last.attempt} in {duration(math.ceil(self.last.seconds - elapsed))}"
            return Text.assemble(spinner, dotted([Text(left, "yellow"), hints, one_line(self.last.message)]))
        if steps := [step for step in agent.steps.foreground if step.tool != "shell"]:
            words = Text(f"Running {duration(elapsed)}")
            hints = key_hints(("Esc", "cancel"), ("Ctrl+N", "background"))
        if any(step.batches for step in steps):
            words = Text("Paused", "yellow") if agent.steps.paused else words
            hints = key_hints(("Ctrl+S", "go on" if agent.steps.paused else "pause"), ("Esc", "abort"))
            hints += Text("  ") + key_hints(("Ctrl+N", "background"))
        return Text.assemble(spinner, dotted([words, hints]))

    def idle_line(self) -> Text:
        if isinstance(self.last, Failure) and self.last.code not in ("cancelled", "unsupported", "limit"):
            return key_hints(("Ctrl+R", "asks the model again; no step is rerun"))
        return Text(f"Resumed after {duration(self._away)}" if self._away >= LONG_AWAY else "", "dim")


def jobs_line(agent: Agent) -> Text:
    """The jobs that go on, for when getssh has nothing else to say."""
    steps = [job.decision.step for job in agent.steps.jobs if job.decision]
    if not steps:
        return Text()
    listed = (Text(f"{host_list(step.hosts)}: {subject(step)[:60]}", "dim") for step in steps[:MAX_JOBS_LISTED])
    return Text.assemble(("● ", "cyan"), dotted([key_hints(("Ctrl+L", "jobs")), *listed]))


def pending(queued: Sequence[str], images: Sequence[Image], files: Sequence[str] = ()) -> Text:
    """What waits to be sent."""
    first = Text(one_line(queued[0][:100]) if queued else "")
    first.truncate(24, overflow="ellipsis")
    more = f" +{len(queued) - 1}" if len(queued) > 1 else ""
    waiting = f"queued: {first}{more}" if queued else ""
    attached = " and ".join(counted(len(them), noun) for noun, them in (("image", images), ("file", files)) if them)
    return dotted([Text(waiting, "yellow"), Text(f"{attached} attached" if attached else "", "cyan")])


def short_count(tokens: int) -> str:
    return str(tokens) if tokens < 1_000 else f"{tokens / 1e3:.1f}k" if tokens < 999_950 else f"{tokens / 1e6:.1f}M"


def status_line(agent: Agent, allow: str) -> tuple[Text, Text, Text]:
    """Its left side, its right side, and a briefer right side for a narrow screen."""
    provider, scope, total = agent.provider, agent.scope, agent.totals
    hosts = host_list(scope.hosts) if scope.chosen or len(scope.hosts) == 1 else f"all {len(scope.hosts):,} hosts"
    allowed = Text(f"auto-approves {allow}" if allow != "none" else "", "bold yellow")
    jobs = Text(counted(count, "job") if (count := len(agent.steps.jobs)) else "", "cyan")
    if not provider.has_model:
        hint = key_hints(("F1", "help"))
        return dotted([allowed, jobs, Text(f"{provider.origin.provider} (no model)", "bold"), hosts]), hint, hint
    model = Text.assemble((f"{one_line(provider.origin.provider)} ", "dim"), (one_line(provider.origin.model), "bold"))
    effort = Text(f"{one_line(provider.effort)} effort" if provider.effort != "auto" else "", "dim")
    context = Text(f"context {short_count(agent.context_used)} tokens", "dim")
    if provider.model.window:
        share = round(100 * agent.context_used / provider.model.window)
        context = Text(f"context {share}% full", "yellow" if share >= NEARLY_FULL else "dim")
    tokens = Text(f"{short_count(total.input + total.output)} tokens used" if total.tokens else "", "dim")
    money = Text(total.money(unknown="cost unknown") if total.requests else "", "dim")
    left = dotted([allowed, jobs, model, effort, hosts])
    return left, dotted([context, tokens, money]), dotted([context, money if total.known_dollars else ""])
