"""One call that finds what is wrong with a model. A check is a file here, and a line in `run.CHECKS`."""

from .result import Check, check

__all__ = ["Check", "check"]
