"""`performance` and its result."""
