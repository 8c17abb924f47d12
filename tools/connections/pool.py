"""Starts a command line on any host, over a connection that is kept for the next one."""

import asyncio
import os
from collections.abc import Collection
from typing import Any

from tools.connections.base import Process, Prompter, Sink, Unreachable
from tools.connections.child import Child
from tools.host_names import LOCAL
from tools.inventory import Inventory


class Connections:
    def __init__(self, inventory: Inventory, prompter: Prompter, hidden_env: Collection[str] = ()) -> None:
        self.inventory = inventory
        self._prompter = prompter
        self._hidden_env = hidden_env
        self._links: dict[str, Any] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def start(
        self, host: str, command_line: str, on_stdout: Sink, on_stderr: Sink, *, fresh: bool = False
    ) -> Process:
        if host == LOCAL:
            env = {name: value for name, value in os.environ.items() if name not in self._hidden_env}
            return Child(["/bin/sh", "-c", command_line], env, on_stdout, on_stderr)

        import asyncssh

        from tools.connections.channel import Channel

        name, options = self.inventory.destination(host)
        user = options[1] if options else ()
        config = [self.inventory.ssh_config] if self.inventory.ssh_config else ()
        channel = Channel(on_stdout, on_stderr)
        try:
            async with self._locks.setdefault(host, asyncio.Lock()):
                link = self._links.get(host)
                if fresh or link is None or link.is_closed():
                    link = await asyncssh.connect(name, username=user, config=config)
                    if fresh:
                        channel.on_close = link.close
                    else:
                        self._links[host] = link
            await link.create_session(lambda: channel, command_line, encoding=None, request_pty=False)
        except (OSError, asyncssh.Error) as error:
            raise Unreachable(f"{host}: {error}") from None
        return channel

    async def aclose(self) -> None:
        for link in self._links.values():
            link.abort()
        await asyncio.sleep(0)
