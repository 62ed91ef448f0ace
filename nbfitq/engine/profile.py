"""Intervals for the SDs of random effects from the profile likelihood, which unlike Wald's hold near zero."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from ..arrays import Array
from ..latent import Groups, Layout
from .laplace import LaplaceObjective
from .maxima import laplace_objective
from .regression import Regression
from .search import Point

_WIDE = 1.6  # times the estimate: a Wald interval that ends above this is no longer to be trusted
_MOST_ROWS = 200_000  # beyond which some fifty more evaluations would be felt


def profile_intervals(regression: Regression, x: Array, root: Array) -> dict[tuple[int, str], tuple[float, float]]:
    """By owner and name, for each SD that needs one. x and its covariance's root are for the designs' own columns."""
    layout = regression.layout
    wanted = list(_near_zero(layout, x[len(x) - layout.size :], root[len(x) - layout.size :]))
    if not wanted or len(regression.observed.y) > _MOST_ROWS:
        return {}
    fixed, x = regression.objective(), regression.from_design(x)
    base = fixed.evaluate(x[: fixed.size], None)
    objective = base and laplace_objective(fixed, layout, base, regression.reml)
    if not objective or not (point := objective.evaluate(x, None)):
        return {}
    return {(layout.owners[n], name): _interval(objective, point, n, effect) for name, n, effect in wanted}


def _near_zero(layout: Layout, hyperparameters: Array, root: Array) -> Iterator[tuple[str, int, int]]:
    """Each such SD's name, term and effect."""
    wald = {(owner, name): row for owner, name, row in layout.summary(hyperparameters, root @ root.T)}
    for number, (term, loading) in enumerate(zip(layout.terms, layout.loadings(hyperparameters), strict=True)):
        sds = term.components(loading, np.zeros(0))[: term.width] if isinstance(term, Groups) else []
        for effect, each in enumerate(sds):
            if not wald[layout.owners[number], each.name][2] < _WIDE * each.value:
                yield each.name, number, effect


def _interval(objective: LaplaceObjective, point: Point, number: int, effect: int) -> tuple[float, float]:
    """The least and greatest SD of one effect of one term that the likelihood allows, whatever the rest are."""
    term, start = objective.layout.terms[number], objective.fixed.size
    assert isinstance(term, Groups)
    place = np.arange(len(point.x))[start:][objective.layout.loading_places[number]]
    rows, columns = np.nonzero(term.free)
    to_effect = np.zeros((term.width, len(point.x)))  # its product with x has the SD as its length
    to_effect[columns, place] = term.whitening[effect, rows]
    # Student's t in place of the normal, since an estimate from few groups is too small.
    allowed = special.stdtrit(max(term.units - 1, 2), 0.975) ** 2 / 2
    scale = np.minimum(np.abs(objective.rough_information(point).diagonal()) ** -0.5, objective.longest_step(point.x))
    lower, upper = (_extreme(_Allowed(objective, point, scale, allowed), to_effect, sign) for sign in (1, -1))
    return lower, upper


class _Allowed:
    """How much more likelihood could be lost, as a function of z, the distance from the maximum on that scale."""

    def __init__(self, objective: LaplaceObjective, point: Point, scale: Array, allowed: float) -> None:
        self.objective, self.centre, self.scale, self.floor = objective, point.x, scale, point.value - allowed
        self.last = point

    def x(self, z: Array) -> Array:
        return self.centre + self.scale * z

    def _at(self, z: Array) -> Point | None:
        found = self.last if np.array_equal(self.last.x, self.x(z)) else self.objective.evaluate(self.x(z), self.last)
        self.last = found or self.last
        return found

    def value(self, z: Array) -> float:
        return found.value - self.floor if (found := self._at(z)) else -1e3

    def gradient(self, z: Array) -> Array:
        return (self._at(z) or self.last).gradient * self.scale


def _extreme(allowed: _Allowed, to_effect: Array, sign: int) -> float:
    """The least SD or, with a negative sign, the greatest. NaN if the search fails."""
    moves, objective = to_effect * allowed.scale, allowed.objective
    unit = np.linalg.norm(moves)

    def loss(z: Array) -> tuple[float, Array]:
        root = to_effect @ allowed.x(z) / unit
        length = np.sqrt(root @ root + 1e-6)
        return sign * length, sign * root @ moves / (unit * length)

    away = np.abs(moves).sum(0) > 0  # a variance of zero is a stationary point, so start beside it
    first = 0.3 * away * (np.abs(allowed.centre) < 0.3 * allowed.scale)
    bounds = optimize.Bounds(*((each - allowed.centre) / allowed.scale for each in (objective.lower, objective.upper)))
    constraint = {"type": "ineq", "fun": allowed.value, "jac": allowed.gradient}
    found = optimize.minimize(loss, first, jac=True, method="SLSQP", bounds=bounds, constraints=constraint, tol=1e-4)
    sd = float(np.linalg.norm(to_effect @ allowed.x(found.x)))
    return (sd if sd > 0.02 * unit else 0.0) if found.success else np.nan
