"""Act on hosts."""
