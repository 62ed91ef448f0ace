"""The beta distribution, with mean mu and precision phi."""

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter
from .functions import HALF_LOG_2PI, exp, exp_excess, log_chances, stirling
from .taylor import Smooth


class Beta(Family):
    name = "beta"
    links = ("logit", "probit", "cloglog", "loglog", "cauchit")
    shapes = (Parameter("phi", "precision: variance mu (1 - mu)/(1 + phi)"),)
    deviance_depends_on = ("phi",)
    support = "numbers strictly between 0 and 1"

    def outside(self, y: Array, w: PerRow) -> Array:
        return (y <= 0) | (y >= 1)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        log_a, log_b = log_beta_sizes(eta)
        return _side(log_a, eta["phi"] + np.log(y)) + _side(log_b, eta["phi"] + np.log1p(-y))

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return stirling(eta["phi"]) - eta["phi"] * 0.5 - (np.log(y) + np.log1p(-y) + HALF_LOG_2PI)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return {"phi": max(np.sum(mu * (1 - mu)) / max(np.sum((y - mu) ** 2), 1e-30) - 1, 0.1)}

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["mu"] * (1 - at["mu"]) / (1 + at["phi"])

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        return special.betainc(*beta_sizes(at), np.clip(y, 0, 1))

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return np.clip(rng.beta(*beta_sizes(at)), 1e-300, 1 - 1e-16)


def beta_sizes(at: Values) -> tuple[Array, Array]:
    """The two parameters of the textbooks."""
    return np.maximum(at["mu"] * at["phi"], 1e-300), np.maximum((1 - at["mu"]) * at["phi"], 1e-300)


def log_beta_sizes(eta: Etas) -> tuple[Smooth, Smooth]:
    log_mean, log_rest = log_chances(eta["mu"])
    return eta["phi"] + log_mean, eta["phi"] + log_rest


def _side(log_size: Smooth, log_matching: Smooth) -> Smooth:
    """One size's share of the kernel, beside the size that would match y. It is small however large phi is."""
    return log_size * 0.5 - exp(log_size) * exp_excess(log_matching - log_size) - stirling(log_size)
