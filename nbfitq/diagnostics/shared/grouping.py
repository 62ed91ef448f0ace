"""Grouping rows by a value. Ties stay together, a counted row is that many rows, and row order never matters."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow, blocks, take
from ...errors import FitqError
from ...formula.columns import clean
from ...limits import enforce
from ...model import Model
from .family_traits import has_trials

# Where the kth of g groups ends among n sorted rows: "rank" at row floor(n k / g), "quantile" at the sample quantile.
Rule = Literal["rank", "quantile"]


@dataclass(frozen=True, eq=False)
class Partition:
    """Groups numbered from 0, none of them empty. A row whose value is missing has the code `size`, and is in none."""

    codes: Array
    size: int

    def sum(self, values: PerRow = 1.0) -> Array:
        """Each group's total of a per-row value."""
        if np.ndim(values) == 0:
            return values * np.bincount(self.codes, minlength=self.size)[: self.size]
        return np.bincount(self.codes, values, self.size)[: self.size]


@dataclass(frozen=True, eq=False)
class Ordering:
    """Numbers, sorted once so that they can be cut into any number of groups. Those not finite are missing.

    >>> ordering = Ordering.of(np.array([0.3, 0.1 + 0.2, 0.9, np.nan, 0.1, 0.7, 0.8]))
    >>> ordering.groups(ordering.ends(3)).codes.tolist()
    [0, 0, 2, 3, 0, 1, 2]
    """

    values: Array
    ordered: Array
    counts: Array | None  # in that order, where they are not all one

    @classmethod
    def of(cls, values: Array, counts: PerRow = 1.0) -> "Ordering":
        order = np.argsort(values) if np.ndim(counts) or counts != 1 else None
        ordered = np.sort(values) if order is None else values[order]
        finite = slice(np.searchsorted(ordered, -np.inf, "right"), np.searchsorted(ordered, np.inf))
        if finite.start == finite.stop:
            raise FitqError("Every value to group by is missing. Choose another term.")
        counted = None if order is None else np.broadcast_to(take(counts, order), len(values))[finite]
        return cls(values, ordered[finite], counted)

    @cached_property
    def _reached(self) -> Array | None:
        return None if self.counts is None else np.cumsum(self.counts)

    @property
    def total(self) -> float:
        """The number of observations that have a value."""
        return len(self.ordered) if self._reached is None else float(self._reached[-1])

    def ends(self, n_bins: int, rule: Rule = "rank") -> Array:
        """The position in `ordered` of each group's last value. Ties can leave fewer groups than were asked for."""
        k, n, ordered = np.arange(1, n_bins), self.total, self.ordered
        if self._reached is not None and (self._reached % 1).any():  # fractions of rows have shares, but no ranks
            places = np.searchsorted(self._reached, n * k / n_bins * (1 - 1e-10))
        else:
            ranks = n * k // n_bins if rule == "rank" else (n - 1) * k // n_bins + 1
            ranks = ranks[ranks > 0]
            places = ranks - 1 if self._reached is None else np.searchsorted(self._reached, ranks)
        # Identical rows can get predictions that differ in their last bits.
        spread = ordered[-1 - len(ordered) // 100] - ordered[len(ordered) // 100]
        tied = ordered[places] + 1e-14 * np.abs(ordered[places]) + 1e-11 * spread
        return np.union1d(np.searchsorted(ordered, tied, "right") - 1, [len(ordered) - 1])

    def span(self, ends: Array) -> tuple[Array, Array]:
        """Each group's lowest and highest value."""
        return self.ordered[np.append(0, ends[:-1] + 1)], self.ordered[ends]

    def totals(self, ends: Array) -> tuple[Array, Array]:
        """Each group's number of observations, and the sum of their values."""
        starts = np.append(0, ends[:-1] + 1)
        if self.counts is None:
            return ends + 1.0 - starts, np.add.reduceat(self.ordered, starts)
        return np.add.reduceat(self.counts, starts), np.add.reduceat(self.counts * self.ordered, starts)

    def groups(self, ends: Array) -> Partition:
        """The groups with those ends. To try several cuts, sum over the union of their ends and then `merge`."""
        complete = len(self.ordered) == len(self.values)
        values = self.values if complete else np.where(np.isfinite(self.values), self.values, np.inf)
        return Partition(_locate(values, self.ordered[ends]), len(ends))


def merge(sums: Array, fine: Array, coarse: Array) -> Array:
    """Sums (along the last axis) over the groups that end at `fine`, added up into those that end at a subset."""
    return np.add.reduceat(sums, np.append(0, np.searchsorted(fine, coarse[:-1]) + 1), axis=-1)


def by_value(values: Array, n_bins: int, counts: PerRow = 1.0, rule: Rule = "rank") -> Partition:
    """At most that many groups of about equal size, in rising order."""
    ordering = Ordering.of(values, counts)
    return ordering.groups(ordering.ends(n_bins, rule))


def by_level(values: pd.Series) -> tuple[Partition, pd.Index]:
    """One group for each level that occurs, and those levels: in a categorical's own order, or else sorted."""
    codes, levels = pd.factorize(values, sort=True)
    return Partition(np.where(codes < 0, len(levels), codes), len(levels)), pd.Index(
        levels.tolist(), tupleize_cols=False
    )


def as_numbers(values: pd.Series) -> Array | None:
    """Numbers as floats and dates or durations as days, with NaN for missing; None for anything else."""
    column, missing = clean(values, str(values.name), as_labels=True)
    if isinstance(column, pd.Categorical) or column.dtype == bool:
        return None
    return column.astype(float, copy=False) if missing is None else np.where(missing, np.nan, column)


def row_counts(model: Model) -> PerRow:
    """How many rows each row stands for: its frequency weight, times its trials if it is binomial."""
    observed = model.observed
    return observed.counts * observed.weights if has_trials(model.family) else observed.counts


def checked_bins(n_bins: Any, least: int = 1) -> int:
    """A number of bins that a user gave."""
    whole = isinstance(n_bins, Integral) or (isinstance(n_bins, float) and n_bins.is_integer())
    if not whole or isinstance(n_bins, bool) or n_bins < least:
        raise FitqError(f"n_bins must be a whole number, {least} or more, not {n_bins!r}.")
    enforce("bins", int(n_bins), "Ask for fewer with n_bins.")
    return int(n_bins)


def _locate(values: Array, edges: Array, cells: int = 4096) -> Array:
    """`np.searchsorted(edges, values)`, several times faster: a table over an even grid settles nearly every row."""
    scale, bounds = cells / max(edges[-1] - edges[0], 1e-300), np.append(edges, np.inf)

    def cell(x: Array) -> Array:
        return ((x.clip(edges[0], edges[-1]) - edges[0]) * scale).astype(np.intp)

    table, codes = np.searchsorted(cell(edges), np.arange(cells + 1)), np.empty(len(values), np.intp)
    for rows in blocks(len(values)):
        x = values[rows]
        found = table.take(cell(x))
        found += x > bounds.take(found)
        late = np.flatnonzero(x > bounds.take(found))
        found[late] = np.searchsorted(edges, x[late])
        codes[rows] = found
    return codes
