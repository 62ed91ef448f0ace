"""Natural cubic splines, in the bases of R's `splines::ns` and `rms::rcs`. Both extend as a line."""

from typing import Any

import numpy as np
from formulaic.transforms import stateful_transform

from ..arrays import Array
from ..limits import enforce
from .columns import refuse_infinite

_HEAP = 0.05  # the share of rows on one value, from which rcs places its knots around that value


@stateful_transform
def ns(
    x: Any, df: Any = None, knots: Any = None, intercept: bool = False, Boundary_knots: Any = None, _state: Any = None
) -> dict[int, Array]:
    """The B-splines' combinations that have no curvature at the boundary knots."""
    from scipy.interpolate import BSpline

    x = _values(x, "ns")
    if not _state:
        ends = np.sort(np.array([x.min(), x.max()] if Boundary_knots is None else Boundary_knots, dtype=float))
        inner = _quantile_knots(x, ends, (df or 1 + intercept) - 1 - intercept) if knots is None else np.ravel(knots)
        if not ends[0] < ends[1] or np.any((inner <= ends[0]) | (inner >= ends[1])):
            raise ValueError("its knots must lie inside the range of the values, so give other knots or a lower df")
        _state["knots"] = np.sort(np.concatenate([np.repeat(ends, 4), inner]))
    knots = _state["knots"]
    chosen = np.eye(len(knots) - 4)[:, 0 if intercept else 1 :]
    curvature = BSpline(knots, chosen, 3)(knots[[0, -1]], nu=2)
    natural = BSpline(knots, chosen @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:], 3)
    inside = np.clip(x, knots[0], knots[-1])
    basis, beyond = natural(inside), x != inside
    basis[beyond] += natural(inside[beyond], nu=1) * (x - inside)[beyond, None]
    return dict(enumerate(basis.T, 1))


def _quantile_knots(x: Array, ends: Array, count: Any) -> Array:
    """Equally many rows apart. As in R, one that falls on an end moves an eighth of the way to the next."""
    if count < 0 or count % 1:
        raise ValueError("df must be a whole number from 1 up")
    enforce("coefficients", count, "Use a lower df.")
    knots = np.quantile(x[(x >= ends[0]) & (x <= ends[1])], np.linspace(0, 1, int(count) + 2)[1:-1])
    for end in ends:
        if len(others := knots[knots != end]):
            knots[knots == end] += (others[np.abs(others - end).argmin()] - end) / 8
    return knots


@stateful_transform
def rcs(x: Any, parms: Any = 5, _state: Any = None) -> dict[int, Array]:
    """x and truncated cubes (Harrell 2015, section 2.4.5). `parms` is the number of knots, or the knots."""
    x = _values(x, "rcs")
    if not _state:
        _state["knots"] = np.unique(parms if np.size(parms) > 1 else _harrells_knots(x, int(np.ravel(parms)[0])))
    if len(knots := _state["knots"].astype(float)) < 3:
        raise ValueError("it needs three different knots; give them, as in rcs(x, c(1, 5, 9)), or use a factor")
    inside = np.minimum(x, knots[-1])  # the cubes cancel beyond the last knot, but not to rounding
    cubes = np.maximum(inside[:, None] - knots[:-1], 0) ** 3
    reach = knots[-1] - knots[:-1]
    cubes += 3 * reach**2 * (x - inside)[:, None]
    curves = (cubes[:, :-1] - cubes[:, -1:] * reach[:-1] / reach[-1]) / reach[0] ** 2
    return dict(enumerate([x, *curves.T], 1))


def _harrells_knots(x: Array, count: int) -> Array:
    """At quantiles, except that a heap of rows at either end gets a knot at the value next to it."""
    if count < 3:
        raise ValueError("it needs at least three knots")
    enforce("coefficients", count, "Use fewer knots.")
    values, repeats = np.unique(x, return_counts=True)
    if len(values) <= count + 2:
        return values[1:-1]
    heaped = repeats >= _HEAP * len(x)
    low, high = heaped[[0, -1]] & ~heaped[1:-1].any()
    rest = np.sort(x[(x > (values[1] if low else -np.inf)) & (x < (values[-2] if high else np.inf))])
    free, tail = count - int(low) - int(high), 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    knots = np.quantile(rest, np.linspace(tail if free > 2 else 0.5, 1 - tail, free))
    if len(np.unique(knots)) < min(free, 3):
        raise ValueError("too many values are tied to place its knots; give them, as in rcs(x, c(1, 5, 9))")
    if 5 <= len(rest) < 100 and free > 1:  # in a small sample, the fifth value from each end
        knots[[0, -1]] = knots[0] if low else rest[4], knots[-1] if high else rest[-5]
    return np.concatenate([knots, values[[1, -2]][[low, high]]])


def _values(x: Any, function: str) -> Array:
    values = np.asarray(x, dtype=float)
    refuse_infinite(values, f"The variable of {function}(...)")
    return values
