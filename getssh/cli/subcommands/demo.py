"""`getssh demo`: the app on a broken shop in a scratch folder, left once and resumed."""

import os
import sys
from contextlib import chdir, suppress

from getssh.demo.guide import QUIT, GuidedApp
from getssh.demo.shop import broken_shop
from getssh.errors import Exit, UsageError
from getssh.options import Options

_BETWEEN = """\
The app has closed. Its session is on disk, as it would be after a crash.
Press Enter to reopen it, as `getssh resume last` does. Ctrl+C ends the demo. """
_FAREWELL = """\
The demo is over. Its shop, its folder and its session are gone.
Next, run `getssh` and ask about a real host. There, /setup adds a model."""


def main(options: Options) -> int:
    if not (os.isatty(0) and os.isatty(2)):
        raise UsageError("The demo needs a terminal.")
    if given := [flag for flag in ("provider", "model", "effort", "hosts", "ssh_config", "allow") if flag in options]:
        raise UsageError(f"The demo is scripted and runs on this machine, so it takes no choice of {given[0]}.")
    with broken_shop() as shop, chdir(shop.folder):
        os.environ.update(shop.environment)
        status = _run(first := GuidedApp(shop))
        if first.stage is QUIT and status == Exit.DONE:
            status = _run(GuidedApp(shop, resume=True)) if _goes_on() else Exit.CANCELLED
    with suppress(OSError):  # the terminal may have been closed
        print(_FAREWELL, file=sys.stderr)
    return status


def _run(app: GuidedApp) -> int:
    app.run()
    if app.failure:
        raise app.failure
    return app.return_code or Exit.DONE


def _goes_on() -> bool:
    with suppress(KeyboardInterrupt):
        print(_BETWEEN, end="", file=sys.stderr, flush=True)
        if sys.stdin.buffer.readline():
            return True
    print(file=sys.stderr)
    return False
