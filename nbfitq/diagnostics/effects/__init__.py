"""How the expected response changes with each predictor."""
