"""statsmodels' results, one file a kind."""
