"""Sums by group: the one place where arrays and lazy tables differ.

A statistic asks for `cells`, and works on what comes back. Of arrays, each row is a cell. A lazy table's engine adds
up the rows that have the same labels and nearly the same numbers, and only those sums come back.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...adapters.lazy import LazyColumn, LazyRows
from ...arrays import Array, PerRow, total
from ...model import Model
from .grouping import Ordering, headcounts, row_counts

FINE, COARSE = 1024, 24  # cells to each e-fold of a number, and an eighth of those across its range
_CROWDED = 2.0  # a cell of several values may hold this share of the rows, over the fineness
_REFINEMENTS = 3


class Cells(NamedTuple):
    sums: list[PerRow]  # of each value asked for
    labels: list[Any]  # each cell's value of what it was grouped by
    low: Array  # the ends of its first number
    high: Array


def cells(
    model: Model,
    values: Sequence[PerRow],
    along: Sequence[PerRow] = (),
    by: Sequence[Any] = (),
    fineness: float = FINE,
) -> Cells:
    """Per-row values, added up within the labels `by` and narrow ranges of the numbers `along`."""
    if isinstance(model.rows, LazyRows):
        return _aggregated(model.rows, values, along, by, fineness)
    first = along[0] if along else np.empty(0)
    return Cells(list(values), list(by), first, first)


def ordered(
    model: Model, numbers: PerRow, values: Sequence[PerRow] = (), counts: PerRow = None
) -> tuple[Ordering, list[PerRow]]:
    """The order of the `cells` along some numbers, and their sums. By default, rows count by their trials."""
    counts, heads = row_counts(model) if counts is None else counts, headcounts(model.observed, model.family)
    if not is_lazy(model):
        return Ordering.of(numbers, counts, heads), list(values)
    found = cells(model, [counts, heads, counts * numbers, *values], [numbers])
    counts, heads, moment, *sums = found.sums
    means = np.clip(moment / counts, found.low, found.high)
    return Ordering.of(means, counts, heads, (found.low, found.high)), sums


def totals(model: Model, *values: PerRow) -> list[float]:
    """The sum over the rows of each per-row value, in one pass."""
    size = 1 if is_lazy(model) else len(model.rows)
    return [total(each, 1.0, size) for each in cells(model, values).sums]


def extent(model: Model, values: PerRow) -> tuple[float, float]:
    """The least and the greatest of a per-row value."""
    if isinstance(model.rows, LazyRows):
        return _extent(model.rows, values)
    return float(np.min(values)), float(np.max(values))


def is_lazy(model: Model) -> bool:
    return isinstance(model.rows, LazyRows)


def _extent(rows: LazyRows, values: LazyColumn) -> tuple[float, float]:
    found = rows.where(np.isfinite(values)).totals({"low": ("min", values), "high": ("max", values)})  # type: ignore[arg-type]
    return found["low"], found["high"]


def _aggregated(
    rows: LazyRows, values: Sequence[PerRow], along: Sequence[PerRow], by: Sequence[Any], fineness: float
) -> Cells:
    assert rows.usable is not None
    wanted = {f"sum{number}": ("sum", each) for number, each in enumerate(values) if np.ndim(each)}
    wanted["n"] = "sum", rows.usable
    if along:
        numbers = np.where(np.isfinite(along[0]), along[0], np.inf)
        wanted |= {"low": ("min", numbers), "high": ("max", numbers)}
    found = _refined(rows, wanted, along, by, fineness)
    n = found["n"].to_numpy(float)
    sums = [found[f"sum{k}"].to_numpy(float) if np.ndim(each) else each * n for k, each in enumerate(values)]
    low, high = (found[end].to_numpy(float) if along else np.empty(0) for end in ("low", "high"))
    return Cells(sums, [found[f"key{number}"] for number in range(len(by))], low, high)


def _refined(rows: LazyRows, wanted: Any, along: Sequence[PerRow], by: Sequence[Any], fineness: float) -> pd.DataFrame:
    """The aggregates, taken again on a finer grid wherever many values of the first number share a cell."""
    grids = [_grid(each, *_extent(rows, each), fineness) for each in along]
    for _ in range(_REFINEMENTS):
        keys: list[Any] = [np.where(np.isfinite(each), grid, np.inf) for each, grid in zip(along, grids, strict=True)]
        found = rows.aggregate(wanted, [*by, *keys])
        if not along or not len(crowded := _crowded(found, fineness)):
            break
        grids[0] = grids[0] + _even_grid(along[0], crowded["low"].min(), crowded["high"].max(), fineness)
    return found.sort_values(["high", "low", "n"]) if along else found  # engines return groups in any order


def _crowded(found: pd.DataFrame, fineness: float) -> pd.DataFrame:
    many = found["n"] > max(_CROWDED / fineness * found["n"].sum(), 20)
    return found[many & (found["high"] - found["low"] > 1e-12 * found["high"].abs())]


def _grid(x: PerRow, low: float, high: float, fineness: float) -> PerRow:
    """A number for each cell, which rises with x. Logs separate skewed values, and even steps those far from zero."""
    least = 1e-9 * max(abs(low), abs(high)) or 1.0
    if not low < high:
        return 0 * x
    size = np.floor(fineness * np.log(np.abs(x) / least + 1))
    return (size if low >= 0 else np.sign(x) * size) + _even_grid(x, low, high, fineness)


def _even_grid(x: PerRow, low: float, high: float, fineness: float) -> PerRow:
    return np.floor((np.clip(x, low, high) - low) * (8 * fineness / (high - low)))
