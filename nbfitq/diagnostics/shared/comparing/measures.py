"""Totals of held-out scores, each with what its standard error needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from scipy import special

from ....arrays import Array, PerRow, take
from ....model import Model
from .likelihoods import why_no_scale
from .lineup import Lineup
from .refits import explained
from .scores import RowScores, or_reason
from .shares import TRANSFORMED

Shown: TypeAlias = Callable[[float], tuple[float, float]]  # a function of a ratio: its value and its slope


@dataclass(frozen=True, eq=False)
class Measure:
    """A score, and how much each held-out row pulls it from its expected value."""

    value: float
    influence: Array


class Independent(Protocol):
    """What turns an influence into a standard error."""

    @property
    def name(self) -> str: ...

    @property
    def count(self) -> float: ...

    def standard_error(self, influence: Array) -> float: ...


@dataclass(frozen=True, eq=False)
class Units:
    """The pieces of the held-out data that are taken to be independent."""

    name: str
    repeats: Array  # how many observations each row stands for
    clusters: Array | None = None  # rows with one code may be dependent; None if every observation stands alone

    @cached_property
    def count(self) -> float:
        if self.clusters is None:
            return round(float(self.repeats.sum()), 6)
        return int(np.count_nonzero(np.bincount(self.clusters)))

    def standard_error(self, influence: Array) -> float:
        if self.count <= 1:
            return np.nan
        squares = influence**2 / self.repeats if self.clusters is None else np.bincount(self.clusters, influence) ** 2
        return float(np.sqrt(squares.sum() * self.count / (self.count - 1)))


def critical_t(units: float) -> float:
    """How many standard errors a 95% interval reaches to each side."""
    return float(special.stdtrit(max(units - 1, 1), 0.975))


def repeats_of(model: Model) -> Array:
    """How many observations each row stands for."""
    observed = model.observed
    return np.broadcast_to(observed.counts if observed.frequencies is None else observed.frequencies, observed.y.shape)


def measures_of(
    lineup: Lineup, name: str, scores: RowScores, rows: Array | slice = slice(None), share: PerRow = 1.0
) -> dict[str, Measure | str]:
    """Each measure on those rows, or the reason that there is none. `share` is the part of each row's repeats."""
    model, scale = lineup.models[name], lineup.scales[name]
    base = lineup.base if lineup.paired else model
    observed = base.observed.take(rows)
    counts = np.broadcast_to(observed.counts * share, observed.y.shape)
    with np.errstate(all="ignore"):  # a prediction that rules out what happened scores an infinity
        jacobian = take(scale.jacobian(model, base), rows)
        errors = observed.y - (scores.mean - scale.shift) / take(scale.factor, rows)
        return {
            "loglik": why_no_scale(model, jacobian) or _loglik(scores.loglik, jacobian, counts),
            "deviance": _total(scores.deviance, counts),
            "deviance_explained": _explained(scores.deviance, scores.null_deviance, counts),
            "rmse": _rmse(errors, counts * observed.weights) if scale.curve == "linear" else TRANSFORMED,
        }


def _loglik(densities: Array | str, jacobian: PerRow, counts: Array) -> Measure | str:
    return densities if isinstance(densities, str) else _total(densities + jacobian, counts)


def _total(values: Array | str, counts: Array) -> Measure | str:
    if isinstance(values, str):
        return values
    size = counts.sum()
    return _ratio(counts * values, counts, lambda mean: (mean * size, size))


def _explained(deviance: Array | str, null: Array | str, counts: Array) -> Measure | str:
    if isinstance(deviance, str):
        return deviance
    if isinstance(null, str):
        return null
    share = or_reason(explained, counts @ deviance, counts @ null)
    return share if isinstance(share, str) else _ratio(counts * deviance, counts * null, lambda _: (share, -1))


def _rmse(errors: Array, weights: Array) -> Measure:
    return _ratio(weights * errors**2, weights, root)


def root(mse: float) -> tuple[float, float]:
    return np.sqrt(mse), 0.5 / np.sqrt(mse) if mse else 0.0


def _ratio(above: Array, below: Array, shown: Shown) -> Measure:
    """A function of the ratio of two totals. `shown` gives its value and slope, for the delta method."""
    ratio = above.sum() / below.sum()
    value, slope = shown(ratio)
    return Measure(float(value), slope * (above - ratio * below) / below.sum())
