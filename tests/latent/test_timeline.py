import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nbfitq as fq
from nbfitq.latent.timeline import Timeline

RNG = np.random.default_rng(0)
STEP = np.repeat([0, 1, 2, 4, 5], 50)
X, Y = RNG.random((2, 250))
FRAME = pd.DataFrame({"X": X, "Y": Y, "y": np.sin(6 * X + 0.4 * STEP) + np.cos(5 * Y) + RNG.normal(0, 0.3, 250)})
UNITS = {"YS": "1 year", "YE": "1 year", "QE": "3 months", "MS": "1 month", "ME": "1 month", "2W": "2 weeks"}
UNITS |= {"D": "1 day", "6h": "6 hours"}


def fit(times, process="ar1"):
    return fq.fit(f"y ~ spatiotemporal(X, Y, t, cutoff=0.3, process='{process}')", FRAME.assign(t=times))


@given(
    st.dates(datetime.date(1700, 1, 1), datetime.date(2100, 1, 1)),
    st.sampled_from(list(UNITS)),
    st.sets(st.integers(2, 30), min_size=1),
)
def test_dates_step_in_their_own_unit(start, frequency, later):
    dates = pd.date_range(start, periods=40, freq=frequency)
    steps = [0, 1, *sorted(later)]
    timeline = Timeline.through(dates[steps], "t")
    assert np.flatnonzero(timeline.surveyed).tolist() == steps
    assert timeline.steps_of(dates[steps], "t").tolist() == steps
    if len(steps) > 6:  # a few month ends may all be the 30th
        assert timeline.step == UNITS[frequency]
        assert timeline.steps_of(dates, "t").tolist() == list(range(40))


@pytest.mark.parametrize(("frequency", "process"), [("MS", "ar1"), ("QE", "rw"), ("YS", "ar1"), ("2W", "ar1")])
def test_dates_fit_and_forecast_as_their_numbers_do(frequency, process):
    dates = pd.date_range("1650-01-01", periods=9, freq=frequency, unit="s")
    dated, numbered = fit(dates[STEP], process), fit(STEP, process)
    assert_allclose(dated.loglik, numbered.loglik)
    assert_allclose(dated.predict(FRAME[:9].assign(t=dates)), numbered.predict(FRAME[:9].assign(t=range(9))))
    (term,), (effects,) = dated.spec.predictors[0].latent, dated.random_effects.values()
    assert effects["time"].unique().tolist() == dates[:6].tolist()
    assert term.times.tolist() == [date.date().isoformat() for date in dates[:6]]
    assert term.surveyed.tolist() == [True, True, True, False, True, True]
    assert f"is {UNITS[frequency]}." in " ".join(dated.notes)
    assert term.times[0] in dated.chart().to_json()


def test_last_working_days_and_local_midnights_are_whole_steps():
    assert Timeline.through(pd.date_range("2020-01-01", periods=12, freq="BME"), "t").step == "1 month"
    over_a_clock_change = pd.date_range("2020-03-27", periods=6, tz="Europe/London")
    assert_allclose(fit(over_a_clock_change[STEP]).loglik, fit(STEP).loglik)


@pytest.mark.parametrize(("time", "message"), [(pd.Timestamp("2020-03-15"), "'2020-03-15' fall between"), (3, "dates")])
def test_a_time_off_the_steps_is_refused(time, message):
    with pytest.raises(fq.FitqError, match=message):
        fit(pd.date_range("2020-01-01", periods=6, freq="MS")[STEP]).predict(FRAME.assign(t=time))


def test_the_correlation_is_found_across_many_empty_steps():
    """Surveys about 30 days apart are nearly the same model as surveys one step apart."""
    daily, monthly = fit(30 * STEP + (STEP == 2)), fit(STEP)
    correlations = [each.components["estimate"].filter(like="correlation").item() for each in (daily, monthly)]
    assert_allclose(daily.loglik, monthly.loglik, atol=0.3)
    assert_allclose(correlations[0] ** 30, correlations[1], atol=0.01)
