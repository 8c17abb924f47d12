"""The options that subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from providers.base import Provider
    from providers.offline.surroundings import Surroundings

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
    stand_in: "Callable[[Surroundings], Provider] | None" = None
    """Makes what answers in place of any configured provider, for `getssh demo`."""
