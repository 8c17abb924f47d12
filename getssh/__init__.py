"""The application: command line, config, the agent loop and the terminal UI."""

__version__ = "0.1.0"
