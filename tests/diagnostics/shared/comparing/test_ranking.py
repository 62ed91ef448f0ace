"""Who ranks first, and when that is a win."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import nbfitq as fq
from nbfitq.display.parts import Table


def badge(result):
    return next(part for part in result.describe() if isinstance(part, Table)).best


def words(result):
    return " ".join(repr(result).split())


@pytest.fixture(scope="module")
def counts():
    """A real slope, and far more dispersion than the models that fix it allow."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=3000)
    return pd.DataFrame({"x": x, "y": rng.poisson(rng.gamma(0.25, np.exp(2 + 0.3 * x) / 0.25))})


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3, 1.0]))
def test_a_held_out_lead_wins_just_when_a_paired_t_test_says_so(seed, slope):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=120)}).assign(y=lambda t: slope * t.x + rng.normal(size=120))
    models, test = {side: fq.fit(f"y ~ {side}", table[:60]) for side in "x1"}, table[60:]
    logs = {name: stats.norm.logpdf(test.y, m.predict(test), m.shape["phi"]) for name, m in models.items()}
    second, first = sorted(logs, key=lambda name: logs[name].sum())
    result, clear = fq.compare(models, new_data=test), stats.ttest_rel(*logs.values()).pvalue < 0.05
    assert result.to_frame().se_loglik[second] == approx(60 * stats.sem(logs["x"] - logs["1"]))
    assert (result.best, result.tied, badge(result)) == ((first, (), first) if clear else (first, (second,), None))
    assert ("No model clearly predicts best" in words(result)) != clear
    assert "±" not in result._repr_html_()


def test_counted_rows_have_the_error_of_the_rows_that_they_stand_for(quine):
    table = quine.assign(n=np.arange(146) % 3 + 1)
    expanded = table.loc[table.index.repeat(table.n)].reset_index(drop=True)
    counted, listed = (
        fq.compare([fq.fit(f"Days ~ {x}", rows[rows.Sex == "F"], **more) for x in ("Eth", "1")], new_data=rows)
        for rows, more in ((table, {"freq_weights": "n"}), (expanded, {}))
    )
    counted, listed = (each.to_frame().filter(like="se_") for each in (counted, listed))
    assert counted.se_loglik.max() > 0
    pd.testing.assert_frame_equal(counted, listed)


def test_unseen_groups_are_the_units_of_the_error(sleep):
    train, test = sleep[:100], sleep[100:]
    plain, mixed = fq.fit("Reaction ~ Days", train), fq.fit("Reaction ~ 1 + (1 | Subject)", train)
    logs = [
        stats.norm.logpdf(test.Reaction, model.predict(test), np.linalg.norm(model.components.estimate))
        for model in (plain, mixed)
    ]
    gaps = pd.Series(logs[0] - logs[1], test.index).groupby(test.Subject).sum()
    assert fq.compare(plain, mixed, new_data=test).to_frame().se_loglik.max() == approx(8 * gaps.sem(), rel=1e-3)


def test_an_aic_within_two_has_no_badge(births):
    small, large = (fq.fit(f"low ~ {side}", births, "binomial") for side in ("lwt", "lwt + age"))
    result = fq.compare(small, large)  # AIC(glm(..., binomial, birthwt)) is 232.69 and 233.12
    assert (result.best, result.tied, badge(result)) == ("small", ("large",), None)
    assert badge(fq.compare(small, fq.fit("low ~ 1", births, "binomial"))) == "small"


def test_a_fixed_shape_does_not_lose_to_a_flat_prediction(counts):
    train, test = counts[:1500], counts[1500:]
    flat = fq.fit("y ~ 1", train, "nbinom2")
    fixed = smf.glm("y ~ x", train, family=sm.families.NegativeBinomial(alpha=1)).fit()
    own, held_out = fq.compare(flat, fixed), fq.compare(flat, fixed, new_data=test)
    for result in (own, held_out, fq.cross_validate(flat, fixed, folds=3)):
        assert result.to_frame().loglik["flat"] > result.to_frame().loglik["fixed"] + 100
        assert result.best == "fixed"
    lead = flat.aic - (smf.negativebinomial("y ~ x", train).fit(disp=0).aic)
    assert f"With shapes estimated, 'fixed' has the lowest AIC, {lead:.1f} better" in words(own)
    assert badge(own) is None


def test_shapes_are_ranked_by_likelihood_when_they_are_all_that_differs(counts):
    models = {f"{phi}": fq.fit("y ~ x", counts[:1500], "nbinom2", hold={"phi": phi}) for phi in (1, 0.25)}
    for result in (fq.compare(models), fq.compare(models, new_data=counts[1500:])):
        assert badge(result) == "0.25"


def test_plain_predictions_are_judged_by_their_means(counts):
    test = counts[1500:]
    truth = fq.from_predictions(test.y, np.exp(2 + 0.3 * test.x), family="poisson")
    result = fq.compare(truth, flat=fq.fit("y ~ 1", counts[:1500], "nbinom2").on(test))
    assert (result.best, result.ranking.criterion) == ("truth", "rmse")


def test_a_flat_model_that_leads_by_its_family_is_said_to(quine):
    result = fq.compare(flat=fq.fit("Days ~ 1", quine, "nbinom2"), full=fq.fit("Days ~ Eth", quine, "poisson"))
    assert "fit them as nbinom2 too" in words(result)


@pytest.mark.parametrize("folds", [2, 10])
def test_rmse_across_kinds_does_not_overrule_a_far_better_likelihood(quine, folds):
    models = {family: fq.fit("Days ~ Eth + Age", quine, family) for family in ("nbinom2", "poisson", "gaussian")}
    for scheme in (folds, np.arange(146) % folds):
        result = fq.cross_validate(models, folds=scheme)
        assert result.best in ("nbinom2", "gaussian")
        assert badge(result) is None


def test_separation_keeps_its_aic():
    table = pd.DataFrame({"f": list("aaaabbbbcccc"), "y": [0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1]})
    with pytest.warns(fq.FitqWarning):
        separated = fq.fit("y ~ f", table, "binomial")
    result = fq.compare(separated, flat=fq.fit("y ~ 1", table, "binomial"))
    limit = 3 * np.log(3 / 4) + np.log(1 / 4) + 4 * np.log(1 / 2)  # each level at its own share
    assert result.to_frame().aic["separated"] == approx(6 - 2 * limit)
    assert result.best == "separated"
    assert "did not converge" not in result.describe()[0].detail


def test_predictions_for_rows_that_are_grouped_otherwise_rank_without_an_error():
    counted = fq.from_predictions([0, 1, 0, 1], [0.2, 0.2, 0.7, 0.7], family="binomial", freq_weights=[8, 2, 3, 7])
    flat = fq.from_predictions([0] * 11 + [1] * 9, [0.45] * 20, family="binomial")
    result = fq.compare(counted, flat)
    share = 1 - (stats.bernoulli.entropy(0.2) + stats.bernoulli.entropy(0.7)) / 2 / stats.bernoulli.entropy(0.45)
    assert list(result.to_frame().deviance_explained) == approx([share, 0], abs=1e-9)
    assert (result.best, result.tied) == ("counted", ("flat",))


def test_predictions_that_rule_out_what_happened():
    y = [0, 0, 0, 1, 1, 1]
    sure, wrong, flat = (fq.from_predictions(y, p, family="binomial") for p in ([0, 0, 1, 1, 1, 1], y[::-1], [0.5] * 6))
    assert "'flat' predicts best: 'sure' rules out something" in words(fq.compare(sure, flat))
    both = fq.compare(wrong, sure)
    assert (both.best, both.ranking.criterion) == ("sure", "rmse")
