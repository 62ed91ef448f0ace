"""R's functions that make factors. Later tables are matched to the fitted levels where the design is made."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic.materializers.types import FactorValues
from formulaic.transforms import C, stateful_transform

from ..arrays import Array
from ..errors import FitqError, listing, unknown
from ..limits import enforce
from .columns import levels_of, read_column, subset
from .levels import match_levels


def as_factor(values: Any, name: str) -> pd.Categorical:
    """Any column as a category, with only the levels that it uses."""
    column, missing = read_column(pd.Series(getattr(values, "__wrapped__", values)), name, as_labels=True)
    codes, levels = levels_of(column)
    return subset(pd.Categorical.from_codes(codes if missing is None else np.where(missing, -1, codes), levels), None)


def factor(values: Any, contrasts: Any = None, *, levels: Any = None, **options: Any) -> Any:
    """formulaic's `C`, which by itself would take a value outside `levels` for the reference level."""
    if levels is None:
        return C(values, contrasts, **options)
    column, levels = as_factor(values, "the factor"), pd.Index(levels)
    codes = match_levels(levels, column, "the factor")
    if (codes < 0).any():
        raise ValueError(f"its `levels` leave out {listing(column[codes < 0].unique())}")
    return C(pd.Series(pd.Categorical.from_codes(codes, levels)), contrasts, **options)


@stateful_transform
def relevel(values: Any, ref: Any, _state: Any = None) -> pd.Series:
    """The factor with `ref` first. As in R, a small whole number is a position among a factor's levels."""
    column = as_factor(values, "the factor")
    if _state:
        return pd.Series(column)
    levels = column.categories
    is_factor = isinstance(values, FactorValues) or values.dtype.kind not in "iuf"
    is_position = is_factor and type(ref) is int and 1 <= ref <= len(levels)
    first = ref - 1 if is_position else match_levels(levels, pd.Index([ref]), "ref")[0]
    if first < 0:
        raise unknown("level", ref, levels)
    _state["ref"] = levels[first]
    return pd.Series(column.reorder_categories([levels[first], *levels.delete(first)]))


@stateful_transform
def cut(
    x: Any, breaks: Any, labels: Any = None, include_lowest: bool = False, right: bool = True, _state: Any = None
) -> Any:
    """The bin of each value. `breaks` are the edges, or a number of equal bins."""
    x = np.asarray(x, dtype=float)
    if not _state:
        _state["edges"] = np.sort(np.asarray(breaks, dtype=float)) if np.size(breaks) > 1 else _equal_bins(x, breaks)
    edges = _state["edges"]
    if not (np.diff(edges) > 0).all():
        raise ValueError("its breaks must all differ")
    codes = np.searchsorted(edges, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1)
    names = _intervals(edges, right, include_lowest) if labels is None else list(labels)
    if len(names) != len(edges) - 1:
        raise ValueError(f"it has {len(names)} labels for {len(edges) - 1} bins")
    return pd.Series(pd.Categorical.from_codes(codes, names))


def _equal_bins(x: Array, breaks: Any) -> Array:
    count = int(np.ravel(breaks)[0])
    if count < 2:
        raise FitqError("cut needs at least two bins. Give their number, or their edges as in cut(x, c(0, 10, 20)).")
    enforce("levels of a fixed factor", count, "Cut into fewer bins.")
    low, high = np.nanmin(x), np.nanmax(x)
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    return np.r_[low - margin, np.linspace(low, high, count + 1)[1:-1], high + margin]


def _intervals(edges: Array, right: bool, closed: bool) -> list[str]:
    """Names such as (0,10], with as few digits as tell the edges apart."""
    spellings = ([f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges] for digits in range(3, 18))
    ends = next(each for each in spellings if len(set(each)) == len(edges))
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed and right:
        names[0] = f"[{names[0][1:]}"
    elif closed:
        names[-1] = f"{names[-1][:-1]}]"
    return names
