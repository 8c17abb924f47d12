"""Running a command on its channel, where it leaves nothing on the host."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import replace

from tools.connections.base import Sink
from tools.shell import endings
from tools.shell.channel import ScriptChannel, unless_stopped
from tools.shell.command import Command, Ending
from tools.shell.merged import with_errors_aside
from tools.shell.scripts import compose
from tools.step import Status

READ_GRACE = 1
CHANGE_GRACE = 10
"""Seconds between TERM and KILL."""
STOP_SLACK = 8
"""Seconds beyond the grace for a host to confirm a stop."""
START_TIMEOUT = 120
"""Seconds for the last of the input to arrive, and for the making of a receipt."""
# Free processes that each way of running needs, with room for the command's shell and a pipeline of two.
_FOR_A_READ, _FOR_A_TIMER, _FOR_A_RECEIPT = 4, 6, 11
_AFTERWORD_TIMEOUT = 3


def attached_script(command: Command, *, change: bool, merge_stderr: bool = True, afterword: str = "") -> str:
    """Defines gs_run_attached. It holds only the parts in use, as its length is most of what a read costs a host."""
    return compose(
        "channel",
        "spare",
        *(["input"] if command.stdin else []),
        "exec",
        "stop",
        *(["watchdog"] if change else []),
        "attached",
        command=command.text,
        input="",
        afterword=afterword,
        errors=1 if merge_stderr else 4,
        outlives_link="1" if change else "",
        grace=CHANGE_GRACE if change else READ_GRACE,
        timeout=math.ceil(command.timeout),
        wanted=_FOR_A_RECEIPT if change else _FOR_A_READ,
        needed=_FOR_A_TIMER if change else _FOR_A_READ,
    )


async def run_attached(
    channel: ScriptChannel,
    command: Command,
    on_stdout: Sink,
    stop: asyncio.Event,
    *,
    merge_stderr: bool = True,
    hands_off: Callable[[], str] = str,
    afterword: str = "",
) -> Ending:
    """Run a command that ends with its link. Raises `NotRun`.

    `afterword` is a short script of getssh's own, to run once the command has exited. That takes no channel and no
    round trip of its own. Its lines come as the message `afterword`, each ending in a tab.
    """
    if channel.merged and not merge_stderr:
        command = replace(command, text=with_errors_aside(command.text, channel.tag))
    script = attached_script(command, change=False, merge_stderr=merge_stderr, afterword=afterword)
    channel.send(script + "gs_run_attached", on_stdout)
    if command.stdin:
        await unless_stopped(channel.upload(command.stdin), stop)
        await channel.await_message("started", "alone", timeout=START_TIMEOUT, stop=stop)
    deadline = asyncio.get_running_loop().time() + command.timeout
    if afterword:
        await _see_out_afterword(channel, command.timeout, stop)
    in_time = await channel.ends_within(deadline - asyncio.get_running_loop().time(), stop)
    if not in_time and "alone" not in channel.messages:
        await channel.stop_command(READ_GRACE + STOP_SLACK)

    messages = channel.messages
    if not in_time and (endings.was_stopped(messages) or (stop.is_set() and channel.exit is None)):
        reason: Status = "cancelled" if stop.is_set() else "timeout"
        ending = endings.stopped(reason, messages, command.timeout, hands_off(), change=False)
    elif channel.exit is None:  # even with the command's exit status, which must not vouch for output cut short
        lost = "The link was lost while the command ran."
        ending = Ending("unknown", note=lost if in_time else f"Its end was not seen within {command.timeout:g} s.")
    else:
        ending = own_exit(channel)
    return ending.noting(endings.crowding(messages))


async def _see_out_afterword(channel: ScriptChannel, timeout: float, stop: asyncio.Event) -> None:
    """One that hangs, as `id` does without its directory server, must not hold up the command's result."""
    await channel.await_message("exit", timeout=timeout, stop=stop)
    if "exit" in channel.messages and not await channel.ends_within(_AFTERWORD_TIMEOUT, stop):
        channel.write_line("stop")


def own_exit(channel: ScriptChannel) -> Ending:
    """Of a script that has exited, which need not mean that its command has. Raises `NotRun`."""
    exit = channel.exit if "alone" in channel.messages else endings.number(channel.messages, "exit")
    if exit is not None:
        return endings.exited(exit)
    if "started" not in channel.messages:
        raise channel.why_unstarted()
    return Ending("unknown", note=f"The shell that watched over it died first (exit {channel.exit}).")
