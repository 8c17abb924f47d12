"""One module per subject. A check asks a `Host` for the output of commands, and yields what it finds."""
