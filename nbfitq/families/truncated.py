"""Counts that cannot be zero. mu is the mean of the count before its zeros are removed."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, PerRow, Values, take
from .base import Etas, Family, Parameter, fractional
from .functions import log_complement
from .poisson import Counts
from .taylor import Smooth

_LOG_SERIES = "the counts follow a logarithmic series, in which only the ratio of mu to phi matters"


class Truncated(Counts):
    support = "whole numbers from one up"
    mu_is_mean = False

    def __init__(self, count: Family) -> None:
        self.count, self.name = count, f"truncated_{count.name}"
        self.shapes, self.deviance_depends_on = count.shapes, count.deviance_depends_on
        self.log_concave = not count.shapes

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        shapes = self.count.shapes_for(y, w)
        return tuple(each if each.at_lower else replace(each, lower=1e-6, at_lower=_LOG_SERIES) for each in shapes)

    def outside(self, y: Array, w: PerRow) -> Array:
        return (y < 1) | fractional(y)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return self.count.kernel(y, eta, w) - log_complement(self.count.kernel(np.zeros(len(y)), eta, w))

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return self.count.constant(y, eta, w)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return self.count.start(y, np.maximum(mu, 1), w)

    def log_density(self, y: Array, at: Values, w: PerRow) -> Array:
        return np.where(y > 0, super().log_density(y, at, w), -np.inf)

    def mean(self, at: Values, w: PerRow) -> Array:
        return at["mu"] / self._positive(at)

    def variance(self, at: Values, w: PerRow) -> PerRow:
        mu, mean = at["mu"], self.mean(at, w)
        return np.maximum(mean * (self.count.variance(at, w) / mu + mu - mean), 0)

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        above = (1 - self.count.cdf(y, at, w)) / self._positive(at)
        first = np.exp(self.log_density(np.ones(len(y)), at, w))  # exact, where a tiny mu leaves the rest to rounding
        return np.where(y < 1, 0.0, np.where(y < 2, first, np.clip(1 - above, first, 1)))

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        y = self.count.sample(rng, at, w)
        # A count that came out as zero is drawn again by inversion, since redrawing could take very long.
        rows = np.flatnonzero(y == 0)
        own, chance = {name: take(value, rows) for name, value in at.items()}, rng.random(len(rows))
        low, high = np.zeros(len(rows)), np.ones(len(rows))
        while (short := self.cdf(high, own, w) < chance).any():
            low, high = np.where(short, high, low), np.where(short, 2 * high, high)
        while np.any(high - low > 1):
            middle = np.ceil((low + high) / 2)
            short = self.cdf(middle, own, w) < chance
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        y[rows] = high
        return y

    def _positive(self, at: Values) -> Array:
        """The chance that the count exceeds zero."""
        return -np.expm1(self.count.kernel(np.zeros(np.shape(at["mu"])), self.working(at), 1.0))
