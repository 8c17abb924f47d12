"""A line's own variables: which it may set and still be a read, and their values as far as they can be followed."""

import re
from dataclasses import dataclass, field

from tools.policy import samples
from tools.policy.words import Word

# Any other could name a program to run, and any server.
KUBECONFIG = r"/etc/kubernetes/\w[\w-]*\.conf|/etc/rancher/(?:k3s/k3s|rke2/rke2)\.yaml|(?:~|/root)/\.kube/config"
_HARMLESS = re.compile(
    r"(?:TERM|COLUMNS|LINES|NO_COLOR|SYSTEMD_COLORS|S_TIME_FORMAT|S_COLORS|TIME_STYLE"
    r"|DEBIAN_FRONTEND|ETCDCTL_API|PGUSER|PGPORT|PGDATABASE|PGCONNECT_TIMEOUT|PGAPPNAME|PGSSLMODE|SYSTEMD_URLIFY"
    r"|AWS_(?:PROFILE|REGION|DEFAULT_REGION|DEFAULT_OUTPUT))=(?:\w[\w.@:+-]*)?|(?:PGPASSWORD|MYSQL_PWD|REDISCLI_AUTH)=.*"
    rf"|KUBECONFIG=(?:{KUBECONFIG})"
    r"|TZ=[\w+-]+(?:/[\w+-]+){0,2}|(?:SYSTEMD_|GIT_|AWS_|MAN)?PAGER=(?:cat)?|GIT_OPTIONAL_LOCKS=0"
    # In a locale such as GBK, bash would take a backslash for the second half of a character.
    r"|(?:LANG|LANGUAGE|LC_[A-Z]+)=(?:C|POSIX|en_US|\w+\.(?i:utf-?8))"
)
# A shell variable reaches programs only if it was already exported, and by custom those have names in upper case.
_PLAIN = re.compile(
    r"(?!\w*_proxy$|histchars$|auto_resume$)[a-z_][a-z0-9_]*|[A-Z]"
    r"|FILE|DIR|CONF|URL|HOST|DOMAIN|DB|APP|(?!(?:KUBERNETES|DOCKER|GIT|LD|LC|BASH)_)(?:[A-Z\d]+_){0,3}(?:"
    r"PIDS?|LOGS?|LOGFILE|UNIT|SVC|SERVICES?|PODS?|NODES?|NS|NAMESPACE|CID|CONTAINERS?|DEPLOYMENT|INSTANCES?|CLUSTER"
    r"|REGION|ARN|IMAGE|TAG|NAMES?|IDS?|IP|PORT|VERSION|STATUS|STATE|HEALTHY?|RESULT|RESPONSE|CODE|ERRORS|COUNT|TOTAL"
    r"|SIZE|USAGE|USED|FREE|LOAD|CPU|MEM|MEMORY|DISK|LAG|THRESHOLD|SINCE|TODAY|NOW|DATE|START|END|EXPIRY|DAYS|AGE)"
)


def is_harmless(assignment: Word) -> bool:
    """Whether a program may be given this NAME=value."""
    return assignment.exact and _HARMLESS.fullmatch(assignment.text) is not None


def is_plain_variable(name: str) -> bool:
    """Whether the name means nothing to the shell or to other programs."""
    return _PLAIN.fullmatch(name) is not None


@dataclass
class Variables:
    """A variable is followed if it is set once, or only ever to numbers. That takes two passes to learn."""

    unfollowed: set[str] = field(default_factory=lambda: {"_"})  # the shell sets this one after each command
    counters: set[str] = field(default_factory=set)
    values: dict[str, list[Word]] = field(default_factory=dict)
    reassigned: set[str] = field(default_factory=set)
    textual: set[str] = field(default_factory=set)
    """Those that are at some point set to what may not be a number."""

    def for_second_pass(self) -> "Variables":
        return Variables(self.unfollowed | (self.reassigned & self.textual), self.reassigned - self.textual)

    @property
    def miscounted(self) -> set[str]:
        """Counters that turned out to be set to more than numbers."""
        return self.counters & self.textual

    def assign(self, name: str, values: list[Word] | None, *, surely: bool = True) -> None:
        if name in self.values:
            self.reassigned.add(name)
        if not _are_numbers(values):
            self.textual.add(name)
        if surely and values is not None and name not in self.unfollowed:
            self.values[name] = samples.NUMBER if name in self.counters else values

    def keep(self, count: int) -> None:
        """Forget all but the first few: the others were set in a part of the line that may not have run."""
        while len(self.values) > count:
            self.values.popitem()

    def get(self, name: str) -> list[Word] | None:
        return self.values.get(name) or samples.of_variable(name)

    def is_number(self, name: str) -> bool:
        return _are_numbers(self.values.get(name))


def _are_numbers(values: list[Word] | None) -> bool:
    return bool(values) and all(word.text.isascii() and word.text.isdigit() for word in values or ())
