"""`actual_expected` and its result."""
