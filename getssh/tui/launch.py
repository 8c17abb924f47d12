"""Runs the app, for `getssh` and `getssh resume`."""

import gc
import os
import sys

from getssh.errors import UsageError
from getssh.options import Options


def main(options: Options) -> int:
    # Textual reads keys from stdin and draws on stderr.
    if not (os.isatty(0) and os.isatty(2)):
        raise UsageError("The app needs a terminal. In a script or a pipe, use `getssh run PROMPT`.")
    gc.disable()  # start-up makes little garbage; the app turns it on again once it has loaded
    sys.setswitchinterval(0.001)  # so that keys are drawn promptly while a thread loads the agent
    from getssh.tui.app import GetsshApp

    app = GetsshApp(options)
    app.run()
    if app.failure:
        raise app.failure
    if app.controller and (farewell := app.controller.farewell()) and os.isatty(2):
        print(farewell, file=sys.stderr)
    return app.return_code or 0
