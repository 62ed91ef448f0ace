"""The ordered beta distribution (Kubinec 2023), for proportions that may be exactly 0 or 1.

An ordered logit with two cutpoints says whether y is 0, between or 1. Between, it is beta with mean mu.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter, only_on
from .beta import Beta
from .functions import log_complement, softplus
from .taylor import Smooth

_BETA = Beta()


class OrdBeta(Family):
    name = "ordbeta"
    links = ("logit",)
    shapes = (
        *Beta.shapes,
        Parameter("cut0", "logit of mu at which half are 0", ("identity",), -18, 18, 2.0, "there are no zeros"),
        Parameter("cut1", "logit of mu at which half are 1", ("identity",), -18, 18, 2.0, "", "there are no ones"),
    )
    deviance_depends_on = ("phi", "cut0", "cut1")
    measure = "mixed"
    atoms = (0.0, 1.0)
    support = "numbers from 0 to 1"
    mu_is_mean = False

    def outside(self, y: Array, w: PerRow) -> Array:
        return (y < 0) | (y > 1)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        low, high = eta["mu"] - eta["cut0"], eta["mu"] - eta["cut1"]
        ordered = softplus(low * np.where(y > 0, -1, 1)) * (y < 1) + softplus(high * np.where(y < 1, 1, -1)) * (y > 0)
        return _between(_BETA.kernel, y, eta) - ordered

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return _between(_BETA.constant, y, eta) + log_complement(eta["cut0"] - eta["cut1"]) * _is_between(y)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        between, centre = _is_between(y), special.logit(np.clip(mu.mean(), 0.01, 0.99))
        low, high = (centre + special.logit((np.sum(each) + 0.5) / (len(y) + 1)) for each in (y == 0, y < 1))
        cuts = {"cut0": low if y.min() == 0 else -18.0, "cut1": high if y.max() == 1 else 18.0}
        return _BETA.start(y[between], mu[between], w) | cuts

    def mean(self, at: Values, w: PerRow) -> Array:
        zero, one = _chances(at)
        return one + (1 - zero - one) * at["mu"]

    def variance(self, at: Values, w: PerRow) -> PerRow:
        zero, one = _chances(at)
        return one + (1 - zero - one) * (_BETA.variance(at, w) + at["mu"] ** 2) - self.mean(at, w) ** 2

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        zero, one = _chances(at)
        return zero * (y >= 0) + (1 - zero - one) * _BETA.cdf(y, at, w) + one * (y >= 1)

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        (zero, one), chance = _chances(at), rng.random(np.shape(at["mu"]))
        return np.where(chance < zero, 0.0, np.where(chance > 1 - one, 1.0, _BETA.sample(rng, at, w)))


def _is_between(y: Array) -> Array:
    return (y > 0) & (y < 1)


def _between(function: Callable[..., Smooth], y: Array, eta: Etas) -> Smooth:
    return only_on(np.flatnonzero(_is_between(y)), function, y, eta, 1.0)


def _chances(at: Values) -> tuple[Array, Array]:
    """Of a zero, and of a one."""
    logit = special.logit(at["mu"])
    return special.expit(at["cut0"] - logit), special.expit(logit - at["cut1"])
