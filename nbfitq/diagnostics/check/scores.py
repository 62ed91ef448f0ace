"""Each row's evidence about its own mean."""

import numpy as np

from ...arrays import Array
from ...families import Distribution


def standardise(distribution: Distribution, y: Array) -> Array:
    """The score for the mean, with unit variance: the Pearson residual, except where log y is what has the noise."""
    if not distribution.family.noise_in_log:
        return (y - distribution.mean) / row_sd(distribution)
    (score,) = distribution.scores(y, ["mu"])
    return score * distribution.shape["phi"]


def row_sd(distribution: Distribution) -> Array:
    """The SD of a mean that is estimated from one row."""
    if distribution.family.noise_in_log:
        return distribution.mean * distribution.shape["phi"]
    return np.sqrt(distribution.variance)
