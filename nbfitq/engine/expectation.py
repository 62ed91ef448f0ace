"""The mean of a function of each row's predictors, over what is not known of the latent values."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from ..arrays import Array, PerRow, Values
from ..spec import Predictor
from .posterior import Covariances, Posterior
from .quadrature import gauss_hermite

Function: TypeAlias = Callable[[Values], Array]  # of the predictors, by parameter
_NODES = {1: 21, 2: 11, 3: 7}  # in each dimension, by the number of predictors
_STEP = 0.02  # in standard deviations


def expected(posterior: Posterior, predictors: Sequence[Predictor], etas: Values, function: Function) -> Array:
    """The epsilon method (Thorson and Kristensen 2016), which adds the latent values' variance and skew to first order.

    The effects of unseen groups and times are simply normal, and may be large, so they are integrated out in full.
    """
    if not posterior.layout.terms:
        return function(etas)
    if unseen := posterior.unseen_variance(predictors):
        function = partial(_over_normals, function, unseen)
    covariance, centre = posterior.fitted_covariance(predictors), function(etas)
    after, before = _either_side(function, etas, posterior.skew(predictors))
    result = centre + (after - before) / (2 * _STEP)
    for column in row_cholesky(covariance, [a for a, b in covariance if a == b]):
        after, before = _either_side(function, etas, column)
        result += (after + before - 2 * centre) / (2 * _STEP**2)
    return result


def row_cholesky(covariance: Covariances, names: Sequence[str]) -> list[dict[str, Array]]:
    """In each row. A column says how one standard normal moves each predictor, and only the first moves the first."""
    either = covariance | {(b, a): each for (a, b), each in covariance.items()}
    columns: list[dict[str, Array]] = []
    for place, a in enumerate(names):
        left = {b: either[a, b] - sum(each[a] * each[b] for each in columns) for b in names[place:]}
        sd = np.sqrt(np.maximum(left[a], 0))
        columns.append({b: np.divide(each, sd, out=np.zeros(len(sd)), where=sd > 0) for b, each in left.items()})
    return columns


def moved(etas: Values, direction: Mapping[str, PerRow], distance: PerRow) -> dict[str, PerRow]:
    return {name: eta + distance * direction[name] if name in direction else eta for name, eta in etas.items()}


def _either_side(function: Function, etas: Values, direction: Mapping[str, Array]) -> tuple[Array, Array]:
    return function(moved(etas, direction, _STEP)), function(moved(etas, direction, -_STEP))


def _over_normals(function: Function, variances: Mapping[str, Array], etas: Values) -> Array:
    nodes, log_weights = gauss_hermite(_NODES[len(variances)], len(variances))
    weights = np.exp(log_weights - (nodes * nodes).sum(1) / 2)
    shifts = ({name: z * np.sqrt(variances[name]) for name, z in zip(variances, node, strict=True)} for node in nodes)
    terms = (weight * function(moved(etas, shift, 1.0)) for weight, shift in zip(weights, shifts, strict=True))
    return sum(terms, np.zeros(1))
