"""Each goodness-of-fit function on each family, with a formula for any of its other parameters."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import nbfitq as fq
from tests import simulate
from tests.simulate import EVERY

WITH_TRIALS = [name for name, family in EVERY.items() if family.trials]


@cache
def fitted(name):
    data = simulate.table(name, 800)
    others = [f"{each} ~ {terms}" for each, terms in (("zi", "x + f"), ("phi", "z")) if each in EVERY[name].parameters]
    formula = "; ".join(["y ~ x + f", *others])
    return simulate.fit(formula, data, name), data


@pytest.mark.parametrize("name", EVERY)
def test_errors_bins_and_calibration_are_of_the_responses_mean(name):
    model, data = fitted(name)
    errors = data["y"] - model.fitted
    assert fq.rmse(model) == approx(np.sqrt(np.mean(errors**2)))
    assert fq.cv(model) == approx(fq.rmse(model) / data["y"].mean())
    bins = fq.binned_resid(model, "f").to_frame()
    assert bins["ybar"].tolist() == approx(errors.groupby(data["f"]).mean().tolist(), abs=1e-9)
    found = fq.calibration(model)
    assert found.slope == approx(1, abs=3 * found.slope_se) and found.p_value > 0.002


@pytest.mark.parametrize("name", WITH_TRIALS)
def test_the_error_rate_counts_trials_and_tests_every_predictor(name):
    model, data = fitted(name)
    result, null = fq.error_rate(model), simulate.fit("y ~ 1", data, name)
    assert result.error_model == approx(np.where(model.fitted > 0.5, 1 - data["y"], data["y"]).mean())
    assert (result.lrt_chisq, result.lrt_df) == approx((2 * (model.loglik - null.loglik), model.df - null.df))


@pytest.mark.parametrize("test", [fq.hoslem_gof, fq.chisq_gof])
@pytest.mark.parametrize("name", sorted(set(EVERY) - {"binomial"}))
def test_the_binomial_tests_refuse_other_families_with_the_reason(name, test):
    model = simulate.fit("y ~ 1", simulate.table(name, 100), name)
    with pytest.raises(fq.FitqError, match="vary together" if name in WITH_TRIALS else "for the binomial family"):
        test(model)


def test_bands_follow_a_spread_that_varies():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"f": np.repeat(["calm", "wild"], 200), "y": rng.normal(0, np.repeat([1, 10], 200))})
    bins = fq.binned_resid(fq.fit("y ~ f; phi ~ f", data), "f").to_frame()
    assert bins["se"].tolist() == approx((data.groupby("f")["y"].std(ddof=0) / 200**0.5).tolist(), rel=1e-4)


def test_tails_without_a_variance_get_their_bands_from_the_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    model = fq.fit("y ~ x", {"x": x, "y": 5 * x + rng.standard_t(1.5, 500)}, "student")
    bins, found = fq.binned_resid(model), fq.calibration(model)
    assert np.isfinite(bins.to_frame()["upper"]).all() and "too heavy" in repr(bins)
    assert found.slope == approx(1, abs=3 * found.slope_se) and np.isfinite(found.to_frame()).all(axis=None)


def test_a_smooth_needs_no_draw():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 400)
    model = fq.fit("y ~ s(x)", {"x": x, "y": rng.random(400) < 0.5 + 0.4 * np.sin(x)}, "binomial")
    assert fq.binned_resid(model, n_bins=1).to_frame()["expected"].item() == approx(model.fitted.mean())
    assert fq.hoslem_gof(model, seed=1).chisq == fq.hoslem_gof(model, seed=2).chisq
    assert np.isnan(fq.error_rate(model).lrt_p) and "random effects" not in repr(fq.error_rate(model))
