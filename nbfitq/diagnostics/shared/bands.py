"""The range in which a group's total response falls 95% of the time, if the model is right.

A total of few events, or of skewed amounts, is far from normal. Its chance of being zero is taken exactly, and the rest
of its distribution as a shifted gamma with the right mean and variance and a skewness that suits the family.
"""

import numpy as np
from scipy import special

from ...arrays import Array, PerRow
from ...families import Family
from .family_traits import is_binomial, limits

_TAILS = np.array([[0.025], [0.975]])
_HALVES = np.array([[-0.5], [0.5]])  # a whole number is outside only if the tail that includes it is under 2.5%


def binomial_band(trials: Array, mean: Array, variance: Array, third: Array | None = None, whole: bool = True) -> Array:
    """The lower and upper limits for numbers of events. Without a third cumulant, the trials share one probability."""
    third = variance * (1 - 2 * mean / trials) if third is None else third
    return np.clip(_quantiles(_TAILS, mean, variance, third) + whole * _HALVES, 0, trials)


def band(family: Family, weight: Array, mean: Array, variance: Array, zero: PerRow, whole: bool) -> Array:
    """The limits for weighted totals of a family's responses, given each total's chance of being `zero`."""
    if is_binomial(family):
        return binomial_band(weight, mean, variance, whole=whole)
    counts = family.measure == "counts"
    least, greatest = limits(family)
    present = np.maximum(1 - zero, 1e-12)
    centre = mean / present
    spread = np.maximum(variance / present - zero * centre**2, 0)
    if least == 0:  # a wider gamma has a lower 97.5% point, as its mass piles up at zero
        spread = np.minimum(spread, 40 * centre**2)
    # The third cumulant of a gamma (or, for counts, negative binomial) variable that starts at the least total.
    room_below = np.maximum(centre - counts * (np.asarray(zero) > 0), 1e-100) if least == 0 else np.inf
    most = weight if greatest == 1 else np.inf
    room_above = np.maximum(most - centre, 1e-100)
    third = 2 * spread * (spread / room_below - spread / room_above) - counts * spread * (1 - 2 * centre / most)
    if family.measure == "mixed":  # a total of few amounts is small more often than a gamma variable is
        third = third * np.array([[0.75], [1.0]])
    tails = (_TAILS - zero) / present
    ends = np.where(tails > 0, _quantiles(np.clip(tails, 1e-9, 1 - 1e-9), centre, spread, third), 0)
    return np.clip(ends + whole * _HALVES, least, most)


def _quantiles(tails: Array, mean: Array, variance: Array, third: Array) -> Array:
    sd = np.sqrt(variance)
    skew = third / np.maximum(sd**3, 1e-300)
    size = np.clip(np.abs(skew), 1e-4, 1e4)
    shape, side = 4 / size**2, np.where(skew < 0, -1, 1)
    standard = (special.gammaincinv(shape, np.where(skew < 0, 1 - tails, tails)) - shape) * size / 2
    return mean + side * sd * standard
