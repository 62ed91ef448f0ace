"""`binned_resid` and its result."""
