"""Cutting text down to its head and tail, and saying how much is missing."""

import re

_GAP = re.compile(rb"\[\.\.\. ([0-9,]{1,20}) bytes left out \.\.\.\]\n")
_GAP_ROOM = 48


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def gap(missing: int) -> str:
    return f"[... {missing:,} bytes left out ...]\n"


def end_line(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def clip(text: str, budget: int) -> str:
    """At most `budget` bytes, or just the gap if not even that fits. Cuts fall at line ends where one is near."""
    data = text.encode(errors="replace")
    if len(data) <= budget:
        return text
    half = max(budget - _GAP_ROOM, 0) // 2
    head_end = data.rfind(b"\n", half // 2, half) + 1 or half
    tail_start = data.find(b"\n", len(data) - half - 1, len(data) - half // 2 - 1) + 1 or len(data) - half
    middle = data[head_end:tail_start]
    # Text may be clipped twice, and an earlier gap stands for more than its own length.
    earlier = sum(int(b"0" + found[1].replace(b",", b"")) - len(found[0]) for found in _GAP.finditer(middle))
    head, tail = data[:head_end].decode(errors="ignore"), data[tail_start:].decode(errors="ignore")
    return end_line(head) + gap(len(middle) + earlier) + tail
