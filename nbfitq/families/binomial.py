"""The binomial distribution. The response is the proportion of successes in w trials."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, fractional
from .taylor import Smooth, smooth


class Trials(Family):
    """What the families for successes out of trials share."""

    links: tuple[str, ...] = ("logit", "probit", "cloglog", "log", "identity")
    measure = "counts"
    support = "0 or 1, or a whole number of successes out of a whole number of trials"
    averages = True
    trials = True

    def outside(self, y: Array, w: PerRow) -> Array:
        if _is_single(w):
            return (y != 0) & (y != 1)
        # A proportion saved to three decimals still names its count.
        return (y < 0) | (y > 1) | fractional(w) | (np.abs(y * w - np.rint(y * w)) > 5.1e-4 * w)


class Binomial(Trials):
    name = "binomial"
    exponential = True

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return _one_trial(eta["mu"], y) * w

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return 0.0 if _is_single(w) else -np.log1p(w) - special.betaln(w * y + 1, w * (1 - y) + 1)

    def log_density(self, y: Array, at: Values, w: PerRow) -> Array:
        # From the mean itself, so that a prediction of exactly 0 or 1 is kept.
        return w * (special.xlogy(y, at["mu"]) + special.xlog1py(1 - y, -at["mu"])) + self.constant(y, {}, w)

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        return 2 * w * (special.rel_entr(y, at["mu"]) + special.rel_entr(1 - y, 1 - at["mu"]))

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["mu"] * (1 - at["mu"]) / w

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        successes, inside = np.floor(y * w + 1e-6), 1 - at["mu"]
        if not _is_single(w):
            inside = special.betainc(np.maximum(w - successes, 1), np.maximum(successes + 1, 1), inside)
        return np.where(successes < 0, 0.0, np.where(successes >= w, 1.0, inside))

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return rng.binomial(np.rint(w).astype(int), at["mu"]) / w


def _is_single(w: PerRow) -> bool:
    return np.ndim(w) == 0 and w == 1


@smooth
def _one_trial(logit: Array, y: Array) -> Iterator[PerRow]:
    logit = np.minimum(logit, 700)
    odds = np.exp(logit)
    q = 1 / (1 + odds)
    yield y * logit + np.log(q)
    p = odds * q
    yield y * q - (1 - y) * p  # y - p, but exact in both tails
    yield (second := -p * q)
    yield second * (q - p)
