"""Student's t distribution, with centre mu, scale phi and df degrees of freedom."""

from dataclasses import replace

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter
from .functions import HALF_LOG_2PI, exp, log1p, softplus, square, stirling
from .gaussian import Gaussian
from .taylor import Smooth


class Student(Family):
    name = "student"
    links = Gaussian.links
    shapes = (
        Parameter("phi", "scale", max_step=1.0),
        Parameter(
            "df",
            "degrees of freedom",
            lower=1e-3,
            upper=1e8,
            at_upper="the tails are no heavier than normal ones, so family='gaussian' fits as well",
        ),
    )
    deviance_depends_on = ("phi", "df")
    support = "finite numbers"
    log_concave = False

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        """With many tied responses the likelihood grows without end as the scale shrinks."""
        return replace(self.shapes[0], lower=1e-10 * np.ptp(y) + 1e-150), self.shapes[1]

    def outside(self, y: Array, w: PerRow) -> Array:
        return ~np.isfinite(y)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        spread = square(eta["mu"] - y) * exp(eta["phi"] * -2.0 - eta["df"])
        return log1p(spread) * ((exp(eta["df"]) + 1) * -0.5)

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        log_half, growth = eta["df"] - np.log(2), softplus(-eta["df"])
        gammas = exp(log_half) * growth - 0.5 + stirling(log_half + growth) - stirling(log_half)
        return gammas - HALF_LOG_2PI - eta["phi"]

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        errors = np.abs(y - mu)
        return {"phi": max(1.35 * np.median(errors), 0.01 * errors.mean(), 1e-14 * np.abs(y).max()), "df": 4.0}

    def other_starts(self, y: Array) -> list[dict[str, PerRow]]:
        return [{"df": 1.0}]

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        """Times phi², so that it becomes the squared error as the tails become normal."""
        return -2 * at["phi"] ** 2 * self.kernel(y, self.working(at), w)

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["phi"] ** 2 * (at["df"] / (at["df"] - 2) if at["df"] > 2 else np.inf)

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        return special.stdtr(at["df"], (y - at["mu"]) / at["phi"])

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        return at["mu"] + at["phi"] * rng.standard_t(at["df"], np.shape(at["mu"]))
