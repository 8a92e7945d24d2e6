"""Effects in add-on designs."""
