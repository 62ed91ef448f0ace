"""A column or an expression, read as something to group rows by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ...adapters.lazy import LazyRows
from ...arrays import Array
from ...display.disclosure import roundest, roundest_day
from ...formula.columns import clean
from ...formula.dates import as_dates, in_days, is_date
from ...model import Model
from ...spec import Term
from .grouping import as_numbers


@dataclass(frozen=True, eq=False)
class Variable:
    """Numbers, or else the levels of a factor. Dates are numbers of days, on the user's own clock."""

    values: pd.Series
    numbers: Array | None
    dates: bool = False

    @classmethod
    def of(cls, values: pd.Series, name: str, terms: Iterable[Term]) -> "Variable":
        """A factor if the values are labels, or if the name or any of the model's terms makes them so."""
        if is_factor(name, terms):
            return cls(values, None)
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if is_date(values):
            return cls(values, in_days(as_dates(values).tz_localize(None)), dates=True)
        return cls(values, as_numbers(values))

    @classmethod
    def in_model(cls, model: Model, name: str) -> "Variable":
        """A column of the model's data, or an expression of them."""
        if isinstance(model.rows, LazyRows):
            return cls._lazy(model.rows, name)
        terms = model.fixed_terms
        variable = cls.of(model.variable(name), name, terms)
        if variable.numbers is None and variable.values.dtype.kind == "O":  # text, in which a blank is missing
            labels, _ = clean(variable.values, name, as_labels=is_factor(name, terms) or name in model.variables)
            return cls(pd.Series(labels), None)
        return variable

    @classmethod
    def _lazy(cls, rows: Any, name: str) -> "Variable":
        dtype = None if is_factor(name, ()) else rows.dtype(name)
        dates = dtype in (nw.Date, nw.Datetime)
        is_number = dates or (dtype is not None and dtype.is_numeric())
        return cls(rows.labels(name), rows.numbers(name) if is_number else None, dates)

    def shown(self, numbers: Array) -> Array | pd.DatetimeIndex:
        """Numbers in the variable's own type."""
        return pd.to_datetime(np.round(numbers * 86_400_000), unit="ms") if self.dates else numbers

    def roundest(self, low: Array, high: Array) -> Array:
        return roundest_day(low, high) if self.dates else roundest(low, high)


def is_factor(name: str, terms: Iterable[Term]) -> bool:
    """Whether the name itself, or one of the terms, makes a factor of what may be numbers."""
    return bool(re.fullmatch(r"(C|factor)\(.*\)", name)) or made_a_factor(name, terms)


def made_a_factor(column: str, terms: Iterable[Term]) -> bool:
    call = re.compile(rf"(C|factor)\(\s*`?{re.escape(column)}`?\s*[,)]")
    return any(call.match(factor) for term in terms for factor in term.factors)
