"""Which hosts the user's words name. A name that is not in scope is reported, never replaced."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from providers.offline.question import KNOWN_SERVICES, SYMPTOMS, TOPICS, words

MOST_WILDCARDS = 4
"""More than a real pattern has, and few enough to match quickly."""
_TOKEN = re.compile(r"(?<![\w/.@:-])@?(?:[\w*]|\[[\w,-]{1,80}\])(?:[\w.@*-]|[?:](?=\w)|\[[\w,-]{1,80}\])*", re.ASCII)
_RANGE = re.compile(r"\[(\d[\d,-]*)\]")
_HOST_SHAPED = re.compile(r"@|[a-z].*[\d*\[]|\*.*[a-z]|[a-z][\w-]*\.[a-z]{2}|\d+\.\d+\.\d+\.\d+", re.IGNORECASE)
_NOT_A_HOST = re.compile(
    r".*\.(?:service|log|conf|md|sh|py|js)|ipv[46]|ext[234]|x86.*|python\d.*|top\d+|p9\d+|utf-?8|k8s|s3|ec2|http\d"
    r"|(?:sd|vd|xvd)[a-z]\d*|nvme\d.*|(?:eth|ens|cpu|port)\d+",
    re.IGNORECASE,
)
_ORDINARY = words(
    # Grammar
    "a|an|the|this|that|these|those|my|our|your|its?|there|here|what|whats|which|who|why|how|where|when|i|we|you|me|us"
    "|them|is|are|was|were|am|be|being|do|does|did|has|have|had|can|could|would|will|should|and|or|but|so|if|whether"
    "|of|in|on|at|for|to|by|with|from|about|since|after|before|under|over|out|up|off|not|no|any|all|every|each|some"
    "|both|(?:any|every|some|no)(?:thing|one|where)|much|many|more|most|lots?|enough|too|very|super|bit|almost|still"
    "|always|just|also|again|now|today|yesterday|tonight|please|thanks|hi|hey|hello|ok|[a-z]{4,}(?:ly|i[sz]e)"
    # What people ask for
    "|check|show|list|find|tell|give|get|got|getting|see|look|help|let|need|want|report|investigate|analy[sz]e|inspect"
    "|scan|run|try|retry|recheck|display|explain|tail|read|review|print|monitor|verify|debug|test|kill|sudo|same"
    # What they say about a machine
    "|machines?|servers?|hosts?|box(?:es)?|nodes?|systems?|computer|laptop|pc|vm|containers?|linux|kernel|root|boot"
    "|startup|device|files?|folders?|director(?:y|ies)|process(?:es)?|things?|apps?|application|java|python|ssh|tcp|udp"
    "|usage|stats|summary|details?|info|top|average|time|hours?|minutes?|days?|recent|last|latest|past|current|general"
    "|overall|quick|total|open|free|high|low|heavy|hard|big|biggest|large|largest|left|available|use|used|using|taking"
    "|eating|hogging|consuming|causing|making|happening|going|running|active|stopped|dead|deleted|keeps?|feels?|seems?"
    f"|percent|localhost|{KNOWN_SERVICES}"
)
_PLACE = re.compile(r"(?:\b(?:on|onto|host|ssh(?: to| into)?) (?:the |my |our )?|在\s?|@)$", re.IGNORECASE | re.ASCII)
_SUBJECT = re.compile(
    r"(?:[^\x00-\x7f]\s?|(?:^|[,.?!] |\b(?:why|how) )(?:is|are|was|does|did|has) "
    r"|\b(?:check|diagnose|troubleshoot|if|whether|at|in|of|for|from|with|about|usage|health|status) )"
    r"(?:the |my |our )?$",
    re.IGNORECASE | re.ASCII,
)
_PREDICATE = re.compile(r"\W*$|\s?[^\x00-\x7f]| (?:is|was|has|seems|feels|keeps|ran|went|out of|server|box|host)\b")
_SUBJECTS = (*TOPICS.values(), *(pattern for pattern, _ in SYMPTOMS))
_FILLER = words(
    "and|now|on|what|how|about|check|try|use|please|too|also|then|instead|i|mean|meant|the|this|my|all|machine|hosts"
    "|servers|localhost|locally|everywhere"
)
_LIST_GAP = re.compile(r"\s*(?:[,，、&和与]|,? ?and|or)\s*")
_EXCEPT = words(r"except(?: for| on)?|but not(?: on)?|excluding|other than", "除了")
_HERE = words(
    r"(?:this|my) (?:machine|computer|laptop|pc|mac)|localhost|locally",
    "本机|本機|本地|这台(?:机器|电脑)|我的电脑",
)
_THIS_HOST = words("here|this (?:server|host|box|system|node|vm|container)", "这台")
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
    if _THIS_HOST.search(text):
        mentions.doubtful = []
    mentions.rest = "".join(pieces) + text[copied:]
    if not mentions.hosts and _EVERYWHERE.search(text):
        mentions.hosts = [host for host in scope if host != "local"] or list(scope)
    return mentions


def _is_ordinary(name: str) -> bool:
    vocabulary = (_ORDINARY, _NOT_A_HOST, *_SUBJECTS)
    number = name[0].isdigit() and name.count(".") < 3
    return number or not name.strip("*") or any(pattern.fullmatch(name) for pattern in vocabulary)


def _is_place(name: str, before: str) -> bool:
    return bool("@" in name or _HOST_SHAPED.match(name) or _PLACE.search(before[-30:]))


def _is_subject(before: str, after: str) -> bool:
    if after.startswith(("'s ", "’s ")):
        return True
    if before.strip().lower() in ("", "the", "my", "our"):
        # "gandalf is slow" and "gandalf disk usage", but not "figure out why".
        return bool(_PREDICATE.match(after)) or any(pattern.match(after.lstrip(": ")) for pattern in _SUBJECTS)
    return bool(_SUBJECT.search(before[-40:]))


def _resolve(name: str, scope: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    wanted = name.lower()
    if exact := [host for host in scope if wanted in (host.lower(), host.lower().rpartition("@")[2])]:
        return exact
    if members := next((members for group, members in groups.items() if group.lower() == wanted), None):
        return [] if _ORDINARY.fullmatch(name) else list(members)
    login, _, bare = name.rpartition("@")
    if login:
        return [f"{login}@{host}" for host in _resolve(bare, scope, groups) if "@" not in host]
    if not 0 < len(re.findall(r"[*?\[]", name)) <= MOST_WILDCARDS or not name.strip("*"):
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
