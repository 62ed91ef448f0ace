"""The rows of a lazy table that a model uses. Only aggregates of them are ever collected."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ...errors import FitqError, unknown
from ...frames import as_frame
from .column import LazyColumn, needs_rows

MOST_SUMS = 2_000_000  # rows of aggregates that may come back
Wanted = Mapping[str, tuple[str, LazyColumn]]  # by name: "sum", "min" or "max", and of what


@dataclass(frozen=True, eq=False)
class LazyRows:
    source: Any  # the user's own object, by which two models are seen to be of one table. A pickle has none
    usable: LazyColumn | None = None
    used: int = 0
    dropped: int = 0

    table = positions = index = property(needs_rows)
    take = frame = needs_rows

    def __len__(self) -> int:
        return self.used

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": None}

    @property
    def _frame(self) -> nw.LazyFrame[Any]:
        if self.source is None:
            raise FitqError("A pickle does not hold a lazy table. Pass the table to from_predictions again.")
        return nw.from_native(self.source)

    def dtype(self, name: str) -> Any:
        schema = self._frame.collect_schema()
        if name not in schema:
            raise unknown("column", name, schema, "A lazy table takes only names: compute any expression in it first.")
        return schema[name]

    def labels(self, name: str) -> LazyColumn:
        """A column as it is, to group by. It may be written as a factor, `C(name)`."""
        factor = re.fullmatch(r"(?:C|factor)\(`?(.*?)`?\)", name)
        self.dtype(name := factor[1] if factor else name)
        return LazyColumn(nw.col(name))

    def numbers(self, name: str) -> LazyColumn:
        """A column as floats. Dates are days since 1970."""
        dtype, column = self.dtype(name), nw.col(name)
        if dtype in (nw.Date, nw.Datetime):
            return _days(column, has_time=dtype != nw.Date)
        if not dtype.is_numeric() and dtype != nw.Boolean:
            raise FitqError(f"{name!r} holds {dtype}, not numbers. Convert it in the table first.")
        return LazyColumn(column.cast(nw.Float64))

    def where(self, condition: LazyColumn) -> "LazyRows":
        """Those of these rows that meet a condition, not yet counted."""
        return replace(self, usable=condition if self.usable is None else self.usable & condition)

    def counted(self, used: float) -> "LazyRows":
        return replace(self, used=int(used), dropped=self.dropped + self.used - int(used))

    def aggregate(self, wanted: Wanted, keys: Sequence[LazyColumn] = ()) -> pd.DataFrame:
        """In one query: a row for each combination of the keys, which are its first columns, named "key0" and on."""
        names = {id(column): f"value{number}" for number, (_, column) in enumerate(wanted.values())}
        values = {names[id(column)]: column.number for _, column in wanted.values()}
        groups = {f"key{number}": key.expression for number, key in enumerate(keys)}
        sources = {name: (how, names[id(column)]) for name, (how, column) in wanted.items()}
        totals = {f"{how}_{value}": getattr(nw.col(value), how)() for how, value in sources.values()}
        frame = self._frame if self.usable is None else self._frame.filter(self.usable.expression)
        frame = frame.select(**groups, **values)
        query = frame.group_by(*groups).agg(**totals).head(MOST_SUMS + 1) if keys else frame.select(**totals)
        found = query.collect()
        if len(found) > MOST_SUMS:
            raise FitqError(
                f"That would bring back over {MOST_SUMS:,} sums, which is as good as collecting the table. "
                "Group by a column with fewer values, or collect a sample."
            )
        table = as_frame(found.to_native())
        columns = {name: table[f"{how}_{value}"] for name, (how, value) in sources.items()}
        return table[list(groups)].assign(**columns)

    def totals(self, wanted: Wanted) -> dict[str, float]:
        """Over all the rows, in one query."""
        return self.aggregate(wanted).astype(float).iloc[0].to_dict()


def _days(column: nw.Expr, has_time: bool) -> LazyColumn:
    """From the calendar, since not every engine gives timestamps."""

    def field(name: str) -> Any:
        return LazyColumn(getattr(column.dt, name)().cast(nw.Float64))

    past = field("year") - 1
    leap_days = np.floor(past / 4) - np.floor(past / 100) + np.floor(past / 400)
    days = 365 * past + leap_days + field("ordinal_day") - date(1970, 1, 1).toordinal()
    return days + (3600 * field("hour") + 60 * field("minute") + field("second")) / 86_400 if has_time else days
