"""Odds and rate ratios."""
