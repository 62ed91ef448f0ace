import datetime
import re

import numpy as np
import pandas as pd
import pytest

import nbfitq as fq

DAYS = pd.Series(pd.date_range("2020-01-01", periods=300))
CLOCKS = {
    "naive": DAYS,
    "in seconds": DAYS.astype("datetime64[s]"),
    "east of Greenwich": DAYS.dt.tz_localize("Asia/Tokyo"),
    "with summer time": DAYS.dt.tz_localize("America/New_York"),
    "periods": DAYS.dt.to_period("D"),
    "date objects": DAYS.dt.date,
    "zoned objects": DAYS.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=9))).astype(object),
}


def with_a_step(when):
    """The response rises from the 201st row, which is 19 July."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"when": when, "x": rng.normal(size=300)})
    return fq.fit("y ~ x", data.assign(y=rng.normal(size=300) + 3 * (np.arange(300) >= 200)))


@pytest.mark.parametrize("kind", CLOCKS)
def test_dates_are_binned_and_named_on_their_own_clock(kind, tmp_path):
    model = with_a_step(CLOCKS[kind])
    bins = fq.binned_resid(model, "when", 3)
    assert bins.to_frame()["x_lo"].tolist() == DAYS[[0, 100, 200]].tolist()
    assert re.search(r"where when is 2020-07-(1[6-9]|2[01]) or later", bins._repr_html_())
    checked = fq.check(model, "when")
    assert re.search(r"Where when is 2020-07-.. or later", checked._repr_html_())
    page = fq.report(bins, checked, path=tmp_path / "dates.html").read_text(encoding="utf-8")
    assert re.search(r"2020-04-(0[7-9]|1[012]) or earlier", page)


def test_hours_are_kept_where_they_matter():
    model = with_a_step(pd.date_range("2020-03-01 06:00", periods=300, freq="min", tz="Asia/Tokyo"))
    assert re.search(r"is 2020-03-01 09:(1[7-9]|2[012]) or later", fq.binned_resid(model, "when", 3)._repr_html_())


def test_dates_as_levels_have_no_midnight():
    model = with_a_step(pd.Categorical(DAYS[np.arange(300) // 100 * 100]))
    assert "is 2020-07-19:" in repr(fq.binned_resid(model, "when"))
    assert "is '2020-07-19' " in repr(fq.check(model, "when"))


def test_years_have_no_comma():
    bins = fq.binned_resid(with_a_step(1952.0 + np.arange(300) // 100 * 5), "when")
    assert "is 1962:" in repr(bins)
    assert "1,952" not in bins._repr_html_()
