"""The precision of a Matérn field on a mesh (Lindgren, Rue and Lindström 2011)."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from ..arrays import Array, PerRow
from ..linalg import make_plan
from ..mesh import Mesh
from .precision import Correlation, Precision


class Matern:
    """Q = K C⁻¹ K / (m cosh² t), with K = C + G / kappa², 1 / kappa² = m sinh² t / (4 pi), for a typical mass m.

    The SD of that field is 1 / tanh t. Well above the mesh's spacing t is log range, less a constant. Below it the
    field becomes noise at the vertices, and t = 0 is an ordinary point, where log range would drift without end.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.size = mesh, len(mesh.vertices)
        self.mass, stiffness = mesh.mass, sparse.csr_array(mesh.stiffness, copy=True)
        reach = sparse.tril(abs(stiffness) @ abs(stiffness), format="coo")
        self.rows, self.columns = reach.row.astype(int), reach.col.astype(int)
        matrices = (
            sparse.diags_array(self.mass),
            2 * stiffness,
            stiffness @ sparse.diags_array(1 / self.mass) @ stiffness,
        )
        self._pieces = np.array([sparse.csr_array(each)[self.rows, self.columns] for each in matrices])
        self._in_k = np.flatnonzero(self._pieces[:2].any(0))
        self._plan = make_plan(self.rows[self._in_k], self.columns[self._in_k], len(self.mass))
        self.precision = lru_cache(maxsize=2)(self._precision)
        self.cell = np.quantile(self.mass, 0.25)
        self._unit = np.sqrt(2 * self.cell / np.pi)  # range = sqrt(8) / kappa = unit sinh t
        extent = np.sqrt(self.mass.sum()) / self._unit
        self.correlations = [Correlation(mesh, np.arcsinh(max(extent / 8, 1.5)), np.arcsinh(10 * extent))]

    def __reduce__(self) -> tuple[object, ...]:
        return matern_on, (self.mesh,)

    @property
    def pattern(self) -> tuple[Array, Array]:
        return self.rows, self.columns

    def at(self, correlations: Array) -> Precision:
        return self.precision(float(correlations[0]))

    def range(self, t: float) -> float:
        return self._unit * abs(np.sinh(t))

    def variance_at(self, index: Array, weights: Array, t: float) -> PerRow:
        """The variance of the field on this mesh at located points, which is below the nominal one between vertices."""
        size = len(self.mass)
        entries = make_plan(self.rows, self.columns, size).factor(self.precision(t).entries).inverse_entries()
        lower = sparse.csr_array((entries, (self.rows, self.columns)), (size, size))
        corners = [(index[:, a], weights[:, a]) for a in range(3)]
        return sum(u * v * lower[np.maximum(i, j), np.minimum(i, j)] for i, u in corners for j, v in corners)

    def _precision(self, t: float) -> Precision:
        reach, growth = self.cell / (4 * np.pi) * np.array([np.sinh(t) ** 2, np.sinh(2 * t)])  # 1 / kappa², its slope
        scale, scale_growth = self.cell * np.cosh(t) ** 2, 2 * np.tanh(t)
        mass, doubled = self._pieces[:2, self._in_k]
        factor = self._plan.factor(mass + reach / 2 * doubled)
        logdet = 2 * factor.logdet - np.log(scale * self.mass).sum()
        trace = factor.inverse_entries() @ np.where(mass > 0, doubled / 2, doubled)  # of K⁻¹ G
        entries, slope = np.array([[1, reach, reach**2], [0, growth, 2 * reach * growth]]) / scale @ self._pieces
        return Precision(
            entries, logdet, [(slope - scale_growth * entries, 2 * growth * trace - len(self.mass) * scale_growth)]
        )


@lru_cache(maxsize=4)
def matern_on(mesh: Mesh) -> Matern:
    """One for each mesh, shared by the terms and fits that use it."""
    return Matern(mesh)
