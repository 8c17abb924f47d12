"""One pure encoder and decoder for each wire protocol."""
