"""Grouping rows by a value. Ties stay together, a counted row is that many rows, and row order never matters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...adapters.lazy import LazyColumn
from ...arrays import Array, PerRow, blocks, take, total
from ...display.disclosure import FEWEST, roundest, run_ends
from ...errors import FitqError
from ...families import Family
from ...formula.columns import clean
from ...limits import enforce
from ...model import Model
from ...spec import Observations

# Where the kth of g groups ends among n sorted rows: "rank" at row floor(n k / g), "quantile" at the sample quantile.
Rule = Literal["rank", "quantile"]
Rounding = Callable[[Array, Array], Array]  # picks a round value in each range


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
    heads: Array | None  # the same for `headcounts`
    lowest: Array  # both are `ordered`, unless each value is the mean of a cell
    highest: Array

    @classmethod
    def of(
        cls, values: Array, counts: PerRow = 1.0, heads: PerRow = 1.0, cells: tuple[Array, Array] | None = None
    ) -> "Ordering":
        varies = [bool(np.ndim(each) or each != 1) for each in (counts, heads)]
        order = np.argsort(values) if any(varies) else slice(None)
        ordered = values[order] if any(varies) else np.sort(values)
        finite = slice(np.searchsorted(ordered, -np.inf, "right"), np.searchsorted(ordered, np.inf))
        if finite.start == finite.stop:
            raise FitqError("Every value to group by is missing. Choose another term.")

        def in_order(each: PerRow) -> Array:
            return np.broadcast_to(take(each, order), len(values))[finite]

        counts, heads = (in_order(each) if vary else None for each, vary in zip((counts, heads), varies, strict=True))
        lowest, highest = map(in_order, cells) if cells else (ordered[finite],) * 2
        return cls(values, ordered[finite], counts, heads, lowest, highest)

    @classmethod
    def for_model(cls, values: Array, model: Model) -> "Ordering":
        """Of a value for each of the model's rows, with each trial counted as a row."""
        return cls.of(values, row_counts(model), headcounts(model.observed, model.family))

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
        return self.lowest[np.append(0, ends[:-1] + 1)], self.highest[ends]

    def pooled(self, ends: Array) -> Array:
        """Those ends that leave every group large enough to show."""
        return ends[run_ends(np.diff(self._heads_before(ends + 1), prepend=0))]

    def edges(self, ends: Array, rounding: Rounding = roundest) -> tuple[Array, Array]:
        """`span`, without any row's own value.

        A value that enough observations share is kept. Otherwise an edge between groups is a round number among the
        nearest observations, and an outer edge is NaN.
        """
        ranks = self._heads_before(ends + 1)
        reach = max(FEWEST // 2, np.diff(ranks, prepend=0).min() // 20)
        first = np.clip(ranks[:-1] - reach, 1, max(ranks[-1] - 2 * reach - 1, 1))
        between = rounding(self._at_rank(first), self._at_rank(np.minimum(first + 2 * reach + 1, ranks[-1])))
        low, high = self.span(ends)
        return (
            np.where(self._common(low), low, np.append(np.nan, between)),
            np.where(self._common(high), high, np.append(between, np.nan)),
        )

    @cached_property
    def _running_heads(self) -> Array | None:
        return None if self.heads is None else np.append(0, np.cumsum(self.heads))

    def _heads_before(self, places: Array) -> Array:
        return places if self._running_heads is None else self._running_heads[places]

    def _at_rank(self, ranks: Array) -> Array:
        places = ranks if self._running_heads is None else np.searchsorted(self._running_heads, ranks)
        return self.ordered[places - 1]

    def _common(self, values: Array) -> Array:
        slack = 1e-13 * np.abs(values)
        start = np.searchsorted(self.lowest, values - slack)
        stop = np.searchsorted(self.highest, values + slack, "right")
        return self._heads_before(stop) - self._heads_before(start) >= FEWEST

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
        return Partition(locate(values, self.ordered[ends]), len(ends))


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
    return observed.counts * observed.weights if model.family.trials else observed.counts


def headcounts(observed: Observations, family: Family) -> PerRow:
    """How many observations each row surely holds: whole frequencies and trials count, and other weights do not."""
    return repeats(observed) * _if_whole(observed.weights if family.trials else 1.0)


def repeats(observed: Observations) -> PerRow:
    """How many independent rows each row stands for."""
    return _if_whole(observed.counts if observed.frequencies is None else observed.frequencies)


def total_headcount(observed: Observations, family: Family) -> float:
    return total(1.0, headcounts(observed, family), len(observed.y))


def _if_whole(counts: PerRow) -> PerRow:
    whole = counts.whole if isinstance(counts, LazyColumn) else np.all(counts == np.rint(counts))
    return counts if whole else 1.0


def checked_bins(n_bins: Any, least: int = 1) -> int:
    """A number of bins that a user gave."""
    whole = isinstance(n_bins, Integral) or (isinstance(n_bins, float) and n_bins.is_integer())
    if not whole or isinstance(n_bins, bool) or n_bins < least:
        raise FitqError(f"n_bins must be a whole number, {least} or more, not {n_bins!r}.")
    enforce("bins", int(n_bins), "Ask for fewer with n_bins.")
    return int(n_bins)


def locate(values: Array, edges: Array, cells: int = 4096) -> Array:
    """`np.searchsorted(edges, values)`, several times faster: a table over an even grid settles nearly every row."""
    if isinstance(values, LazyColumn):
        return np.searchsorted(edges, values)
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
