"""The tests rest on what the standard errors rest on. In R, with library(sandwich), F is b' V⁻¹ b over its df."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import nbfitq as fq
from tests import simulate


@pytest.mark.parametrize("formula", ["Reaction ~ C(Days)", "Reaction ~ 0 + C(Days)"])
def test_a_clustered_test_has_the_clusters_df_under_any_coding(sleep, formula):
    result = fq.anova(fq.fit(formula, sleep, cluster="Subject"))
    row = result.to_frame().iloc[0]  # V <- vcovCL(lm(Reaction ~ factor(Days), sleepstudy), ~Subject); pf(F, 9, 17)
    assert (row.df, row.statistic, row.p_value) == approx((9, 10.1596668, 2.94256775e-05))
    assert result.test == "Wald" and any("clustered by Subject" in note for note in result.notes)


def test_nested_models_are_tested_by_their_columns(sleep):
    line, steps = (fq.fit(f"Reaction ~ {term}", sleep, cluster="Subject") for term in ("Days", "C(Days)"))
    # The second differences of the days' means are zero: L <- diff(diag(10)[, -1], differences = 2)
    assert fq.anova(line, steps).to_frame().statistic.iloc[0] == approx(1.93433833)
    held = fq.fit("Reaction ~ offset(10 * Days)", sleep, cluster="Subject")
    assert fq.anova(held, line).to_frame().statistic.iloc[0] == approx(((line.coef - 10) / line.se)["Days"] ** 2)


def test_a_robust_test_agrees_with_r(quine):
    # V <- vcovHC(glm(Days ~ Eth * Sex + Age, poisson, MASS::quine), "HC3")
    frame = fq.anova(fq.fit("Days ~ Eth * Sex + Age", quine, "poisson", cov="robust")).to_frame()
    assert frame.statistic["Age"] == approx(3.43271878, rel=1e-5)


def test_a_term_inside_an_interaction_is_tested_whatever_the_coding(quine):
    recoded = quine.assign(Sex=quine.Sex.map({"F": "z", "M": "a"}))
    a, b = (fq.anova(fq.fit("Days ~ Eth * Sex", each, "poisson", cov="robust")).to_frame() for each in (quine, recoded))
    assert list(a.statistic) == approx(list(b.statistic))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from(
        [
            ("tweedie", "", {}),
            ("gamma", " + (1 | g)", {}),
            ("nbinom2", "; phi ~ z", {"cov": "robust"}),
            ("poisson", " + (1 | g)", {"cluster": "g"}),
        ]
    ),
    st.integers(0, 99),
)
def test_one_coefficient_has_the_p_value_of_the_table(case, seed):
    family, more, options = case
    model = fq.fit(f"y ~ x + z{more}", simulate.table(family, 120, seed, 0.4), family, **options)
    table = model.to_frame()
    table = table.loc["mean"] if table.index.nlevels > 1 else table
    assert fq.anova(model).to_frame().p_value["z"] == approx(table.p_value["z"])


def test_another_librarys_covariance_is_used(sleep):
    fit = smf.ols("Reaction ~ C(Days)", sleep).fit(cov_type="HC3", use_t=True)
    row, theirs = fq.anova(fit).to_frame().iloc[0], fit.f_test(np.eye(10)[1:])
    assert (row.statistic, row.p_value) == approx((theirs.fvalue, theirs.pvalue))


def test_a_covariance_that_is_missing_or_singular_leaves_a_reason(cbpp, sleep):
    hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": 2}}
    wrong = smf.glm("incidence ~ size", cbpp, family=sm.families.Poisson(), freq_weights=cbpp.herd % 3 + 1).fit(**hac)
    few = fq.fit("Reaction ~ C(Days)", sleep.assign(lab=sleep.Subject % 3), cluster="lab")
    for model, words in ((wrong, "not available"), (few, "singular")):
        result = fq.anova(model)
        frame = result.to_frame()
        assert frame.p_value.isna().all() and frame.deviance.notna().all()
        assert words in result.blanks[frame.index[0], "p_value"]


def test_a_random_effect_keeps_the_likelihood_ratio(sleep):
    formula = "Reaction ~ Days + (1 | Subject)"
    plain, clustered = (fq.anova(fq.fit(formula, sleep, **more)) for more in ({}, {"cluster": "Subject"}))
    assert clustered.by_ratio == ("(1 | Subject)",)
    assert clustered.to_frame().statistic.iloc[1] == approx(plain.to_frame().statistic.iloc[1])
