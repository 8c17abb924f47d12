"""One file change on one host: put it in place, prove it, and see it confirmed or taken back.

The host does the writing and the taking back by itself (keeper.sh). This side confirms, or finds out what happened.
"""

import asyncio
import hashlib
import math
import re
import shlex
from collections.abc import Coroutine
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from tools.batches import account_of, combined, poll_check, sleep_unless_stopped
from tools.files.access import ANY
from tools.files.confirmation import Confirmation
from tools.files.document import FileProblem
from tools.files.following import GRACE, Follower
from tools.files.intent import STALE_MOUNT, Intent, candidate_kind
from tools.files.remote import ABSENT, HostProblem, Remote, digest
from tools.files.standing import MARK, Write, verdict
from tools.shell import scripts
from tools.shell.channel import unless_stopped
from tools.shell.command import NotRun
from tools.shell.login_files import may_be_read_at_login
from tools.shell.receipts import Launch
from tools.step import CHANGE_TIMEOUT, HostResult, Plan, StepHandle
from tools.tool import ToolContext

SETTLE = 1.0
"""Seconds before the first check: most reloads only send a signal, so the old service answers at first."""

_PHASES = {"validate": "validating", "reload": "reloading"}


def change_name(step_id: str, host: str) -> str:
    """The name of the change's folder on the host. Two aliases may be one machine, so the host is part of it."""
    readable = re.sub(r"[^\w-]", "_", step_id, flags=re.ASCII)[:60]
    return f"file-{readable}-{hashlib.sha256(repr((step_id, host)).encode()).hexdigest()[:12]}"


def assignments(**variables: object) -> str:
    return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())


class Transaction:
    """The change of one file, or of all the files of a copy, on one host."""

    def __init__(self, context: ToolContext, plan: Plan[Any], step: StepHandle, host: str) -> None:
        self._shell, self._plan, self._step, self._host = context.shell, plan, step, host
        self._remote = Remote(context, plan, host, purpose=f"change {plan.arguments.path}")
        self._name = change_name(step.id, host)
        self._timeout = plan.timeout or CHANGE_TIMEOUT
        self._confirm_timeout = math.ceil(plan.arguments.wait) + GRACE
        self._write: Write | None = None
        self._phases: dict[str, tuple[asyncio.Event, asyncio.Task[HostResult]]] = {}
        self._parts: dict[str, HostResult] = {}

    async def run(self, intent: Intent) -> HostResult:
        return await self.carry_out(self._install(intent))

    async def carry_out(self, install: Coroutine[None, None, tuple[str, str]]) -> HostResult:
        """`install` calls `announce` and then has the keeper write. It gives the change's folder, and what it did."""
        installing = asyncio.create_task(install)
        try:
            with suppress(NotRun):
                await unless_stopped(asyncio.wait([installing]), self._step.stop)
            if not (self._write or installing.done()):
                return HostResult(self._host, "cancelled", note="Nothing was changed.")
            return await self._see_through(installing)
        finally:
            tasks = [installing, *(task for _, task in self._phases.values())]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def announce(self, write: Write) -> None:
        """Until this returns, no file may be touched. The commands' receipts are then made beside the write."""
        self._step.mark(self._host, MARK, **write.as_mark())
        self._write = write
        self._step.on_progress(self._host, "writing")
        # The commands must see the environment that the new file gives, so their shells may have to wait for it.
        early = not (write.several or any(map(may_be_read_at_login, (write.target, *self._plan.paths))))
        for name in filter(self._plan.commands.__contains__, _PHASES):
            turn = asyncio.Event()
            self._phases[name] = turn, asyncio.create_task(self._run_phase(name, turn, early=early))

    def settings(self, machine: str, **more: object) -> str:
        """For change.sh."""
        commands = self._plan.commands
        return assignments(
            its_machine=machine,
            timeout=math.ceil(self._timeout),
            patience=self._confirm_timeout if commands else "",
            **{name: commands.get(name, "") for name in _PHASES},
            **more,
        )

    async def recover(self) -> HostResult:
        write = Write.by_host([mark for mark in self._step.marks if mark.host == self._host]).get(self._host)
        if write is None:
            return HostResult(self._host, "not_started", note="No file was touched.")
        for name in _PHASES:
            if Launch.latest(self._step, self._host, name):
                self._parts[name] = await self._shell.recover(self._host, self._phase_handle(name), part=name)
        return await self._conclude(write, "", recovering=True)

    async def _install(self, intent: Intent) -> tuple[str, str]:
        path, found = self._plan.arguments.path, intent.found
        accesses = (str(found.access), str(intent.new_access)) if intent.changes_access else ("", "")
        write = Write(found.target, found.machine, digest(found.content), digest(intent.content), *accesses)
        kind, access = candidate_kind(path, write.target), intent.new_access
        if kind == "sudoers" and access.mode == ANY:
            access = access._replace(mode="440")
        settings = self.settings(
            write.machine,
            target=write.target,
            before=write.before,
            after=write.after,
            old_size=len(found.content or b""),
            new_size=len(intent.content or b""),
            old_access=found.access,
            new_access=access,
            obstacle=found.obstacle,
            kind=kind,
        )
        self.announce(write)
        reply = await self._remote.change("install_file", self._name, path, settings, stdin=intent.content or b"")
        (same,), folder = self._remote.fields(reply.removesuffix(b"\0"), 1)
        done = "Removed." if write.after == ABSENT else "Created." if write.before == ABSENT else "Written."
        if same:
            done = "The file was already as intended."
        if found.stale_mount:
            done += f" Note that {STALE_MOUNT}"
        return folder.decode(errors="surrogateescape"), done

    async def _see_through(self, installing: asyncio.Task[tuple[str, str]]) -> HostResult:
        try:
            folder, done = await installing
        except FileProblem as problem:
            if self._write and isinstance(problem, HostProblem) and not problem.untouched:
                return await self._conclude(self._write, str(problem))
            failure = self._remote.failure(problem)
            status = "failed" if failure.status == "unknown" else failure.status
            return replace(failure, status=status, note=f"{problem} Nothing was changed.")
        assert self._write
        if not self._plan.commands:
            return HostResult(self._host, "ok", note=done)
        if not (cause := await self._run_phases()):
            with closing(Confirmation(self._remote, folder, self._may_start_ahead)) as confirmation:
                if not (cause := await self._check()):
                    return await self._confirm(self._write, confirmation, done)
        self._step.on_progress(self._host, "reverting")
        return await self._conclude(self._write, cause)

    async def _may_start_ahead(self) -> bool:
        """Never where it could take a prompt, or a login that a lock-out would refuse."""
        return not self._plan.sudo and await self._shell.connections.reserve_channel(self._host)

    async def _confirm(self, write: Write, confirmation: Confirmation, done: str) -> HostResult:
        passed = f"Passed: {', '.join(self._parts)}."
        try:
            if await confirmation.give():
                return combined(self._host, "ok", 0, self._parts, done, passed)
        except HostProblem:
            return await self._conclude(write, "The confirmation was late, or its answer was lost.")
        return await self._conclude(write, passed)

    async def _run_phase(self, name: str, turn: asyncio.Event, *, early: bool) -> HostResult:
        if not early:
            await turn.wait()
        text = f'{scripts.library()}gs_find_state {self._name}\nexec sh "$gs_state/{self._name}/script" phase {name}'
        command = self._remote.command(text, self._timeout, purpose=f"run {self._plan.commands[name]}")
        after = turn.wait if early else None
        return await self._shell.run(self._host, command, self._phase_handle(name), part=name, after=after)

    async def _run_phases(self) -> str:
        """Why the change must be taken back, if so."""
        for name, (turn, running) in self._phases.items():
            self._step.on_progress(self._host, _PHASES[name])
            turn.set()
            result = self._parts[name] = await running
            if result.status != "ok":
                return account_of(name, result)
        return ""

    async def _check(self) -> str:
        """Likewise."""
        host, step, commands = self._host, self._step, self._plan.commands
        settle = SETTLE if "reload" in commands else 0
        await sleep_unless_stopped(settle, step.stop)
        # Even with no check, a new login must work before the way back is given up.
        name = "check" if "check" in commands else "new login"
        wait = max(self._plan.arguments.wait - settle, 0)
        check = self._remote.command(commands.get("check", "true"), wait, fresh=True)
        result = self._parts[name] = await poll_check(self._shell, host, check, step)
        if step.stop.is_set():
            return "The user cancelled."
        return "" if result.status == "ok" else account_of(name, result)

    def _phase_handle(self, name: str) -> StepHandle:
        """The shell sees only a phase's wrapper, but it is the command inside that may hand its work on."""
        return replace(self._step, hands_off=lambda _: self._step.hands_off(self._plan.commands[name]))

    async def _conclude(self, write: Write, cause: str, *, recovering: bool = False) -> HostResult:
        """Find out how the change ends. Outside recovery, one that is unconfirmed is first told to revert."""
        proves = bool(self._plan.commands)
        # A host that locked getssh out is back soon after its timer. Recovery does not wait for a host.
        outage = 0 if recovering else self._confirm_timeout + 2 * GRACE
        follower = Follower(self._shell, self._remote, self._step, self._name, self._confirm_timeout, self._timeout)
        try:
            standing = await follower.to_the_end(write, outage, revert=proves and not recovering)
            status, note = verdict(write, standing, proves=proves, parts=self._parts)
        except HostProblem as problem:
            timer = "Unless it was confirmed, the host takes the change back by itself." if proves else ""
            status, note = "unknown", f"The outcome could not be checked: {problem} {timer}".strip()
        exit = next((part.exit for part in self._parts.values() if part.status != "ok"), None)
        return combined(self._host, status, exit, self._parts, cause, note)
