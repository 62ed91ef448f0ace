"""The measures of `performance`, on the held-out predictions of all the folds together."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...engine import one_thread
from ...families import Distribution
from ...latent.layout import Z95
from ...model import Model
from ..performance.judging import Judge
from ..performance.sample import Sample
from ..shared import scores
from ..shared.comparing.refits import is_intercept_only
from ..shared.comparing.scores import or_reason
from ..shared.contenders import contenders_of
from ..shared.rates import Rates
from ..shared.segments import Segments
from .totals import Totals

_MEASURES = "observed_expected", "in_the_large", "slope", "auc", "brier", "gini"
_ENDS = "", "_lower", "_upper"
_COLUMNS = [name + end for name in _MEASURES for end in _ENDS]
_OF_ORDER = "slope", "auc", "gini"  # in which predictions that differ only by fold look worse than none
_LEAST_RANKED = 20  # observations in a fold


@dataclass(frozen=True, eq=False)
class _Pooled(Distribution):
    """Each fold's own means. Its constants are the full fit's, which only weight the calibration line."""

    predicted: PerRow = None

    @property
    def mean(self) -> Array:
        return self.predicted


def pooled_measures(totals: Totals) -> pd.DataFrame:
    """A row for each model of the response as it is compared, with each measure and its 95% interval."""
    names = [name for name in totals.scores if _is_untransformed(name, totals)]
    if not (models := {name: _predicted(name, totals) for name in names}):
        return pd.DataFrame()
    units = totals.units
    unit = units.name if units.clusters is not None and units.count > 1 else None
    clusters = pd.Series(units.clusters) if unit else None
    with one_thread(), np.errstate(all="ignore"):
        folds, each = _as_segments(totals), contenders_of(models).rates.values()
        rows = [_row(Judge(rates, None, None, unit, clusters, 0), folds) for rates in each]
    if not (columns := [name for name in _COLUMNS if any(name in row for row in rows)]):
        return pd.DataFrame()
    frame = pd.DataFrame(rows, list(models), columns, float)
    flat = [name for name, model in models.items() if is_intercept_only(model)]
    frame.loc[flat, frame.columns.str.startswith(_OF_ORDER)] = np.nan
    if units.count <= 1:
        frame.loc[:, frame.columns.str.endswith(("_lower", "_upper"))] = np.nan
    return frame


def _is_untransformed(name: str, totals: Totals) -> bool:
    """A count and its rate are read alike, but the measures of y and of log(y) do not compare."""
    return totals.lineup.scales[name].same or totals.lineup.models[name].family.measure == "counts"


def _as_segments(totals: Totals) -> Segments | None:
    """The folds, if they are random ones that are large enough to rank within."""
    codes, numbers = totals.folds.fold[totals.entries], pd.RangeIndex(len(totals.results))
    heads = np.bincount(codes, totals.repeats)
    is_fit = totals.folds.units is None and heads.min() >= _LEAST_RANKED
    return Segments("fold", codes, numbers, numbers, heads, 0) if is_fit else None


def _row(judge: Judge, folds: Segments | None) -> dict[str, float]:
    if isinstance(found := or_reason(lambda: judge.found[0].row), str):
        return {}
    return found | _within_folds(judge.rates, folds) if folds and np.isfinite(found["gini"]) else found


def _within_folds(rates: Rates, folds: Segments) -> dict[str, float]:
    """Ranks across folds turn ties into losses, as a fold's fit leans away from its own rows. So they are averaged."""
    samples = Sample.of(rates, None, folds).split([[each] for each in folds.keys])
    is_yes_or_no = rates.model.family.trials
    found = [(scores.auc if is_yes_or_no else scores.gini)(sample.ranked()) for sample in samples]
    mean, error = np.mean([each.value for each in found]), np.linalg.norm([each.se for each in found]) / len(found)
    if not np.isfinite(error):
        return {}
    ends = np.minimum(mean + Z95 * error * np.array([0, -1, 1]), 1)
    measures = {"auc": ends, "gini": 2 * ends - 1} if is_yes_or_no else {"gini": ends}
    return {name + end: value for name, own in measures.items() for end, value in zip(_ENDS, own, strict=True)}


def _predicted(name: str, totals: Totals) -> Model:
    """The model with its held-out predictions in place of its fitted ones."""
    model, each_fold = totals.lineup.models[name], [each.values[name] for each in totals.results.values()]
    spec = replace(totals.folds.spread(model.spec).take(totals.entries), fitted_to_rows=False)
    values = {key: np.concatenate([own[key] for own in each_fold]) for key in each_fold[0]}
    values = {**model.distribution.values, **values}
    distribution = _Pooled(model.family, values, spec.observed.weights, totals.scores[name].mean)
    return replace(model, spec=spec, estimate=None, distribution=distribution)
