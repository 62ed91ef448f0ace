"""The precision of a Matérn field on a mesh (Lindgren, Rue and Lindström 2011)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, PerRow
from ..linalg import make_plan
from ..mesh import Mesh
from .precision import Correlation, Precision

_STRETCHES = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]]])  # along the axes, and along the diagonals
_MOST_STRETCH = 25.0  # at which one range is fifty times the other


class Matern:
    """Q = K C⁻¹ K / (m cosh² t), with K = C + G / kappa², 1 / kappa² = m sinh² t / (4 pi), for a typical mass m.

    The SD of that field is 1 / tanh t. Well above the mesh's spacing t is log range, less a constant. Below it the
    field becomes noise at the vertices, and t = 0 is an ordinary point, where log range would drift without end.

    Anisotropy adds the parameters a and b. G is then that of the metric [[c + a, b], [b, c - a]], whose determinant c
    keeps at one.
    """

    def __init__(self, mesh: Mesh, anisotropic: bool) -> None:
        self.mesh, self.size, self.mass, self.anisotropic = mesh, len(mesh.vertices), mesh.mass, anisotropic
        metrics = [np.eye(2), *(_STRETCHES if anisotropic else ())]
        self._lay_out([mesh.stiffness_in(metric) for metric in metrics])
        self.precision = lru_cache(maxsize=4)(self._precision)
        self.cell = np.quantile(self.mass, 0.25)
        self._unit = np.sqrt(2 * self.cell / np.pi)  # range = sqrt(8) / kappa = unit sinh t
        extent = np.sqrt(self.mass.sum()) / self._unit
        self.correlations = [Correlation(mesh, np.arcsinh(max(extent / 8, 1.5)), np.arcsinh(10 * extent))]
        self.correlations += [Correlation((mesh, n), 0.0, _MOST_STRETCH) for n in range(len(metrics) - 1)]

    def _lay_out(self, stiffnesses: Sequence[Any]) -> None:
        """The entries of C, of each part of G, and of each pair of parts in G C⁻¹ G."""
        neighbours: Any = sum(abs(each) for each in stiffnesses)
        reach = sparse.tril(neighbours @ neighbours, format="coo")
        self.rows, self.columns = reach.row.astype(int), reach.col.astype(int)
        squares = [a @ sparse.diags_array(1 / self.mass) @ b for a in stiffnesses for b in stiffnesses]
        matrices = sparse.diags_array(self.mass), *stiffnesses, *squares
        self._pieces = np.array([sparse.csr_array(each)[self.rows, self.columns] for each in matrices])
        in_k = self._pieces[: 1 + len(stiffnesses)].any(0)
        self._of_k = self._pieces[: 1 + len(stiffnesses), in_k]
        self._plan = make_plan(self.rows[in_k], self.columns[in_k], self.size)

    def __reduce__(self) -> tuple[object, ...]:
        return matern_on, (self.mesh, self.anisotropic)

    @property
    def pattern(self) -> tuple[Array, Array]:
        return self.rows, self.columns

    def at(self, correlations: Array) -> Precision:
        return self.precision(*correlations.tolist())

    def range(self, t: float) -> float:
        """With anisotropy, the geometric mean of the longest and the shortest."""
        return self._unit * abs(np.sinh(t))

    def variance_at(self, index: Array, weights: Array, correlations: Array) -> PerRow:
        """The variance of the field on this mesh at located points, which is below the nominal one between vertices."""
        size = self.size
        entries = make_plan(self.rows, self.columns, size).factor(self.at(correlations).entries).inverse_entries()
        lower = sparse.csr_array((entries, (self.rows, self.columns)), (size, size))
        corners = [(index[:, a], weights[:, a]) for a in range(3)]
        return sum(u * v * lower[np.maximum(i, j), np.minimum(i, j)] for i, u in corners for j, v in corners)

    def _precision(self, t: float, *stretch: float) -> Precision:
        parts, moves = self._parts(t, np.array(stretch))
        scale, scale_growth = self.cell * np.cosh(t) ** 2, 2 * np.tanh(t)
        mass, stiffnesses = self._of_k[0], self._of_k[1:]
        factor = self._plan.factor(mass + parts @ stiffnesses)
        traces = stiffnesses @ (factor.inverse_entries() * np.where(mass > 0, 1, 2))  # of K⁻¹ G
        multiples = [[1, *2 * parts, *np.outer(parts, parts).flat]]
        multiples += [[0, *2 * move, *(np.outer(move, parts) + np.outer(parts, move)).flat] for move in moves]
        entries, by_range, *by_stretch = np.array(multiples) / scale @ self._pieces
        logdets = 2 * moves @ traces
        slopes = [(by_range - scale_growth * entries, logdets[0] - self.size * scale_growth)]
        slopes += zip(by_stretch, logdets[1:], strict=True)
        return Precision(entries, 2 * factor.logdet - np.log(scale * self.mass).sum(), slopes)

    def _parts(self, t: float, stretch: Array) -> tuple[Array, Array]:
        """What multiplies each part of G in K, and its derivative in each parameter."""
        reach, growth = self.cell / (4 * np.pi) * np.array([np.sinh(t) ** 2, np.sinh(2 * t)])  # 1 / kappa², its slope
        metric = np.array([np.sqrt(1 + stretch @ stretch), *stretch])
        by_stretch = np.column_stack([stretch / metric[0], np.eye(len(stretch))])
        return reach * metric, np.vstack([growth * metric, reach * by_stretch])


def axes_of(stretch: Array) -> tuple[float, float]:
    """The longest range over the shortest, and the direction of the longest in degrees anticlockwise from x."""
    size = np.hypot(*stretch)
    return size + np.hypot(1, size), np.degrees(np.arctan2(stretch[1], stretch[0]) / 2) % 180


@lru_cache(maxsize=4)
def matern_on(mesh: Mesh, anisotropic: bool) -> Matern:
    """One for each mesh, shared by the terms and fits that use it."""
    return Matern(mesh, anisotropic)
