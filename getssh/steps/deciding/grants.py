"""What the user has allowed from a card. None of it is stored, so it ends when they leave the session."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sessions.records import Proposal
from tools.hosts.containers import container_of
from tools.hosts.names import fold


@dataclass(frozen=True)
class Grant:
    hosts: tuple[str, ...] | None
    """None is every host and service of the session, but no container."""
    command: str | None = None
    """None is every proven read."""
    account: str | None = None
    """Whom sudo runs the command as."""

    @classmethod
    def for_command(cls, step: Proposal) -> "Grant":
        return cls(step.hosts, step.commands.get("command", ""), (step.sudo_user or "root") if step.sudo else None)

    def __str__(self) -> str:
        what = "Reads" if self.command is None else f"`{self.command}`"
        sudo = f" with sudo as {self.account}" if self.account else ""
        return f"{what}{sudo} on {'every host' if self.hosts is None else fold(self.hosts)}"


class Grants:
    def __init__(self, is_container: Callable[[str], object] = container_of) -> None:
        self._is_container = is_container
        self.given: list[Grant] = []

    def add(self, grant: Grant) -> None:
        if grant not in self.given:
            self.given.append(grant)

    def cover_reads(self, hosts: Sequence[str]) -> bool:
        return self._cover(Grant(tuple(hosts)))

    def cover_command(self, step: Proposal) -> bool:
        return can_be_granted(step) and self._cover(Grant.for_command(step))

    def _cover(self, wanted: Grant) -> bool:
        alike = [it.hosts for it in self.given if (it.command, it.account) == (wanted.command, wanted.account)]
        named = {host for hosts in alike for host in hosts or ()}
        if None in alike:
            return named.issuperset(host for host in wanted.hosts or () if self._is_container(host))
        return bool(wanted.hosts) and named.issuperset(wanted.hosts or ())


def can_be_granted(step: Proposal) -> bool:
    """Whether the step is one command and no more, so that "this command on these hosts" says all of it."""
    return list(step.commands) == ["command"] and bool(step.hosts) and step.risk != "destructive"
