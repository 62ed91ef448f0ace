"""Counting a vector's categories, and matching them with the shares that the user expects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError, listing, plural
from ...formula.columns import clean, levels_of, numbers
from ...limits import enforce
from ..shared.vectors import as_series


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    name: str
    observed: pd.Series  # by category
    shares: Array
    headcounts: Array  # the same as `observed`, but of rows where the weights are not frequencies
    used: int
    dropped: int
    design_effect: float  # by how much sampling weights inflate the variance of a count; 1 for frequencies

    @property
    def notes(self) -> list[str]:
        notes = [f"Left out {plural(self.dropped, 'row')} with a missing value."] * bool(self.dropped)
        if self.design_effect != 1:
            notes.append(
                "The weights are not whole numbers, so they are taken as sampling weights: p is for χ² divided by "
                f"their design effect, {self.design_effect:.3g}. Clusters and strata are not allowed for."
            )
        return notes


def count_categories(x: Any, prob: Any, weights: Any) -> CategoryCounts:
    series = as_series(x, "x")
    name, (values, missing) = str(series.name), clean(series, str(series.name), as_labels=True)
    counts = np.ones(len(series)) if weights is None else _weights(weights, series)
    kept = ~np.isnan(counts) & (True if missing is None else ~missing)
    counts = counts[kept]
    if not counts.sum():
        raise FitqError(f"{name!r} has no values to count. Check the column, its weights and the filter.")
    codes, levels = levels_of(values[kept]) if series.dtype.kind not in "Mm" else pd.factorize(series[kept], sort=True)
    enforce("bins", len(levels), f"{name!r} has that many categories; group them, for example with pandas.cut.")
    observed = pd.Series(np.bincount(codes, counts, len(levels)), pd.Index(levels.tolist(), name=name))
    rows = dict(zip(observed.index, np.bincount(codes, counts > 0, len(levels)), strict=True))
    if series.dtype != "category" and observed.index.inferred_type == "string":
        observed = observed.iloc[_numeric_order(observed.index)]
    design_effect = float(counts @ counts / counts.sum()) if (counts % 1).any() else 1.0
    observed, shares = _matched(observed, prob, name)
    heads = np.array([rows.get(level, 0) for level in observed.index]) if (counts % 1).any() else observed.to_numpy()
    return CategoryCounts(name, observed, shares, heads, len(counts), len(series) - len(counts), design_effect)


def _numeric_order(labels: pd.Index) -> Array:
    """Numbers that arrived as text sort as numbers."""
    values = pd.to_numeric(labels, errors="coerce")
    return np.arange(len(labels)) if values.hasnans else values.argsort()


def _floats(x: Any, name: str) -> Array:
    values, missing = clean(as_series(x, name), name)
    if missing is None:
        return numbers(values, name, len(values))
    floats = np.full(len(values), np.nan)
    floats[~missing] = numbers(values[~missing], name, int((~missing).sum()))
    return floats


def _weights(weights: Any, series: pd.Series) -> Array:
    counts = _floats(weights, "weights")
    if len(counts) != len(series):
        raise FitqError(f"There are {len(counts):,} weights for {plural(len(series), 'value')}. Give one for each.")
    if (counts < 0).any():
        raise FitqError(f"weights cannot be negative, and are in {plural((counts < 0).sum(), 'row')}.")
    return counts


def _matched(observed: pd.Series, prob: Any, name: str) -> tuple[pd.Series, Array]:
    """The counts and the shares in one order, with any category that only `prob` names."""
    if prob is None:
        raise FitqError(
            f"Give prob, the share that you expect of each category of {name!r}: {listing(observed.index)}."
        )
    if isinstance(prob, Mapping) or (isinstance(prob, pd.Series) and not isinstance(prob.index, pd.RangeIndex)):
        return _by_name(observed, dict(prob.items()), name)
    shares = _shares(prob)
    if len(shares) != len(observed) and len(shares) == np.count_nonzero(observed):
        observed = observed[observed > 0]  # a categorical's unused levels
    if len(shares) != len(observed):
        raise FitqError(
            f"prob has {plural(len(shares), 'share')}, but the categories of {name!r} are {len(observed):,}: "
            f"{listing(observed.index)}. Give one for each in that order, or a dict if some do not occur."
        )
    return observed, shares


def _by_name(observed: pd.Series, prob: Mapping[Any, Any], name: str) -> tuple[pd.Series, Array]:
    shares = _shares(list(prob.values()))
    # A key matches a category that it equals (1.0 and 1) or that is written alike ("1" and 1).
    own = {str(level): level for level in observed.index} | {level: level for level in observed.index}
    keys = [own.get(key, own.get(str(key).removesuffix(".0"), key)) for key in prob]
    if len(given := dict(zip(keys, shares, strict=True))) < len(keys):
        raise FitqError(f"prob names a category twice among {listing(prob)}. Give each once.")
    if absent := [level for level, seen in observed.items() if seen and level not in given]:
        raise FitqError(f"prob has no share for {listing(absent)}, which {name!r} contains. It has {listing(prob)}.")
    counts = observed.to_dict()
    order = [level for level in counts if level in given] + [key for key in given if key not in counts]
    index = pd.Index(order, name=name, tupleize_cols=False)
    return pd.Series([counts.get(level, 0.0) for level in order], index), np.array([given[level] for level in order])


def _shares(prob: Any) -> Array:
    shares = _floats(prob, "prob")
    if not (shares >= 0).all():
        raise FitqError("prob must be shares from 0 to 1, with none missing or negative.")
    if abs(shares.sum() - 1) > 1e-6:
        raise FitqError(
            f"prob must sum to 1, not {shares.sum():.8g}. Divide it by its sum if these are ratios or percentages."
        )
    return shares / shares.sum()
