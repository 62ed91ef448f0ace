"""The calibration line (Cox 1958), the Brier score and the area under the ROC curve."""

import numpy as np

from ...arrays import Array, PerRow
from ...families import Link, get_link
from ...model import Model
from ..shared.family_traits import has_trials, limits


def scale_of(model: Model) -> Link:
    """The link on which a line is fitted: the one under which any line gives possible means."""
    least, greatest = limits(model.family)
    return get_link("logit" if greatest == 1 else "log" if least == 0 else "identity")


def calibration_line(model: Model) -> tuple[Array, Array]:
    """The intercept and slope of the response on the predictions, and their standard errors; NaN if there are none."""
    link = scale_of(model)
    x = link.predictor(model.distribution.mean)
    rows = np.flatnonzero(np.isfinite(x))
    x, observed, each = x[rows], model.observed.take(rows), model.distribution.take(rows)
    nothing = np.full(2, np.nan), np.full(2, np.nan)
    if not len(x) or np.ptp(x) <= 1e-9 * np.abs(x).max():
        return nothing
    centre, spread = x.mean(), x.std()
    design = np.array([np.ones(len(x)), (x - centre) / spread])
    line = np.array([link.predictor(np.average(observed.y, weights=observed.importance)), 0])
    # Weights that are fixed by the predictions keep the fit concave. For a yes-or-no response they are all one.
    weight = link.slopes(x)[0] / np.maximum(each.variance, 1e-300)
    for _ in range(60):
        eta = line @ design
        score = weight * (observed.y - link.mean(eta))
        information = _gram(design, observed.counts * weight * link.slopes(eta)[0])
        if not (np.isfinite(information).all() and np.linalg.cond(information) < 1e13):
            break
        inverse = np.linalg.inv(information)
        step = inverse @ (design @ (observed.counts * score))
        move = np.abs(step @ design).max() / (spread if link.name == "identity" else 1)
        line += step if link.name == "identity" else step / max(1, move / (2 + np.abs(eta).max() / 2))
        if move < 1e-8:
            # Only a yes-or-no response has a variance that needs no checking, so the rest get a sandwich.
            binary = has_trials(each.family) and np.all(each.weights == 1)
            covariance = inverse if binary else inverse @ _gram(design, observed.counts * score**2) @ inverse
            back = np.array([[1, -centre / spread], [0, 1 / spread]])
            return back @ line, np.sqrt(np.diag(back @ covariance @ back.T).clip(0))
    return nothing


def _gram(design: Array, weights: PerRow) -> Array:
    return (design * weights) @ design.T


def brier_score(y: Array, p: PerRow, trials: Array) -> float:
    return float(np.average(y * (1 - p) ** 2 + (1 - y) * p**2, weights=trials))


def area_under_curve(y: Array, p: Array, trials: Array) -> float:
    """The chance that an event has a higher prediction than a non-event, with ties counted as half."""
    order = np.argsort(p)
    ranked = p[order]
    # Identical rows can get predictions that differ in their last bits.
    starts = np.flatnonzero(np.diff(ranked, prepend=-1) > 1e-13 * np.minimum(ranked, 1 - ranked))
    events, others = (np.add.reduceat((trials * each)[order], starts) for each in (y, 1 - y))
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))
