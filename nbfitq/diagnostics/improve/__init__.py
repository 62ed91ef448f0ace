"""Check, try the remedies and adopt the best, until the checks pass or nothing helps."""

from .result import Improvement, improve

__all__ = ["Improvement", "improve"]
