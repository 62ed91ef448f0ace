"""A model whose per-row values are lazy columns. Whatever asks for the rows themselves is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...arrays import PerRow, Values
from ...display.parts import KeyFigures, Part, Reading, Stat
from ...errors import FitqError, plural
from ...model import Model
from ...spec import Observations, Spec
from .column import needs_rows


@dataclass(frozen=True, eq=False)
class LazyObservations(Observations):
    rows: Any = None

    @cached_property
    def nobs(self) -> float:
        number = self.total(1.0 if self.frequencies is None else self.frequencies / self.counts)
        return round(number) if abs(number - round(number)) < 1e-9 * number else number

    @property
    def importance(self) -> PerRow:
        return self.weights * self.counts

    def total(self, values: PerRow) -> float:
        if not np.ndim(values := values * self.counts):
            return float(values * len(self.rows))
        return float(self.rows.totals({"total": ("sum", values)})["total"])


class LazySpec(Spec):
    null = take = needs_rows

    def __getstate__(self) -> dict[str, object]:
        return vars(self)


@dataclass(frozen=True, eq=False, repr=False)
class LazyModel(Model):
    exposure: PerRow = 1.0

    fitted = residuals = property(needs_rows)
    predict = variable = needs_rows

    def on(self, new_data: Any) -> Self:
        raise FitqError("The predictions are a column of a lazy table. For other rows, call from_predictions on them.")

    def deviances(self) -> PerRow:
        return self.distribution.deviance(self.observed.y)

    def where(self, rows: Any) -> Self:
        """The model on fewer of its table's rows."""
        observed = replace(self.observed, rows=rows)  # type: ignore[call-arg]
        return replace(self, spec=replace(self.spec, rows=rows, observed=observed))

    def null(self, hold: Values | None = None) -> Self:
        """One rate for every row, by maximum likelihood."""
        distribution = self.distribution.at(**hold or {})
        y, exposure = self.observed.y, self.exposure + 0 * self.observed.y
        rate = self._ratio(y, exposure, self.observed.weights)
        for _ in range(20 if np.ndim(self.exposure) and self.family.shapes else 0):
            before, rate = rate, self._ratio(y, exposure, exposure / distribution.at(mu=rate * exposure).variance)
            if abs(rate - before) <= 1e-7 * rate:
                break
        spec = replace(self.spec, formula=f"{self.observed.name} ~ 1", given=rate * exposure)
        return replace(self, spec=spec, distribution=distribution.at(mu=rate * exposure))

    def _ratio(self, above: PerRow, below: PerRow, weights: PerRow) -> float:
        weights, rows = weights * self.observed.counts, self.observed.rows  # type: ignore[attr-defined]
        found = rows.totals({"above": ("sum", weights * above), "below": ("sum", weights * below)})
        return float(found["above"] / found["below"])

    def describe(self) -> Sequence[Part]:
        what = f"{self.family.name} model of {self.observed.name} on {plural(len(self.rows), 'row')}"
        return [
            Reading(f"A {what}.", detail="The rows stay in their lazy table."),
            KeyFigures([Stat("Deviance", self.deviance, "number"), Stat("Observations", self.nobs, "count")]),
        ]
