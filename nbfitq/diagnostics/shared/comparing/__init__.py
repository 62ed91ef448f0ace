"""What `compare`, `compare_deviance`, `anova` and `cross_validate` share: making models comparable."""
