"""Wald's test, from a model's own covariance, of the step between two models that lie within it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...arrays import Array
from ...errors import FitqError
from ...model import Model
from ...spec import Predictor, Spec
from .nesting import predictor_or_constant

_SEPARATED = "A coefficient has no finite estimate, so Wald's test has no meaning. Use ΔAIC, or cov='model'."
_SINGULAR = "The covariance is singular, as with fewer clusters than coefficients to test. Use more clusters."


class _Constraint(NamedTuple):
    """In a smaller model, those of the coefficients that are `bound` lie at `origin` plus some mix of `directions`."""

    bound: Array
    origin: Array
    directions: Array


def wald_statistic(model: Model, larger: Spec, smaller: Spec) -> float:
    """The chi-squared statistic. Terms that both lack are conditioned on, as in car's type II tests."""
    return _distance(model, smaller) - _distance(model, larger)


def wald_df(model: Model, larger: Spec, smaller: Spec) -> float:
    """The denominator degrees of freedom: those of the least certain coefficient that the step tests."""
    before, after = (np.concatenate([each.bound for each in _constraints(model, spec)]) for spec in (smaller, larger))
    estimate, tested = model.estimated, before & ~after if (before & ~after).any() else before
    known = ~np.isnan(np.concatenate(list(estimate.coefficients.values())))
    return float(estimate.coefficient_df[known][tested].min(initial=estimate.test_df))


def _distance(model: Model, inner: Spec) -> float:
    """From the estimates to the nearest that the inner model allows, in the metric of their covariance."""
    bounds, origins, directions = zip(*_constraints(model, inner), strict=True)
    if not (bound := np.concatenate(bounds)).any():
        return 0.0
    covariance = model.cov.to_numpy()[np.ix_(bound, bound)]
    _refuse_unusable(covariance, model)
    se = np.sqrt(covariance.diagonal())
    free = linalg.block_diag(*directions) / se[:, None]
    contrasts = linalg.null_space((free / np.linalg.norm(free, axis=0)).T, 1e-9) if free.size else np.eye(len(se))
    gaps = contrasts.T @ ((model.coef.to_numpy()[bound] - np.concatenate(origins)) / se)
    variances, axes = np.linalg.eigh(contrasts.T @ (covariance / se / se[:, None]) @ contrasts)
    if np.any(variances < 1e-13):
        raise FitqError(_SINGULAR)
    return float(np.sum((gaps @ axes) ** 2 / variances))


def _refuse_unusable(covariance: Array, model: Model) -> None:
    if np.isinf(covariance).any():
        raise FitqError(_SEPARATED)
    if np.isnan(covariance).any():
        raise FitqError(f"The model's {model.cov_type} covariance is not available. Its notes say why.")
    if not covariance.diagonal().all():
        raise FitqError(_SINGULAR)


def _constraints(model: Model, inner: Spec) -> Iterator[_Constraint]:
    for whole in model.spec.predictors:
        known = np.flatnonzero(~np.isnan(model.estimated.coefficients[whole.parameter]))
        own = predictor_or_constant(inner, whole) if _has(inner, whole) else whole
        rows = _rows_of(model, whole.parameter)
        yield _constraint(whole.take(rows), own.take(rows), known)


def _has(spec: Spec, predictor: Predictor) -> bool:
    return predictor.parameter in spec.family.parameters and not predictor.is_held


def _rows_of(model: Model, parameter: str) -> Array | slice:
    """The rows that its coefficients were fitted to, on which other columns may be aliased than on all."""
    family = model.family
    pairs = zip(family.parts, family.split(model.observed.y), strict=True) if family.factorises else ()
    own = (rows for part, (_, rows) in pairs if parameter in map(part.whole_name, part.family.parameters))
    return next(own, slice(None))


def _constraint(whole: Predictor, inner: Predictor, known: Array) -> _Constraint:
    """A column that both have leaves its coefficient free. Any other is a mix of the whole's columns."""
    places = {whole.design.names[column]: place for place, column in enumerate(known)}
    bound, mixes = np.ones(len(known), dtype=bool), []
    for number, name in enumerate(inner.design.names):
        column = inner.design.matrix.column(number)
        if name in places and np.array_equal(column, whole.design.matrix.column(known[places[name]])):
            bound[places[name]] = False
        elif column.any():
            mixes.append(_mix(whole, column))
    gap = np.broadcast_to(inner.offset - whole.offset, whole.design.matrix.shape[:1])
    origin = _mix(whole, gap) if gap.any() else np.zeros(len(known))
    directions = [each[bound] for each in mixes if each[bound].any()]
    return _Constraint(bound, origin[bound], np.reshape(directions, (len(directions), bound.sum())).T)


def _mix(whole: Predictor, column: Array) -> Array:
    """The coefficients that make the column, without those that only rounding gave."""
    basis = whole.design.basis
    mix = basis.to_design(basis.regress(column))
    sizes = np.abs(mix) * np.sqrt(whole.design.matrix.select(basis.kept).gram().diagonal())
    return np.where(sizes > 1e-9 * sizes.max(), mix, 0.0)
