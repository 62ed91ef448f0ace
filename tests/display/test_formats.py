import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbfitq.display import formats


def read(text):
    return float(text.replace("−", "-").replace(",", "").replace("∞", "inf"))


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_number_keeps_three_figures(value):
    assert read(formats.number(value)) == pytest.approx(value, rel=0.0051, abs=0)


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=8))
def test_a_column_never_shows_zero_or_the_wrong_sign_for_a_value(values):
    for value, text in zip(values, formats.column(values, "number"), strict=True):
        assert read(text) == pytest.approx(value, rel=0.34, abs=0)


@pytest.mark.parametrize(
    ("values", "kind", "digits", "expected"),
    [
        ([1200, 35, None], "auto", None, ["1,200", "35", "–"]),
        ([12.5, 3.0], "count", None, ["12.5", "3.0"]),
        ([-0.001, 0.5], "signed", 1, ["0.0", "+0.5"]),
        ([0.0004, 0.0312, 1.0], "p", None, ["< 0.001", "0.031", "1.000"]),
        ([0.1770922, -0.02, math.nan], "percent", 2, ["17.71%", "−2.00%", "–"]),
        ([True, False, pd.NA], "auto", None, ["yes", "no", "–"]),
        ([math.inf, -math.inf, 2.0], "number", None, ["∞", "−∞", "2.00"]),
        ([250_000.0, 0.00002], "number", None, ["250,000", "2.00e−05"]),
        ([("a", 1), "b"], "number", None, ["('a', 1)", "b"]),
    ],
)
def test_columns(values, kind, digits, expected):
    assert formats.column(values, kind, digits) == expected


@pytest.mark.parametrize(
    ("p", "expected"), [(0.0496, "p = 0.0496"), (0.0504, "p = 0.050"), (0.00099, "p < 0.001"), (0.999, "p = 1.00")]
)
def test_a_p_value_stays_on_its_side_of_five_percent(p, expected):
    assert formats.p_value(p) == expected


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([-0.254127, 0.0029, 0.05], ["−25.4%", "0.3%", "5.0%"]),
        ([0.00012, 0.00034], ["0.012%", "0.034%"]),
        ([0], ["0.0%"]),
    ],
)
def test_percentages_get_the_decimals_that_they_need(values, shown):
    assert formats.column(values, "percent", formats.shared_decimals(values, "percent")) == shown
