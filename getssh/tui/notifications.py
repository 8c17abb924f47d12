"""Tells a user who has looked away that getssh needs them: by the bell, the terminal's notification and a command."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import DEVNULL

from getssh.config.preset_files import key_variables
from getssh.config.schema import Config
from getssh.terminal_text import one_line
from getssh.tui.window import Window

MAX_CHARACTERS = 200
COMMAND_SECONDS = 10


def notify(window: Window, config: Config, words: str) -> None:
    # It begins with our name, so that no program can take it for an option.
    message = f"getssh: {one_line(words)}"[:MAX_CHARACTERS]
    if config.notify and not window.lent:
        window.bell()
        sequence = f"\x1b]9;{message}\x1b\\"
        if "TMUX" in os.environ:  # which passes it on where allow-passthrough is set
            sequence = "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
        window.write_to_terminal(sequence)
    if config.notify_command:
        window.run_worker(_run_command(window, config, message))


async def _run_command(window: Window, config: Config, message: str) -> None:
    hidden = key_variables(config)
    process = await asyncio.create_subprocess_exec(
        *("sh", "-c", f'{config.notify_command} "$1"', "sh", message),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env={name: value for name, value in os.environ.items() if name not in hidden},
        start_new_session=True,
    )
    try:
        if status := await asyncio.wait_for(process.wait(), COMMAND_SECONDS):
            window.activity.flash(f"notify_command exited with status {status}.")
    except TimeoutError:
        window.activity.flash(f"notify_command did not finish within {COMMAND_SECONDS} s.")
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
