"""Local linear regression with tricube weights (Cleveland 1979)."""

import numpy as np

from ...arrays import Array


def local_lines(offsets: Array, distances: Array, weights: Array, ridge: float) -> Array:
    """The matrix that smooths values, with a row for each target and a column for each value.

    `offsets` run from the target to the value's x, and `distances` are in bandwidths. `ridge` flattens a line whose
    neighbours all lie in one place.
    """
    kernel = weights * np.maximum(1 - np.abs(distances) ** 3, 0) ** 3
    kernel /= kernel.sum(1, keepdims=True)
    centre = (kernel * offsets).sum(1, keepdims=True)
    spread = (kernel * (offsets - centre) ** 2).sum(1, keepdims=True)
    return kernel * (1 - centre * (offsets - centre) / (spread + ridge))
