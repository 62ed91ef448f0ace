"""The degrees of freedom of each coefficient, from how its variance moves with the estimated variances."""

import numpy as np

from ..arrays import Array
from .covariance import scaled_inverse, square_root
from .fixed import FixedObjective
from .gradient import profiled_information
from .laplace import LaplaceObjective
from .regression import Regression
from .search import Point

_STEP = 1e-3  # in standard errors


def satterthwaite_df(regression: Regression, objective: LaplaceObjective, point: Point, root: Array) -> Array:
    """For each column of each design in turn. `root` is that of the parameters' covariance."""
    designs, in_basis = objective.fixed.designs, regression.objective()
    alone = FixedObjective(objective.likelihood, {n: in_basis.matrices[n] for n in designs}, in_basis.offsets)
    coefficients, others = objective.fixed.indices(designs), root.copy()
    others[coefficients] = 0

    def variances(at: Point) -> Array:
        own = square_root(scaled_inverse(profiled_information(alone, at.state.mode, at.state.loadings)[0]))
        whole = np.zeros((in_basis.size, own.shape[1]))
        whole[in_basis.indices(designs)] = own
        return np.square(regression.to_design(whole)[coefficients]).sum(1)

    centre, spread = variances(point), np.full(len(coefficients), 1e-300)
    for source in square_root(others @ others.T).T:
        if moved := objective.evaluate(point.x + _STEP * source, point):
            spread += np.square((variances(moved) - centre) / _STEP)
    return np.maximum(2 * centre**2 / spread, 1)
