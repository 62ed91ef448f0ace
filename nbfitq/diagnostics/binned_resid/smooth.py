"""The line through binned residuals."""

import numpy as np

from ...arrays import Array
from ..shared.grouped_residuals import Sums
from ..shared.smoothing import local_lines

FINE_BINS = 100


def smooth_residuals(sums: Sums, ends: Array) -> tuple[Array, Array]:
    """Local linear regression on the fine bins, with tricube weights over a share of the rows that shrinks with n."""
    x, y, n = sums["x"] / sums["n"], sums["residual"] / sums["weight"], sums["n"]
    at = np.unique([*np.quantile(x, np.linspace(0, 1, 12)), *np.linspace(ends.min(), ends.max(), 28), *ends])
    offsets = (x - at[:, None]) / (x[-1] - x[0])
    offsets /= _bandwidths(np.abs(offsets), n / n.sum(), np.clip(2.2 * n.sum() ** -0.2, 0.2, 0.75))[:, None]
    return at, local_lines(offsets, offsets, sums["weight"], ridge=1e-9) @ y


def _bandwidths(distances: Array, shares: Array, span: float) -> Array:
    """From the root mean square distance to the nearest rows, which has none of the kinks of the farthest one's."""
    order = np.argsort(distances, axis=1)
    distances = np.take_along_axis(distances, order, axis=1)
    taken = np.diff(np.minimum(np.cumsum(shares[order], axis=1), span), prepend=0)
    return np.maximum(np.sqrt(3 * (taken * distances**2).sum(1) / span), 1.1 * distances[:, 4])
