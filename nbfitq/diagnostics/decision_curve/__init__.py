"""`decision_curve` and its result."""
