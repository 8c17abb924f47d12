"""Settles the scope and the model from the flags, then the resumed session, then the config."""

from collections.abc import Callable
from pathlib import Path

from getssh.agent.session import Session
from getssh.config import Config
from getssh.errors import UsageError
from getssh.model_choice import open_provider
from getssh.options import Options
from providers.base import Provider
from tools.inventory import Scope


def choose_scope(config: Config, options: Options, session: Session) -> Scope:
    stored = session.scope
    stored_config = Path(stored.ssh_config) if stored and stored.ssh_config else None
    inventory = config.inventory(options.ssh_config or stored_config)
    if options.hosts is not None:
        return Scope(inventory, inventory.expand(options.hosts))
    return Scope(inventory, stored.hosts if stored else None)


def choose_provider(config: Config, options: Options, session: Session, on_key: Callable[[str], None]) -> Provider:
    name, model, effort = options.provider, options.model, options.effort
    conversation = session.history.conversation
    if conversation is None or name not in (None, conversation.origin.provider):
        return open_provider(config, name, model, effort, on_key)
    earlier = conversation.origin
    if model not in (None, earlier.model):
        return open_provider(config, name or provider_for(earlier.provider), model, effort, on_key)
    try:
        return open_provider(config, earlier.provider, earlier.model, effort or session.effort, on_key)
    except UsageError as error:
        if effort:
            raise
        raise UsageError(f"{error} This session last used {earlier.provider}; --provider chooses another.") from None


def provider_for(current: str) -> str | None:
    """A bare model ID stays with the provider in use, since getssh never moves a conversation by itself."""
    return None if current == "offline" else current
