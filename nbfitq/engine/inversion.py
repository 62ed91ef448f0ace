"""Quantiles from a distribution function, in many rows at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Array

_TOLERANCE = 1e-6  # in normal scores


class Scale(NamedTuple):
    """One on which each row's distribution is roughly normal. `response` takes rows, and their values on it."""

    response: Callable[[Array, Array], Array]
    centre: Array
    spread: Array
    is_whole: bool = False


def invert(cdf: Callable[[Array, Array], Array], chance: float, scale: Scale) -> Array:
    """The least response at which `cdf(rows, y)` reaches the chance, by the Illinois method on normal scores."""
    score, size = special.ndtri(chance), len(scale.centre)
    ends, gaps = np.full((2, size), [[-np.inf], [np.inf]]), np.full((2, size), np.nan)
    rows, last = np.arange(size), np.full(size, -1)
    t, stride = scale.centre + score * scale.spread, np.fmax(scale.spread / 2, 1.0 if scale.is_whole else 1e-300)
    for _ in range(200):
        t = np.clip(np.rint(t), ends[0, rows] + 1, ends[1, rows] - 1) if scale.is_whole else t
        gap = special.ndtri(np.clip(cdf(rows, scale.response(rows, t)), 0, 1)) - score
        side = (~(gap < (0 if scale.is_whole else -_TOLERANCE))).astype(int)
        ends[side, rows], gaps[side, rows] = t, gap
        gaps[1 - side, rows] /= 1 + (side == last[rows])
        last[rows] = side
        width = ends[1, rows] - ends[0, rows]
        rows = rows[width > 1 if scale.is_whole else (np.abs(gap) > _TOLERANCE) & (width > 1e-9 * stride[rows])]
        if not len(rows):
            break
        t = _next(ends[:, rows], gaps[:, rows], stride[rows])
        stride[rows] *= 1 + np.isinf(ends[:, rows]).any(0)
    return scale.response(np.arange(size), ends[1])


def _next(ends: Array, gaps: Array, stride: Array) -> Array:
    """Between the ends, or a stride beyond the only one."""
    (low, high), (below, above) = ends, gaps
    share = below / (below - above)
    between = low + (high - low) * np.where(np.isfinite(below + above), share, 0.5)
    return np.where(np.isinf(low), high - stride, np.where(np.isinf(high), low + stride, between))
