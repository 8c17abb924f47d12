"""Starts a command line on any host, over a login that is kept for the next one."""

import asyncio
import importlib
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tools.connections.base import Process, Prompter, Sink, Unreachable
from tools.connections.local import Child
from tools.connections.open_files import KeptLogins, room_for_logins
from tools.connections.single_flight import SingleFlight
from tools.connections.ssh.hashed_names import HashedFiles
from tools.connections.ssh.hop import LOGINS_PER_SERVER, Destination, Hop, HopError, LoginRefused
from tools.connections.ssh.link import Link, LinkUnusable
from tools.connections.ssh.openssh import OpensshLink
from tools.connections.ssh.resolver import Resolver
from tools.connections.ssh.step_logins import StepLogins
from tools.connections.terminal import Terminal, TerminalRequest, local_terminal
from tools.errors import InventoryError
from tools.hosts.inventory import Inventory
from tools.hosts.names import LOCAL, split_user

if TYPE_CHECKING:
    from tools.connections.container import Entrance
    from tools.connections.ssh.in_process.dialer import Dialer

_JUMP_FAILURE_HOLDS = 2
"""Seconds for which the other hosts behind a jump host share its failure, instead of each trying or asking again."""


class Connections:
    """The logins of a session: one for each destination, made on first use."""

    def __init__(
        self, inventory: Inventory, prompter: Prompter, hidden_env: Collection[str] = (), cache: Path | None = None
    ) -> None:
        """`hidden_env` names the variables that no child process and no host is given.

        `cache` is a folder for what was found in hashed known_hosts files.
        """
        self._hashed = HashedFiles(cache)
        self.inventory = inventory
        self._prompter = prompter
        self._hidden_env = hidden_env
        self._resolver = Resolver(inventory.ssh_config, self._environment)
        self._dialer: Dialer | None = None
        self._links: dict[Destination, Link] = {}
        self._kept = KeptLogins()
        self._reached: dict[str, Destination] = {}
        self._single_use: list[Link] = []
        self._logins: SingleFlight[Link] = SingleFlight()
        self._failed_jumps: dict[Destination, tuple[float, Unreachable]] = {}
        self._refused: set[str] = set()
        self._ssh_slots: dict[str, asyncio.Semaphore] = defaultdict(partial(asyncio.Semaphore, LOGINS_PER_SERVER))
        self._steps: dict[str, StepLogins] = {}
        """By host, the latest step that named it."""
        self._no_step = StepLogins()
        self._asking: set[Destination] = set()
        """Where a login has asked for a secret."""
        self.find_container: Callable[[str], Awaitable[Entrance]]
        """Set by the `Shell`, since finding one takes commands on its host, and perhaps sudo."""

    def expect(self, hosts: Iterable[str]) -> None:
        """Name the hosts of a step that starts now, so that their unknown keys are one question. Contacts nobody.

        What the user has declined for these hosts may be asked again. Steps on other hosts go on undisturbed.
        """

        async def greet(host: str) -> None:
            with suppress(Unreachable):
                await self._link(self._destination(host), step, None)

        remote = [host for host in dict.fromkeys(map(self._machine, hosts)) if host != LOCAL]
        step = StepLogins(remote, greet)
        self._steps |= dict.fromkeys(remote, step)

    async def start(
        self,
        host: str,
        command_line: str,
        on_stdout: Sink,
        on_stderr: Sink,
        *,
        fresh: bool = False,
        timeout: float | None = None,
        account: str = "",
    ) -> Process:
        """Raises `Unreachable`. With `fresh`, the command gets a new login, which ends with it.

        `timeout` shortens each wait for the network. Time at a prompt or in a queue never counts.
        `account` is whom to run it as, where `chooses_account` says that this works.
        """
        if self.inventory.container(host):
            from tools.connections.container import ContainerProcess

            inner = ContainerProcess(await self.find_container(host), on_stdout, on_stderr)
            on_host = partial(self.start, self._machine(host), fresh=fresh, timeout=timeout)
            await inner.start(on_host, command_line, account, timeout)
            return inner
        if host == LOCAL:
            return Child(["/bin/sh", "-c", command_line], self._environment(), on_stdout, on_stderr)

        async def start_on_kept(link: Link) -> Process:
            process = await link.start(command_line, on_stdout, on_stderr, last=False, timeout=timeout)
            return self._kept.while_running(destination, process)

        with self._reaching(host) as (destination, step):
            if not fresh:
                link = await self._link(destination, step, timeout)
                with suppress(LinkUnusable):
                    return await start_on_kept(link)
                if not link.alive:
                    link = await self._link(destination, step, timeout)
                    return await start_on_kept(link)
            # A kept login that is alive but has no channel to spare is helped out in the same way.
            link = await self._login(destination, step, timeout, fresh=True)
            return await link.start(command_line, on_stdout, on_stderr, last=True, timeout=timeout)

    async def reserve_channel(self, host: str) -> bool:
        """Whether a login that is kept has room for one more command, which may then be started before its turn."""
        link = self._links.get(self._reached[host]) if host in self._reached else None
        return link is not None and link.alive and await link.reserve_channel()

    def chooses_account(self, host: str) -> bool:
        """Docker and Podman can start a shell as anyone, so their containers need no sudo of their own."""
        return (inside := self.inventory.container(host)) is not None and not inside.is_pod

    def may_ask(self, host: str, *, fresh: bool = False) -> bool:
        """Whether reaching the host takes a new login, of a kind that has asked for a secret before."""
        host = self._machine(host)
        if not self._asking or host == LOCAL:
            return False
        with suppress(Unreachable):
            destination = self._destination(host)
            link = self._links.get(destination)
            return destination in self._asking and (fresh or not link or not link.alive)
        return False

    async def terminal(self, host: str, request: TerminalRequest) -> Terminal:
        """A terminal for the user, over the login that is kept. Raises `Unreachable`."""
        if self.inventory.container(host):
            (
                await self.start(host, "exit", lambda data: None, lambda data: None)
            ).close()  # says why, if it has no shell
            line = (await self.find_container(host)).terminal_line(request.command_line, request.kind)
            return await self.terminal(self._machine(host), request._replace(command_line=line))
        if host == LOCAL:
            return local_terminal(self._environment(), request)
        with self._reaching(host) as (destination, step):
            self._kept.hold(destination)
            link = await self._link(destination, step, None)
            try:
                return await link.terminal(request)
            except LinkUnusable:
                if link.alive:
                    raise
            return await (await self._link(destination, step, None)).terminal(request)

    def connected(self) -> set[str]:
        """The hosts whose login is kept, as far as is known without asking."""
        return {host for host, it in self._reached.items() if it in self._links and self._links[it].alive}

    def login_refused(self, host: str) -> bool:
        """Whether the last try to reach the host ended with a server turning the login down."""
        return self._machine(host) in self._refused

    async def route(self, host: str) -> str:
        """`deploy@10.0.0.5:22 via gate`, from the config alone. Raises `Unreachable`."""
        if inside := self.inventory.container(host):
            if (theirs := self.inventory.ansible_host(host)) and theirs.problem:
                raise Unreachable(theirs.problem)
            return f"{inside.program[0]} exec on {await self.route(inside.host)}"
        return "this machine" if host == LOCAL else (await self._resolver.resolve(self._destination(host))).route

    async def aclose(self) -> None:
        self._logins.cancel()
        self._hashed.save()
        links = [*self._single_use, *self._links.values()]
        self._single_use, self._links = [], {}
        await asyncio.gather(*(link.aclose() for link in links))

    def _machine(self, host: str) -> str:
        """Where the login is: for a container, on its host."""
        return inside.host if (inside := self.inventory.container(host)) else host

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name not in self._hidden_env}

    def _destination(self, host: str) -> Destination:
        try:
            name, options = self.inventory.destination(host)
        except InventoryError as error:
            raise Unreachable(str(error)) from None
        listed = split_user(host)[1]
        folder = theirs.folder if (theirs := self.inventory.ansible_host(host)) else ""
        self._reached[host] = Destination(name, options, "" if listed == name else listed, folder)
        return self._reached[host]

    @contextmanager
    def _reaching(self, host: str) -> Iterator[tuple[Destination, StepLogins]]:
        step = self._steps.get(host, self._no_step)
        self._refused.discard(host)
        try:
            destination = self._destination(host)
            with step.calling(), self._kept.using(destination):
                yield destination, step
        except LinkUnusable as error:
            raise Unreachable(f"{host}: {error}") from None
        except Unreachable as error:
            if error.refused:
                self._refused.add(host)
            raise

    async def _link(self, destination: Destination, step: StepLogins, timeout: float | None) -> Link:
        if link := self._links.get(destination):
            if link.alive:
                return link
            del self._links[destination]
            await link.aclose()
            return await self._link(destination, step, timeout)  # another step may have logged in meanwhile
        return await self._logins.run(destination, partial(self._login, destination, step, timeout, fresh=False))

    async def _jump(self, hop: Hop) -> Link:
        assert hop.via
        jump = hop.via.destination
        self._kept.hold(jump)
        failed_at, failure = self._failed_jumps.get(jump, (0, None))
        if failure is None or failed_at < max(hop.step.began, time.monotonic() - _JUMP_FAILURE_HOLDS):
            try:
                return await self._link(jump, hop.step, hop.step_timeout)
            except Unreachable as error:
                failure = error
                self._failed_jumps[jump] = time.monotonic(), failure
        raise Unreachable(failure.reason, refused=failure.refused, at_jump=True)

    async def _login(self, destination: Destination, step: StepLogins, timeout: float | None, *, fresh: bool) -> Link:
        self._kept.room = self._kept.room or room_for_logins()
        with step.busy():
            hop = replace(await self._resolver.resolve(destination), step_timeout=timeout, step=step)
        while idle := self._kept.take_idle():
            if spare := self._links.pop(idle, None):
                await spare.aclose()
        link: Link
        try:
            if self._needs_openssh(hop):
                link = OpensshLink(self._resolver.ssh(), hop, self._environment())
                first = (*hop.jumps, hop)[0]  # each ssh logs in to that one anew
                async with self._ssh_slots[first.get("proxycommand") or first.endpoint]:
                    await link.login(self._prompter, fresh=fresh)
            else:
                link = await (self._dialer or await self._new_dialer(step)).login(hop)
        except HopError as error:
            raise Unreachable(f"{hop.label}: {error}", refused=isinstance(error, LoginRefused)) from None
        finally:
            if step.asked_secret:
                self._asking.add(destination)
        if fresh:
            self._single_use = [*(other for other in self._single_use if other.alive), link]
        else:
            self._links[destination] = link
            if not hop.via and not isinstance(link, OpensshLink):
                self._kept.add(destination)
        return link

    def _needs_openssh(self, hop: Hop) -> bool:
        """If only ssh can log in to a jump host, only ssh can get past it."""
        try:
            return any(self.inventory.settings(it.name).transport == "openssh" for it in [hop, *hop.jumps])
        except InventoryError as error:
            raise Unreachable(str(error)) from None

    async def _new_dialer(self, step: StepLogins) -> "Dialer":
        with step.busy():  # importing asyncssh takes long enough to freeze a screen
            await asyncio.to_thread(importlib.import_module, "tools.connections.ssh.in_process.dialer")
        from tools.connections.ssh.in_process.dialer import Dialer

        if self._dialer is None:
            self._dialer = Dialer(self._prompter, self._environment(), self._jump, self._hashed)
        return self._dialer
