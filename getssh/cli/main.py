"""The entry point: parse, hand over to one subcommand, and turn an error into a message and an exit status."""

import atexit
import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from getssh.cli.parser import parse
from getssh.errors import Exit
from getssh.options import Options
from getssh.own_packages import prefer_own_packages


def main(arguments: Sequence[str] | None = None) -> int:
    prefer_own_packages()
    options = parse(arguments)
    # Without a handler, a library's warning would be printed over the screen.
    logging.getLogger().addHandler(logging.NullHandler())
    _prepare_streams()
    try:
        status = _dispatch(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return Exit.CANCELLED
    except BrokenPipeError:
        # Python flushes stdout again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        return _report(error)
    return status


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller, as with `<&-`
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a character that the locale lacks must not end a turn


def _dispatch(options: Options) -> int:
    if options.debug:
        from getssh.cli.debug_log import start_debug_log

        print(f"getssh: writing a debug log to {start_debug_log()}", file=sys.stderr)
    in_app = options.subcommand in (None, "resume")
    gc.disable()  # imports make many objects and no garbage
    module = importlib.import_module("getssh.tui.launch" if in_app else f"getssh.cli.subcommands.{options.subcommand}")
    gc.freeze()
    if not in_app:  # where a longer pause is not felt
        gc.set_threshold(20_000)  # at the default, searching thousands of live logins takes a tenth of the CPU
    gc.enable()
    atexit.register(gc.freeze)  # or Python would search all that was made for cycles, just before it exits
    return int(module.main(options))


def _report(error: Exception) -> int:
    # Imported here, so that start-up does not pay for them.
    from getssh.failures import as_failure, exit_status
    from getssh.terminal_text import printable

    failure = as_failure(error)
    print(f"getssh: {printable(failure.message)}", file=sys.stderr)
    return exit_status(failure, in_turn=False)
