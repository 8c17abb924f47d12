"""Fills the tables' templates, in English or Chinese."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from tools.amounts import amount
from tools.diagnosis.findings import Value, kinds
from tools.diagnosis.probes import is_plain

Language = Literal["en", "zh"]

MAX_VALUE = 240
"""Characters of one piece of a host's text."""
_PART = re.compile(r"\[([^\[\]]*)\]|\{(\w+)(?::(\w+))?\}")
_SLOT = re.compile(r"\{\{(\w+)\}\}")
_SPANS = ((172_800, 86_400, "days", "天"), (7200, 3600, "h", "小时"), (120, 60, "min", "分钟"), (0, 1, "s", "秒"))


def language_of(words: str) -> Language:
    return "zh" if re.search("[\u4e00-\u9fff]", words) else "en"


@dataclass(frozen=True)
class Wording:
    language: Language
    mask: Callable[[str], str]

    def say(self, kind: str, values: Mapping[str, Value], now: float = 0, part: int = 0) -> str:
        """`part` 0 is the summary, and 1 the next step."""
        templates: list[str] = getattr(kinds()[kind], self.language)
        return self._fill(templates[part], values, now) if part < len(templates) else ""

    def quote(self, text: str) -> str:
        """A host's text on one line. It is masked before it is cut, as half a secret would not be recognised."""
        line = " ".join(self.mask(text).split())
        return line if len(line) <= MAX_VALUE else f"{line[: MAX_VALUE * 2 // 3]} … {line[-MAX_VALUE // 3 :]}"

    def _fill(self, template: str, values: Mapping[str, Value], now: float) -> str:
        def part(found: re.Match[str]) -> str:
            if found[2]:
                return self._value(values[found[2]], found[3], now)
            is_whole = all(values.get(name) for name in re.findall(r"\{(\w+)", found[1]))
            return self._fill(found[1], values, now) if is_whole else ""

        return _PART.sub(part, template)

    def _value(self, value: Value, form: str | None, now: float) -> str:
        if isinstance(value, str):
            return self.quote(value)
        match form:
            case "bytes":
                return amount(value)
            case "span":
                return self._span(value)
            case "ago":
                return self._span(now - value) + ("前" if self.language == "zh" else " ago")
            case "id":
                return str(value)
        return f"{round(value):,}"

    def _span(self, seconds: float) -> str:
        seconds = max(seconds, 0)
        _, unit, english, chinese = next(span for span in _SPANS if seconds >= span[0])
        return f"{seconds / unit:.0f} {chinese if self.language == 'zh' else english}"


def command(template: str, values: Mapping[str, Value]) -> str:
    """The read that shows a finding again, or nothing if a value that it needs is unknown or an option."""
    if not all(values.get(name) and is_plain(str(values[name])) for name in _SLOT.findall(template)):
        return ""
    return _SLOT.sub(lambda slot: shlex.quote(str(values[slot[1]])), template)
