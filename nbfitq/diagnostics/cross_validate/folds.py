"""Dividing rows into folds. No scheme depends on the order of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display.formats import number
from ...errors import FitqError, plural
from ...formula.names import aligned
from ...latent import Field
from ...limits import enforce
from ...model import Model
from ...spec import Rows, Spec
from ..shared.arguments import checked_seed
from ..shared.comparing.measures import repeats_of
from ..shared.comparing.pairing import fingerprints, made_from
from ..shared.comparing.refits import mean_predictors
from ..shared.grouping import as_numbers, by_level, by_value

_MANY, _FEW = 10, 5  # default numbers of folds: for rows and groups, and for blocks and periods
_MOST_NAMED = 3  # groups in a fold's label


@dataclass(frozen=True, eq=False)
class Folds:
    """The fold of each entry. An entry is a row, or those of a counted row's repeats that fell in one fold."""

    fold: Array  # from 0; negative for rows that only ever train
    labels: Sequence[Any]
    scheme: str  # such as "10 random folds"
    units: Array | None = None  # entries with one code may be dependent; None if every observation stands alone
    unit: str = "observation"
    ahead: int = 0  # if not zero, train only on the folds that are at least so much earlier
    rows: Array | None = None  # each entry's row, where counted rows were split
    share: Array | None = None  # of that row's repeats
    block_size: float | None = None

    def split(self, number: int) -> tuple[Array, Array]:
        """The entries to train on, and those to hold out."""
        train = self.fold <= number - self.ahead if self.ahead else self.fold != number
        return np.flatnonzero(train), self.held_out(number)

    def held_out(self, number: int) -> Array:
        return np.flatnonzero(self.fold == number)

    def spread(self, spec: Spec) -> Spec:
        """The spec with a row for each entry."""
        if self.rows is None:
            return spec
        spec = spec.take(self.rows)
        old = spec.observed
        frequencies = None if old.frequencies is None else np.rint(old.frequencies * self.share)
        counts = np.rint(old.counts * self.share) if frequencies is None else old.counts * self.share
        return replace(spec, observed=replace(old, counts=counts, frequencies=frequencies))


def make_folds(
    models: Sequence[Model],
    folds: Any,
    schemes: Mapping[str, Any],
    block_size: float | None,
    seed: int,
    ahead: Any = None,
) -> Folds:
    """`schemes` has the values of `group`, `blocks` and `time` that were given."""
    counted = folds is None or (isinstance(folds, Integral) and not isinstance(folds, bool))
    if len(schemes) + (not counted) > 1:
        raise FitqError("Choose one way to make folds: group=, blocks=, time=, or folds= with each row's fold.")
    if block_size is not None and "blocks" not in schemes:
        raise FitqError("block_size goes with blocks=, which names the two coordinates.")
    if ahead is not None and "time" not in schemes:
        raise FitqError("ahead goes with time=, which names the column of times.")
    rng = np.random.default_rng(checked_seed(seed))
    if not counted:
        return _given(_column(models, folds, "folds"))
    if "group" in schemes:
        return _of_groups(_column(models, schemes["group"], "group"), folds, rng)
    if "blocks" in schemes:
        return _of_blocks(_points(models, schemes["blocks"]), folds, block_size, rng)
    if "time" in schemes:
        times = _in_order(_column(models, schemes["time"], "time"))
        return _forward(times, folds, repeats_of(models[0])) if ahead is None else _forecasts(times, folds, ahead)
    return _random(models, folds, rng)


def _random(models: Sequence[Model], asked: int | None, rng: np.random.Generator) -> Folds:
    observed, repeats = models[0].observed, repeats_of(models[0])
    offsets = [each.offset for model in models for each in mean_predictors(model) if np.ndim(each.offset)]
    columns = {name: model.variable(name) for model in models for name in made_from(model)}
    marks = fingerprints(
        [columns[name] for name in sorted(columns)],
        observed.importance,
        reduce(np.maximum, offsets or [0 * observed.y]),
    )
    order = np.lexsort([marks, observed.y])  # rows that tie on all of these are interchangeable
    whole = np.all(repeats == 1) or np.any(repeats % 1)
    count = _count(asked, _MANY, len(order) if whole else int(repeats.sum()), "observation")
    labels, scheme = range(1, count + 1), f"{count} random folds"
    if whole:
        fold = np.empty(len(order), dtype=int)
        fold[order] = rng.permutation(len(order)) % count
        return Folds(fold, labels, scheme)
    # Holding out all the repeats of a row at once would hide a whole cell of a table of counts from the fit.
    dealt = _dealt(repeats[order].astype(np.int64), count, rng)
    places, fold = np.nonzero(dealt)
    return Folds(fold, labels, scheme, rows=order[places], share=dealt[places, fold] / repeats[order[places]])


def _dealt(repeats: Array, count: int, rng: np.random.Generator) -> Array:
    enforce("numbers in the design", len(repeats) * count, "Use fewer folds.")
    return rng.multinomial(repeats, np.full(count, 1 / count))


def _of_units(codes: Array, asked: int | None, usual: int, unit: str, rng: np.random.Generator) -> Folds:
    sizes = np.bincount(codes)
    count, shuffled = _count(asked, usual, len(sizes), unit), rng.permutation(len(sizes))
    fold = np.empty(len(sizes), dtype=int)
    fold[shuffled] = np.arange(len(sizes)) % count
    return Folds(fold[codes], range(1, count + 1), f"{count} folds of {plural(len(sizes), unit)}", codes, unit)


def _of_groups(values: pd.Series, asked: int | None, rng: np.random.Generator) -> Folds:
    """Each fold is labelled by its groups, if they are few enough to read."""
    groups, levels = by_level(values)
    folds = _of_units(groups.codes, asked, _MANY, f"{values.name} group", rng)
    if groups.size == len(folds.labels):
        return replace(folds, fold=groups.codes, labels=list(levels))
    if groups.size > _MOST_NAMED * len(folds.labels):
        return folds
    fold_of = np.empty(groups.size, dtype=int)
    fold_of[groups.codes] = folds.fold
    return replace(folds, labels=[", ".join(map(str, levels[fold_of == each])) for each in range(len(folds.labels))])


def _of_blocks(points: Array, asked: int | None, size: float | None, rng: np.random.Generator) -> Folds:
    """Squares of a grid; by default the largest of which about four to a fold hold data."""
    spans = np.ptp(points, axis=0)
    if size is not None and not (isinstance(size, int | float | np.number) and spans.max() * 1e-9 < size < np.inf):
        raise FitqError(f"block_size is the side of a block, in the units of the coordinates, not {size!r}.")
    sides = [size] if size else (spans.max() or 1.0) * (1 + 1e-9) / np.unique(np.round(1.25 ** np.arange(3, 32)))
    for side in sides:
        cells = ((points - points.min(axis=0)) // side).astype(np.int64)
        codes, found = pd.factorize(cells[:, 0] * (cells[:, 1].max() + 1) + cells[:, 1], sort=True)
        if len(found) >= 4 * (asked or _FEW):
            break
    folds = _of_units(codes, asked, _FEW, "spatial block", rng)
    return replace(folds, scheme=f"{folds.scheme}, each {number(side)} across", block_size=float(side))


def _in_order(times: pd.Series) -> pd.Series:
    ordered = isinstance(times.dtype, pd.CategoricalDtype) and times.cat.ordered
    if not ordered and as_numbers(times) is None:
        raise FitqError(f"The times in {times.name!r} have no order. Give numbers, dates or an ordered categorical.")
    return times


def _forecasts(times: pd.Series, asked: int | None, ahead: Any) -> Folds:
    """Each of the last times is a fold, so that all are forecast from equally far."""
    if not isinstance(ahead, Integral) or isinstance(ahead, bool) or int(ahead) < 1:
        raise FitqError(f"ahead is how many times ahead to forecast, a whole number from 1 up, not {ahead!r}.")
    steps, levels = by_level(times)
    if (available := steps.size - int(ahead)) < 1:
        raise FitqError(f"{times.name!r} has {plural(steps.size, 'time')}, too few to forecast {ahead} ahead.")
    count = _count(asked, _FEW, available, "later time", least=1)
    scheme = f"{plural(count, 'time')} of {times.name}, each forecast {plural(int(ahead), 'step')} ahead"
    labels = list(map(_time_label, levels[-count:]))
    return Folds(steps.codes + count - steps.size, labels, scheme, steps.codes, "period", ahead=int(ahead))


def _time_label(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00")


def _forward(times: pd.Series, asked: int | None, repeats: Array) -> Folds:
    steps, levels = by_level(times)
    count = _count(asked, _FEW, steps.size - 1, "later time", least=1)
    period = steps.codes if count + 1 == steps.size else by_value(steps.codes.astype(float), count + 1, repeats).codes
    spans = pd.Series(steps.codes).groupby(period).agg(["min", "max"]).to_numpy()[1:]
    if not len(spans):
        raise FitqError(f"Most rows are at the last {times.name}, which leaves no periods. Ask for more folds.")
    labels = [" to ".join(dict.fromkeys(_time_label(levels[end]) for end in span)) for span in spans]
    scheme = f"{plural(len(labels), 'period')} of {times.name}, each predicted from those before it"
    return Folds(period - 1, labels, scheme, period, "period", ahead=1)


def _given(values: pd.Series) -> Folds:
    groups, levels = by_level(values)
    _count(groups.size, groups.size, groups.size, "given fold")
    return Folds(groups.codes, list(levels), f"{groups.size} given folds", groups.codes, "fold")


def _count(asked: int | None, usual: int, available: int, unit: str, least: int = 2) -> int:
    count = max(min(usual, available), least) if asked is None else int(asked)
    if count < least:
        raise FitqError(f"Cross-validation needs at least {plural(least, 'fold')}, not {count}.")
    enforce("folds", count, "Use fewer.")
    if count > available:
        raise FitqError(f"{plural(count, 'fold')} cannot be made from {plural(available, unit)}. Use fewer folds.")
    return count


def _points(models: Sequence[Model], blocks: Any) -> Array:
    if blocks is True:
        fields = (term for model in models for term in model.latent_terms if isinstance(term, Field))
        if field := next(fields, None):
            return field.points
    if not isinstance(blocks, list | tuple) or len(blocks) != 2:
        raise FitqError("blocks names the two coordinates, as in blocks=('X', 'Y'). True takes those of a field.")
    axes = [as_numbers(_column(models, name, "blocks")) for name in blocks]
    if any(axis is None or not np.isfinite(axis).all() for axis in axes):
        raise FitqError("The coordinates for blocks must be finite numbers. Convert those columns.")
    return np.column_stack(axes)  # type: ignore[arg-type]


def _column(models: Sequence[Model], source: Any, keyword: str) -> pd.Series:
    """A column by name, from whichever table has it, or values for each row of the first table or each row used."""
    if isinstance(source, str):
        values = next((m for m in models if source in m.rows.table.columns), models[0]).variable(source)
    elif np.ndim(source) == 1:
        rows = models[0].rows
        rows = Rows.all_of(pd.DataFrame(index=rows.index)) if len(source) == len(rows) < len(rows.table) else rows
        values = aligned(source, rows.table, keyword).iloc[rows.positions].rename(keyword)
    else:
        whole = "a whole number, " if keyword == "folds" else ""
        raise FitqError(
            f"{keyword}= takes {whole}a column's name or one value a row, not a {type(source).__name__}. "
            f"To give a model that name, pass the models in a dict."
        )
    if missing := values.isna().sum():
        raise FitqError(f"{values.name!r} is missing in {plural(missing, 'row')}. Fill it in, or leave those rows out.")
    return values
