"""The response of a model from another library."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...errors import FitqError, listing
from ...families import Family
from ...formula import observe
from ...spec import Observations
from .columns import evaluated
from .encoders import numeric

_LEVEL = re.compile(r"(.+?)\[(?:T\.)?(.*)\]")
_WRAPPED = re.compile(r"""C\((\w+)(?:,.*)?\)|Q\(['"](.+)['"]\)""")


@dataclass(frozen=True)
class Response:
    """One expression, or two for successes and failures. A response of labels has `levels`, with the event first."""

    expressions: tuple[str, ...]
    levels: tuple[str, ...] = ()

    @classmethod
    def named(cls, names: Sequence[str]) -> "Response":
        """From the names of the response's columns, which for labels are like `y[no]` and `y[yes]`."""
        matches = [match for name in names if (match := _LEVEL.fullmatch(name))]
        if len(matches) == 2 and matches[0][1] == matches[1][1]:
            return cls((_unwrapped(matches[0][1]),), tuple(match[2] for match in matches))
        return cls(tuple(map(_unwrapped, names)))

    @property
    def name(self) -> str:
        return self.expressions[0] if len(self.expressions) == 1 else f"cbind({', '.join(self.expressions)})"

    def __call__(self, table: pd.DataFrame) -> Array:
        """A column for each expression, with NaN where it is missing."""
        return np.column_stack([self._values(table, expression) for expression in self.expressions])

    def _values(self, table: pd.DataFrame, expression: str) -> Array:
        column = evaluated(table, expression)
        if not self.levels:
            return numeric(column, expression)
        codes, found = pd.factorize(column)
        labels = [_label(each, self.levels) for each in found]
        if strange := [each for each in labels if each not in self.levels]:
            raise FitqError(
                f"{expression!r} has the values {listing(strange)}, but the model knows only {listing(self.levels)}. "
                "Recode them, or set them to NaN to leave those rows out."
            )
        return np.array([*(each == self.levels[0] for each in labels), np.nan])[codes]

    def observe(
        self, values: Array, family: Family, weights: PerRow, frequencies: PerRow, strict: bool
    ) -> tuple[Observations, list[str]]:
        """Unless `strict`, fractions pass as counts and as proportions without trials, as for a quasi-likelihood."""
        y, trials = np.array(values[:, 0]), values.sum(1) if len(self.expressions) == 2 else None
        try:
            observed, notes = observe(y, self.name, family, weights, frequencies, trials)
        except FitqError:
            y, weights = (y, weights) if trials is None else (y / trials, weights * trials)
            if strict or family.measure != "counts" or y.min() < 0 or (family.trials and y.max() > 1):
                raise
            observed, notes = Observations(y, self.name, weights, frequencies), []
            if not family.averages:
                observed = Observations(y, self.name, 1.0, frequencies * weights, frequencies=frequencies)
        if self.levels and family.trials:
            return replace(observed, event=self.levels[0]), [*notes, f"The event is {self.name} = {self.levels[0]!r}."]
        return observed, notes


def _unwrapped(name: str) -> str:
    match = _WRAPPED.fullmatch(name)
    return match[1] or match[2] if match else name


def _label(value: object, levels: Sequence[str]) -> str:
    """A level as text. A column of 0 and 1 becomes floats once it has a gap, and may stand for False and True."""
    if str(value) in levels or not isinstance(value, int | float | np.number):
        return str(value)
    spellings = [f"{value:g}", str(float(value)), *([str(bool(value))] if value in (0, 1) else [])]
    return next((each for each in spellings if each in levels), str(value))
