"""Adding up the scores of some folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array, PerRow
from ..shared.comparing.lineup import Lineup
from ..shared.comparing.measures import Measure, Units, measures_of, repeats_of
from ..shared.comparing.scores import RowScores
from .folds import Folds
from .worker import FoldResult


@dataclass(frozen=True, eq=False)
class Totals:
    """The held-out entries of some folds, and what the models scored on them."""

    lineup: Lineup
    folds: Folds
    results: Mapping[int, FoldResult]  # by the fold's number

    def of(self, numbers: Sequence[int]) -> "Totals":
        return Totals(self.lineup, self.folds, {number: self.results[number] for number in numbers})

    @cached_property
    def entries(self) -> Array:
        return np.concatenate([self.folds.held_out(number) for number in self.results])

    @cached_property
    def rows(self) -> Array:
        return self.entries if self.folds.rows is None else self.folds.rows[self.entries]

    @property
    def share(self) -> PerRow:
        return 1.0 if self.folds.share is None else self.folds.share[self.entries]

    @cached_property
    def repeats(self) -> Array:
        return repeats_of(self.lineup.base)[self.rows] * self.share

    @property
    def nobs(self) -> float:
        return round(float(self.repeats.sum()), 6)

    @cached_property
    def units(self) -> Units:
        """What was held out whole."""
        clusters = None if self.folds.units is None else self.folds.units[self.entries]
        repeats = np.ones(len(self.entries)) if self.folds.rows is None else self.repeats
        return Units(self.folds.unit, repeats, clusters)

    @cached_property
    def failures(self) -> dict[str, dict[Any, str]]:
        """For each model that was refitted, why it failed in a fold, by the fold's label."""
        tried = next(iter(self.results.values())).scores
        return {name: self._failures(name) for name in self.lineup.models if name in tried}

    @cached_property
    def scores(self) -> dict[str, RowScores]:
        """Of the models that failed in none of the folds."""
        names = [name for name, failures in self.failures.items() if not failures]
        return {name: _joined([each.scores[name] for each in self.results.values()]) for name in names}

    def measures(self) -> dict[str, dict[str, Measure | str]]:
        return {name: measures_of(self.lineup, name, own, self.rows, self.share) for name, own in self.scores.items()}

    def _failures(self, name: str) -> dict[Any, str]:
        found = {self.folds.labels[number]: each.scores[name] for number, each in self.results.items()}
        return {label: reason for label, reason in found.items() if isinstance(reason, str)}


def _joined(pieces: Sequence[Any]) -> RowScores:
    return RowScores._make(_concatenated(each) for each in zip(*pieces, strict=True))


def _concatenated(pieces: Sequence[Any]) -> Array | str:
    return next((each for each in pieces if isinstance(each, str)), None) or np.concatenate(pieces)
