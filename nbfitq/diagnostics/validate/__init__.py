"""`validate` and its result."""
