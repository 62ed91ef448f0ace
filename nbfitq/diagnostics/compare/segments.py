"""Where one model beats another: each model's gain over a reference, in the segments of some columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Array, PerRow
from ...display.disclosure import FEWEST
from ...errors import FitqError, plural
from ..shared.comparing.pairing import made_from
from ..shared.comparing.scores import or_reason
from ..shared.grouping import repeats
from ..shared.segments import Segments, segments_of
from ..shared.sums import cells, totals
from .losses import Losses

_BANDS = 5
_MOST_SEARCHED = 200  # levels of a column that the user did not name
_LEVELS = ["by", "segment", "model"]


@dataclass(frozen=True, eq=False)
class Gains:
    """`frame` has a row for each column, segment and model but the reference. Small segments are pooled."""

    frame: pd.DataFrame
    reference: str
    column: str  # the measure
    notes: tuple[str, ...]

    @property
    def clear(self) -> pd.DataFrame:
        """The differences that are beyond chance: first those that the reference loses, and the strongest first."""
        found = self.frame[self.frame["p_adjusted"] < 0.05]
        return found.iloc[np.lexsort([found["p_value"], found["gain"] < 0, np.isfinite(found["gain"])])]


def gains_of(losses: Losses, by: Any, best: str | None) -> Gains:
    """Over the best model or, if there is none, the one that loses least."""
    if len(losses.by_model) < 2:
        raise FitqError("by= shows where one model beats another, so it needs two. For one, use performance(by=).")
    overall = dict(zip(losses.by_model, totals(losses.contenders.first.model, *losses.by_model.values()), strict=True))
    reference = best or min(sorted(overall), key=overall.__getitem__)
    rivals = [name for name in overall if name != reference]
    found = _searched(losses) if by is True else [_segments(losses, name) for name in _names(by)]
    with np.errstate(all="ignore"):
        frames = {(each.name, name): _gains(losses, each, name, reference) for each in found for name in rivals}
    frame = pd.concat(frames, names=["by", "model"]).reorder_levels(_LEVELS)
    frame["p_adjusted"] = _holm(frame["p_value"].to_numpy())
    notes = [note for each in found for note in each.notes]
    return Gains(frame, reference, losses.column, tuple(notes))


def _names(by: Any) -> list[str]:
    names = [by] if isinstance(by, str) else by
    if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
        raise FitqError(
            f"by= takes a column's name, a list of them, or True for the models' own, not a {type(by).__name__}. "
            "To give a model that name, pass the models in a dict."
        )
    return list(dict.fromkeys(names))


def _segments(losses: Losses, name: str) -> Segments:
    if any(name == model.observed.name for model in losses.contenders.models.values()):
        raise FitqError(f"{name!r} is the response. Where it is high the higher prediction wins, so use a predictor.")
    segments = segments_of(losses.contenders.holding(name), name, None, _BANDS)
    if not segments.pools:
        raise FitqError(f"No segment of {name!r} has {plural(FEWEST, 'observation')}. Use a column with fewer levels.")
    return segments


def _searched(losses: Losses) -> list[Segments]:
    """Only the models' own columns, since another may be a part of the outcome."""
    models = losses.contenders.models.values()
    names = dict.fromkeys(name for model in models if model.source != "predictions" for name in made_from(model))
    found = (or_reason(_segments, losses, name) for name in names)
    if usable := [each for each in found if isinstance(each, Segments) and 1 < len(each.pools) <= _MOST_SEARCHED]:
        return usable
    raise FitqError("These models have no predictors to search. Name the columns, as in by=['age', 'region'].")


def _gains(losses: Losses, segments: Segments, name: str, reference: str) -> pd.DataFrame:
    rates = losses.contenders.rates[reference]
    own = losses.by_model[reference]
    gain, size = own - losses.by_model[name], repeats(rates.model.observed)
    values = [rates.heads, size, gain, gain * gain / size, losses.spread(name, reference), own * own / size]
    found = cells(rates.model, values, by=[segments.key])
    pool = _pools(segments)[segments.codes(found.labels[0])]
    heads, units, total, squares, spread, rounding = (_added(each, pool, segments) for each in found.sums)
    variance = (squares - total**2 / units) * units / (units - 1)
    # With few events a segment's own spread is far too small, so it is at least its share of that of all the rows.
    variance = np.fmax(variance, spread / spread.sum() * variance.sum())
    if squares.sum() <= 1e-12 * rounding.sum():  # the same predictions, but for where the searches stopped
        total, variance = 0 * total, 0 * variance
    elif losses.clusters is not None:
        between, units = _between_clusters(gain, size, pool, losses.clusters, len(total))
        variance = np.maximum(variance, between)
    columns = {"nobs": heads, "gain": total, **_tested(total, np.sqrt(variance), units - 1)}
    return pd.DataFrame(columns, pd.Index(segments.pools, name="segment"))


def _pools(segments: Segments) -> Array:
    """The pool of each segment, and a last one for the rows that have no segment."""
    pool = np.full(len(segments.keys) + 1, len(segments.pools))
    for number, members in enumerate(segments.pools.values()):
        pool[members] = number
    return pool


def _added(values: PerRow, pool: Array, segments: Segments) -> Array:
    return np.bincount(pool, np.broadcast_to(values, pool.shape), len(segments.pools) + 1)[:-1]


def _between_clusters(gain: Array, size: PerRow, pool: Array, clusters: Array, pools: int) -> tuple[Array, Array]:
    """The variance of each pool's total, and its number of clusters."""
    sums = pd.DataFrame({"gain": gain, "size": size}).groupby([pool, clusters]).sum()
    whole = sums.groupby(level=0).transform("sum")
    squares = ((sums["gain"] - sums["size"] * whole["gain"] / whole["size"]) ** 2).groupby(level=0)
    count = squares.size().to_numpy()[:pools]
    return squares.sum().to_numpy()[:pools] * count / (count - 1), count


def _tested(gain: Array, se: Array, df: Array) -> dict[str, Array]:
    reach, p_value = special.stdtrit(df, 0.975) * se, 2 * special.stdtr(df, -np.abs(gain / se))
    p_value = np.where(np.isinf(gain), 0.0, p_value)  # one of the two rules out what was observed
    return {"se": se, "lower": gain - reach, "upper": gain + reach, "p_value": p_value}


def _holm(p_values: Array) -> Array:
    order, adjusted = np.argsort(p_values), np.full(len(p_values), np.nan)
    count = np.count_nonzero(~np.isnan(p_values))
    adjusted[order[:count]] = np.maximum.accumulate(p_values[order[:count]] * np.arange(count, 0, -1))
    return np.minimum(adjusted, 1)
