"""`anova` and its result."""
