"""The response and its weights."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from ..errors import FitqError, listing, plural
from ..families import Family
from ..families.base import fractional
from ..spec import Observations
from .columns import Column, numbers
from .evaluation import Columns
from .levels import match_levels


class ResponseEncoder:
    def __init__(self, expression: str, family: Family) -> None:
        self.expression, self.family, self.state = expression, family, dict[str, Any]()
        self.levels: pd.Index | None = None
        self.is_numeric = False

    def encode(self, columns: Columns) -> tuple[Array, Array | None, str | None]:
        """The response (successes, if there are trials), any trials, and the level that counts as the event."""
        name, is_binomial = columns.names.restore(self.expression, quote=False), self.family.trials
        if self.expression.startswith("cbind("):
            pair = columns.evaluate(self.expression, self.state, cbind=lambda *both: both)
            if not is_binomial or not isinstance(pair, tuple) or len(pair) != 2:
                raise FitqError(
                    "A response of two columns is written cbind(successes, failures), with a binomial family."
                )
            successes, failures = (numbers(each, repr(name), len(columns)) for each in pair)
            if bad := np.count_nonzero((successes < 0) | (failures < 0) | fractional(successes) | fractional(failures)):
                raise FitqError(
                    f"{name} needs whole numbers from zero up, but is otherwise in {plural(int(bad), 'row')}. "
                    "Its second column is the failures: trials less successes."
                )
            return successes, successes + failures, None
        values = columns.column(self.expression, self.state, as_labels=self.levels is not None)
        has_levels = isinstance(values, pd.Categorical) or (is_binomial and values.dtype == bool)
        if self.levels is None and has_levels and not self.is_numeric:
            self.levels = self._two_levels(values, name)
        if self.levels is not None:
            return self._events(self.levels, values, name), None, str(self.levels[1])
        self.is_numeric = True
        return np.array(numbers(values, repr(name), len(columns))), None, None

    def _two_levels(self, values: Column, name: str) -> pd.Index:
        levels = values.categories if isinstance(values, pd.Categorical) else pd.Index([False, True])
        if not self.family.trials:
            remedy = "use family='binomial'" if len(levels) == 2 else "convert it to numbers, or check the column"
            raise FitqError(f"The response {name!r} holds labels ({listing(levels)}), not numbers: {remedy}.")
        if len(levels) != 2:
            raise _not_two(levels, name)
        return levels

    def _events(self, levels: pd.Index, values: Column, name: str) -> Array:
        if values.dtype == levels.dtype == bool and levels[1]:
            return values.astype(float)
        codes = match_levels(levels, values, name)
        if (codes < 0).any():
            raise _not_two([*pd.unique(values[codes < 0]), *levels], name)
        return codes.astype(float)


def _not_two(levels: Any, name: str) -> FitqError:
    return FitqError(
        f"A binomial response needs two levels, but {name!r} has {len(levels)}: {listing(levels)}. "
        f"Tidy them, or name the event, as in I({name} == {str(levels[-1])!r})."
    )


def observe(
    y: Array, name: str, family: Family, weights: PerRow = 1.0, frequencies: PerRow = 1.0, trials: Array | None = None
) -> tuple[Observations, list[str]]:
    """Check a response against its family, and settle what its weights mean. Also gives notes for the user.

    With `trials`, y is the successes. Where the family allows it, weights say that a row is an average of that many
    observations. Otherwise, and for 0/1 rows and whole counts, they multiply the row's log-likelihood, as in R.
    """
    notes, counts = [], frequencies
    # Repeating a row is the same as more trials only if nothing else varies from row to row.
    always = family.measure != "counts" or (family.trials and len(family.parameters) > 1)
    is_average = family.averages and trials is None and (always or bool(np.ndim(weights) and np.any(y % 1)))
    if np.ndim(weights) and not is_average:
        notes.append("The weights multiply each row's log-likelihood, as if the row were repeated.")
        counts, weights = frequencies * weights, 1.0
    if trials is not None:
        y, weights = y / trials, trials
    family.check(y, weights, name)
    if family.measure == "counts":  # undo any rounding in a saved file
        y = np.rint(y * weights) / weights if np.ndim(weights) else np.rint(y)
    return Observations(y, name, weights, counts, frequencies=None if counts is frequencies else frequencies), notes
