"""The Textual app: one consumer of the agent's events."""
