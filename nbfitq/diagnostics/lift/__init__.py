"""`lift` and its result."""
