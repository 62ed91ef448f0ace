"""Formulas: formulaic's, with R's habits, random effects and fields."""

from .evaluation import evaluate_on
from .levels import match_levels
from .names import caller_scope, quoted
from .response import observe
from .specify import read_clusters, respecify, specify

__all__ = ["caller_scope", "evaluate_on", "match_levels", "observe", "quoted", "read_clusters", "respecify", "specify"]
