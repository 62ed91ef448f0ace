"""Users' tables, taken in as pandas frames that later changes to the original cannot reach."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .errors import FitqError

LONGEST_EXACT = 2**53  # beyond this, a float cannot tell one whole number from the next
_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


def as_frame(data: Any) -> pd.DataFrame:
    """A snapshot of a pandas or polars frame, an Arrow table, a record array or a dict of columns."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=not _COPY_ON_WRITE)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data, copy=True)
    columns = {name: _as_column(values) for name, values in _columns_of(data).items()}
    try:
        return pd.DataFrame(columns, copy=True)
    except ValueError as error:
        raise FitqError(f"The data do not make a table: {error}. Give columns of one length.") from None


def alphabetical(labels: Iterable[str]) -> list[str]:
    """Case does not decide the order, or "Yes" would come before "no"."""
    return sorted(labels, key=lambda label: (label.strip().casefold(), label))


def _columns_of(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, Mapping):
        return data
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise FitqError(
            f"The data must be a pandas or polars DataFrame or a dict of columns, not {type(data).__name__}. "
            "Read a file with pandas.read_csv first, and collect a lazy frame."
        )
    return frame.to_dict()


def _as_column(values: Any) -> Any:
    """Another library's series as an array for pandas. Their own conversions need pyarrow, and round long integers."""
    if isinstance(values, pd.Series | np.ndarray | list):
        return values
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return values
    if series.dtype in (nw.Categorical, nw.Enum):
        return _categories(series)
    if series.dtype == nw.String:
        return _text(series)
    if series.dtype.is_nested() or series.dtype in (nw.Unknown, nw.Int128, nw.UInt128):
        return np.fromiter(series.to_list(), dtype=object)
    if series.dtype.is_integer() and series.null_count():
        return _integers_with_gaps(series)
    if isinstance(series.dtype, nw.Datetime) and (zone := series.dtype.time_zone):
        return pd.DatetimeIndex(series.to_numpy()).tz_localize("UTC").tz_convert(zone)
    return series.to_numpy()


def _text(series: nw.Series[Any]) -> Any:
    """Through pyarrow where there is one, which spares making an object of every cell of every unused column."""
    return series.to_frame().to_pandas().iloc[:, 0].array if find_spec("pyarrow") else series.to_numpy()


def _categories(series: nw.Series[Any]) -> pd.Categorical:
    found = pd.Categorical(_text(series))
    if isinstance(series.dtype, nw.Enum):
        return found.set_categories(list(series.dtype.categories), ordered=True)
    if found.ordered:
        return found
    # The rest list their labels as they met them, which would let the order of the rows choose the reference level.
    is_text = found.categories.inferred_type == "string"
    return found.reorder_categories(alphabetical(found.categories) if is_text else found.categories.sort_values())


def _integers_with_gaps(series: nw.Series[Any]) -> Any:
    integers = pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    floats = integers.to_numpy(float, na_value=np.nan)
    return integers if (np.abs(floats) >= LONGEST_EXACT).any() else floats
