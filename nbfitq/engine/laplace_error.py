"""How far Laplace's approximation is from the integral, by the next term of its expansion (Shun and McCullagh 1995)."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..families.taylor import orders
from .gradient import Sensitivity
from .laplace import LaplaceObjective
from .mode import shifted
from .search import Point

_DRAWS, _STEP = 4, 1e-4


class LaplaceError(NamedTuple):
    loglik: float  # the integral less its approximation
    shifts: dict[str, float]  # what each term's SD would gain without the error, in its standard errors


def laplace_error(objective: LaplaceObjective, point: Point, root: Array) -> LaplaceError:
    """`root` is that of the parameters' covariance."""
    error, layout, directions = _next_term(objective, point), objective.layout, {}
    for term, place in zip(layout.terms, layout.loading_places, strict=True):
        direction = np.zeros(len(point.x))
        direction[objective.fixed.size :][place] = point.x[objective.fixed.size :][place]
        if term.is_random and direction.any() and (moved := objective.evaluate(point.x + 0.01 * direction, point)):
            slope = (_next_term(objective, moved) - error) / 0.01  # in the log of the SD
            directions[term.name] = slope, direction @ root / (direction @ direction)
    step = sum(slope * spread for slope, spread in directions.values())
    return LaplaceError(error, {name: float(own @ step / np.linalg.norm(own)) for name, (_, own) in directions.items()})


def _next_term(objective: LaplaceObjective, point: Point) -> float:
    mode, loadings, owners = point.state.mode, point.state.loadings, objective.system.owners
    sensitivity, expand = Sensitivity(mode, loadings, False), objective.likelihood.changing_with(owners)
    moved = {a: expand(shifted(mode.etas, {a: _STEP}), orders(owners, 3)) for a in owners}
    fourth = sum(
        np.sum(variance * (0.5 * moved[a].weighted_sum(sensitivity.variance, b) - sensitivity.lean(b))) / _STEP
        for (a, b), variance in sensitivity.variance.items()
    )
    push = loadings.from_rows({a: sensitivity.lean(a) for a in owners})
    return float(fourth / 4 + push @ sensitivity.adjoint / 2 + _cubed_covariances(sensitivity) / 12)


def _cubed_covariances(sensitivity: Sensitivity) -> float:
    """The sum over pairs of rows of both third derivatives times their covariance cubed, from a few fixed draws."""
    mode, loadings, owners = sensitivity.mode, sensitivity.loadings, sensitivity.system.owners
    noise = np.random.default_rng(0).standard_normal((_DRAWS, len(mode.v)))
    draws, sums = [loadings.to_rows(mode.factor.colour(each)) for each in noise], []
    for e, f in combinations(draws, 2):
        twists = {c: sum(mode.derivatives[a, b, c] * e[a] * f[b] for a, b in product(owners, owners)) for c in owners}
        push = loadings.from_rows(twists)
        sums.append(push @ mode.factor.solve(push))
    return float(np.mean(sums))
