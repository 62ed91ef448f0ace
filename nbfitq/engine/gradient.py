"""The exact gradient of the Laplace approximation. docs/code.md derives it, in the names that are used here."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, PerRow
from ..families.functions import HALF_LOG_2PI
from ..families.taylor import orders
from ..latent import Loadings
from ..latent.precision import Precision
from .fixed import FixedObjective
from .mode import Mode


class Sensitivity:
    """How the approximation responds to each thing that a parameter can change."""

    def __init__(self, mode: Mode, loadings: Loadings, quadratic: bool) -> None:
        self.mode, self.loadings, self.system = mode, loadings, loadings.system
        owners, found = self.system.owners, mode.derivatives
        self.inverse = mode.factor.inverse_entries() * self.system.multiplicity
        self.variance = self.system.on_rows(loadings.sandwich(self.inverse, outward=True))
        self.adjoint, self.shift, self.correction = 0 * mode.v, {}, 0.0
        score = self.system.from_rows({a: found[a,] for a in owners})
        self.loading_pairs = [(score, mode.v)]
        self._leans, self._slopes = dict[int, PerRow](), dict[int, PerRow]()
        if not quadratic:
            push = loadings.from_rows({a: self.lean(a) for a in owners})
            self.adjoint = mode.factor.solve(push)
            self.shift = loadings.to_rows(self.adjoint)
            self.correction = float(push @ mode.step)  # log|H| lags by that step
            pulled = self.system.from_rows({a: self.by_predictor(a) for a in owners})
            self.loading_pairs = [(pulled, mode.v), (score, self.adjoint)]
        self.prior_pairs = [(mode.v, mode.v / 2 + self.adjoint)]

    def lean(self, c: int) -> PerRow:
        """The slope of -log|H| / 2 in each row's predictor c, while the mode stays where it is."""
        if c not in self._leans:
            self._leans[c] = 0.5 * self.mode.derivatives.weighted_sum(self.variance, c)
        return self._leans[c]

    def by_predictor(self, c: int) -> PerRow:
        """The slope of the whole approximation in each row's predictor c."""
        if c not in self._slopes:
            through_mode = self.mode.derivatives.weighted_sum({(a,): shift for a, shift in self.shift.items()}, c)
            self._slopes[c] = self.mode.derivatives[c,] + (self.lean(c) + through_mode)
        return self._slopes[c]

    def integrate_out(self, fixed: FixedObjective, main: int) -> None:
        """Make it REML. Each whitened column of the design then acts as one more response, with its own residual."""
        information, absorbed = profiled_information(fixed, self.mode, self.loadings)
        whitening = np.linalg.inv(np.linalg.cholesky(information))
        self.correction += len(information) * HALF_LOG_2PI + np.log(whitening.diagonal()).sum()
        weights = -self.mode.derivatives[main, main]
        for direction in whitening:
            fitted = absorbed @ direction
            residual = fixed.matrices[main] @ direction - self.loadings.to_rows(fitted)[main]
            self.variance[main, main] += residual * residual
            self.loading_pairs.append((self.system.from_rows({main: weights * residual}), fitted))
            self.prior_pairs.append((fitted, fitted / 2))

    def by_hyperparameters(self, precisions: Sequence[Precision]) -> Array:
        system, layout = self.system, self.system.layout
        by_loading = [-0.5 * each for each in self.loadings.trace_gradient(self.mode.cross, self.inverse)]
        for left, right in self.loading_pairs:
            for gradient, b, a in zip(by_loading, system.by_term(left), system.by_term(right), strict=True):
                gradient += b.T @ a
        result = layout.pack(by_loading, [0.0] * len(layout.correlations))
        for precision, entries, places in zip(precisions, system.prior_places, layout.correlation_places, strict=True):
            if precision.slopes:
                rows, columns = system.rows[entries], system.columns[entries]
                products = sum(a[rows] * b[columns] + a[columns] * b[rows] for a, b in self.prior_pairs)
                moments = self.inverse[entries] + products * system.multiplicity[entries]
                result[places] += [(logdet - slope @ moments) / 2 for slope, logdet in precision.slopes]
        return result

    def effective(self, prior: Array) -> Array:
        """Each term's number of effects less its part of tr(H⁻¹Q)."""
        places = zip(self.system.places, self.system.prior_places, strict=True)
        return np.array([own.stop - own.start - self.inverse[entries] @ prior[entries] for own, entries in places])


def profiled_information(fixed: FixedObjective, mode: Mode, loadings: Loadings) -> tuple[Array, Array]:
    """X'WX less what the latent terms absorb, and the latent values H⁻¹Λ'Z'WX that absorb each column."""
    system, found = loadings.system, mode.derivatives
    if not fixed.size:
        return np.zeros((0, 0)), np.zeros((system.size, 0))
    if missing := tuple(number for number in fixed.matrices if number not in system.owners):
        found = fixed.likelihood.derivatives(mode.etas, orders(system.owners + missing, 2))
    crossed = [
        sum(system.cross_with(matrix, a, -found[a, number]) for a in system.owners)
        for number, matrix in fixed.matrices.items()
    ]
    shared = np.transpose([loadings.from_effects(row) for row in np.vstack(crossed)])
    absorbed = mode.factor.solve(shared)
    return -fixed.gram(found) - shared.T @ absorbed, absorbed
