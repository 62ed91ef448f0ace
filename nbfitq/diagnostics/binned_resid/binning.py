"""One model's residuals along one term, cut into bins."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError
from ...formula.columns import clean, is_date
from ...limits import LIMITS, enforce
from ...model import Model
from ..shared.grouped_residuals import MeanResiduals, Sums
from ..shared.grouping import Ordering, as_numbers, by_level, merge, row_counts
from ..shared.smoothing import local_lines
from ..shared.wording import counted

_SMOOTHED_BINS, _FEWEST_TO_SMOOTH = 100, 50


@dataclass(frozen=True, eq=False)
class Axis:
    """What to bin by: numbers, or else the levels of a factor. The term None is the fitted values."""

    model: Model
    term: str | None
    numbers: Array | None
    levels: pd.Series | None = None
    dates: bool = False

    @classmethod
    def of(cls, model: Model, term: str | None) -> "Axis":
        if term is None:
            return cls(model, term, model.distribution.mean)
        values = model.variable(term)
        if isinstance(values.dtype, pd.DatetimeTZDtype):
            values = values.dt.tz_localize(None)  # times are shown on the user's own clock
        labels = _is_factor(model, term)
        if not labels and (numbers := as_numbers(values)) is not None:
            return cls(model, term, numbers, dates=is_date(values))
        if values.dtype.kind == "O":  # text, in which a blank is missing
            values = pd.Series(clean(values, term, as_labels=labels or term in model.variables)[0])
        return cls(model, term, None, values)

    @property
    def missing(self) -> int:
        absent = pd.isna(self.levels) if self.numbers is None else ~np.isfinite(self.numbers)
        return int(np.count_nonzero(absent))

    def rows(self, n_bins: int, chosen: Sequence[int]) -> pd.DataFrame:
        """The user's rows in the chosen bins."""
        if self.numbers is None:
            groups, _ = by_level(self.levels)
        else:
            ordering = Ordering.of(self.numbers, row_counts(self.model))
            groups = ordering.groups(ordering.ends(n_bins))
        return self.model.rows.take(np.flatnonzero(np.isin(groups.codes, chosen))).frame()

    def shown(self, numbers: Array) -> Array | pd.DatetimeIndex:
        """Numbers along the axis, in the term's own type."""
        return pd.to_datetime(np.round(numbers * 86_400_000), unit="ms") if self.dates else numbers


@dataclass(frozen=True, eq=False)
class Bins:
    """The table of bins for each number of them that was asked for, and a smooth."""

    tables: dict[int, pd.DataFrame]
    smooth: pd.DataFrame | None = None


def bin_residuals(residuals: MeanResiduals, axis: Axis, counts: Collection[int | None], smooth: bool = False) -> Bins:
    """Cut the axis into each number of bins (None for the default), with one sort and one pass over the rows."""
    if axis.numbers is None:
        levels = _by_level(residuals, axis)
        return Bins({count or len(levels): levels for count in counts})
    ordering = Ordering.of(axis.numbers, row_counts(axis.model))
    default = int(np.clip(round(ordering.total**0.5), 1, LIMITS["bins"]))
    cuts = {count or default: ordering.ends(count or default) for count in counts}
    fine = np.unique(np.concatenate([*cuts.values(), ordering.ends(_SMOOTHED_BINS if smooth else 1)]))
    n, total = ordering.totals(fine)
    sums = {**residuals.sums(ordering.groups(fine), n), "x": total}

    def table(ends: Array) -> pd.DataFrame:
        merged = {name: merge(values, fine, ends) for name, values in sums.items()}
        low, high = ordering.span(ends)
        centre = np.clip(merged["x"] / merged["n"], low, high)
        return _table(residuals, merged, *map(axis.shown, (centre, low, high)))

    tables = {count: table(ends) for count, ends in cuts.items()}
    if not smooth or ordering.total < _FEWEST_TO_SMOOTH or len(fine) < 10:
        return Bins(tables)
    centres = [merge(total, fine, ends)[[0, -1]] / merge(n, fine, ends)[[0, -1]] for ends in cuts.values()]
    at, curve = _smooth(sums, np.concatenate(centres))
    return Bins(tables, pd.DataFrame({"x": axis.shown(at), "y": curve}))


def _by_level(residuals: MeanResiduals, axis: Axis) -> pd.DataFrame:
    groups, levels = by_level(axis.levels)
    if not groups.size:
        raise FitqError(f"{axis.term!r} is missing in every row of the model. Choose another term.")
    enforce("bins", groups.size, f"{axis.term!r} has a bin for each level; choose a term with fewer.")
    labels = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in levels]
    return _table(residuals, residuals.sums(groups, groups.sum(row_counts(axis.model))), labels, levels, levels)


def _table(residuals: MeanResiduals, sums: Sums, centre: object, low: object, high: object) -> pd.DataFrame:
    found = residuals.averages(sums)
    first = {"xbar": centre, "ybar": found.pop("ybar"), "n": counted(sums["n"]), "x_lo": low, "x_hi": high}
    return pd.DataFrame(first | found, pd.RangeIndex(len(sums["n"]), name="bin"))


def _smooth(sums: Sums, ends: Array) -> tuple[Array, Array]:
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


def _is_factor(model: Model, term: str) -> bool:
    """Whether the model, or the term itself, makes a factor of what may be numbers."""
    own = re.compile(rf"C\(\s*`?{re.escape(term)}`?\s*[,)]")
    factors = (name for each in model.spec.predictors for used in each.design.terms for name in used.factors)
    return (term.startswith("C(") and term.endswith(")")) or any(map(own.match, factors))
