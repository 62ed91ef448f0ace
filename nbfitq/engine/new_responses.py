"""The distribution of a new response: the family's, mixed over what is not known of its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Array, PerRow, Values, blocks, take
from ..families import Distribution, Family, Link
from .expectation import moved, row_cholesky
from .inversion import Scale, invert
from .posterior import Covariances

# Nodes, and the most that each number serves for: the SD of the mean over that of the response.
_SIZES, _RATIOS = (1, 13, 49, 193, 769), (0.02, 0.7, 2.5, 10.0)
_MOST_EXACT, _RESOLUTION = 50_000, 0.002  # rows, past which those with predictors this close share a result
_REACH = 4.8  # of the nodes, in standard deviations


@dataclass(frozen=True, eq=False)
class NewResponses:
    """In each row the predictors are normal: `etas`, plus a standard normal times each of the `columns`."""

    family: Family
    links: Mapping[str, Link]
    etas: Values
    weights: PerRow
    columns: list[dict[str, Array]]

    @classmethod
    def of(
        cls, family: Family, links: Mapping[str, Link], etas: Values, weights: PerRow, covariance: Covariances
    ) -> "NewResponses":
        names = sorted((a for a, b in covariance if a == b), key=lambda name: name != "mu")
        # At a limit, such as a zi of zero, a normal distribution would put half of its mass at the other end.
        sure = {name: links[name].saturates & _is_at_limit(etas[name], covariance[name, name]) for name in names}
        usable = {(a, b): np.where(sure[a] | sure[b], 0.0, each) for (a, b), each in covariance.items()}
        return cls(family, links, etas, weights, row_cholesky(usable, names))

    def summary(self, level: float) -> Array:
        """Three rows: the SD, and the least values that the response stays within with the chance of each end."""
        if len(self.etas["mu"]) <= _MOST_EXACT:
            return self._by_tier(level)
        codes = self._alike()
        example = np.empty(codes.max() + 1, dtype=int)
        example[codes] = np.arange(len(codes))
        return self.take(example)._by_tier(level)[:, codes]

    def _alike(self) -> Array:
        """A code for each set of rows whose ends are the same to about a part in 500."""
        steps = {name: _RESOLUTION * link.saturates for name, link in self.links.items()}
        keys = [(eta, steps[name]) for name, eta in self.etas.items()] + [(self.weights, 0.0)]
        keys += [(each, steps[name]) for column in self.columns for name, each in column.items()]
        codes = np.zeros(len(self.etas["mu"]), dtype=int)
        for values, step in (key for key in keys if np.ndim(key[0])):
            own, distinct = pd.factorize(np.rint(values / step) if step else values)
            codes = pd.factorize(codes * len(distinct) + own)[0]
        return codes

    def _by_tier(self, level: float) -> Array:
        result, tier = np.empty((3, len(self.etas["mu"]))), self._tiers()
        for number, size in enumerate(_SIZES):
            chosen = np.flatnonzero(tier == number)
            for rows in (chosen[block] for block in blocks(len(chosen), 400_000 // size)):
                result[:, rows] = self.take(rows)._summary(level, size)
        return result

    def take(self, rows: Array) -> "NewResponses":
        etas = {name: take(eta, rows) for name, eta in self.etas.items()}
        columns = [{name: each[rows] for name, each in column.items()} for column in self.columns]
        return replace(self, etas=etas, weights=take(self.weights, rows), columns=columns)

    def _at(self, etas: Values) -> Distribution:
        values = {name: self.links[name].mean(eta) for name, eta in etas.items()}
        low, high = mean_limits(self.family)
        if not self.links["mu"].saturates or high < np.inf:  # the link can take the mean out of its range
            values["mu"] = np.clip(values["mu"], 1e-300 if low >= 0 else low, 1 - 1e-16 if high == 1 else high)
        return Distribution(self.family, values, self.weights)

    def _tiers(self) -> Array:
        """The narrower the family is beside the uncertainty, the closer the nodes must lie."""
        ratio = np.zeros(len(self.etas["mu"]))
        for column in self.columns:
            after, before = (self._at(moved(self.etas, column, distance)) for distance in (2.0, 1.9))
            ratio = np.fmax(ratio, 10 * np.abs(after.mean - before.mean) / np.sqrt(after.variance))
            for name, each in column.items():
                ratio = np.fmax(ratio, np.abs(each) * self.links[name].saturates * (1 if name == "mu" else 2))
        return np.searchsorted(_RATIOS, ratio)

    def _mixture(self, size: int) -> tuple[Distribution, Array]:
        """The family at each node of each row in turn, and the nodes' weights."""
        nodes, weights = _nodes(size, len(self.columns))
        rows = len(self.etas["mu"])
        repeated = self.take(np.repeat(np.arange(rows), size))
        etas = repeated.etas
        for column, values in zip(repeated.columns, nodes, strict=True):
            etas = moved(etas, column, np.tile(values, rows))
        return repeated._at(etas), weights

    def _summary(self, level: float, size: int) -> list[Array]:
        mixture, weights = self._mixture(size)
        means, variances = mixture.mean.reshape(-1, size), mixture.variance.reshape(-1, size)
        mean = means @ weights
        sd = np.sqrt((variances + (means - mean[:, None]) ** 2) @ weights)

        def cdf(rows: Array, y: Array) -> Array:
            own = mixture.take((rows[:, None] * size + np.arange(size)).ravel())
            return own.cdf(np.repeat(y, size)).reshape(-1, size) @ weights

        return [sd, *(self._quantile(cdf, (1 + side * level) / 2, mean, sd) for side in (-1, 1))]

    def _quantile(self, cdf: Callable[[Array, Array], Array], chance: float, mean: Array, sd: Array) -> Array:
        low, high = mean_limits(self.family)
        result, rows = np.zeros(len(mean)), np.arange(len(mean))
        if low == 0 and not self.family.outside(np.zeros(1), 1.0)[0]:
            rows = rows[cdf(rows, result) < chance]
        mean, sd = mean[rows], np.where(np.isfinite(sd), sd, 1 + np.abs(mean))[rows]
        if self.family.measure == "counts":
            trials = np.broadcast_to(take(self.weights, rows), len(rows))
            scale = Scale(lambda own, t: t / trials[own], mean * trials, sd * trials, is_whole=True)
        elif low < 0:
            scale = Scale(lambda own, t: t, mean, sd)
        else:
            back, forth = (special.expit, special.logit) if high == 1 else (np.exp, np.log)
            centre, spread = np.clip(forth(mean), -700, 700), np.sqrt(np.log1p((sd / mean) ** 2))
            scale = Scale(lambda own, t: back(t), centre, np.fmin(spread, 5))
        result[rows] = invert(lambda own, y: cdf(rows[own], y), chance, scale)
        return result


def mean_limits(family: Family) -> tuple[float, float]:
    """The least and the greatest mean."""
    below, zero, above = family.outside(np.array([-1.0, 0.0, 2.0]), 1.0)
    return float(zero and family.measure == "counts") if below else -np.inf, 1.0 if above else np.inf


def _is_at_limit(eta: PerRow, variance: Array) -> Array:
    return (np.abs(eta) > 7) & (variance > eta * eta)


@cache
def _nodes(size: int, dimensions: int) -> tuple[Array, Array]:
    """For standard normals: evenly spaced in the first, and on a lattice in the rest, with exact first two moments."""
    if size == 1:
        return np.zeros((dimensions, 1)), np.ones(1)
    first = np.linspace(-_REACH, _REACH, size)
    weights = np.exp(-first * first / 2) / np.exp(-first * first / 2).sum()
    strides = np.array([(np.sqrt(5) - 1) / 2, np.sqrt(2) - 1, np.sqrt(3) - 1])[: dimensions - 1]
    nodes = np.vstack([first, special.ndtri((0.5 + np.outer(strides, np.arange(size) - size // 2)) % 1)])
    return np.linalg.solve(np.linalg.cholesky((nodes * weights) @ nodes.T), nodes), weights
