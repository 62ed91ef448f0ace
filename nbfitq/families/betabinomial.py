"""The beta-binomial distribution: each row has a chance of its own, which is beta distributed with precision phi."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, PerRow, Values, blocks, take
from .base import Etas, Parameter
from .beta import beta_sizes, log_beta_sizes
from .binomial import Trials
from .functions import log_multisets
from .taylor import Smooth

_NO_EXTRA_SPREAD = "the successes vary no more than binomial ones, so family='binomial' fits as well"


class BetaBinomial(Trials):
    name = "betabinomial"
    links = ("logit", "probit", "cloglog")
    shapes = (Parameter("phi", "precision: trials correlate by 1/(1 + phi)", lower=1e-8, at_upper=_NO_EXTRA_SPREAD),)
    deviance_depends_on = ("phi",)

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        return (replace(self.shapes[0], upper=1e8 * np.mean(w)),)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        log_a, log_b = log_beta_sizes(eta)
        trials, successes = np.broadcast_to(w, y.shape), np.rint(y * w)
        outcomes = log_multisets(log_a, successes) + log_multisets(log_b, trials - successes)
        return outcomes - log_multisets(eta["phi"], trials)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        spread = mu * (1 - mu)
        correlation = np.sum(w * (y - mu) ** 2 - spread) / (np.sum((w - 1) * spread) + 1e-300)
        return {"phi": 1 / np.clip(correlation, 0.02 / np.mean(w), 0.8) - 1}

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["mu"] * (1 - at["mu"]) * (at["phi"] + w) / ((at["phi"] + 1) * w)

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        """The sum of the chances of each number of successes up to that one."""
        eta, total = self.working(at), np.zeros(len(y))
        ends = np.cumsum(np.clip(np.floor(y * w + 1e-6), -1, w) + 1)
        starts = np.concatenate([[0], ends])
        for block in blocks(int(starts[-1])):
            place = np.arange(block.start, block.stop)
            rows = np.searchsorted(ends, place, "right")
            own, trials = {name: take(value, rows) for name, value in eta.items()}, take(w, rows)
            np.add.at(total, rows, np.exp(self.kernel((place - starts[rows]) / trials, own, trials)))
        return np.minimum(total, 1)

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return rng.binomial(np.rint(w).astype(int), rng.beta(*beta_sizes(at))) / w
