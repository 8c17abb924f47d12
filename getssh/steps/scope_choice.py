"""Settles a session's hosts from the flags, then the resumed session, then the config."""

from pathlib import Path

from getssh.config.preset_files import key_variables
from getssh.config.schema import Config
from getssh.options import Options
from getssh.steps.session import Session
from tools.hosts.scope import Scope


def choose_scope(config: Config, options: Options, session: Session) -> Scope:
    stored = session.scope
    stored_config = Path(stored.ssh_config) if stored and stored.ssh_config else None
    inventory = config.inventory(options.ssh_config or stored_config, key_variables(config))
    if options.hosts is not None:
        return Scope(inventory, inventory.expand(options.hosts))
    return Scope(inventory, stored.hosts if stored else None)
