"""Which hosts the user's words name. A name that is not in scope is reported, never replaced."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from providers.offline.question import KNOWN_SERVICES, SYMPTOMS, TOPICS, words

_TOKEN = re.compile(r"(?<![\w/.@:-])@?(?:[\w*]|\[[\w,-]{1,80}\])(?:[\w.@*-]|[?:](?=\w)|\[[\w,-]{1,80}\])*", re.ASCII)
_RANGE = re.compile(r"\[(\d[\d,-]*)\]")
_HOST_SHAPED = re.compile(r"@|[a-z].*[\d*\[]|\*.*[a-z]|[a-z][\w-]*\.[a-z]{2}|\d+\.\d+\.\d+\.\d+", re.IGNORECASE)
_NOT_A_HOST = re.compile(
    r".*\.(?:service|log|conf|md|sh|py|js)|ipv[46]|ext[234]|x86.*|python\d.*|top\d+|p9\d+|utf-?8|k8s|s3|ec2|http\d"
    r"|(?:sd|vd|xvd)[a-z]\d*|nvme\d.*|(?:eth|ens|cpu|port)\d+",
    re.IGNORECASE,
)
_ORDINARY = words(
    "a|an|the|this|that|these|those|my|our|your|its?|there|here|what|which|who|why|how|is|are|was|be|so|too|very|not|no"
    "|any|all|every|each|some|both|(?:any|every|some|no)(?:thing|one|where)|things?|and|or|of|in|on|for|if|whether|to"
    "|with|me|us|i|we|you|them|please|now|today|yesterday|tonight|again|still|really|always|just|also|ok|out|up|about"
    "|machines?|servers?|hosts?|box(?:es)?|nodes?|systems?|computer|laptop|pc|vm|container|linux|kernel|root|boot|fire"
    "|startup|recent|last|latest|open|free|high|low|current|used|usage|running|getting|being|process(?:es)?|tcp|udp"
    "|show|list|find|tell|give|get|see|look|help|can|could|would|will|do|does|did|has|have|had|am|were|where|when|let"
    "|hi|hey|hello|thanks|need|want|report|investigate|analy[sz]e|inspect|scan|run|try|retry|recheck|same|display"
    "|whats|enough|left|available|use|using|taking|eating|hogging|consuming|causing|making|keeps?|happening|past"
    "|big|biggest|large|largest|most|more|almost|nearly|super|extremely|general|overall|quick|total|files?|folders?"
    "|director(?:y|ies)|device|hours?|minutes?|days?|since|active|stopped|dead|deleted|hard|bit|suddenly|currently"
    f"|kill|sudo|much|many|top|average|time|feels?|seems?|got|localhost|{KNOWN_SERVICES}"
)
_PLACE = re.compile(r"(?:\b(?:on|onto|host|ssh(?: to| into)?) (?:the |my |our )?|在\s?|@)$", re.IGNORECASE | re.ASCII)
_SUBJECT = re.compile(
    r"(?:^|[^\x00-\x7f]\s?|\b(?:is|are|does|did|has|check|diagnose|troubleshoot|at|in|of|for|from|with|about"
    r"|usage|health|status) )"
    r"(?:the |my |our )?$",
    re.IGNORECASE | re.ASCII,
)
_FILLER = words(
    "and|now|on|what|how|about|check|try|use|please|too|also|then|instead|i|mean|meant|the|this|my|all|machine|hosts"
    "|servers|localhost|locally|everywhere"
)
_LIST_GAP = re.compile(r"\s*(?:[,，、&和与]|,? ?and|or)\s*")
_EXCEPT = words(r"except(?: for| on)?|but not(?: on)?|excluding|other than", "除了")
_HERE = words(
    r"(?:this|my) (?:machine|computer|laptop|pc|mac)|localhost|locally|here", "本机|本機|本地|这台(?:机器|电脑)|我的电脑"
)
_EVERYWHERE = words(
    r"(?:all|every|each|any|which)(?: of)?(?: the| my| our)? (?:hosts?|servers?|machines?|nodes?)|everywhere|fleet",
    "(?:所有|全部|哪些|哪台|每台)的?(?:主机|机器|服务器|节点)",
)


@dataclass
class Mentions:
    rest: str = ""
    """The words, with each host's name replaced by `it`."""
    hosts: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Plainly meant as hosts, but not in scope."""
    doubtful: list[str] = field(default_factory=list)
    """Unfamiliar names that stand where a host's could, as in "why is gandalf slow"."""
    here: bool = False
    bare: bool = True
    """There is little else: "web2", "and on web2?", "check web2"."""

    @property
    def names_a_place(self) -> bool:
        return bool(self.hosts or self.unknown or self.doubtful or self.here)


def find_mentions(text: str, scope: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Mentions:
    mentions = Mentions(here=bool(_HERE.search(text)))
    exception = _EXCEPT.search(text)
    pieces, copied, last_host_end = [], 0, None
    for found in _TOKEN.finditer(text):
        token = found[0].rstrip(".-")
        start, end = found.start(), found.start() + len(token)
        name = token.removeprefix("@")
        listed = last_host_end is not None and bool(_LIST_GAP.fullmatch(text[last_host_end:start]))
        if hosts := _resolve(name, scope, groups):
            (mentions.excluded if exception and start >= exception.end() else mentions.hosts).extend(hosts)
        elif token.startswith("@") or (not _is_ordinary(name) and (listed or _is_place(name, text[:start]))):
            mentions.unknown.append(name)
        else:
            if not _is_ordinary(name) and _is_subject(text[:start], text[end:]):
                mentions.doubtful.append(name)
            mentions.bare &= bool(_FILLER.fullmatch(name))
            continue
        pieces += [text[copied:start], "it"]
        copied = last_host_end = end
    mentions.rest = "".join(pieces) + text[copied:]
    if not mentions.hosts and _EVERYWHERE.search(text):
        mentions.hosts = [host for host in scope if host != "local"] or list(scope)
    return mentions


def _is_ordinary(name: str) -> bool:
    vocabulary = (_ORDINARY, _NOT_A_HOST, *TOPICS.values(), *(pattern for pattern, _ in SYMPTOMS))
    number = name[0].isdigit() and name.count(".") < 3
    return number or not name.strip("*") or any(pattern.fullmatch(name) for pattern in vocabulary)


def _is_place(name: str, before: str) -> bool:
    return bool("@" in name or _HOST_SHAPED.match(name) or _PLACE.search(before[-30:]))


def _is_subject(before: str, after: str) -> bool:
    return after.startswith(("'s ", "’s ")) or bool(_SUBJECT.search(before[-30:]))


def _resolve(name: str, scope: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    wanted = name.lower()
    if exact := [host for host in scope if wanted in (host.lower(), host.lower().rpartition("@")[2])]:
        return exact
    if members := next((members for group, members in groups.items() if group.lower() == wanted), None):
        return [] if _ORDINARY.fullmatch(name) else list(members)
    login, _, bare = name.rpartition("@")
    if login:
        return [f"{login}@{host}" for host in _resolve(bare, scope, groups) if "@" not in host]
    if not re.search(r"[*?\[]", name) or not name.strip("*"):
        return []
    return [host for host in scope if _matches(wanted, host.lower().rpartition("@")[2])]


def _matches(pattern: str, host: str) -> bool:
    """Compare ranges by number instead of expanding them, so that their size does not matter."""
    parts = _RANGE.split(pattern)
    if len(parts) == 1:
        return fnmatch.fnmatchcase(host, pattern)
    found = re.fullmatch(r"(\d+)".join(re.escape(part).replace(r"\*", ".*") for part in parts[::2]), host)
    return found is not None and all(map(_in_range, found.groups(), parts[1::2]))


def _in_range(digits: str, ranges: str) -> bool:
    bounds = (re.findall(r"\d+", item) for item in ranges.split(","))
    return any(int(ends[0]) <= int(digits) <= int(ends[-1]) for ends in bounds if ends)
