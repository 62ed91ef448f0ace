"""Precisions in time, where each unit depends on the one before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, PerRow
from .precision import Correlation, Precision

_UNTOLD = 1e12  # the variance of a random walk about a value that it has no tie to


@dataclass(frozen=True, eq=False)
class _Chain:
    """The entries are the diagonal, and then those just below it."""

    gaps: Array  # the steps since the unit before, or infinity where a series begins

    @property
    def size(self) -> int:
        return len(self.gaps)

    @cached_property
    def _later(self) -> Array:
        return np.flatnonzero(np.isfinite(self.gaps))

    @property
    def pattern(self) -> tuple[Array, Array]:
        units = np.arange(self.size)
        return np.concatenate([units, self._later]), np.concatenate([units, self._later - 1])

    def _entries(self, own: Array, before: Array, between: Array) -> Array:
        """From what each link adds to its own unit, to the one before, and between them."""
        return np.concatenate([own + np.append(before[1:], 0), between[self._later]])


@dataclass(frozen=True, eq=False)
class RandomWalk(_Chain):
    """It starts from zero, one unit of time before its first, and its variance grows by one in each."""

    unit: float = 1.0  # in steps

    correlations = ()

    def at(self, correlations: Array) -> Precision:
        weights = np.where(np.isfinite(self.gaps), self.unit / self.gaps, 1.0)
        return Precision(self._entries(weights, weights, -weights), np.log(weights).sum())

    def transition(self, lags: PerRow, correlations: Array) -> tuple[PerRow, PerRow]:
        """How much of a value is carried over that many steps, and the variance that is added."""
        return np.isfinite(lags) * 1.0, np.minimum(lags / self.unit, _UNTOLD)


@dataclass(frozen=True, eq=False)
class Autoregressive(_Chain):
    """Stationary, with variance one. The correlation over one step is tanh of the parameter."""

    correlations: tuple[Correlation]

    @classmethod
    def of(cls, gaps: Array, name: str, typical_gap: float) -> "Autoregressive":
        """The start and limit suit the gap between data. Over many steps, a modest correlation a step leaves none."""
        start, limit = np.arctanh(np.tanh([0.3, 4.0]) ** (1 / typical_gap))
        return cls(gaps, (Correlation(name, start, limit),))

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        return np.unique(self.gaps, return_inverse=True)

    def at(self, correlations: Array) -> Precision:
        (gaps, kinds), (t,) = self._distinct, correlations
        carried, added = self.transition(gaps, correlations)
        growth = np.where(np.isfinite(gaps), gaps, 0) * self.transition(gaps - 1, correlations)[0] / np.cosh(t) ** 2
        weights, rise = 1 / added, 2 * carried * growth / added**2
        entries = self._entries(weights[kinds], (weights - 1)[kinds], -(carried * weights)[kinds])
        slope = self._entries(rise[kinds], rise[kinds], -(growth * weights + carried * rise)[kinds])
        return Precision(entries, np.log(weights)[kinds].sum(), [(slope, (rise * added)[kinds].sum())])

    def transition(self, lags: PerRow, correlations: Array) -> tuple[PerRow, PerRow]:
        """As for a random walk. Over part of a step, a negative correlation turns as a cosine."""
        correlation = np.tanh(correlations[0])
        carried = np.abs(correlation) ** lags
        if correlation < 0:
            carried = carried * np.cos(np.pi * np.where(np.isfinite(lags), lags, 0))
        return carried, 1 - carried**2


def regular(size: int) -> Array:
    """The gaps of one series with a unit at every step."""
    return np.r_[np.inf, np.ones(size - 1)]
