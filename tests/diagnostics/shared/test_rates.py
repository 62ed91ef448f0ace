"""A model with an offset and the same model of the rate give the same answers."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import nbfitq as fq
from tests.diagnostics.insurance_data import policies


@pytest.fixture(scope="module")
def forms():
    train, test = policies(1000), policies(1000, seed=1)
    offset = fq.fit("claims ~ x + offset(log(years))", train, "poisson").on(test)
    rate = fq.fit("rate ~ x", train, "poisson", weights="years").on(test)
    return offset, rate, fq.from_predictions("claims", offset.fitted, family="poisson", data=test, exposure="years")


@pytest.mark.parametrize("bounds", ["model", "empirical"])
@pytest.mark.parametrize("term", [None, "g"])
def test_binned_residuals(forms, term, bounds):
    first, *others = (fq.binned_resid(each, term, bounds=bounds).to_frame() for each in forms)
    for other in others:
        pd.testing.assert_frame_equal(other, first, rtol=1e-6, atol=1e-8)


def test_calibration(forms):
    first, *others = map(fq.calibration, forms)
    for other in others:
        assert (other.slope, other.slope_se, other.p_value) == approx(
            (first.slope, first.slope_se, first.p_value), 1e-5
        )
        pd.testing.assert_frame_equal(other.to_frame(), first.to_frame(), rtol=1e-6)


def test_a_bin_holds_claims_over_years(forms):
    data = policies(1000, seed=1).groupby("g")[["claims", "years"]].sum()
    assert fq.binned_resid(forms[0], "g").to_frame()["observed"].tolist() == approx(
        list(data["claims"] / data["years"])
    )


@pytest.mark.parametrize(
    ("family", "years", "words"),
    [
        ("poisson", [1, 0, 2], "no exposure in 1 row"),
        ("poisson", [1, -1, 2], "negative"),
        ("binomial", [1, 1, 2], "counts and amounts"),
    ],
)
def test_a_bad_exposure_is_refused(family, years, words):
    with pytest.raises(fq.FitqError, match=words):
        fq.from_predictions([0, 1, 1], [0.2, 0.5, 0.9], family=family, exposure=np.array(years))
