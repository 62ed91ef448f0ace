"""`cross_validate` and its result."""
