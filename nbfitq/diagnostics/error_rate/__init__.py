"""`error_rate` and its result."""
