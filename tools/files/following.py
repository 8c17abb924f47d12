"""Following a change that was not confirmed, until its host has finished with it."""

import asyncio
import math

from tools.batches import sleep_unless_stopped, tries
from tools.files.access import Access
from tools.files.remote import MAX_FILE_BYTES, HostProblem, Remote, digest
from tools.files.standing import UNSETTLED, Standing, Write, is_half_written
from tools.shell.runner import Shell
from tools.step import StepHandle

GRACE = 5
"""Seconds that the host's timer adds to `wait`, for the last try of the check and the confirmation."""

_AFTER_STOP = 10
"""Seconds for which a cancelled step still watches its revert."""


class Follower:
    def __init__(
        self, shell: Shell, remote: Remote, step: StepHandle, name: str, confirm_timeout: float, timeout: float
    ) -> None:
        self._shell, self._remote, self._step, self._name = shell, remote, step, name
        self._confirm_timeout, self._timeout = confirm_timeout, timeout

    async def to_the_end(self, write: Write, outage: float, *, revert: bool) -> Standing:
        """Raises `HostProblem` if the host is out of reach for `outage` seconds."""
        standing = await self._await_standing(write, outage, "revert" if revert else "look")
        if await self._needs_mending(write, standing):
            return await self._await_standing(write, outage, "mend", standing.digest)
        return standing

    async def _needs_mending(self, write: Write, standing: Standing) -> bool:
        """Whether the keeper died in the middle of a write in place, and nobody has touched the file since."""
        if write.several or "torn" not in standing.words or standing.marker not in UNSETTLED:
            return False
        reply = await self._remote.change("versions", standing.folder, write.target, str(MAX_FILE_BYTES + 1))
        old, _, rest = reply.partition(b"\0")
        new, _, now = rest.partition(b"\0")
        intact = (digest(old), digest(new), digest(now)) == (write.before, write.after, standing.digest)
        return intact and await asyncio.to_thread(is_half_written, old, new, now)

    async def _await_standing(self, write: Write, outage: float, *action: str) -> Standing:
        clock = asyncio.get_running_loop().time
        give_up, watch_until = clock() + outage, math.inf
        async for _ in tries(self._confirm_timeout + self._timeout + 2 * GRACE, asyncio.Event()):
            if self._step.stop.is_set():
                watch_until = min(watch_until, clock() + _AFTER_STOP)
            try:
                reply = await self._remote.change("standing", self._name, write.target, write.machine, *action)
            except HostProblem as problem:
                if clock() >= min(give_up, watch_until):
                    raise
                if problem.status == "unreachable" and self._shell.connections.login_refused(self._remote.host):
                    await sleep_unless_stopped(min(self._confirm_timeout, give_up - clock()), self._step.stop)
                continue
            (marker, words, now, access), folder = self._remote.fields(reply, 4)
            where = folder.decode(errors="surrogateescape")
            standing = Standing(marker, frozenset(words.split()), now, Access.parse(access), where)
            if "active" not in standing.words or marker not in UNSETTLED:
                return standing
            if clock() >= watch_until:
                break
            self._step.on_progress(self._remote.host, "reverting" if marker == "reverting" else "waiting")
            give_up = clock() + self._confirm_timeout + 2 * GRACE
        raise HostProblem("unknown", "The host is still at work on it.", untouched=False)
