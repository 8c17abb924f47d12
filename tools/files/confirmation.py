"""The word that ends a transaction, over a shell that is started while the check still runs."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tools.files.remote import HostProblem, Remote

_PATIENCE = 10
"""Seconds after which the shell that was started ahead counts as lost, and another is tried."""


class Confirmation:
    """Nothing is confirmed before `give`, so a shell that is closed has done nothing."""

    def __init__(self, remote: Remote, folder: str, has_room: Callable[[], Awaitable[bool]]) -> None:
        self._remote = remote
        self._command = shlex.join(["sh", f"{folder}/script", "confirm"])
        self._ready, self._wanted = False, asyncio.Event()
        self._ahead = asyncio.create_task(self._stand_by(has_room))

    async def give(self) -> bool:
        """Whether the files were still as written. Raises `HostProblem`."""
        self._wanted.set()
        if self._ready and (marker := await self._ahead):
            return marker == "confirmed"
        self.close()
        return await self._remote.script(self._command) == b"confirmed"

    def close(self) -> None:
        self._ahead.cancel()

    async def _stand_by(self, has_room: Callable[[], Awaitable[bool]]) -> str:
        functions = f"confirm() {{ {self._command} </dev/null && printf '\\000'; }}"
        with suppress(HostProblem):
            if await has_room():
                async with self._remote.stream(functions, _PATIENCE) as stream:
                    self._ready = True
                    await self._wanted.wait()
                    stream.call("confirm")
                    return (await stream.fields(1))[0]
        return ""
