"""The agent loop and what it needs, free of any user interface."""
