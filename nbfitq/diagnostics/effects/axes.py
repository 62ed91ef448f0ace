"""The values that a predictor is set to, and the observed means along it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display.disclosure import FEWEST
from ...errors import FitqError, unknown
from ...latent import Field, Groups, Series, TimeField
from ...model import Model
from ..shared.grouping import Ordering, Partition, by_level, headcounts
from ..shared.labels import level_labels
from ..shared.rates import Rates
from ..shared.variable import Variable

MOST_VALUES = 500
_FEW = 12  # distinct numbers, up to which those are the values
_POINTS = {"plain": 21, "bent": 61}


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    variable: Variable
    values: pd.Series
    shown: Array  # which values a page may name
    is_own: bool = False  # they are all the values that the rows have

    @classmethod
    def of(cls, model: Model, name: str, given: Any = None, as_by: bool = False) -> "Axis":
        """By default its levels, or a grid over its range, or as a `by`, a low, a middle and a high value."""
        variable = Variable.in_model(model, name)
        if given is not None:
            values = checked_values(name, given, variable.dates)
            return cls(name, variable, values, np.ones(len(values), dtype=bool))
        if variable.numbers is None or _has_steps(model, name) or _is_few(variable.numbers, 4 if as_by else _FEW):
            groups, _ = by_level(variable.values)
            if groups.size > MOST_VALUES:
                raise FitqError(f"{name!r} has {groups.size:,} levels. Choose up to {MOST_VALUES} with `at`.")
            example = np.empty(groups.size + 1, dtype=int)
            example[groups.codes] = np.arange(len(groups.codes))
            values = model.variable(name).iloc[example[:-1]].reset_index(drop=True)
            return cls(name, variable, values, groups.sum(headcounts(model.observed, model.family)) >= FEWEST, True)
        numbers = _grid(variable, 3 if as_by else _POINTS["bent" if _is_bent(model, name) else "plain"])
        values = _in_own_type(variable.shown(numbers), model.variable(name))
        return cls(name, variable, values, np.full(len(values), np.isfinite(variable.numbers).sum() >= 2 * FEWEST))

    @property
    def is_factor(self) -> bool:
        return self.variable.numbers is None

    @cached_property
    def labels(self) -> list[str]:
        return level_labels(self.values.tolist())

    @property
    def positions(self) -> pd.Series:
        """Where the values lie on a chart."""
        if self.is_factor:
            return pd.Series(self.labels)
        own = Variable.of(self.values, self.name, ())
        return pd.Series(own.shown(own.numbers)) if own.numbers is not None else pd.Series(self.labels)


def predictors_of(model: Model) -> list[str]:
    """The columns that have an effect of their own. A field's coordinates have a map instead."""
    smoothed = (name for term in model.latent_terms if not term.is_random for name in term.variables)
    mapped = {name for term in model.latent_terms if isinstance(term, Field) for name in term.variables[:2]}
    return [name for name in dict.fromkeys([*model.variables, *smoothed]) if name not in mapped]


def checked_column(name: Any, models: list[Model], what: str) -> str:
    latent = (each for model in models for term in model.latent_terms for each in term.variables)
    known = list(dict.fromkeys([*(each for model in models for each in predictors_of(model)), *latent]))
    if not isinstance(name, str):
        raise FitqError(f"`{what}` is the name of one column, not {type(name).__name__}. Give models as one list.")
    if name in known:
        return name
    if inside := [
        each for model in models for term in model.fixed_terms if term.name == name for each in term.variables
    ]:
        pair = f", by={inside[1]!r}" if len(inside) > 1 else ""
        raise FitqError(f"Effects are in a column's own units. For {name}, write effects(model, {inside[0]!r}{pair}).")
    raise unknown("predictor", name, known)


def checked_values(name: str, given: Any, dates: bool = False) -> pd.Series:
    values = pd.Series(list(given) if pd.api.types.is_list_like(given) else [given])
    if not 0 < len(values) <= MOST_VALUES or values.isna().any() or values.astype(str).duplicated().any():
        raise FitqError(f"`at` needs from 1 to {MOST_VALUES} different values of {name!r}, with none missing.")
    if dates and pd.api.types.is_string_dtype(values):
        values = pd.to_datetime(values, errors="coerce", format="ISO8601")
    if values.isna().any():
        raise FitqError(f"{name!r} holds dates. Give `at` as dates, or as text such as '2020-01-31'.")
    return values


def observed_means(model: Model, axis: Axis, by: Axis | None) -> pd.DataFrame:
    """`x`, `y`, `n` and `by` (a label, or empty) for groups that are large enough to show.

    With an offset, a group's rate is put at the average exposure, as the effects are.
    """
    groups, places = _bins(model, axis)
    levels, labels = _levels(by) if by and (by.is_factor or by.is_own) else (Partition(0 * groups.codes, 1), [""])
    inside = (groups.codes < groups.size) & (levels.codes < levels.size)
    size = groups.size * levels.size
    cells, rates = Partition(np.where(inside, levels.codes * groups.size + groups.codes, size), size), Rates.of(model)
    exposure = np.average(np.broadcast_to(rates.exposure, len(inside)), weights=model.observed.importance)
    means = exposure * cells.sum(rates.observed) / np.maximum(cells.sum(rates.weight), 1e-300)
    frame = pd.DataFrame({"x": np.tile(places, levels.size), "y": means, "n": cells.sum(rates.heads).astype(int)})
    frame = frame.assign(by=np.repeat(labels, groups.size))
    return frame[frame["n"] >= FEWEST]


def _levels(axis: Axis) -> tuple[Partition, list[str]]:
    groups, levels = by_level(axis.variable.values)
    return groups, level_labels(levels)


def _bins(model: Model, axis: Axis) -> tuple[Partition, Any]:
    if axis.variable.numbers is None:
        return _levels(axis)
    ordering = Ordering.for_model(axis.variable.numbers, model)
    ends = ordering.pooled(ordering.ends(500 if axis.is_own else int(np.clip(ordering.total**0.5 / 1.5, 2, 20))))
    if not len(ends):
        return Partition(np.zeros(len(model.rows), dtype=int), 0), []
    counts, sums = ordering.totals(ends)
    return ordering.groups(ends), axis.variable.shown(sums / counts)


def _has_steps(model: Model, name: str) -> bool:
    """Whether only its own values have a meaning, as for a period, or a group or time of a latent term."""
    steps = [term.variables for term in model.latent_terms if isinstance(term, Groups)]
    steps += [term.variables[2:3] for term in model.latent_terms if isinstance(term, TimeField)]
    steps += [term.variables[:1] for term in model.latent_terms if isinstance(term, Series)]
    return any(name in each for each in steps) or isinstance(model.variable(name).dtype, pd.PeriodDtype)


def _is_few(numbers: Array, most: int) -> bool:
    """Whether there are few distinct values, and most rows have a common one."""
    if len(pd.unique(numbers[:1000])) > most + 1:
        return False
    counts = pd.Series(numbers).value_counts()
    return len(counts) <= most and counts[counts >= FEWEST].sum() > 0.8 * counts.sum()


def _is_bent(model: Model, name: str) -> bool:
    factors = (factor for term in model.fixed_terms if name in term.variables for factor in term.factors)
    return not model.has_coefficients or any("(" in factor for factor in factors)


def _grid(variable: Variable, points: int) -> Array:
    """Its ends are round numbers with five rows or more beyond them, so that they give away no row."""
    assert variable.numbers is not None
    ordered = np.sort(variable.numbers)
    ordered = ordered[: np.searchsorted(ordered, np.inf)]
    last, tail = len(ordered) - 1, min(max(FEWEST - 1, len(ordered) // 500), len(ordered) // 4)
    if points == 3:
        ranks = np.outer([1, 5, 9], [last / 10] * 2) + np.array([-last, last]) / 25
    else:
        ranks = np.array([[tail, tail + 2 + tail // 2], [last - tail - 2 - tail // 2, last - tail]])
    ends = variable.roundest(*ordered[np.clip(np.rint(ranks).astype(int), tail, last - tail)].T)
    if points == 3:
        return np.unique(ends)
    if ends[0] >= ends[1]:  # nearly every row has one value
        ends[1] = variable.roundest(*np.outer([0.8, 1.0], ordered[-FEWEST:].mean() - ends[:1]) + ends[0])[0]
    grid = np.linspace(ends[0], ends[1], points)
    slack = (grid[1] - grid[0]) / 4 * np.r_[0, np.ones(points - 2), 0]
    grid = np.where(slack > 0, variable.roundest(grid - slack, grid + slack), grid)
    return np.unique(np.rint(grid) if not np.any(ordered[:: 1 + last // 5000] % 1) else grid)


def _in_own_type(values: Any, column: pd.Series) -> pd.Series:
    if zone := getattr(column.dtype, "tz", None):
        values = values.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return pd.Series(pd.to_timedelta(values, unit="D") if column.dtype.kind == "m" else values)
