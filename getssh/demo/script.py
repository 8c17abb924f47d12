"""What stands in for a model in the demo. Only its words and its choice of steps are scripted: each step is real."""

import json
import re
import uuid
from collections.abc import AsyncGenerator, Sequence

from getssh.demo.shop import Shop
from providers.base import Request, StreamEvent
from providers.blocks import Origin, Reply, Text, ToolCall
from providers.offline.provider import OfflineProvider
from providers.offline.surroundings import Step, Surroundings
from providers.offline.wording import prose

_FIX = re.compile(r"(?i)\b(?:fix|mend|repair)\b")
_SYMPTOM = re.compile(r"(?i)\b(?:shop|checkout|502)\b")
_Said = tuple[str, list[ToolCall]]


class Script(OfflineProvider):
    """It knows the shop. Any other question is left to the offline provider."""

    def __init__(self, shop: Shop, around: Surroundings) -> None:
        super().__init__(around)
        self._shop, self._session = shop, around
        self.origin = Origin("scripted demo", self.origin.protocol, "", self.origin.model)

    async def stream(self, request: Request, *, keep_retrying: bool = False) -> AsyncGenerator[StreamEvent, None]:
        prompt, steps = self._session.prompts[-1], self._session.steps
        if request.tools and (_FIX.search(prompt) or _SYMPTOM.search(prompt)):
            text, calls = self._fix(steps) if _FIX.search(prompt) else self._diagnose(prompt, steps)
            yield Reply((Text(f"*Scripted:* {text}"), *calls), "tool_calls" if calls else "stop", self.origin)
        else:
            async for event in super().stream(request):
                yield event

    def _diagnose(self, symptom: str, steps: Sequence[Step]) -> _Said:
        shop = self._shop
        if not steps:
            words = "I would start with a survey, which only reads. Nothing runs until you press `y` on its card."
            return words, [_call("survey", focus=symptom[:1000], why="Find out why checkout fails.")]
        if steps[-1].status not in ("ok", "failed"):
            return _not_done(steps[-1])
        if not self._is_broken():
            return f"`shop.conf` no longer names {shop.wrong}, so the demo's fault is gone.", []
        if len(steps) > 1:
            return f"The shop asks {shop.wrong} for stock, but the stock service listens on {shop.right}.", []
        findings = steps[0].findings
        cause = next((found for found in findings if shop.wrong in found.summary and found.severity != "note"), None)
        if cause is None:
            words = "The survey, which needs Linux, did not find it here. So I read the shop's log and configs."
            command = "tail -n 2 shop.log shop.conf stock.conf"
            return words, [_call("run", command=command, why="Compare the shop's error with both configs.")]
        others = " Its other findings are real too, and are about this machine." if len(findings) > 1 else ""
        return f"The survey found the cause by itself.{others}\n\n**{prose(cause.summary)}**", []

    def _fix(self, steps: Sequence[Step]) -> _Said:
        shop = self._shop
        if steps and steps[-1].status != "ok":
            return _not_done(steps[-1])
        if steps:
            return "The check passed, so the edit stays. Had it failed, the old file would have come back.", []
        if not self._is_broken():
            return f"`shop.conf` no longer names {shop.wrong}, so there is nothing to fix.", []
        edit = _call(
            "edit_file",
            path=str(shop.config),
            old=shop.wrong,
            new=shop.right,
            why="Point the shop at the port on which stock listens.",
            timeout=30,
            wait=10,
            **{action: f"./shopctl {action}" for action in ("validate", "reload", "check")},
        )
        return "One line must change. Read the diff, and press `y`.", [edit]

    def _is_broken(self) -> bool:
        return self._shop.config.is_file() and self._shop.wrong.encode() in self._shop.config.read_bytes()


def _not_done(step: Step) -> _Said:
    if not step.status:
        return "That goes on in the background.", []
    return f"That step ended as `{step.status}`, so I go no further. Ask again when you like.", []


def _call(tool: str, **arguments: str | int) -> ToolCall:
    return ToolCall(uuid.uuid4().hex, tool, json.dumps({"hosts": ["local"], **arguments}))
