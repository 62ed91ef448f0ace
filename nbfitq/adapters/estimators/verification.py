"""Whether an estimator was fitted to these rows, with this offset and these weights. It keeps none of them."""

import numpy as np

from ...arrays import Array
from ...errors import FitqError
from ...model import Model
from ...spec import Spec
from ..shared.adoption import confirmed, with_estimate
from .calls import Calls

_REMEDY = (
    "Pass the `offset` and `weights` that it was fitted with, which it does not keep. If these rows are held out, pass "
    "in_sample=False."
)
_NOT_ITS_ROWS = (
    f"This estimator is not the best fit to these X and y. {_REMEDY} If it did not converge, standardise the features "
    "or raise max_iter."
)


def at_its_maximum(model: Model, calls: Calls) -> Model:
    """A fit by maximum likelihood, once its coefficients are seen to be the best ones."""
    spec = model.spec
    if not np.any(spec.predictors[0].offset):
        few = model.scored(spec.take(slice(1000)))
        confirmed(few, calls.means(few.rows.frame()), _rounding(few, calls))
    if not model.problems or model.estimated.separated:
        return model
    if model.refit(spec).estimated.loglik - model.estimated.loglik > _slack(spec):
        raise FitqError(_NOT_ITS_ROWS)
    return with_estimate(model, problems=())


def check_intercept(model: Model) -> None:
    """glum leaves the intercept unpenalised, so its score is zero."""
    observed, link, eta = model.observed, model.spec.predictors[0].link, model.estimated.etas["mu"]
    slope = link.slopes(eta)[0]
    weight = slope / model.distribution.variance
    score, information = observed.total(weight * (observed.y - link.mean(eta))), observed.total(weight * slope)
    if score**2 / information > 2 * _slack(model.spec):
        raise FitqError(_NOT_ITS_ROWS)


def check_total(model: Model, power: float) -> None:
    """The totals are weighted as in the loss. Unweighted, a sound Tweedie booster can fall short by a third."""
    y, mean = model.observed.y, model.distribution.mean
    weights = model.observed.importance * (1.0 if power == 1 else np.maximum(mean, 1e-100) ** (1 - power))
    gaps = weights * (y - mean)
    size = min(weights @ np.abs(y), np.abs(gaps).sum() + weights @ np.abs(y - np.average(y, weights=weights)))
    if abs(gaps.sum()) > max(0.1 * size, 4 * np.linalg.norm(gaps - gaps.mean())):
        predicted, seen = (np.average(each, weights=model.observed.importance) for each in (mean, y))
        raise FitqError(
            f"The predictions average {predicted:.3g} and the responses {seen:.3g}, which is too far apart for the "
            f"rows that the estimator was fitted to. {_REMEDY} A booster's base_margin or init_score is its `offset`. "
            "If it only had too few rounds, train it longer, or pass its predictions to nbfitq.from_predictions."
        )


def _rounding(model: Model, calls: Calls) -> Array:
    """How far single precision can move a mean whose terms nearly cancel, as a year's and the intercept do."""
    predictor, sizes = model.spec.predictors[0], np.abs(calls.coefficients)
    terms = sum(size * np.abs(predictor.design.matrix.column(k)) for k, size in enumerate(sizes))
    slope = np.abs(predictor.link.slopes(model.estimated.etas["mu"])[0])
    return 4 * np.finfo(calls.step.coef_.dtype).eps * terms * slope


def _slack(spec: Spec) -> float:
    """These libraries stop at a tolerance on the average row, which in many rows adds up."""
    return 0.02 + 1e-6 * spec.observed.total(spec.observed.weights)
