"""What a family is like, where it does not say so itself."""

import numpy as np

from ...families import Family
from ...model import Model


def limits(family: Family) -> tuple[float, float]:
    """The least and the greatest mean, read from the responses that the family allows."""
    below, above = family.outside(np.array([-1.0, 2.0]), 1.0)
    return 0.0 if below else -np.inf, 1.0 if above else np.inf


def is_binomial(family: Family) -> bool:
    """Whether a row's trials are independent, with nothing to them but their probability."""
    return family.trials and len(family.parameters) == 1


def least_response(family: Family) -> float:
    """The lowest value that has a mass: 1 for counts that cannot be zero."""
    return float(family.measure == "counts" and family.outside(np.zeros(1), 1.0)[0])


def has_variance(model: Model) -> bool:
    """Tails can be too heavy for one."""
    return model.family.exponential or bool(np.isfinite(model.distribution.variance).all())
