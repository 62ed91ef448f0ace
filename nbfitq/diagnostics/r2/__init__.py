"""Shares of the variance on the scale of the link."""
