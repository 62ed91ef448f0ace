"""What a family is like, read from the responses that it allows."""

import numpy as np

from ...families import Family


def limits(family: Family) -> tuple[float, float]:
    """The least and the greatest mean."""
    below, above = family.outside(np.array([-1.0, 2.0]), 1.0)
    return 0.0 if below else -np.inf, 1.0 if above else np.inf


def has_trials(family: Family) -> bool:
    """Whether the response is a share of events, among trials that its weights count."""
    return family.measure == "counts" and limits(family)[1] == 1
