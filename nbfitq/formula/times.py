"""Reading the times of a term that changes with them."""

from typing import Any

import numpy as np
import pandas as pd

from .columns import numbers, read_column, refuse_unlabelled
from .dates import is_date


def read_times(given: Any, name: str, rows: int) -> pd.Index:
    """Numbers, labels, or dates as a local clock shows them."""
    what = f"The time of {name}"
    if np.shape(given) != (rows,):
        return pd.Index(numbers(given, what, rows))
    values, _ = read_column(pd.Series(getattr(given, "__wrapped__", given)), what, as_labels=True)
    if isinstance(values, pd.Categorical) or is_date(values):
        refuse_unlabelled(values, what)
    times = values.categories.take(values.codes) if isinstance(values, pd.Categorical) else values
    if isinstance(times, pd.DatetimeIndex):
        return times.tz_localize(None)
    if times.dtype.kind == "O":
        return times.astype(str)
    return pd.Index(times if times.dtype.kind in "iu" else numbers(times, what, rows))
