"""Negative binomials: Poisson counts whose mean is gamma distributed, with a shape that is called the size."""

from dataclasses import replace

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Parameter
from .functions import exp, log_chances, log_multisets
from .poisson import Counts
from .taylor import Smooth

_NO_EXTRA_SPREAD = "the counts vary no more than Poisson counts, so family='poisson' fits as well"


class NegativeBinomial(Counts):
    """The variance is mu + phi mu^power."""

    deviance_depends_on = ("phi",)

    def __init__(self, power: float) -> None:
        self.power, self.name = power, f"nbinom{power:g}"
        variance = "mu (1 + phi)" if power == 1 else f"mu + phi mu^{power:g}"
        self.shapes = (Parameter("phi", f"extra spread: variance {variance}", lower=1e-8, at_lower=_NO_EXTRA_SPREAD),)

    def log_size(self, eta: Etas) -> Smooth:
        return eta["mu"] * (2.0 - self.power) - eta["phi"]

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        log_size = self.log_size(eta)
        log_odds = eta["phi"] if self.power == 1 else eta["mu"] - log_size
        return log_multisets(log_size, y) + _successes_and_failures(log_odds, y, log_size)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return {"phi": max(np.sum((y - mu) ** 2 - mu), 0.05 * np.sum(mu)) / np.sum(mu**self.power)}

    def size(self, at: Values) -> PerRow:
        return np.exp(self.log_size(self.working(at)))

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["mu"] * (1 + at["mu"] / self.size(at))

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        mu, count = at["mu"], np.floor(y + 1e-6)
        size = np.minimum(self.size(at), 1e8 * (1 + mu))  # nearer to the Poisson, rounding would be the larger error
        return (count >= 0) * special.betainc(size, np.maximum(count, 0) + 1, size / (size + mu))

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        size = self.size(at)
        return rng.poisson(rng.gamma(size, at["mu"] / size)).astype(float)


class Nbinom2(NegativeBinomial):
    """phi is the size itself, as in glmmTMB and MASS."""

    exponential = True

    def __init__(self) -> None:
        self.power, self.name = 2, "nbinom2"
        self.shapes = (Parameter("phi", "size: variance mu + mu²/phi", lower=1e-8, at_upper=_NO_EXTRA_SPREAD),)

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        return (replace(self.shapes[0], upper=1e8 * max(y.mean(), 1)),)

    def log_size(self, eta: Etas) -> Smooth:
        return eta["phi"]

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return _successes_and_failures(eta["mu"] - eta["phi"], y, eta["phi"])

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return log_multisets(eta["phi"], y)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        extra = np.sum(((y - mu) ** 2 - y) / (1 + mu) ** 2) / np.sum((mu / (1 + mu)) ** 2)
        return {"phi": 1 / np.clip(extra, 0.02 / max(y.mean(), 1), 20)}

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        mu, phi = np.maximum(at["mu"], 1e-300), at["phi"]
        successes = special.xlog1py(y, np.maximum(phi / mu * (y - mu) / (y + phi), 1e-16 - 1))
        failures = phi * np.sign(y - mu) * np.log1p(np.abs(y - mu) / (np.minimum(y, mu) + phi))
        return 2 * np.maximum(successes - failures, 0)


def _successes_and_failures(log_odds: Smooth, y: Array, log_size: Smooth) -> Smooth:
    log_success, log_failure = log_chances(log_odds)
    return log_success * y + exp(log_size) * log_failure
