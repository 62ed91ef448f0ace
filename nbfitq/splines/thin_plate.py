"""Thin plate regression splines (Wood 2003)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, blocks

_FEWEST_KNOTS = 400


def leading_functions(kernel: Array, planes: Array, counts: Array, size: int) -> Array:
    """The kernel's coefficients in the curved functions of a basis of that size. A knot stands for `counts` points.

    The planes are taken out before the eigenvectors are found, so that the basis does not depend on the unit.
    """
    roots, flat = np.sqrt(counts)[:, None], planes.shape[1]
    allowed = roots * np.linalg.qr(roots * planes, mode="complete").Q[:, flat:]
    return allowed @ np.linalg.eigh(allowed.T @ kernel @ allowed).eigenvectors[:, ::-1][:, : size - flat]


@dataclass(frozen=True, eq=False)
class Surface:
    """A basis in two variables that share a unit. It treats all directions alike."""

    centre: Array
    scale: float
    knots: Array
    coefficients: Array
    penalties: Array

    @classmethod
    def over(cls, distinct: Array, size: int) -> "Surface":
        centre, scale = distinct.mean(0), float(np.ptp(distinct, axis=0).max())
        knots, counts = _representatives((distinct - centre) / scale, max(_FEWEST_KNOTS, 3 * size))
        kernel = _kernel(knots, knots)
        coefficients = leading_functions(kernel, _planes(knots), counts, size)
        bending = np.sum(coefficients * (kernel @ coefficients), 0)
        kept = bending > 1e-14 * bending.max(initial=0)
        return cls(centre, scale, knots, coefficients[:, kept], np.r_[0, 0, 0, bending[kept]][None])

    def __call__(self, points: Array) -> Array:
        points = (points - self.centre) / self.scale
        curved = [_kernel(points[rows], self.knots) @ self.coefficients for rows in blocks(len(points), 256)]
        return np.hstack([_planes(points), np.vstack(curved)])


def _planes(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def _kernel(points: Array, knots: Array) -> Array:
    squares = np.square(points[:, :1] - knots[:, 0]) + np.square(points[:, 1:] - knots[:, 1])
    return squares * np.log(squares + 1e-300)


def _representatives(points: Array, count: int) -> tuple[Array, Array]:
    """The centres and sizes of at most that many clusters, from halving the one with most scatter again and again."""
    if len(points) <= count:
        return points, np.ones(len(points))
    clusters, scatters = [points], [1.0]
    while len(clusters) < count:
        scatters.pop(widest := int(np.argmax(scatters)))
        cluster = clusters.pop(widest)
        along = cluster[:, cluster.var(0).argmax()]
        halves = [cluster[along < along.mean()], cluster[along >= along.mean()]]
        clusters += halves
        scatters += [np.square(half - half.mean(0)).sum() for half in halves]
    return np.array([each.mean(0) for each in clusters]), np.array([len(each) for each in clusters])
