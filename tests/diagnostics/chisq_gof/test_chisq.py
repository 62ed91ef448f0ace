from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import nbfitq as fq
from nbfitq.families import get_link
from tests.diagnostics.logistic_data import birthwt, given, logistic, low_weight, mixed, simulated, three_ways


def test_the_logit_test_is_mccullaghs():
    model, data = low_weight(), birthwt()
    p, x = model.fitted.to_numpy(), np.column_stack([np.ones(189), data[["age", "lwt", "smoke", "ht"]]])
    v = p * (1 - p)
    hat = x @ np.linalg.solve(x.T * v @ x, x.T)
    own = np.diag(hat)
    mean = 189 - 5 - (1 - 6 * v) @ own / 2 + (v * (1 - 2 * p) * own) @ hat @ (1 - 2 * p) / 2
    rss = np.linalg.lstsq(x * np.sqrt(v)[:, None], (1 - 2 * p) / np.sqrt(v))[1][0]
    result = fq.chisq_gof(model)
    # sum(resid(glm(low ~ age + lwt + smoke + ht, binomial, birthwt), "pearson")^2)
    assert (result.chisq, result.expected, result.rss) == approx((187.0995951, mean, rss))
    assert result.p_value == approx(2 * stats.norm.sf(abs(187.0995951 - mean) / rss**0.5))


@pytest.mark.parametrize("name", ["logit", "probit", "cloglog", "log"])
def test_the_mean_under_each_link_matches_an_enumeration_of_all_samples(name):
    link, n, x = get_link(name), 120, np.array([[1, -1], [1, 0], [1, 2.0]])
    truth = np.linalg.solve(x[[0, 2]], link.predictor(np.array([0.2, 0.6])))
    p = link.mean(x @ truth)
    events = np.array(list(product(*(range(*map(int, stats.binom.interval(1 - 1e-5, n, each))) for each in p))))
    chance, beta = stats.binom.pmf(events, n, p).prod(1), np.tile(truth, (len(events), 1))
    for _ in range(8):
        mu, slope = link.mean(beta @ x.T), link.slopes(beta @ x.T)[0]
        score = slope / (mu * (1 - mu))
        information = ((score * slope) @ (x[:, :, None] * x[:, None]).reshape(3, 4)).reshape(-1, 2, 2)
        beta += np.linalg.solve(information, ((score * (events / n - mu)) @ x)[..., None])[..., 0]
    chisq = (events * (1 - mu) / mu + (n - events) * mu / (1 - mu)).sum(1)
    mean = np.average(chisq, weights=chance)

    typical = {"x": np.tile(x[:, 1], 2), "y": np.repeat([1, 0], 3), "n": n * np.append(p, 1 - p)}
    result = fq.chisq_gof(logistic(typical, link=name, freq_weights="n"))
    assert result.expected == approx(mean, abs=0.01)
    root = np.sqrt(n / (p * (1 - p)))
    rss = np.linalg.lstsq(x * (root * link.slopes(x @ truth)[0])[:, None], root * (1 - 2 * p))[1][0]
    assert result.rss == approx(rss, rel=1e-5)


def test_with_many_trials_the_moments_are_those_of_chi_squared():
    x, n = np.linspace(-1, 1, 30), 100_000
    successes = np.random.default_rng(0).binomial(n, stats.norm.cdf(x))
    result = fq.chisq_gof(logistic({"x": x, "s": successes, "f": n - successes}, "cbind(s, f) ~ x", link="probit"))
    assert (result.expected, result.sd**2) == approx((28, 60), rel=1e-3)


@for_any(st.integers(0, 999))
def test_frequency_weights_are_repeated_rows(seed):
    expanded, _, counted = three_ways(seed)
    np.testing.assert_allclose(fq.chisq_gof(counted).to_frame(), fq.chisq_gof(expanded).to_frame(), 1e-5, 1e-5)


def test_the_scale_of_a_predictor_does_not_matter():
    data = simulated()
    assert fq.chisq_gof(logistic(data.assign(x=1e9 + 1e3 * data["x"]))).z_score == approx(
        fq.chisq_gof(logistic(data)).z_score, abs=1e-4
    )


def test_it_keeps_its_level_and_finds_a_missing_square():
    def rejected(curve):
        return np.mean([fq.chisq_gof(logistic(simulated(1000, s, -1, curve))).p_value < 0.05 for s in range(100)])

    assert rejected(0) < 0.1
    assert rejected(0.25) > 0.7


def test_a_mixed_model_is_tested_given_a_draw_and_only_on_its_own_rows():
    fits = [mixed(100, 8, seed) for seed in range(20)]
    assert sum(fq.chisq_gof(model).p_value < 0.05 for model, _ in fits) <= 3
    with pytest.raises(fq.FitqError, match="random effects"):
        fq.chisq_gof(fits[0][0], new_data=fits[1][1])


def test_given_predictions_have_exact_moments_and_a_skewed_tail():
    result = fq.chisq_gof(given(np.arange(100) < 3, np.full(100, 0.01)))
    assert (result.expected, result.sd**2) == approx((100, 100 * 0.98**2 / 0.0099))
    assert result.z_score > 1.96
    assert result.p_value == approx(2 * stats.binom.sf(2, 100, 0.01), abs=0.02)


def test_certain_predictions_add_nothing_unless_they_are_wrong():
    assert fq.chisq_gof(given([0, 1, 0, 1], [0, 1, 0.2, 0.8])).chisq == approx(0.5)
    result = fq.chisq_gof(given([1, 1, 0, 1], [0, 1, 0.2, 0.8]))
    assert (result.chisq, result.p_value) == (np.inf, 0)


def test_a_separated_level_does_not_swamp_the_test():
    data = simulated(1000, curve=0.4).assign(rare=np.arange(1000) < 20)
    data.loc[data["rare"], "y"] = 0
    with pytest.warns(fq.FitqWarning):
        model = logistic(data, "y ~ x + rare")
    assert fq.chisq_gof(model).z_score == approx(fq.chisq_gof(logistic(data[20:])).z_score, rel=1e-3)


def test_models_without_information_say_so():
    for formula in ("low ~ 1", "low ~ smoke * ui"):
        with pytest.raises(fq.FitqError, match="no information"):
            fq.chisq_gof(logistic(birthwt(), formula))
    with pytest.raises(fq.FitqError, match="saturated"):
        fq.chisq_gof(logistic({"g": list("abc"), "s": [2, 4, 7], "f": [5, 5, 5]}, "cbind(s, f) ~ g"))
    with pytest.raises(fq.FitqError, match="maximum likelihood"):
        fq.chisq_gof(given([0, 1, 1], [0.2, 0.5, 0.7], in_sample=True))


@pytest.mark.parametrize(
    "prob",
    [[0.5, 0.2, 0.3], {3: 0.3, 1: 0.5, 2: 0.2}, {"1": 0.5, 2.0: 0.2, "3": 0.3}, pd.Series({2: 0.2, 1: 0.5, 3: 0.3})],
)
@pytest.mark.parametrize(
    "wrap", [list, pl.Series, pd.Categorical, lambda x: [*map(float, x), None], lambda x: [*map(str, x)]]
)
def test_a_vector_agrees_with_r(wrap, prob):
    # chisq.test(table(birthwt$race), p = c(0.5, 0.2, 0.3)), and its stdres
    result = fq.chisq_gof(wrap(birthwt()["race"].tolist()), prob)
    assert (result.chisq, result.df, result.p_value) == approx((5.578483245, 2, 0.06146781204))
    assert result.to_frame()["residual"].tolist() == approx([0.2182178902, -2.145809254, 1.634920635])


def test_whole_weights_are_frequencies():
    assert fq.chisq_gof([3, 1, 2, 2], [0.5, 0.2, 0.3], [67, 96, 26, None]).p_value == approx(0.06146781204)


def test_fractional_weights_are_sampling_weights_whose_scale_does_not_matter():
    for weight in (0.01, 1234.5):
        result = fq.chisq_gof(birthwt()["race"], [0.5, 0.2, 0.3], np.full(189, weight))
        assert (result.chisq, result.p_value) == approx((5.578483245 * weight, 0.06146781204))


def test_categories_are_in_their_own_order_and_may_be_empty():
    values = pd.Categorical(["low"] * 30 + ["high"] * 10, ["low", "mid", "high"])
    assert fq.chisq_gof(values, [0.75, 0.25]).chisq == 0
    assert fq.chisq_gof(values, [0.75, 0, 0.25]).df == 1
    assert fq.chisq_gof(values, [0.5, 0.25, 0.25]).chisq == approx(5 + 10)
    assert fq.chisq_gof(list(values), {"low": 0.5, "mid": 0.25, "high": 0.25}).chisq == approx(5 + 10)
    assert fq.chisq_gof(["10"] * 30 + ["9"] * 10, [0.25, 0.75]).chisq == 0


def test_a_rare_category_gets_its_exact_chance():
    assert fq.chisq_gof(["a"] * 19 + ["b"], [0.995, 0.005]).p_value == approx(1 - 0.995**20, abs=0.01)


def test_the_reading_names_the_category_that_drives_it():
    assert "'c' makes 80% of χ²" in fq.chisq_gof(list("abc"), [0.4, 0.4, 0.2], [30, 30, 40]).describe()[0].detail


@pytest.mark.parametrize(
    ("prob", "weights", "cause"),
    [
        (None, None, "Give prob"),
        (0.5, None, "one column"),
        ([0.5, 0.5], None, "prob has 2 shares"),
        ([50, 30, 20], None, "sum to 1, not 100"),
        ([1.2, -0.1, -0.1], None, "negative"),
        ([0.5, 0.5, None], None, "missing"),
        ([0.5, 0.5, 0], None, "prob is 0 for 'c'"),
        ({"a": 0.5, "B": 0.3, "c": 0.2}, None, "no share for 'b'"),
        ([0.5, 0.3, 0.2], [1, 2], "2 weights for 3 values"),
        ([0.5, 0.3, 0.2], [1, -2, 1], "negative"),
        ([0.5, 0.3, 0.2], [0, 0, 0], "no values"),
    ],
)
def test_bad_shares_and_weights_are_refused(prob, weights, cause):
    with pytest.raises(fq.FitqError, match=cause):
        fq.chisq_gof(list("abc"), prob, weights)


def test_a_vector_needs_two_categories_and_a_model_no_shares():
    with pytest.raises(fq.FitqError, match="one category"):
        fq.chisq_gof(["a", "a"], [1])
    with pytest.raises(fq.FitqError, match="no values"):
        fq.chisq_gof([], [0.5, 0.5])
    with pytest.raises(fq.FitqError, match="for a vector"):
        fq.chisq_gof(low_weight(), [0.5, 0.5])
