"""Finding a statsmodels model's rows in the user's frame, which is live and may have changed since the fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError
from ...frames import as_frame
from ...spec import Rows
from ..shared.columns import plain, same
from ..shared.encoders import Encoder

_SAMPLE = 500


def snapshot(data: Any) -> pd.DataFrame | None:
    """The frame that a formula was evaluated in, if there was one and it makes a table."""
    try:
        return as_frame(getattr(data, "frame", None))
    except FitqError:
        return None


def placements(data: Any, table: pd.DataFrame, used: Sequence[str]) -> Iterator[Array]:
    """Where the fitted rows may be: where they were, where their labels are now, or wherever `used` are complete."""
    missing, labels, size = getattr(data, "missing_row_idx", []), data.row_labels, len(data.endog)
    if len(table) - len(missing) == size and max(missing, default=0) < len(table):
        positions = np.delete(np.arange(len(table)), missing)
        if not isinstance(data.frame, pd.DataFrame) or Rows(table, positions).index.equals(labels):
            yield positions
    if table.index.is_unique and labels is not None and (found := table.index.get_indexer(labels)).min() >= 0:
        yield found
    if len(complete := np.flatnonzero(table[table.columns.intersection(used)].notna().all(axis=1))) == size:
        yield complete


def columns_agree(rows: Rows, names: Sequence[str], dense: Array) -> bool:
    """Whether every column of the design that is simply a column of the data still equals it."""
    table = rows.table
    shared = [k for k, name in enumerate(names) if name in table.columns and table[name].ndim == 1]
    return all(same(plain(rows.column(names[k])), dense[:, k]) for k in shared)


def encodes_to(rows: Rows, encoder: Encoder, expected: Array) -> bool | None:
    """Whether the rows still give those values, or None if that cannot be computed. A sample usually settles it."""
    sample = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)
    try:
        # A term such as I(x - x.mean()) comes out right only on the whole table.
        return same(encoder(rows.take(sample).frame()), expected[sample]) or same(
            encoder(rows.table)[rows.positions], expected
        )
    except FitqError:
        return None
