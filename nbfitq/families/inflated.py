"""Zero inflation: a row is a certain zero with chance zi, and otherwise a count that may also be zero."""

from functools import cached_property

import numpy as np

from ..arrays import Array, PerRow, Values, take
from .base import Etas, Family, Parameter, only_on
from .functions import softplus
from .taylor import Smooth, on_rows, piecewise

_ZI = Parameter(
    "zi",
    "chance of an extra zero",
    ("logit", "probit"),
    at_lower="the other parameters account for the zeros",
    label="zi",
    may_vanish=True,
)


class Inflated(Family):
    measure = "counts"
    mu_is_mean = False
    log_concave = False

    def __init__(self, count: Family) -> None:
        self.count, self.name = count, f"zero_inflated_{count.name}"
        self.links, self.shapes, self.deviance_depends_on = count.links, count.shapes, count.deviance_depends_on
        self.averages, self.trials = count.averages, count.trials
        self.count_can_be_zero = not count.outside(np.zeros(1), 1.0)[0]
        self.support = count.support.replace("from one", "from zero")

    @cached_property
    def predicted(self) -> tuple[Parameter, ...]:
        return _ZI, Parameter("mu", "mean without the extra zeros", self.links, label="count")

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        return self.count.shapes_for(y, w)

    def outside(self, y: Array, w: PerRow) -> Array:
        return self.count.outside(y, w) & ((y != 0) | self.count_can_be_zero)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        count, zeros = self.count.kernel(y, eta, w), np.flatnonzero(y == 0)
        either = on_rows(eta["zi"], zeros)
        if self.count_can_be_zero:
            either = either + softplus(on_rows(count, zeros) - either)
        return piecewise(len(y), [(slice(None), count), (zeros, either)]) - softplus(eta["zi"])

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return self.count.constant(y, eta, w)

    def condense(self, y: Array, counts: PerRow) -> tuple[Array, PerRow]:
        return self.count.condense(y, counts)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        rows = np.flatnonzero(y)
        return self.count.start(y[rows], mu[rows], take(w, rows)) | {"zi": max(0.5 * np.mean(y == 0), 0.01)}

    def other_starts(self, y: Array) -> list[dict[str, PerRow]]:
        """Hardly any of the zeros are extra ones, or nearly all are."""
        return [{"zi": 0.02}, {"zi": np.where(y == 0, 0.9, 0.1)}]

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        """The best fit to one row makes a zero certain, and otherwise has no inflation."""
        as_count = only_on(np.flatnonzero(y), self.count.deviance, y, at, w) - 2 * np.log1p(-at["zi"] * (y != 0))
        return as_count - 2 * only_on(np.flatnonzero(y == 0), self.log_density, y, at, w)

    def mean(self, at: Values, w: PerRow) -> Array:
        return (1 - at["zi"]) * self.count.mean(at, w)

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return (1 - at["zi"]) * (self.count.variance(at, w) + at["zi"] * self.count.mean(at, w) ** 2)

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        return (y >= 0) * (at["zi"] + (1 - at["zi"]) * self.count.cdf(y, at, w))

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return (rng.random(np.shape(at["mu"])) >= at["zi"]) * self.count.sample(rng, at, w)
