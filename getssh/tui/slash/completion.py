"""What a typed line means, and how it could go on."""

import re
from collections.abc import Iterable

from getssh.tui.slash.commands import COMMANDS
from getssh.tui.slash.container_names import ContainerNames
from getssh.tui.slash.export import EXPORT_SUFFIXES
from getssh.tui.slash.model import known_models
from getssh.tui.slash.ui import Ui
from getssh.tui.widgets.composer import Completion
from tools.amounts import counted

_HOST_LIST = r"(?>\S+(?:(?:(?<=,)\s+|\s+except\s+|\s+(?=!\S))\S+)*)"
_OWN_COMMAND = re.compile(rf"!\s*(?:@(?P<hosts>{_HOST_LIST})\s+)?(?P<command>(?!except\b)[^@\s].*)", re.S | re.I)
_HOST_WORD = re.compile(r"(!?@(?:\S*,!?)?)([^\s,]*)")


def own_command(text: str) -> tuple[str, str | None] | None:
    """The command and the hosts of `!command` or `!@hosts command`."""
    match = _OWN_COMMAND.fullmatch(text.strip())
    return (match["command"], match["hosts"]) if match else None


def _matching(offers: Iterable[Completion], typed: str) -> list[Completion]:
    matches = (offer for offer in offers if offer.word.lower().startswith(typed.lower()))
    return sorted(matches, key=lambda offer: offer.word.lower() != typed.lower())


class Completer:
    """Offers the commands, their arguments and the hosts that could follow what is typed."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._containers = ContainerNames(ui)

    def complete(self, before_cursor: str) -> list[Completion]:
        *earlier, word = re.split(r"\s+", before_cursor[-500:])
        if not earlier and word.startswith("/"):
            offers = (Completion(f"/{name}", c.help, not c.usage.isupper()) for name, c in COMMANDS.items())
            return _matching(offers, word)
        if match := _HOST_WORD.fullmatch(word):
            return _matching(self._hosts(match[1], match[2], everywhere=False), word)
        agent = self._ui.agent
        match earlier:
            case ["/hosts"]:
                before, comma, last = word.rpartition(",")
                return _matching(self._hosts(before + comma, last, everywhere=True), word)
            case ["/shell"]:
                values = [*agent.scope.hosts, *self._containers.after(word, everywhere=False)]
            case ["/effort"]:
                values = ["auto", *agent.provider.model.efforts]
            case ["/model"]:
                values = known_models(agent.config, agent.provider.origin.provider)
            case ["/export"]:
                values = list(EXPORT_SUFFIXES)
            case _:
                return []
        return _matching(map(Completion, dict.fromkeys(values)), word)

    def _hosts(self, prefix: str, typed: str, *, everywhere: bool) -> Iterable[Completion]:
        scope = self._ui.agent.scope
        hosts = (*scope.inventory.names(), "local") if everywhere else scope.hosts
        known = set(hosts)
        for group, members in scope.inventory.groups().items():
            if count := len(known.intersection(members)):
                yield Completion(prefix + group, f"group of {counted(count, 'host')}")
        containers = self._containers.after(typed, everywhere=everywhere)
        yield from (Completion(prefix + host) for host in dict.fromkeys([*hosts, *containers]))
