"""A model's residuals, averaged over any groups of its rows, with the band that chance allows each average."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...arrays import Array, PerRow
from ...families.base import fractional
from ...model import Model
from .bands import band, binomial_band
from .family_traits import has_trials
from .grouping import Partition

Bounds = Literal["model", "empirical"]
Sums = Mapping[str, Array]  # by group. They add up when groups merge; "n" is the number of observations


@dataclass(frozen=True, eq=False)
class MeanResiduals:
    model: Model
    bounds: Bounds

    @property
    def binomial(self) -> bool:
        return has_trials(self.model.family)

    def sums(self, groups: Partition, n: Array) -> Sums:
        """All that `averages` needs, for groups of n observations."""
        return {"n": n, "weight": n} | {name: groups.sum(values) for name, values in self._per_row.items()}

    def averages(self, sums: Sums) -> dict[str, Array]:
        """For each group: observed, expected, their difference `ybar`, its `se` and band, and whether it is inside."""
        weight = sums["weight"]
        ybar, expected = sums["residual"] / weight, sums["expected"] / weight
        if self.bounds == "empirical":
            others = np.where(sums["n"] > 1, sums["n"] - 1, np.nan)
            se = np.sqrt(np.maximum(sums["square"] / weight - ybar**2, 0) / others)
            lower, upper = -2 * se, 2 * se
        else:
            se = np.sqrt(sums["variance"]) / weight
            lower, upper = self._band(sums) / weight - expected
        slack = 1e-12 * np.abs(expected)  # a bin without events lies exactly on its lower limit
        inside = ~((ybar < lower - slack) | (ybar > upper + slack))
        observed = np.where(np.abs(expected + ybar) > slack, expected + ybar, 0)
        found = {"ybar": ybar, "lower": lower, "upper": upper, "inside": inside}
        return found | {"observed": observed, "expected": expected, "se": se, "weight": weight}

    def _band(self, sums: Sums) -> Array:
        if self.binomial:
            return binomial_band(sums["n"], sums["expected"], sums["variance"], sums["third"], self._whole)
        zero = np.exp(sums["log_zero"]) if "log_zero" in sums else 0.0
        return band(self.model.family, sums["weight"], sums["expected"], sums["variance"], zero, self._whole)

    @cached_property
    def _whole(self) -> bool:
        """Whether the totals are counts. Under quasi-likelihood, a family for counts may have been given fractions."""
        model, observed = self.model, self.model.observed
        if model.family.measure != "counts":
            return False
        return not model.why_not("distribution") or not fractional(observed.y * observed.weights, 1e-2).any()

    @cached_property
    def _per_row(self) -> dict[str, PerRow]:
        observed, mean = self.model.observed, self.model.distribution.mean
        weight, residual = observed.weights * observed.counts, observed.y - mean
        found = {"residual": weight * residual, "expected": weight * mean}
        if not self.binomial and (np.ndim(observed.weights) or observed.weights != 1):
            found["weight"] = weight
        if self.bounds == "model":
            return found | self._spread(weight, residual)
        within = observed.y * (1 - observed.y) if self.binomial else 0.0  # among the trials of one row
        return found | {"square": weight * (residual**2 + within)}

    def _spread(self, weight: PerRow, residual: Array) -> dict[str, Array]:
        observed, distribution = self.model.observed, self.model.distribution
        variance, trusted = distribution.variance, not self.model.why_not("distribution")
        dispersion = 1.0 if trusted else self._dispersion(residual, variance)
        if trusted and self.model.has_latent and not self.model.in_sample:
            dispersion = max(self._dispersion(residual, variance), 1.0)  # new rows' random effects are not known
        found = {"variance": dispersion * weight * observed.weights * variance}
        if self.binomial:
            found["third"] = dispersion * found["variance"] * (1 - 2 * distribution.mean)
        elif trusted and distribution.family.measure != "continuous":
            found["log_zero"] = observed.counts * np.log(np.maximum(distribution.mass(0 * residual), 1e-300))
        return found

    def _dispersion(self, residual: Array, variance: Array) -> float:
        """Pearson's estimate, for a model whose variance is known only up to a factor."""
        model = self.model
        squares = np.divide(residual**2, variance, out=np.zeros(len(residual)), where=variance > 0)
        return model.observed.total(squares) / (model.nobs if model.why_not("df") else max(model.df_resid, 1))
