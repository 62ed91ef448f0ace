"""Estimators and boosters, which keep none of their data."""
