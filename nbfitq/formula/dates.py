"""Dates and durations, of any resolution and era."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

_EPOCH = np.datetime64(0, "s")
_DAY = np.timedelta64(1, "D")


def is_date(values: Any) -> bool:
    """Whether this is a date or a column of them, however they are stored."""
    dtype = getattr(values, "dtype", None)
    if dtype is None:
        return isinstance(values, datetime.date)
    return dtype.kind == "M" or (types.is_object_dtype(dtype) and types.infer_dtype(values) in ("date", "datetime"))


def is_duration(values: Any) -> bool:
    return isinstance(values, datetime.timedelta) or getattr(getattr(values, "dtype", None), "kind", "") == "m"


def as_dates(values: Any) -> pd.DatetimeIndex:
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(values)
    codes, found = pd.factorize(values)
    if any(getattr(date, "tzinfo", None) for date in found):
        dates = pd.to_datetime(list(found), utc=True).tz_convert(found[0].tzinfo)
    else:  # nanoseconds, which pandas may choose, reach back only to 1677
        dates = pd.DatetimeIndex(np.array(list(found), dtype="datetime64[us]"))
    return dates.take(codes, fill_value=pd.NaT)


def _in_utc(dates: pd.DatetimeIndex) -> np.ndarray:
    return (dates.tz_convert(None) if dates.tz else dates).to_numpy()


def in_days(values: Any) -> Any:
    """Dates as days since 1970, and durations as days. Anything else is left as it is."""
    if not is_date(values) and not is_duration(values):
        return values
    if not np.ndim(values):
        return in_days(pd.Series([values])).item()
    spans = _in_utc(as_dates(values)) - _EPOCH if is_date(values) else pd.TimedeltaIndex(values).values
    return pd.Series(spans / _DAY, values.index) if isinstance(values, pd.Series) else spans / _DAY
