"""Lines without their values, and which of them come from one statement in a program."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tools.diagnosis.logs.events import STAMP

BLANK = "<*>"
LONGEST = 600
"""Characters of a line that its template is made from."""
_VARIANTS = 4
"""So many different words in one place of like lines are names. In a long line, one fewer."""
_SURELY_NAMES = 20
"""Among so many, even those that read like "started" or "waiting" are."""

TROUBLE = re.compile(
    r"(?i:(?<![\w./-])(?:err|errors?|fatal|panic|crit(?:ical)?|emerg|alert|severe|warn(?:ing)?|fail(?:s|ed|ures?|ing)?"
    r"|exception|traceback|denied|refused|timed? ?out|killed|cannot|can't|unable|could not|couldn't|invalid|segfault"
    r"|unreachable|out of memory|no space|no such|too many|reset by peer|broken pipe|aborted|corrupt\w*|deadlock)"
    r"(?![\w/=-]|\.\w))|[a-z](?:Error|Exception)\b|^[EFW]<|\b5\d\d\b|错误|失败|异常|超时|拒绝|警告|无法",
    re.ASCII,
)
_TELLING = re.compile(
    r"(?i:trace|debug\d?|info|notice|down|dead|lost|stopp(?:ed|ing))|LOG|GET|POST|PUT|DELETE|HEAD|HTTP .*"
)
_STATE = re.compile(r"[A-Za-z][a-z-]{3,}(?:ed|ing)")
_ACCESS = re.compile(r'"([A-Z]+) \S+ HTTP[^ "]*" (\d+)')
_STATUS = r'(?<=" )[45]\d\d(?= )|(?<=tatus[:=])[45]\d\d\b|(?<=tatus: )[45]\d\d\b|(?<=\d/\d )[45]\d\d(?= )'
_WORD = r"[\w.$/@%+~-]"
_TOKEN = re.compile(
    rf"(\s*)(?:({_STATUS}|[\w.$]*(?:Error|Exception)\b|[A-Za-z][\w-]*\.service\b)"
    rf"|(<\*>|\[masked:[a-z-]+\]|\b[a-z][a-z0-9+]*://[^\s\"',;)\]>]*|(?<=[\s\"=:(])/[^\s\",;:)'\]]+|[A-Za-z]:\\\S*)"
    rf"|({_WORD}*[\w/]|[µμ]s\b|[^\x00-\x7f]+|\S))",
    re.ASCII,
)
_NAME = re.compile(
    r"(?:^|(?<=[A-Z]{4}) +)\[(?:[^\[\]]|\[[^\[\]]*\]){1,100}\]"  # a thread, first or after the level
    r"|(?<=[\w\]]=)(?:(?>(?:[^\s\"'=,;()\[\]{}]|[(\[{][^\s\"=]{0,40}[)\]}])+)(?![^\s,;)\]}])|(?= |$))"  # key=value
    r"|(?<=[a-z]{3}:)[a-zA-Z/][\w/]{0,60}(?=[ ,]|$)"  # key:value
    r"| ?(?<![\w@./-])(?P<unit>[\w@.-]{1,80}\.(?:service|socket|mount|timer|target|slice|scope))\b",
    re.ASCII,
)
_VALUE = re.compile(r".*\d|/.|.*/.*/|.+@.|[a-f]{8,}$|.*\.(?:com|net|org|io|cn|local|internal)$")
_UNIT = re.compile(r"(?:[kmgt]i?b|b|bytes?|[mnµμu]?s|secs?|seconds?|min|minutes?|hours?|days?)", re.IGNORECASE)
_NAMES_NEXT = frozenset({"user", "database", "table", "role", "host", "interface", "container", "pod", "namespace"})
_NUMBER = re.compile(r"\d+")
_DOMAIN = re.compile(r"[a-z-]+(?:\.[a-z-]+){2,}")
_PREPOSITIONS = frozenset({"for", "from", "to", "by", "on", "of", "as", "in", "at"})
_BETWEEN_VALUES = frozenset(",:;.-|#*<")
_RUN_OF_VALUES = re.compile(r"<\*>(?:(?: [,:;.|#-])? <\*>| \( <\*> \))+")
_CLOSERS = {'"': '"', "'": "'", "`": "'", "«": "»", "‘": "’", "[": "]"}


class Slot(NamedTuple):
    """A word, a sign or a value in a line."""

    word: str
    """What like lines share here: BLANK for a value, and for a word that stands where values do."""
    shown: str
    """With the space before it."""

    @property
    def blanked(self) -> "Slot":
        return Slot(BLANK, f" {BLANK}" if self.shown.startswith(" ") else BLANK)


Template = tuple[Slot, ...]
Words = tuple[str, ...]


def template(line: str) -> Template:
    if access := _ACCESS.search(line):
        status = access[2] if access[2] >= "400" else "2xx/3xx"
        return Slot(access[1], access[1]), Slot(BLANK, f" {BLANK}"), Slot(f"HTTP {status}", f" HTTP {status}")
    line = _without_time(line[:LONGEST])
    slots: list[Slot] = []
    done = 0
    is_trouble = TROUBLE.search(line) is not None
    for name in _NAME.finditer(line):
        if name["unit"] and is_trouble:
            continue  # which unit failed is the news; which one started is not
        word = name[0].strip(" []")
        if not (word.isdigit() or _TELLING.fullmatch(word) or TROUBLE.search(_NUMBER.sub("", word))):
            slots += _slots(line[done : name.start()])
            slots.append(Slot(BLANK, "".join(slot.shown for slot in _slots(name[0]))))
            done = name.end()
    return (*slots, *_slots(line[done:]))


def _slots(text: str) -> list[Slot]:
    tokens = _TOKEN.findall(text)
    words = ["", "", *(kept or value or word for _, kept, value, word in tokens), ""]
    spaces = ["", "", *(" " if token[0] else "" for token in tokens), " "]
    slots: list[Slot] = []
    for place, (_, kept, value, word) in enumerate(tokens, 2):
        space = spaces[place]
        if value or _VALUE.match(word) or (slots and slots[-1].shown.endswith(BLANK) and _UNIT.fullmatch(word)):
            _add_value(slots, space + BLANK)
        elif not kept and _is_name(words, spaces, place):
            _add_value(slots, space + word)
        else:
            slots.append(Slot(words[place], space + words[place]))
            if space and word + words[place + 1] in ("()", "[]"):
                slots.append(Slot(BLANK, ""))  # an empty value
    return slots


def _without_time(line: str) -> str:
    if not (stamp := STAMP.search(line)):
        return line
    before, after = line[: stamp.start()], STAMP.sub(BLANK, line[stamp.end() :])
    if before in ("", "["):
        return after.removeprefix("]" if before else "").lstrip(" :-|")
    return before + BLANK + after


def _is_name(words: Sequence[str], spaces: Sequence[str], place: int) -> bool:
    """Whether the word stands where a value does: after ` = `, alone in quotes, or after a word such as "user"."""
    before, word, after = words[place - 1 : place + 2]
    if not word[0].isalnum() or TROUBLE.search(word):
        return False
    if before in _NAMES_NEXT:
        return bool(spaces[place]) and after != "="
    if before == "=":
        return bool(spaces[place] and spaces[place - 1]) and not _TELLING.fullmatch(word)
    is_enclosed = not spaces[place] and after == _CLOSERS.get(before)
    return (is_enclosed and not _TELLING.fullmatch(word)) or _DOMAIN.fullmatch(word) is not None


@lru_cache(maxsize=10_000)
def _may_vary(word: str) -> bool:
    """A word that says how things went is never taken for a name."""
    return word[0].isalnum() and not (_TELLING.fullmatch(word) or TROUBLE.search(word))


def _add_value(slots: list[Slot], shown: str) -> None:
    """A list of values is one value, however long."""
    start = len(slots)
    while start and slots[start - 1].word in _BETWEEN_VALUES:
        start -= 1
    if not start or slots[start - 1].word != BLANK:
        slots.append(Slot(BLANK, shown))
        return
    if not (shown.endswith(BLANK) and slots[start - 1].shown.endswith(BLANK)):
        shown = "".join(slot.shown for slot in slots[start - 1 :]) + shown
        slots[start - 1] = Slot(BLANK, shown)
    del slots[start:]


def alike(templates: Sequence[Template]) -> list[tuple[str, list[int]]]:
    """The places in `templates` of those that differ only by names, each with what they share as one line."""
    families: dict[Words, list[int]] = defaultdict(list)
    for place, each in enumerate(templates):
        families[tuple(slot.word for slot in each)].append(place)
    for _ in range(3):  # once one place is known to vary, lines that also differ in a second are alike
        if not _merge_names(families):
            break
    clans: dict[str, list[Words]] = defaultdict(list)
    for words in families:
        clans[_RUN_OF_VALUES.sub(BLANK, " ".join(words))].append(words)
    found = []
    for clan in clans.values():
        shortest = min(clan, key=len)
        text = _common_text([templates[place] for place in families[shortest]], shortest if clan[1:] else ())
        found.append((text, [place for words in clan for place in families[words]]))
    return found


def _merge_names(families: dict[Words, list[int]]) -> bool:
    by_rest: dict[tuple[int, int, int], list[Words]] = defaultdict(list)
    for words in families:
        if sum(len(word) > 1 and word != BLANK for word in words) < 2:
            continue
        for place, word in enumerate(words):
            if word == BLANK or (place and _may_vary(word)):
                by_rest[place, hash(words[:place]), hash(words[place + 1 :])].append(words)
    merged = False
    for (place, _, _), members in sorted(by_rest.items(), key=lambda item: -len(item[1])):
        if len(members) < 2:
            break
        members = [words for words in members if words in families]
        if len(members) < _SURELY_NAMES:
            members = [words for words in members if not _STATE.fullmatch(words[place])]
        if len(members) > 1 and len(members) >= _variants_needed(members, place):
            common = (*members[0][:place], BLANK, *members[0][place + 1 :])
            places = [each for words in members for each in families.pop(words)]
            families[common] += places
            merged = True
    return merged


def _variants_needed(members: Sequence[Words], place: int) -> int:
    """Two, where something else suggests a name: a value in the same place, or the words around it."""
    before, after = members[0][place - 1], members[0][place + 1 : place + 2]
    ends_a_label = before == ":" and after in ((), (",",), (")",), (".",))
    if before in _PREPOSITIONS or ends_a_label or any(words[place] == BLANK for words in members):
        return 2
    return _VARIANTS - 1 if sum(map(str.isalpha, members[0])) > 4 else _VARIANTS


def _common_text(templates: Sequence[Template], blanked: Words) -> str:
    """Where `blanked` has a value, none is shown even if these templates agree on it."""
    shown = []
    for place, (first, *others) in enumerate(zip(*templates, strict=True)):
        agree = all(first.shown.strip() == other.shown.strip() for other in others) and blanked[place : place + 1] != (
            BLANK,
        )
        shown.append(first.shown if agree else first.blanked.shown)
    return "".join(shown).strip()
