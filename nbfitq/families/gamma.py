"""The gamma distribution, with shape phi."""

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter
from .functions import HALF_LOG_2PI, exp, exp_excess, stirling
from .taylor import Smooth


class Gamma(Family):
    name = "gamma"
    shapes = (Parameter("phi", "shape: variance mu²/phi"),)
    averages = True
    exponential = True
    default_cov = "pearson"

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return exp_excess(np.log(y) - eta["mu"]) * (exp(eta["phi"]) * -w)

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        log_size = eta["phi"] + np.log(w)
        return log_size * 0.5 - stirling(log_size) - HALF_LOG_2PI - np.log(y)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return {"phi": 1 / max(float(self.deviance(y, {"mu": mu}, w).mean()), 1e-14)}

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        ratio = y / at["mu"]
        return 2 * w * (ratio - 1 - np.log(ratio))

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["mu"] ** 2 / (w * at["phi"])

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        size = w * at["phi"]
        return special.gammainc(size, size * np.maximum(y, 0) / at["mu"])

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        size = w * at["phi"]
        return np.maximum(rng.gamma(size, at["mu"] / size), 1e-300)
