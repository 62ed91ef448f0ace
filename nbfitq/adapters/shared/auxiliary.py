"""Offsets, weights and groupings. Other libraries keep only their values, so new data need to know their column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...errors import FitqError, listing
from ...spec import Rows
from .columns import evaluated, plain, same

# Offsets and weights are usually one of these functions of a column.
_FORMS: dict[str, Callable[[Array], Array]] = {
    "itself": np.asarray,
    "log": np.log,
    "reciprocal": lambda x: 1 / x,
    "inverse square": lambda x: x**-2.0,
}
_KEYWORDS = {name: name for name in ("offset", "exposure", "weights", "freq_weights")} | {"grouping": "groups"}
_FEW = 50


@dataclass(frozen=True, eq=False)
class Auxiliary:
    """`sources` are the columns that give the fitted `values`, each with its form. A `named` one is the user's word."""

    what: str
    values: PerRow
    sources: Mapping[str, str] = field(default_factory=dict)
    named: bool = False

    @classmethod
    def traced(cls, what: str, values: PerRow, rows: Rows, hint: str | None = None) -> "Auxiliary":
        """With every column that gives these values, or only the `hint` if that is one of them."""
        sources = _sources(values, rows) if np.ndim(values) else {}
        return cls(what, values, {hint: sources[hint]} if hint in sources else sources)

    @classmethod
    def covariate(cls, name: str, values: Array, rows: Rows) -> "Auxiliary":
        """A column of a design. A constant one is an intercept, whatever else is constant in the data."""
        what = f"covariate {name!r}"
        return cls.traced(what, values, rows) if np.ptp(values) else cls(what, values)

    def read_from(self, expression: str, rows: Rows) -> "Auxiliary":
        """With the source that the user names, once it is seen to give the fitted values."""
        values = np.broadcast_to(self.values, len(rows))
        form = _form_of(plain(evaluated(rows.table, expression))[rows.positions], values)
        if form is None:
            raise FitqError(
                f"{expression!r} does not give the {self.what} that this model was fitted with. Name the column that "
                "it came from, or an expression such as 'log(days / 365)'."
            )
        return Auxiliary(self.what, self.values, {expression: form}, named=True)

    def on(self, table: pd.DataFrame) -> PerRow:
        """The values for another table, which are missing where their column is."""
        columns = {str(label) for label in table.columns}
        present = [name for name in self.sources if self.named or name in columns]
        if not present:
            return self._without_column(len(table))
        first, *others = (_formed(plain(evaluated(table, name)), self.sources[name]) for name in present)
        if len(present) < len(self.sources) or not all(same(first, other) for other in others):
            raise FitqError(
                f"The {self.what} could be any of {listing(self.sources)}, which agree in the fitted rows but not in "
                f"the new data. {self._remedy}"
            )
        return first

    @property
    def column(self) -> str | None:
        """The name of a column that simply holds these values."""
        return next((name for name, form in self.sources.items() if form == "itself"), None)

    @property
    def notes(self) -> tuple[str, ...]:
        """Which column was taken for it, unless the user said."""
        if self.named or not self.sources:
            return ()
        if len(self.sources) > 1:
            return (f"The {self.what} could be any of {listing(self.sources)}, so new data need them all, and alike.",)
        return (f"New data take the {self.what} from {listing(self.sources)}, which matches in the fitted rows.",)

    @property
    def _remedy(self) -> str:
        if self.what not in _KEYWORDS:
            return "Make it exactly one column of the data, and fit again."
        return f"Name its column, or an expression for it, in nbfitq.as_model(result, {_KEYWORDS[self.what]}=...)."

    def _without_column(self, rows: int) -> PerRow:
        if not np.ndim(self.values):
            return self.values
        if (self.values == self.values[0]).all():
            return np.full(rows, self.values[0])
        if self.sources:
            columns = " or ".join(map(repr, self.sources))
            raise FitqError(f"The new data need the column {columns}, for the {self.what}. {self._remedy}")
        raise FitqError(
            f"The {self.what} is not a column of the data that the model was fitted to, so new data have none. "
            f"{self._remedy}"
        )


def _sources(values: Array, rows: Rows) -> dict[str, str]:
    few, labels = rows.take(slice(_FEW)).frame(), rows.table.columns
    likely = (each for each in labels[~labels.duplicated(keep=False)] if _form_of(plain(few[each]), values[:_FEW]))
    return {str(label): form for label in likely if (form := _form_of(plain(rows.column(label)), values))}


def _form_of(column: Array, values: Array) -> str | None:
    """The function of the column that gives the values."""
    are_numbers = values.dtype.kind == "f" and column.dtype.kind in "fiub"
    for form in _FORMS if are_numbers else ["itself"]:
        if same(_formed(column[:_FEW], form), values[:_FEW]) and same(_formed(column, form), values):
            return form
    return None


def _formed(column: Array, form: str) -> Array:
    with np.errstate(all="ignore"):
        return _FORMS[form](column.astype(float)) if form != "itself" and column.dtype.kind in "fiub" else column
