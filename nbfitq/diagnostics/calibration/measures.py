"""The calibration line (Cox 1958), the Brier score and the area under the ROC curve."""

import numpy as np

from ...arrays import Array, PerRow
from ...engine import estimate_spec
from ...families import FAMILIES, Link, get_link
from ...model import Model
from ...spec import INTERCEPT, Design, Matrix, Observations, Predictor, Rows, Spec, Term
from ..shared.family_traits import has_trials, limits

_CANONICAL = {"logit": "binomial", "log": "poisson", "identity": "gaussian"}


def scale_of(model: Model) -> Link:
    """The link on which a line is fitted: the one under which any line gives possible means."""
    least, greatest = limits(model.family)
    return get_link("logit" if greatest == 1 else "log" if least == 0 else "identity")


def calibration_line(model: Model) -> tuple[Array, Array]:
    """The intercept and slope of the response on the predictions, and their standard errors; NaN if there are none."""
    link = scale_of(model)
    x = link.predictor(model.distribution.mean)
    rows = slice(None) if np.isfinite(x).all() else np.flatnonzero(np.isfinite(x))
    x, observed, each = x[rows], model.observed.take(rows), model.distribution.take(rows)
    nothing = np.full(2, np.nan), np.full(2, np.nan)
    if not len(x) or np.ptp(x) <= 1e-9 * np.abs(x).max() or not np.ptp(observed.y):
        return nothing
    design = np.array([np.ones(len(x)), (x - x.mean()) / x.std()])
    # Weights that are fixed by the predictions keep the fit concave. For a yes-or-no response they are all one.
    weight = link.slopes(x)[0] / np.maximum(each.variance, 1e-300)
    line = _canonical_fit(model.rows.take(rows), observed.y, design, link, observed.counts * weight)
    if line is None:
        return nothing
    eta = line @ design
    covariance = np.linalg.inv(_gram(design, observed.counts * weight * link.slopes(eta)[0]))
    if not (has_trials(each.family) and np.all(each.weights == 1)):  # only yes or no has a variance beyond doubt
        score = weight * (observed.y - link.mean(eta))
        covariance = covariance @ _gram(design, observed.counts * score**2) @ covariance
    back = np.array([[1, -x.mean() / x.std()], [0, 1 / x.std()]])
    return back @ line, np.sqrt(np.diag(back @ covariance @ back.T).clip(0))


def _canonical_fit(rows: Rows, y: Array, design: Array, link: Link, weights: PerRow) -> Array | None:
    """The coefficients at which the weighted residuals are orthogonal to the design, if any are finite."""
    terms = Term(INTERCEPT, (0,)), Term("prediction", (1,), frozenset({"prediction"}))
    predictor = Predictor(Design(Matrix.of(design.T), (INTERCEPT, "prediction"), terms), link)
    unit = np.mean(y) if link.name == "log" else 1.0  # the search's tolerance suits counts of about one
    observed = Observations(y / unit, counts=weights / np.mean(weights))
    _, estimate = estimate_spec(Spec("", FAMILIES[_CANONICAL[link.name]], observed, rows, (predictor,)), errors=False)
    return None if estimate.problems else estimate.coefficients["mu"] + np.array([np.log(unit), 0])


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
