"""`chisq_gof` and its result."""
