"""Where config and state live."""

import os
from pathlib import Path

import platformdirs


def _home() -> Path | None:
    home = os.environ.get("GETSSH_HOME")
    return Path(os.path.expanduser(home)).absolute() if home else None


def config_dir() -> Path:
    return _home() or platformdirs.user_config_path("getssh")


def state_dir() -> Path:
    return _home() or platformdirs.user_state_path("getssh")


def config_file() -> Path:
    return config_dir() / "config.toml"


def sessions_dir() -> Path:
    return state_dir() / "sessions"


def history_file() -> Path:
    return state_dir() / "history"
