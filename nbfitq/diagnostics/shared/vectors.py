"""A plain column of values, given where a model could have been."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...errors import FitqError
from ...frames import as_frame


def is_vector(x: Any) -> bool:
    return isinstance(x, list | tuple | range | Iterator) or hasattr(x, "__array__")


def as_series(x: Any, name: str) -> pd.Series:
    """A list, an array, or a pandas, polars or Arrow column as a Series, under its own name if it has one."""
    if hasattr(x, "to_pandas") and hasattr(x, "to_frame"):
        x = as_frame(x.to_frame()).iloc[:, 0]
    elif hasattr(x, "to_pandas"):
        x = x.to_pandas()
    if not is_vector(x) or getattr(x, "ndim", 1) != 1:
        raise FitqError(f"{name} must be one column of values, such as a list or data['column'].")
    series = pd.Series(x)
    return series if isinstance(series.name, str) and series.name else series.rename(name)
