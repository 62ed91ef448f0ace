import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import nbfitq as fq
from tests.diagnostics.logistic_data import birthwt, given, logistic, low_weight, mixed, simulated, three_ways


def test_hosmer_lemeshow_agrees_with_r():
    # performance::performance_hosmer(glm(low ~ age + lwt + smoke + ht, binomial, birthwt), n_bins = 10), and 6
    result = fq.hoslem_gof(low_weight())
    assert (result.chisq, result.df, result.p_value) == approx((4.07666522, 8, 0.8501410185))
    assert result.sensitivity().loc[6].tolist() == approx([1.776298031, 4, 0.7768157993])
    assert result.sensitivity().index.tolist() == list(range(6, 16))
    assert result.to_frame()[["n", "observed", "expected"]].sum().tolist() == approx([189, 59, 59])


@for_any(st.integers(0, 999))
def test_grouped_expanded_and_counted_rows_agree(seed):
    first, *others = map(fq.hoslem_gof, three_ways(seed))
    for other in others:
        pd.testing.assert_frame_equal(other.to_frame(), first.to_frame(), rtol=1e-5)
        assert other.p_value == approx(first.p_value, rel=1e-5)


@for_any(st.integers(0, 999))
def test_ties_stay_together_in_any_order_and_set_the_degrees_of_freedom(seed):
    data = birthwt().sample(frac=1, random_state=seed)
    result = fq.hoslem_gof(logistic(data, "low ~ race"))
    assert result.to_frame()["n"].tolist() == [96, 26, 67]
    assert result.df == 1
    assert "leaves 3 groups of the 10" in " ".join(result.notes)


def test_predictions_that_differ_in_the_last_bit_are_tied():
    rng = np.random.default_rng(0)
    p = rng.integers(2, 7, 500) / 9
    y = rng.binomial(1, p)
    noisy = np.where(y, np.nextafter(p, 1), p)  # which, were ties split, would sort the events apart
    assert fq.hoslem_gof(given(y, noisy)).chisq == approx(fq.hoslem_gof(given(y, p)).chisq)


def test_held_out_rows_keep_every_degree_of_freedom():
    model, new = logistic(simulated(2000)), simulated(1000, seed=1)
    p = model.predict(new)
    sums = new.assign(p=p).groupby(pd.qcut(p, 10), observed=True)[["y", "p"]].sum()
    chisq = ((sums["y"] - sums["p"]) ** 2 / (sums["p"] * (1 - sums["p"] / 100))).sum()
    result = fq.hoslem_gof(model, new_data=new)
    assert (result.chisq, result.df, result.p_value) == approx((chisq, 10, stats.chi2.sf(chisq, 10)))


def test_only_a_level_and_a_trend_that_were_fitted_cost_a_degree_of_freedom():
    assert fq.hoslem_gof(logistic(simulated(), "y ~ 0 + x")).df == 9
    assert fq.hoslem_gof(logistic(simulated(), "y ~ 1 + offset(x)")).df == 9


def test_one_unlikely_event_has_its_own_chance_and_not_that_of_chi_squared():
    # Only an event among the ten rows at 0.005 makes so large a statistic, and 1 - 0.995^10 of samples have one.
    p, n, events = np.array([0.005, 0.3, 0.6]), np.array([10, 10, 10]), np.array([1, 3, 6])
    result = fq.hoslem_gof(given(events / n, p, weights=n))
    assert stats.chi2.sf(result.chisq, 3) < 0.001
    assert result.p_value == approx(1 - 0.995**10, abs=0.007)


def test_certain_predictions_give_no_nan():
    p, y = np.repeat([0, 0.3, 0.6, 1], 10), np.concatenate([np.arange(10) < k for k in (0, 4, 6, 10)]).astype(int)
    result = fq.hoslem_gof(given(y, p))
    assert (result.chisq, result.p_value) == approx((1 / 2.1, stats.chi2.sf(1 / 2.1, 2)), rel=1e-3)
    assert "Kept 20 rows" in " ".join(result.notes)
    y[0] = 1
    result = fq.hoslem_gof(given(y, p))
    assert (result.chisq, result.p_value) == (np.inf, 0)
    assert "nan" not in repr(result).lower()


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("low ~ 1", "1 distinct prediction"), ("low ~ smoke", "2 distinct predictions"), ("low ~ C(race)", "saturated")],
)
def test_models_that_cannot_be_tested_say_why(formula, cause):
    with pytest.raises(fq.FitqError, match=cause):
        fq.hoslem_gof(logistic(birthwt(), formula))


@pytest.mark.parametrize("options", [{"n_bins": 2}, {"n_bins": 10**9}, {"seed": -1}, {"seed": "a"}])
def test_bad_options_are_refused(options):
    with pytest.raises(fq.FitqError, match=next(iter(options))):
        fq.hoslem_gof(low_weight(), **options)


def test_level_holds_with_rare_events_and_a_strong_predictor():
    rng = np.random.default_rng(0)
    p = special.expit(-5 + 1.5 * rng.normal(size=200))
    samples = (y for y in rng.binomial(1, p, (100, 200)) if y.any())
    assert np.mean([fq.hoslem_gof(given(y, p)).p_value < 0.05 for y in samples]) < 0.08


def test_a_mixed_model_is_tested_at_a_seeded_draw():
    models = [mixed(100, 8, seed)[0] for seed in range(20)]
    assert sum(fq.hoslem_gof(model).p_value < 0.05 for model in models) <= 3
    first, again, other = (fq.hoslem_gof(models[0], seed=seed) for seed in (1, 1, 2))
    assert first.chisq == again.chisq != other.chisq
    assert first.provenance()[0]["Seed"] == 1


def test_a_trivial_misfit_leads_with_its_size():
    p, n = np.linspace(0.1, 0.9, 10), np.full(10, 10_000_000)
    result = fq.hoslem_gof(given(np.round((p + 0.002) * n) / n, p, weights=n))
    assert result.describe()[0].text.startswith(
        "Observed and predicted risk typically differ by 0.20 percentage points"
    )
    assert result.p_value < 0.001


def test_many_small_groups_do_not_make_a_true_model_fail():
    model, _ = mixed(30_000, 3, 0, intercept=-2, sd=1.5)
    assert min(fq.hoslem_gof(model).p_value, fq.chisq_gof(model).p_value) > 0.01
