"""The options that subcommands share."""

import argparse
from pathlib import Path
from typing import Literal

Allow = Literal["none", "reads", "changes", "all"]


class Options(argparse.Namespace):
    """The parsed command line. A subcommand's own arguments are further attributes."""

    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    hosts: str | None = None
    ssh_config: Path | None = None
    json: bool = False
    debug: bool = False
    allow: Allow = "none"
    resume: str | None = None
    """A session's ID, a unique prefix or `last`. In the TUI, an empty string opens the picker."""
