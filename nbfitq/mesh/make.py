"""Meshes around data, by cutoff or by number of vertices."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import FitqError, unknown
from ..frames import as_frame
from ..limits import LIMITS, enforce
from .checks import read_points, require_area
from .degrees import degrees_notes
from .geometry import bounds
from .mesh import Mesh
from .triangulate import TooCoarse, TooFine, snap, triangulate

FEWEST_VERTICES = 10
# Cutoffs across the data. Past this, double precision cannot tell which points lie inside a small circumcircle.
MOST_CUTOFFS = 500_000


def make_mesh(data: Any, columns: Sequence[str], *, cutoff: float | None = None, n_knots: int | None = None) -> Mesh:
    """Build a mesh of well-shaped triangles around the locations in two columns of `data`, with a coarser margin.

    `cutoff` is the least distance between vertices, in the unit of the coordinates. Or give `n_knots`, the number of
    vertices to aim for, margin included. With neither, the aim is five times the square root of the number of distinct
    locations, from 30 to 400. The mesh does not depend on the order of the rows, repeated rows, the unit or the origin.

    >>> import numpy as np, nbfitq as fq
    >>> x, y = np.random.default_rng(1).uniform(0, 100, (2, 500))
    >>> mesh = fq.make_mesh({"X": x, "Y": y}, ["X", "Y"], cutoff=10)
    >>> mesh.smallest_angle >= 25
    True
    """
    frame, names = as_frame(data), list(columns) if np.ndim(columns) == 1 else []
    if len(names) != 2 or names[0] == names[1]:
        raise FitqError("Name two different coordinate columns in a list, as in make_mesh(data, ['X', 'Y']).")
    for name in names:
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    return mesh_around(frame[names], cutoff=cutoff, n_knots=n_knots, axes=(str(names[0]), str(names[1])))


def mesh_around(
    points: Any, *, cutoff: float | None = None, n_knots: int | None = None, axes: tuple[str, str] = ("x", "y")
) -> Mesh:
    """`make_mesh` for an array with a row for each location. `axes` name its two columns."""
    _check_resolution(cutoff, n_knots)
    points = read_points(points, f"coordinates {axes[0]!r} and {axes[1]!r}")
    require_area(points)
    origin, size = bounds(points)
    offsets = points - origin
    if cutoff is None:
        cutoff, vertices, triangles = _by_count(offsets, size, int(n_knots or _default_count(offsets, size)))
    else:
        vertices, triangles = _by_cutoff(offsets, size, float(cutoff))
    notes = _shortfall(len(vertices), n_knots) + degrees_notes(points, axes)
    return Mesh(vertices + origin, triangles, points=points, axes=axes, cutoff=float(cutoff), notes=notes)


def _check_resolution(cutoff: Any, n_knots: Any) -> None:
    if cutoff is not None and n_knots is not None:
        raise FitqError("Give either cutoff or n_knots, not both: each decides how fine the mesh is.")
    if cutoff is not None and not _is_positive(cutoff):
        raise FitqError(f"cutoff must be a positive number, the least distance between vertices; got {cutoff!r}.")
    if n_knots is not None:
        if not (_is_positive(n_knots) and n_knots >= FEWEST_VERTICES and n_knots % 1 == 0):
            raise FitqError(f"n_knots must be a whole number of vertices, at least {FEWEST_VERTICES}; got {n_knots!r}.")
        enforce("mesh vertices", n_knots, "Use a smaller n_knots.")


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf


def _by_cutoff(offsets: Array, size: Array, cutoff: float) -> tuple[Array, Array]:
    problem = f"A cutoff of {cutoff:g} is too {{}} for locations that span {size[0]:.4g} by {size[1]:.4g}:"
    remedy = "The cutoff is in the unit of the coordinates; try a {} one, or give n_knots."
    try:
        if size.max() <= MOST_CUTOFFS * cutoff:
            return triangulate(offsets, cutoff)
        way, reason = "small", f"the limit is {MOST_CUTOFFS:,} cutoffs across. Look for a stray location."
    except TooFine:
        way, reason = "small", f"the mesh would pass the limit of {LIMITS['mesh vertices']:,} vertices."
    except TooCoarse:
        way, reason = "large", "it leaves fewer than three vertices among them."
    raise FitqError(f"{problem.format(way)} {reason} {remedy.format('larger' if way == 'small' else 'smaller')}")


def _default_count(offsets: Array, size: Array) -> int:
    return int(np.clip(5 * math.sqrt(len(snap(offsets, size.max() / MOST_CUTOFFS))), 30, 400))


def _by_count(offsets: Array, size: Array, wanted: int) -> tuple[float, Array, Array]:
    """Search for the cutoff whose mesh has nearest the wanted number of vertices.

    The search runs over cutoffs across the data, and is steered by counts alone, so it too is the same in any unit.
    """
    across, low, high, meshes = math.sqrt(wanted), 1.0, float(MOST_CUTOFFS), []
    for _ in range(16):
        cutoff = size.max() / across
        try:
            meshes.append((cutoff, *triangulate(offsets, cutoff)))
            ratio = wanted / len(meshes[-1][1])
        except TooFine:
            ratio = 0.8 * wanted / LIMITS["mesh vertices"]
        except TooCoarse:
            ratio = 16.0
        low, high = (across, high) if ratio > 1 else (low, across)
        if abs(ratio - 1) <= 0.02 or high < 1.002 * low:
            break
        # The count grows as the square of `across` over an area, and more slowly along transects or in clusters.
        guess = across * ratio**0.75
        across = guess if low < guess < high and len(meshes) < 4 else math.sqrt(low * min(high, 64 * low))
    if not meshes:
        raise FitqError(
            f"The locations span {size[0]:.4g} by {size[1]:.4g}, but at that scale they lie in only two spots, which "
            "no mesh can resolve. Look for a stray location, such as a code for a missing coordinate."
        )
    return min(meshes, key=lambda mesh: abs(len(mesh[1]) - wanted))


def _shortfall(count: int, wanted: int | None) -> tuple[str, ...]:
    if wanted is None or abs(count - wanted) <= 0.1 * wanted:
        return ()
    return (f"n_knots was {wanted:,.0f}, but the nearest mesh found for these locations has {count:,} vertices.",)
