"""Judge commands by parsing them."""
