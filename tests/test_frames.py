import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nbfitq as fq
from nbfitq.frames import as_frame


def as_arrow(frame):
    pytest.importorskip("pyarrow")
    return frame.to_arrow()


FORMS = pytest.mark.parametrize("form", [pl.DataFrame, pl.DataFrame.to_dict, as_arrow])


@FORMS
@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1.5, None, -2.0], pl.Float32),
        ([1, None, 255], pl.UInt8),
        ([2**64 - 1, None, 2**64 - 2], pl.UInt64),
        ([True, None, False], pl.Boolean),
        (["é", None, "a"], pl.String),
        (["b", None, "a"], pl.Categorical),
        ([None, None, None], pl.Null),
        ([Decimal("1.25"), None, Decimal("3.50")], pl.Decimal(9, 2)),
        ([datetime.datetime(1629, 1, 2, 3), None, datetime.datetime(2500, 1, 1)], pl.Datetime("ms")),
        ([datetime.datetime(2020, 6, 1, tzinfo=datetime.UTC), None], pl.Datetime("us", "Asia/Tokyo")),
        ([datetime.timedelta(hours=36), None], pl.Duration),
        ([datetime.time(9), None], pl.Time),
        ([[1, 2], None, [3, 4]], pl.List(pl.Int64)),
        ([{"a": 1}, {"a": 2}], pl.Struct({"a": pl.Int64})),
    ],
)
def test_every_type_keeps_its_values(form, values, dtype):
    column = as_frame(form(pl.DataFrame({"v": pl.Series(values, dtype=dtype)})))["v"]
    assert column.isna().tolist() == [value is None for value in values]
    assert column.dropna().tolist() == [value for value in values if value is not None]


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=5))
def test_integers_beside_a_null_stay_exact(values):
    assert as_frame(pl.DataFrame({"id": [None, *values]}))["id"].dropna().tolist() == values


@FORMS
def test_an_enum_keeps_its_order_and_a_categorical_is_in_the_order_of_text(form):
    labels = ["low", "Top", "mid", "Top", "low", "mid", "low"]
    frame = pl.DataFrame({"y": np.arange(7.0), "f": labels})
    enum = pl.Enum(["unused", "mid", "Top", "low"])
    assert list(fq.fit("y ~ f", form(frame.cast({"f": enum}))).coef.index[1:]) == ["f[T.Top]", "f[T.low]"]
    assert list(fq.fit("y ~ f", form(frame.cast({"f": pl.Categorical}))).coef.index[1:]) == ["f[T.mid]", "f[T.Top]"]


@pytest.mark.parametrize("data", [pl.LazyFrame({"y": [1]}), pl.Series([1]), "file.csv", pd.Series([1]), None])
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(fq.FitqError, match="must be a pandas or polars DataFrame"):
        as_frame(data)


def test_polars_needs_no_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import datetime, polars as pl, nbfitq as fq
days = [datetime.date(1629, 1, day) for day in (1, 2, 4, 8, 9, 9)]
frame = pl.DataFrame({"y": [1, 3, 2, 5, 4, None], "f": [*"ababab"], "t": days}).cast({"f": pl.Enum(["b", "a"])})
print(*fq.fit("y ~ f + t", frame).coef.index)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["Intercept", "f[T.a]", "t"]
