"""The normal distribution, with standard deviation phi."""

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter
from .functions import HALF_LOG_2PI, exp, square
from .taylor import Smooth


class Gaussian(Family):
    name = "gaussian"
    links = ("identity", "log", "inverse", "sqrt")
    shapes = (Parameter("phi", "residual SD"),)
    support = "finite numbers"
    averages = True
    exponential = True
    normal_noise = True
    default_cov = "pearson"

    def outside(self, y: Array, w: PerRow) -> Array:
        return ~np.isfinite(y)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return square(eta["mu"] - y) * (exp(eta["phi"] * -2.0) * (-0.5 * w))

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return 0.5 * np.log(w) - HALF_LOG_2PI - eta["phi"]

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return {"phi": max(np.sqrt(np.mean(w * (y - mu) ** 2)), 1e-14 * np.abs(y).max())}

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        return w * (y - at["mu"]) ** 2

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["phi"] ** 2 / w

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        return special.ndtr((y - at["mu"]) * np.sqrt(w) / at["phi"])

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return rng.normal(at["mu"], at["phi"] / np.sqrt(w))
