"""Columns of a user's table, whatever their dtype."""

import numpy as np
import pandas as pd

from ...arrays import Array, close
from ...errors import unknown
from ...formula import evaluate_on
from ...spec import Rows


def evaluated(table: pd.DataFrame, expression: str) -> pd.Series:
    """The column of that name, or else the value of an expression such as `log(t)` or `days / 365`."""
    is_code = expression not in map(str, table.columns) and set(expression) & set("(/*")
    return evaluate_on(Rows.all_of(table), expression) if is_code else column_of(table, expression)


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
    if a.dtype.kind != "f" and b.dtype.kind != "f":  # large identifiers differ by less than any tolerance
        return np.array_equal(a, b)
    a, b = a.astype(float), b.astype(float)
    single = np.array_equal(b.astype(np.float32), b) and np.any(b % 1)  # computed in single precision
    return close(a, b, floor=1e-6 if single else 1e-12)
