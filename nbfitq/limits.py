"""Sizes past which a request is taken for a mistake and refused before it uses time or memory."""

from .errors import FitqError

LIMITS = {
    "characters in a formula": 20_000,
    "levels of brackets": 30,
    "terms": 2_000,
    "levels of a fixed factor": 3_000,
    "coefficients": 4_000,
    "numbers in the design": 1_000_000_000,
    "effects in one group": 16,
    "basis functions in a smooth": 500,
    "levels in a smooth": 50,
    "random effects": 2_000_000,
    "numbers in the factorisation": 150_000_000,
    "mesh vertices": 20_000,
    "time steps": 500,
    "bins": 10_000,
    "models": 200,
    "folds": 1_000,
}


def enforce(limit: str, size: float, remedy: str) -> None:
    """Refuse a size past the named limit."""
    if size > LIMITS[limit]:
        raise FitqError(f"That needs {size:,.0f} {limit}, and the limit is {LIMITS[limit]:,}. {remedy}")
