"""The expected information in each row, for parameters that have no formula for it.

Rows with nearly the same distribution share a cell. The products of the scores are averaged over one fixed sample from
each cell, so the answer depends neither on the responses nor on the order of the rows.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...families import Distribution
from ..shared.grouping import Partition

_SAMPLE, _LEAST = 16_384, 8  # responses in all, and in any one cell
_STEP = 0.15  # of a cell, on the log or logit scale
_MOST_CELLS = 2048


def expected_products(distribution: Distribution, counts: PerRow, names: Sequence[str]) -> dict[tuple[str, str], Array]:
    """For each pair of those parameters, on the scales of their own links."""
    cells = _cells(distribution)
    sizes = cells.sum(counts)
    draws = np.round(_SAMPLE * sizes / sizes.sum() + 1e-6).astype(int) + _LEAST
    drawn = Partition(np.repeat(np.arange(cells.size), draws), cells.size)
    typical = _typical(distribution, cells, counts).take(drawn.codes)
    scores = dict(zip(names, typical.scores(typical.sample(np.random.default_rng(0)), names), strict=True))
    products = {}
    for a, b in combinations_with_replacement(names, 2):
        products[a, b] = products[b, a] = (drawn.sum(np.nan_to_num(scores[a] * scores[b])) / draws)[cells.codes]
    return products


def _cells(distribution: Distribution) -> Partition:
    family, working = distribution.family, distribution.family.working(distribution.values)
    # The information about a location does not depend on where it is.
    axes = [working[name] for name, each in family.parameters.items() if each.link.saturates]
    axes = [axis - np.min(axis) for axis in (*axes, np.log(distribution.weights)) if np.ndim(axis)]
    step = _STEP
    while (cells := _grid(axes, step, len(distribution.mean))).size > _MOST_CELLS:
        step *= 1.5
    return cells


def _grid(axes: Sequence[Array], step: float, rows: int) -> Partition:
    codes = np.zeros(rows, dtype=int)
    for axis in axes:
        places = np.rint(axis / step).astype(int)
        codes = pd.factorize(codes * (places.max() + 1) + places, sort=True)[0]
    return Partition(codes, codes.max() + 1)


def _typical(distribution: Distribution, cells: Partition, counts: PerRow) -> Distribution:
    """With a row for each cell."""
    family, sizes = distribution.family, cells.sum(counts)

    def average(values: PerRow) -> PerRow:
        return cells.sum(counts * values) / sizes if np.ndim(values) else values

    values = {name: average(distribution.values[name]) for name in family.parameters}
    weights = average(distribution.weights)
    return Distribution(family, values, np.rint(weights) if family.trials else weights)
