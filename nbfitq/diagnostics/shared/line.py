"""The calibration line (Cox 1958), fitted to sums over predictions in rising order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow, total
from ...engine import estimate_spec
from ...families import FAMILIES, Family, Link, get_link
from ...spec import INTERCEPT, Design, Matrix, Observations, Predictor, Rows, Spec, Term
from .family_traits import has_variance, limits
from .moments import Moments, has_independent_trials
from .rates import Rates

_CANONICAL = {"logit": "binomial", "log": "poisson", "identity": "gaussian"}
_MOST_POINTS = 50_000  # of more, those within a thousandth of a standard deviation are fitted as one
_TERMS = Term(INTERCEPT, (0,)), Term("prediction", (1,), frozenset({"prediction"}))


def scale_of(family: Family) -> Link:
    """The link on which a line is fitted: the one under which any line gives possible means."""
    least, greatest = limits(family)
    return get_link("logit" if greatest == 1 else "log" if least == 0 else "identity")


def line_moments(rates: Rates, residuals: Moments) -> Moments:
    """Weights that are fixed by the predictions keep the fit concave. For yes or no, they are the rows' own."""
    model, p = rates.model, rates.predicted
    if is_yes_or_no(rates):
        return residuals
    if not has_variance(model):
        return Moments.of_rows(rates.weight, rates.residual, model)
    slope = {"logit": p * (1 - p), "log": p, "identity": 1.0}[scale_of(model.family).name]
    each = model.observed.counts * slope * rates.exposure / np.maximum(model.distribution.variance, 1e-300)
    return Moments.of_rows(each * rates.exposure, each * (model.observed.y - model.distribution.mean), model)


def is_yes_or_no(rates: Rates) -> bool:
    """Only such a response has a variance beyond doubt."""
    weights = rates.model.observed.weights
    return has_independent_trials(rates.model) and (np.ndim(weights) == 0 or _all_one(weights))


def _all_one(weights: PerRow) -> bool:
    return isinstance(weights, np.ndarray) and bool(np.all(weights == 1))


@dataclass(frozen=True, eq=False)
class Line:
    """link(mean) = intercept + slope link(prediction). With one coefficient, the slope is held at 1."""

    link: Link
    coefficients: Array
    se: Array
    _centre: float
    _bread: Array  # turns a score in (1, x - centre) into a change in the coefficients

    def influence(self, predicted: Array, which: int) -> tuple[Array, Array]:
        """On one coefficient, of a unit of weight and of weighted residual at each prediction."""
        x = self.link.predictor(predicted)
        finite = np.isfinite(x)
        x = np.where(finite, x, self._centre)
        intercept, slope = [*self.coefficients, 1.0][:2]
        pull = finite * (self._bread[which] @ _design(x - self._centre, len(self.coefficients)))
        return pull * (predicted - self.link.mean(intercept + slope * x)), pull


@dataclass(frozen=True, eq=False)
class Points:
    """What a line is fitted to. Predictions at the edge of the link's range are left out."""

    link: Link
    x: Array
    predicted: Array
    sums: Moments
    trusted: bool  # the variance is the binomial one

    @classmethod
    def of(cls, rates: Rates, predicted: Array, sums: Moments) -> "Points":
        link = scale_of(rates.model.family)
        least, greatest = limits(rates.model.family)
        inner = slice(np.searchsorted(predicted, max(least, -1e300) + 1e-299), np.searchsorted(predicted, greatest))
        predicted, size = predicted[inner], len(predicted)
        sums = sums.each(lambda values: np.broadcast_to(values, size)[inner])
        if len(predicted) > _MOST_POINTS:
            predicted, sums = _merged(link, predicted, sums)
        return cls(link, link.predictor(predicted), predicted, sums, is_yes_or_no(rates))

    def line(self, size: int = 2) -> Line | None:
        """With that many coefficients; None if they have no finite estimate."""
        x, weight = self.x, self.sums.first
        if not len(x) or (size == 2 and np.ptp(x) <= 1e-9 * np.abs(x).max()):
            return None
        centre = float(np.average(x, weights=weight))
        if (found := self._fit(_design(x - centre, size))) is None:
            return None
        design, back = _design(x - centre, size), np.array([[1, -centre], [0, 1]])[:size, :size]
        eta = found @ design + (x if size == 1 else 0)
        inverse = np.linalg.inv((design * weight * self.link.slopes(eta)[0]) @ design.T)
        if self.trusted:
            se = np.sqrt(np.diag(back @ inverse @ back.T))
        else:
            gap = self.predicted - self.link.mean(eta)
            se = np.array([self.sums.standard_error(pull * gap, pull) for pull in back @ inverse @ design])
        return Line(self.link, back @ found, se, centre, back @ inverse)

    def _fit(self, design: Array) -> Array | None:
        """The coefficients at which the weighted residuals are orthogonal to the design, if any are finite."""
        weight, size, link = self.sums.first, len(design), self.link
        y = self.predicted + self.sums.second / weight
        if link.name == "identity":
            return np.linalg.solve((design * weight) @ design.T, design @ (weight * (y - (size == 1) * self.x)))
        y = np.clip(np.where(y > 1e-12 * self.predicted, y, 0), 0, 1 if link.name == "logit" else np.inf)
        if not y.any() or (link.name == "logit" and y.min() > 1 - 1e-12):
            return None
        unit = np.average(y, weights=weight) if link.name == "log" else 1.0  # the search suits counts of about one
        offset = self.x - np.log(unit) if size == 1 else 0.0
        columns = Design(Matrix.of(design.T), tuple(term.name for term in _TERMS[:size]), _TERMS[:size])
        observed = Observations(y / unit, counts=weight * len(y) / total(weight, 1.0, len(y)))
        rows = Rows.all_of(pd.DataFrame(index=range(len(y))))
        spec = Spec("", FAMILIES[_CANONICAL[link.name]], observed, rows, (Predictor(columns, link, offset),))
        _, estimate = estimate_spec(spec, errors=False)
        return (
            None if estimate.problems else estimate.coefficients["mu"] + np.array([(size - 1) * np.log(unit), 0])[:size]
        )


def _design(x: Array, size: int) -> Array:
    return np.array([np.ones(len(x)), x][:size])


def _merged(link: Link, predicted: Array, sums: Moments) -> tuple[Array, Moments]:
    low, high, spread = *link.predictor(predicted[[0, -1]]), link.predictor(predicted[::100]).std()
    edges = link.mean(np.linspace(low, high, int(min(1000 * (high - low) / (spread or 1), _MOST_POINTS)) + 1))
    starts = np.unique(np.append(0, np.searchsorted(predicted, edges[1:-1]).clip(max=len(predicted) - 1)))
    merged = sums.each(lambda values: np.add.reduceat(values, starts))
    return np.add.reduceat(predicted * sums.first, starts) / merged.first, merged
