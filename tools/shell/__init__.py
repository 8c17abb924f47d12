"""Run commands on a host, whatever the connection."""
