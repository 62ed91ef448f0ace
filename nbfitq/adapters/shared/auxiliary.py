"""Values that another library was given beside the data, traced to the column that they came from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...errors import FitqError, listing, unknown
from ...spec import Rows

# Offsets and weights are usually one of these functions of a column.
_FORMS: tuple[Callable[[Array], Array], ...] = (np.asarray, np.log, lambda x: 1 / x, lambda x: x**-2.0)


@dataclass(frozen=True, eq=False)
class Auxiliary:
    """An offset, weight or grouping. Other libraries keep only its values, so for new data we look for its column."""

    what: str
    values: PerRow
    rows: Rows
    label: str | None = None  # its column, where the user named it

    def on(self, table: pd.DataFrame) -> PerRow:
        """The values for another table, which are missing where its column is."""
        if self.label is not None:
            return plain(column_of(table, self.label))
        if not np.ndim(self.values):
            return self.values
        found = {label: _form(table[label], form) for label, form in self._sources if label in table.columns}
        if not found:
            return self._without_column(len(table))
        first, *others = found.values()
        if not all(same(first, other) for other in others):
            raise FitqError(
                f"The {self.what} could be any of {listing(found)}, which agree in the fitted rows but not in the new "
                "data. Keep only the right one in the new data."
            )
        return first

    @property
    def labels(self) -> list[Any]:
        """The columns that it may have come from."""
        return [label for label, _ in self._sources] if np.ndim(self.values) else []

    @property
    def column(self) -> str | None:
        """The name of a column that simply holds these values, if they vary."""
        varies = (self.values != self.values[0]).any()
        return next((str(label) for label, form in self._sources if not form), None) if varies else None

    def _without_column(self, rows: int) -> Array:
        if (self.values == self.values[0]).all():
            return np.full(rows, self.values[0])
        if self._sources:
            raise FitqError(f"The new data need the column {listing(self.labels[:1])}, for the {self.what}.")
        raise FitqError(
            f"The {self.what} is not a column of the data that the model was fitted to, so new data have none. "
            "Make it a column of both, and fit again."
        )

    @cached_property
    def _sources(self) -> list[tuple[Any, int]]:
        few, table = self.rows.take(slice(50)), self.rows.table
        forms = range(len(_FORMS) if self.values.dtype.kind == "f" else 1)
        found = {
            label: form
            for label in table.columns[~table.columns.duplicated(keep=False)]
            for form in reversed(forms)
            if same(_form(few.column(label), form), self.values[:50])
            and same(_form(self.rows.column(label), form), self.values)
        }
        return list(found.items())


def _form(column: pd.Series, form: int) -> Array:
    values = plain(column)
    with np.errstate(all="ignore"):
        return _FORMS[form](values.astype(float)) if form and values.dtype.kind in "fiub" else values


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    labels = {str(label): label for label in table.columns}
    if name not in labels:
        raise unknown("column in the new data called", name, labels)
    return table[labels[name]]


def plain(column: pd.Series) -> Array:
    """A column of any dtype as a NumPy array, with NaN or None where it is missing."""
    if isinstance(column.dtype, np.dtype) or not column.hasnans:
        return column.to_numpy()
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan)
    return column.astype(object).where(column.notna(), None).to_numpy()


def same(a: Array, b: Array) -> bool:
    """Whether two arrays hold the same labels or, to rounding, the same numbers."""
    if a.shape != b.shape:
        return False
    if a.dtype.kind not in "fiub" or b.dtype.kind not in "fiub":
        return bool(np.all((a.astype(object) == b.astype(object)) | (pd.isna(a) & pd.isna(b))))
    if np.array_equal(a, b):
        return True
    a, b = a.astype(float), b.astype(float)
    single = np.array_equal(b.astype(np.float32), b) and np.any(b % 1)  # computed in single precision
    tolerance = 1e-6 if single else 1e-12
    return np.allclose(a, b, tolerance, tolerance * np.abs(np.nan_to_num(b, posinf=0, neginf=0)).max(), equal_nan=True)
