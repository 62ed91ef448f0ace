"""The score tests in each predictor, against likelihood ratios from refitting and against known information."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.othermod.betareg import BetaModel

import nbfitq as fq
from nbfitq.diagnostics.check.information import expected_products
from nbfitq.families import FAMILIES, Distribution
from tests import simulate
from tests.benchmarks.designs import PLAIN, Design


def p_value(result, check, term, part=""):
    return next(each.p_value for each in result.findings if (each.check, each.term, each.part) == (check, term, part))


def test_the_information_of_students_t():
    # Lange, Little and Taylor (1989): (df + 1) / ((df + 3) scale²) for the centre, 2 df / (df + 3) for the log scale.
    found = expected_products(
        Distribution(FAMILIES["student"], {"mu": np.arange(9.0), "phi": 2.0, "df": 1.5}), 1.0, ["mu", "phi"]
    )
    np.testing.assert_allclose(found["mu", "mu"], 2.5 / (4.5 * 4), rtol=0.03)
    np.testing.assert_allclose(found["phi", "phi"], 3 / 4.5, rtol=0.03)


def test_the_information_of_a_truncated_count_is_its_variance():
    mu = np.array([0.3, 1.0, 4.0])
    mean = mu / -np.expm1(-mu)
    found = expected_products(Distribution(FAMILIES["truncated_poisson"], {"mu": mu}), 1.0, ["mu"])
    np.testing.assert_allclose(found["mu", "mu"], mean * (1 + mu - mean), rtol=0.08)


@pytest.mark.parametrize(
    ("design", "finding", "change"),
    [
        (Design("", 3000, 1, "poisson", "0.5 + x + 0.05*a", "x; zi ~ 1", zi="-1"), ("mean", "a", "count"), ". + a"),
        (Design("", 3000, 1, "poisson", "0.5 + x", "x; zi ~ 1", zi="-1 + 0.15*a"), ("mean", "a", "zi"), "zi ~ a"),
        (Design("", 3000, 1, "nbinom2", "1.5 + x", "x", phi="0.15*a"), ("spread", "a"), "phi ~ a"),
        (Design("", 3000, 1, "ordbeta", "x + 0.04*a", "x"), ("mean", "a"), ". + a"),
        (Design("", 3000, 1, "truncated_nbinom1", "x + 0.1*a", "x"), ("mean", "a"), ". + a"),
        (Design("", 3000, 1, "student", "x + 0.07*a", "x", noise="wild"), ("mean", "a"), ". + a"),
    ],
)
def test_a_score_test_is_close_to_the_likelihood_ratio(design, finding, change, fitted):
    model, _ = fitted(design)
    ratio = 2 * (model.update(change).loglik - model.loglik)
    assert ratio > 6
    assert stats.chi2.isf(p_value(fq.check(model, "a"), *finding), 3) == pytest.approx(ratio, rel=0.15)


@pytest.mark.parametrize("family", simulate.EVERY)
def test_a_bend_is_found_in_every_family(family):
    data = simulate.table(family, 1500)
    result = fq.check(simulate.fit("y ~ w + f", data.assign(w=np.exp(data["x"])), family), seconds=0)
    assert ("mean", "w") in {(each.check, each.term) for each in result.findings if each.flagged(0.05)}
    assert "nan" not in repr(result)


def test_statsmodels_hurdle_and_beta_models_are_tested_in_each_predictor():
    rng = np.random.default_rng(0)
    counts = Design("", 1500, 1, "delta_poisson", f"0.7 + {PLAIN} + 0.2*x*x").data(rng)
    hurdle = HurdleCountModel(counts["y"], sm.add_constant(counts[["x", "z"]])).fit(disp=0)
    assert p_value(fq.check(hurdle), "mean", "x", "positive") < 1e-6
    shares = Design("", 800, 1, "beta", PLAIN, phi="0.5*z").data(rng)
    constant, varying = (
        BetaModel.from_formula("y ~ x + z", shares, exog_precision_formula=each) for each in ("1", "z")
    )
    assert p_value(fq.check(constant.fit(disp=0)), "spread", "z") < 1e-6
    assert fq.check(varying.fit(disp=0)).ok


def test_tiny_exposures_do_not_hide_a_fault():
    rng = np.random.default_rng(0)
    exposure, band = np.where(np.arange(6000) < 3, 1e-4, 0.7), rng.integers(3, size=6000)
    claims = np.where(exposure < 0.1, 1, rng.poisson(0.2 * 1.3**band))
    data = {"rate": claims / exposure, "exposure": exposure, "band": np.array(list("abc"))[band]}
    assert p_value(fq.check(fq.fit("rate ~ 1", data, "poisson", weights="exposure"), "band"), "mean", "band") < 1e-6


def test_a_count_and_its_rate_get_the_same_tests(fitted):
    design = Design("", 4000, 1, "poisson", f"{PLAIN} + 0.7*log(exposure)", "x + z + offset(log(exposure))")
    count, data = fitted(design)
    rate = fq.fit("rate ~ x + z", data.eval("rate = y / exposure"), "poisson", weights="exposure")
    first, second = (fq.check(each).to_frame().set_index(["check", "term"]).sort_index() for each in (count, rate))
    np.testing.assert_allclose(first["p_value"].drop("zeros"), second["p_value"].drop("zeros"), rtol=0.2, atol=0.02)
    for frame in (first, second):
        found = frame.loc["exposure", "exposure"]
        assert float(found["size"].split("power ")[1][:4]) == pytest.approx(0.7, abs=0.06)
        assert found["next_step"] == 'model.update(". ~ . + log(exposure)")'


def test_a_shifted_subgroup_is_named_on_new_rows():
    rng = np.random.default_rng(3)

    def rows(size, shift):
        x, ward = rng.normal(size=size), rng.choice(["east", "west"], size)
        return {
            "x": x,
            "ward": ward,
            "y": rng.random(size) < special.expit(x + shift * np.where(ward == "east", 1, -1)),
        }

    result = fq.check(fq.fit("y ~ x + ward", rows(20_000, 0), "binomial"), new_data=rows(2000, 0.4))
    assert "the effect of ward is different" in result.describe()[0].text
    assert p_value(result, "calibration", "") > 0.05


def test_effects_that_are_not_normal(fitted):
    model, _ = fitted(Design("", 1000, 1, "gaussian", "x + 2.7**level", "x + (1 | g)", groups=100))
    assert p_value(fq.check(model), "random effects", "g") < 1e-4
