"""`hoslem_gof` and its result."""
