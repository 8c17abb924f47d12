"""Reach a host: asyncssh, the system ssh, or a local process."""
