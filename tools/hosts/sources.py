"""The sources of hosts outside getssh's own config: the ssh config and Ansible. An alias wins over Ansible."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from tools.errors import InventoryError
from tools.hosts.ansible.projects import AnsibleInventory, read_ansible
from tools.hosts.ansible.routes import AnsibleHost
from tools.hosts.containers import Container, container_of
from tools.hosts.names import LOCAL, checked_name, split_user
from tools.hosts.ssh_config import Aliases, read_aliases


class Sources:
    """Each is read when first needed, so any method may raise `InventoryError`."""

    def __init__(self, ansible: list[Path], ssh_config: Path | None, hidden_env: Collection[str]) -> None:
        self.ssh_config = ssh_config
        self.hidden_env = hidden_env
        self._ansible_sources = ansible

    def failures(self) -> list[str]:
        """Why any source that has been needed could not be read. The hosts of the other sources still work."""
        return self._ansible.failures if "_ansible" in vars(self) else []

    def container(self, name: str) -> Container | None:
        """What a name stands for, if it is a container's."""
        found = container_of(name)
        return None if found is None or self._aliases.find(split_user(name)[1]) else found

    def ansible_host(self, host: str) -> AnsibleHost | None:
        """Ansible's settings for the host, unless an alias in the ssh config wins over them."""
        name = split_user(host)[1]
        if name == LOCAL or name in self._aliases.all:
            return None
        return self._ansible.hosts.get(name) or self._ansible.containers.get(name.lower())

    def becoming(self, hosts: Iterable[str]) -> dict[str, list[str]]:
        """The hosts on which Ansible's tasks become another account, by that account."""
        accounts: dict[str, list[str]] = {}
        for host in hosts:
            if (theirs := self.ansible_host(host)) and theirs.becomes:
                accounts.setdefault(theirs.becomes, []).append(host)
        return accounts

    def is_overridden(self, host: str) -> bool:
        """Whether an alias wins over a route of Ansible's."""
        name = split_user(host)[1]
        theirs = self._ansible.hosts.get(name) if name in self._aliases.all else None
        return theirs is not None and (theirs.address, theirs.options) != (name, ())

    def destination(self, host: str) -> tuple[str, tuple[str, ...]]:
        """The name and the options to give ssh."""
        user, name = split_user(checked_name(host))
        options: tuple[str, ...] = ()
        if theirs := self.ansible_host(name):
            if theirs.problem:
                raise InventoryError(theirs.problem)
            name, options = theirs.address, theirs.options
        else:
            self._require_sources(name)
        return name, ("-l", user, *options) if user else options  # ssh takes the first -l

    def _require_sources(self, name: str) -> None:
        """A name that no source has may belong to one that could not be read, and must not be dialled without it."""
        if name != LOCAL and name not in self._aliases.all and name not in self._ansible.hosts and self.failures():
            raise InventoryError(f"{name[:300]} may belong to a source that is unreadable. {self.failures()[0]}")

    @cached_property
    def _aliases(self) -> Aliases:
        return read_aliases(self.ssh_config)

    @cached_property
    def _ansible(self) -> AnsibleInventory:
        return read_ansible(self._ansible_sources, self.hidden_env)
