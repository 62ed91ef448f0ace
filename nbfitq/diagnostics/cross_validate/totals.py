"""Adding up held-out scores, with standard errors of the differences between models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array, PerRow, take
from ..shared.comparing.cells import Cells
from ..shared.comparing.likelihoods import why_unranked
from ..shared.comparing.lineup import Lineup
from ..shared.comparing.ranking import HELD_OUT, Ranking, comparable, in_order, rank
from ..shared.comparing.shares import TRANSFORMED
from .folds import Folds, repeats_of
from .worker import RowScores

_ALONE = "No other model has its family, response and weighting."


@dataclass(frozen=True, eq=False)
class Measure:
    """A score, and how much each held-out entry pulls it from its expected value."""

    value: float
    influence: Array


@dataclass(frozen=True, eq=False)
class Scorer:
    """Turns scores on the held-out `entries` into measures."""

    lineup: Lineup
    folds: Folds
    entries: Array

    @cached_property
    def rows(self) -> Array:
        return self.entries if self.folds.rows is None else self.folds.rows[self.entries]

    @property
    def share(self) -> PerRow:
        return 1.0 if self.folds.share is None else self.folds.share[self.entries]

    @cached_property
    def repeats(self) -> Array:
        return repeats_of(self.lineup.base.spec)[self.rows] * self.share

    @property
    def nobs(self) -> float:
        return round(float(self.repeats.sum()), 6)

    @cached_property
    def units(self) -> float:
        """How many independent pieces were held out."""
        if self.folds.units is not None:
            return int(np.count_nonzero(np.bincount(self.folds.units[self.entries])))
        return len(self.entries) if self.folds.rows is None else self.nobs

    def measures(self, name: str, scores: RowScores) -> dict[str, Measure | str]:
        """Each measure, or the reason that there is none."""
        model, base, scale = self.lineup.models[name], self.lineup.base, self.lineup.scales[name]
        rows, observed = self.rows, base.observed.take(self.rows)
        counts = np.broadcast_to(observed.counts * self.share, rows.shape)
        found: dict[str, Measure | str] = {"loglik": model.why_not("likelihood"), "rmse": TRANSFORMED}
        with np.errstate(all="ignore"):  # a prediction that rules out what happened scores an infinity
            if scores.loglik is not None:
                loglik = counts * (scores.loglik + take(scale.jacobian(model, base), rows))
                found["loglik"] = _ratio(loglik, counts, lambda mean: (mean * counts.sum(), counts.sum()))
            deviance, null = counts * scores.deviance, counts * scores.null_deviance
            found["deviance"] = Measure(deviance.sum(), deviance)
            found["deviance_explained"] = _ratio(deviance, null, lambda left: (1 - left, -1))
            if scale.curve == "linear":
                errors = observed.y - (scores.mean - scale.shift) / take(scale.factor, rows)
                weights = counts * observed.weights
                found["rmse"] = _ratio(weights * errors**2, weights, lambda mse: (np.sqrt(mse), 0.5 / np.sqrt(mse)))
        return found

    def standard_error(self, influence: Array) -> float:
        """From the totals of the units that were held out whole, within which rows may be dependent."""
        if self.folds.units is not None:
            squares = np.bincount(self.folds.units[self.entries], influence) ** 2
        else:
            squares = influence**2 / (1.0 if self.folds.rows is None else self.repeats)
        return float(np.sqrt(squares.sum() * self.units / (self.units - 1))) if self.units > 1 else np.nan


def _ratio(above: Array, below: Array, shown: Callable[[float], tuple[float, float]]) -> Measure:
    """A function of the ratio of two totals. `shown` gives its value and slope, for the delta method."""
    ratio = above.sum() / below.sum()
    value, slope = shown(ratio)
    return Measure(float(value), slope * (above - ratio * below) / below.sum())


def fill_totals(
    cells: Cells, scorer: Scorer, measures: Mapping[str, Mapping[str, Measure | str]], groups: Sequence[Sequence[str]]
) -> Ranking:
    """Each measure, its difference from the best model, and the error of that. Gives the ranking that was used."""
    for name, own in measures.items():
        for column, measure in own.items():
            if isinstance(measure, str):
                cells.leave(name, measure, column, f"delta_{column}", f"se_{column}")
            else:
                cells.put(name, column, measure.value)
    models = scorer.lineup.models
    ranking = rank(cells, HELD_OUT, models, groups)
    for column in HELD_OUT:
        sets = comparable(cells, column, models, groups)
        for names in sets:
            if len(names) == 1 < len(sets):
                reason = why_unranked(models, names[0], sets) if column == "loglik" else _ALONE
                cells.leave(names[0], reason, f"delta_{column}", f"se_{column}")
                continue
            # Every column is measured from the same model, as far as that is of the same kind.
            best = ranking.best if ranking.best in names else in_order(cells, column, names)[0]
            for name in names:
                _fill_difference(cells, scorer, name, column, measures[name][column], measures[best][column])
    return ranking


def _fill_difference(cells: Cells, scorer: Scorer, name: str, column: str, own: Any, best: Any) -> None:
    with np.errstate(invalid="ignore"):
        gap, error = own.value - best.value, scorer.standard_error(own.influence - best.influence)
        if own is best or np.maximum(abs(gap), error) < 1e-5 * scorer.standard_error(best.influence):
            gap = error = 0.0  # the same predictions, but for where the searches stopped
    cells.put(name, f"delta_{column}", gap)
    cells.put(name, f"se_{column}", error)
    if np.isnan(error):
        reason = "A score is infinite." if scorer.units > 1 else f"One {scorer.folds.unit} gives no standard error."
        cells.leave(name, reason, f"se_{column}")
