"""Changes run detached under a receipt on the host, so that their outcome outlives the link and getssh itself."""

import asyncio
import hashlib
import math
import re
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from typing import Literal

from tools.shell import endings
from tools.shell.attached import CHANGE_GRACE, START_TIMEOUT, STOP_SLACK, attached_script, own_exit
from tools.shell.capture import TAIL_BYTES, Capture
from tools.shell.channel import ScriptChannel, unless_stopped
from tools.shell.command import RECONNECT, Command, Ending, NotRun
from tools.shell.scripts import compose
from tools.step import Mark, StepHandle

OUTPUT_TIMEOUT = 600
"""Seconds beyond a change's timeout for its output to arrive."""

_MARK = "launch"
_STOP_TIMEOUT = CHANGE_GRACE + STOP_SLACK
_STALL = 10
"""Seconds without output after which an overdue link counts as dead."""
_OUTPUT_AFTER_STOP = 2
_FIRST_PAUSE = 0.25
_CONNECT_TIMEOUT = 15
_NO_RECEIPT = "The host had no writable space for a receipt, so this ran attached to the link."

Turn = Callable[[], Awaitable[object]]
"""Returns once a change may start."""


@dataclass(frozen=True, slots=True)
class Launch:
    """The mark that is on disk before a change is told to start. Its fields are part of the session format."""

    part: str
    mode: Literal["detached", "attached"]
    path: str
    boot: str
    timeout: float
    sudo: bool
    sudo_user: str | None

    @classmethod
    def of(cls, mark: Mark) -> "Launch | None":
        return cls(**mark.data) if mark.kind == _MARK else None

    @classmethod
    def latest(cls, step: StepHandle, host: str, part: str) -> "Launch | None":
        launches = (cls.of(mark) for mark in reversed(step.marks) if mark.host == host)
        return next((launch for launch in launches if launch and launch.part == part), None)


def receipt_name(step_id: str, host: str, part: str, *, retry: bool) -> str:
    """Two aliases may be one machine with one home, so the host is part of the name."""
    readable = re.sub(r"[^\w-]", "_", f"{step_id}-{part}", flags=re.ASCII)[:100]
    return f"receipt-{readable}-{hashlib.sha256(repr((step_id, host, part, retry)).encode()).hexdigest()[:12]}"


class DetachedCommand:
    """One detached command on one host, from its launch or from its mark."""

    def __init__(
        self,
        host: str,
        step: StepHandle,
        capture: Capture,
        connect: Callable[[Command], Awaitable[ScriptChannel]],
        text: str,
    ) -> None:
        """`text` is the command as the plan has it."""
        self._host, self._step, self._capture, self._connect, self._text = host, step, capture, connect, text
        self._clock = asyncio.get_running_loop().time
        self._received = 0
        self._ending: Ending | None = None
        """Known before the last of the output has come."""

    async def launch(
        self, channel: ScriptChannel, command: Command, part: str, name: str, room: int, turn: Turn | None = None
    ) -> Ending:
        """`room` is how many bytes of output the receipt may hold. Raises `NotRun`, and what writing a mark raises."""
        stop, messages = self._step.stop, channel.messages
        channel.send(_launch_script(command, name, room, ahead=bool(turn)), self._take_output)
        if command.stdin:
            await unless_stopped(channel.upload(command.stdin), stop)
        try:
            await self._await_readiness(channel, turn)
        except BaseException:
            channel.write_line("withdraw")
            raise
        boot, _, path = (messages.get("receipt") or messages.get("attached", "")).partition(" ")
        if path and not path.endswith(f"/{name}"):
            raise NotRun("failed", "The host named an unusable folder for the receipt. Nothing was run.")
        mode: Literal["detached", "attached"] = "detached" if path else "attached"
        launch = Launch(part, mode, path, boot, command.timeout, command.sudo, command.sudo_user)
        self._step.mark(self._host, _MARK, **asdict(launch))
        channel.write_line("go")

        deadline = self._deadline(launch)
        await self._watch(channel, deadline)
        if mode == "attached":
            return self._attached_ending(channel, launch).noting(endings.crowding(messages) or _NO_RECEIPT)
        if ending := self._read_receipt(channel, launch):
            return ending
        channel.close()
        if not command.reconnect:
            return self._out_of_reach("The link was lost.")
        return await self._follow(launch, deadline, command.reconnect, self._clock() + command.reconnect)

    async def recover(self, launch: Launch) -> Ending:
        if launch.mode == "attached":
            return Ending("unknown", note="It ran attached to the link, with no receipt, and its end was not seen.")
        return await self._follow(launch, self._deadline(launch), RECONNECT, give_up=0)

    async def _await_readiness(self, channel: ScriptChannel, turn: Turn | None) -> None:
        stop, messages = self._step.stop, channel.messages
        await channel.await_message("receipt", "attached", timeout=START_TIMEOUT, stop=stop)
        if turn and "receipt" in messages:
            await unless_stopped(turn(), stop)
        if stop.is_set():
            raise NotRun("not_started", "The step was cancelled first.")
        # Before its turn, a host may be short of room only because of what runs there first.
        is_ready = "receipt" in messages or ("attached" in messages and not turn)
        if not is_ready or (turn and channel.has_ended):
            raise channel.why_unstarted()

    def _deadline(self, launch: Launch) -> float:
        """By when the host's own timer must have ended the command."""
        return self._clock() + launch.timeout * 1.05 + _STOP_TIMEOUT

    async def _watch(self, channel: ScriptChannel, deadline: float) -> None:
        """Until the script ends, or is stopped. Past the deadline it is left alone only while output still arrives."""
        stop = self._step.stop
        while True:
            received = self._received
            if await channel.ends_within(max(deadline - self._clock(), _STALL), stop):
                return
            if stop.is_set() or self._received == received or self._clock() > deadline + OUTPUT_TIMEOUT:
                break
        if "alone" not in channel.messages:
            await channel.stop_command(_STOP_TIMEOUT)
            await channel.ends_within(_OUTPUT_AFTER_STOP, asyncio.Event())

    async def _follow(self, launch: Launch, deadline: float, longest_outage: float, give_up: float) -> Ending:
        """Reach the receipt, and again after each lost link, for as long as no outage lasts `longest_outage`."""
        stop = self._step.stop
        script = compose("channel", "library", "follow", receipt=launch.path, launch_boot=launch.boot)
        timeout = min(longest_outage, _CONNECT_TIMEOUT)
        access = Command("", timeout, launch.sudo, launch.sudo_user, purpose="find out how an earlier change ended")
        pause = _FIRST_PAUSE
        while True:
            last_try = stop.is_set()
            if last_try and self._ending:
                return self._out_of_reach("It was cancelled.")
            self._step.on_progress(self._host, "reconnecting")
            try:
                connecting = self._connect(access)
                channel = await (connecting if last_try else unless_stopped(connecting, stop))
            except NotRun as error:
                problem = error.note
                if error.status == "failed":
                    return self._out_of_reach(problem)
            else:
                self._step.on_progress(self._host, "running")
                received = self._received
                with closing(channel):
                    channel.send(f"{script}gs_find_boot\ngs_follow 0 {received}", self._take_output)
                    await self._watch(channel, deadline)
                    if ending := self._read_receipt(channel, launch):
                        return ending
                    problem = "The link was lost." if channel.exit is None else "The shell that followed it died."
                latest = deadline
                if self._received > received:
                    latest, pause = deadline + OUTPUT_TIMEOUT, _FIRST_PAUSE
                give_up = max(give_up, min(self._clock(), latest) + longest_outage)
            if last_try or (self._clock() >= give_up and not stop.is_set()):
                return self._out_of_reach(problem)
            with suppress(NotRun):
                await unless_stopped(asyncio.sleep(pause), stop)
            pause = min(pause * 2, 3)

    def _take_output(self, data: bytes) -> None:
        self._received += len(data)
        self._capture.feed(data)

    def _read_receipt(self, channel: ScriptChannel, launch: Launch) -> Ending | None:
        """The ending, once the output is whole too."""
        messages = channel.messages
        if "settled" in messages and not self._ending:
            self._ending = endings.of_receipt(messages, launch.timeout, self._handed_to(messages))
        if "end" not in messages or channel.exit is None:
            return None
        if "missing" in messages and self._received:
            return self._out_of_reach("")
        if "overflow" in messages:
            self._capture.skip_to(bytes(channel.stderr), endings.number(messages, "beyond") or 0)
        return self._ending

    def _attached_ending(self, channel: ScriptChannel, launch: Launch) -> Ending:
        if ending := endings.of_change(channel.messages, launch.timeout, self._handed_to(channel.messages)):
            return ending
        if channel.exit is None:
            return Ending("unknown", note="Its end was not seen, and it may still be running.")
        return own_exit(channel)

    def _handed_to(self, messages: endings.Messages) -> str:
        return self._step.hands_off(self._text) if "stopping" in messages else ""

    def _out_of_reach(self, problem: str) -> Ending:
        if self._ending:
            return self._ending.noting(f"Only the first {self._received:,} bytes of its output arrived. {problem}")
        return Ending("unknown", note=f"{problem} The command may have run, or be running; its receipt is on the host.")


def _launch_script(command: Command, name: str, room: int, *, ahead: bool) -> str:
    job = compose(
        "exec",
        "stop",
        "watchdog",
        "job",
        timeout=math.ceil(command.timeout),
        grace=CHANGE_GRACE,
        blocks=room // 512,
        tail_bytes=TAIL_BYTES,
    )
    launch = compose("library", "follow", "launch", name=name, job=job, ahead="1" if ahead else "")
    return attached_script(command, change=True) + launch
