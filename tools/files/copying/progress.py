"""Amounts in words, and the bars of a copy that is under way."""

import time
from dataclasses import dataclass, field

from tools.amounts import amount
from tools.step import StepHandle
from tools.views import Facts

_CELLS = 20
_PAUSE = 0.1
_MOST_BARS = 8


@dataclass
class _Bar:
    total: int
    files: int
    sent: int = 0
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        # A small file takes about as long as a megabyte does.
        share = min((self.sent + (self.done << 20)) / max(self.total + (self.files << 20), 1), 1)
        filled = round(_CELLS * share)
        facts = [f"{amount(self.sent)} of {amount(self.total)}"]
        if self.files > 1:
            facts.append(f"{self.done:,} of {self.files:,} files")
        if self.sent >= self.total and self.done >= self.files - 1:
            facts.append("verifying")
        elif (seconds := time.monotonic() - self.began) > 0.5:
            facts.append(f"{amount(self.sent / seconds)}/s")
        return f"{'━' * filled}{'─' * (_CELLS - filled)} {int(share * 100):>3}%  {', '.join(facts)}"


class Progress:
    """A bar for each host that is receiving, shown as the step's live view."""

    def __init__(self, step: StepHandle) -> None:
        self._step = step
        self._bars: dict[str, _Bar] = {}
        self._shown = time.monotonic()

    def begin(self, host: str, total: int, files: int) -> None:
        self._bars[host] = _Bar(total, files)
        self._step.on_progress(host, "copying")

    def advance(self, host: str, size: int = 0, files: int = 0) -> None:
        bar = self._bars[host]
        bar.sent, bar.done = bar.sent + size, bar.done + files
        if time.monotonic() - self._shown >= _PAUSE or (size and bar.sent == bar.total):
            self._show()

    def end(self, host: str) -> None:
        del self._bars[host]
        self._show()

    def _show(self) -> None:
        self._shown = time.monotonic()
        rows = tuple((host, str(bar)) for host, bar in list(self._bars.items())[:_MOST_BARS])
        self._step.on_views((Facts(rows),) if rows else ())
