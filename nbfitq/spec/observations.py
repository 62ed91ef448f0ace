"""What was observed, and where in the user's table."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, take, total

_UNPICKLED = "This model was pickled, which keeps only the columns that it uses. Fit it again to use the others."


@dataclass(frozen=True, eq=False)
class Observations:
    """The response. For the binomial family `y` is a proportion and `weights` are its trials.

    `weights` divide a row's variance. `counts` multiply its log-likelihood, as if it were repeated. Both are positive.
    """

    y: Array
    name: str = "y"
    weights: PerRow = 1.0
    counts: PerRow = 1.0
    event: str | None = None  # the level that counts as 1, for a response given as text or booleans
    frequencies: PerRow = None  # what each row adds to the number of observations, where that is not `counts`

    @cached_property
    def nobs(self) -> float:
        number = total(1.0, self.counts if self.frequencies is None else self.frequencies, len(self.y))
        return round(number) if abs(number - round(number)) < 1e-9 * number else number

    @property
    def importance(self) -> Array:
        """Each row's weight in an average of responses or residuals."""
        return np.broadcast_to(self.weights * self.counts, self.y.shape)

    def total(self, values: PerRow) -> float:
        """The sum of a per-row value over the observations."""
        return total(values, self.counts, len(self.y))

    def take(self, rows: Array | slice) -> "Observations":
        per_row: dict[str, Any] = {
            name: take(getattr(self, name), rows) for name in ("weights", "counts", "frequencies")
        }
        return replace(self, y=self.y[rows], **per_row)


@dataclass(frozen=True, eq=False)
class Rows:
    """A snapshot of the user's whole table, and the positions in it of the rows that a model uses.

    A pickle holds only the columns that `pickling` has named, since the rest may identify people.
    """

    table: pd.DataFrame
    positions: Array
    caveat: str = ""  # why the table may lack a column that the user expects
    pickled: set[Any] = field(default_factory=set)  # shared with the rows taken from these

    @classmethod
    def all_of(cls, table: pd.DataFrame) -> "Rows":
        return cls(table, np.arange(len(table)))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def dropped(self) -> int:
        return len(self.table) - len(self)

    @cached_property
    def _whole(self) -> bool:
        return not self.dropped and bool(np.all(self.positions[1:] > self.positions[:-1]))

    @property
    def index(self) -> pd.Index:
        return self.table.index if self._whole else self.table.index[self.positions]

    def column(self, name: Any) -> pd.Series:
        """One of the table's columns, on these rows."""
        return self.table[name] if self._whole else self.table[name].iloc[self.positions]

    def frame(self) -> pd.DataFrame:
        """A copy of these rows."""
        return self.table.take(self.positions)

    def take(self, rows: Array | slice) -> "Rows":
        return replace(self, positions=self.positions[rows])

    def pickling(self, labels: Collection[Any]) -> "Rows":
        """These rows, to be pickled with those columns. So are the rows that a reader keeps of the same table."""
        self.pickled.update(labels)
        return replace(self, pickled=set(labels))

    def __getstate__(self) -> dict[str, Any]:
        kept = self.table.columns.isin(self.pickled)
        caveat = self.caveat or ("" if kept.all() else _UNPICKLED)
        return {
            "table": _compact(self.table, kept),
            "positions": self.positions,
            "caveat": caveat,
            "pickled": self.pickled,
        }

    def __deepcopy__(self, memo: Any) -> "Rows":
        return self  # which never changes, and so a copy keeps every column


def _compact(table: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Those columns, without the frame's attributes or the labels that pandas remembers from rows filtered out."""
    columns = {number: _without_unused(table.iloc[:, number].array) for number in np.flatnonzero(kept)}
    compact = pd.DataFrame(columns, _without_unused(table.index), copy=False)
    compact.columns = _without_unused(table.columns[kept])
    return compact


def _without_unused(labels: Any) -> Any:
    if isinstance(labels, pd.MultiIndex):
        levels = [_without_unused(labels.get_level_values(number)) for number in range(labels.nlevels)]
        return pd.MultiIndex.from_arrays(levels)
    if isinstance(labels, pd.Categorical | pd.CategoricalIndex):
        return labels.remove_unused_categories()
    is_arrow = getattr(labels.dtype, "storage", "") == "pyarrow"  # a slice of these shares the whole's memory
    return labels.take(np.arange(len(labels))) if is_arrow else labels
