"""Models from other libraries, beside our own."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.metrics import d2_tweedie_score

import nbfitq as fq

FULL = "Days ~ Eth + Sex + Age + Lrn"


def test_the_library_does_not_matter(air):
    complete = air.dropna(subset="Ozone")
    frame = fq.compare(
        ours=fq.fit("Ozone ~ Temp", air),
        ols=smf.ols("Ozone ~ Temp", air).fit(),
        glm=smf.glm("Ozone ~ Temp", air.iloc[::-1]).fit(),
        arrays=sm.OLS(complete.Ozone.to_numpy(), sm.add_constant(complete.Temp.to_numpy())).fit(),
        larger=smf.ols("Ozone ~ Temp + Q('Solar.R')", air).fit(),
    ).to_frame()
    assert list(frame.aic) == approx([1023.775145] * 4 + [1020.819686])  # AIC(lm(..., na.omit(airquality)))


def test_mixedlm_is_refitted_by_ml(sleep):
    theirs = smf.mixedlm("Reaction ~ Days", sleep, groups="Subject", re_formula="~Days").fit()
    assert fq.compare(theirs).to_frame().aic.item() == approx(1763.939344)  # AIC(lmer(..., REML = FALSE))


def test_every_kind_of_model_stands_in_one_table_with_its_blanks_explained(quine):
    glm = smf.glm(FULL, quine, family=sm.families.Poisson())
    guesses = quine.groupby("Eth").Days.transform("mean")
    result = fq.compare(
        ours=fq.fit(FULL, quine, family="poisson"),
        small=fq.fit("Days ~ Eth", quine, family="poisson"),
        quasi=glm.fit(scale="X2"),
        ridge=smf.glm(FULL, quine, family=sm.families.Poisson()).fit_regularized(alpha=0.5, L1_wt=0),
        guesses=fq.from_predictions(quine.Days, guesses, family="poisson"),
    )
    frame = result.to_frame()
    assert result.best == "ours"
    assert list(frame.aic.isna()) == [False, False, True, True, True]
    assert frame.deviance["quasi"] == approx(frame.deviance["ours"])
    assert frame.deviance["ridge"] > frame.deviance["ours"]
    assert frame.deviance_explained["guesses"] == approx(d2_tweedie_score(quine.Days, guesses, power=1))
    empty = frame.isna().stack()
    assert set(empty.index[empty]) <= set(result.blanks)


def test_predictions_are_cut_to_the_common_rows_and_not_refitted(air):
    known = air.dropna(subset="Ozone")
    result = fq.compare(
        fq.fit("Ozone ~ Solar.R", air), guess=fq.from_predictions(known.Ozone, known.Temp / 2, family="gaussian")
    )
    common = air.dropna()
    assert result.to_frame().rmse["guess"] == approx(np.sqrt(np.mean((common.Ozone - common.Temp / 2) ** 2)))


def test_quasi_likelihood_has_f_tests(quine):
    # anova(glm(Days ~ Eth + Sex + Age + Lrn, quasipoisson, quine), test = "F")
    result = fq.anova(smf.glm(FULL, quine, family=sm.families.Poisson()).fit(scale="X2"), sequential=True)
    assert list(result.to_frame().statistic) == approx([13.7889386, 1.28229906, 3.35655809, 3.47826466], rel=1e-4)
    assert result.to_frame().delta_aic.isna().all()


def test_a_penalised_fit_is_never_refitted_without_its_penalty(quine):
    ridge = smf.glm(FULL, quine, family=sm.families.Poisson()).fit_regularized(alpha=0.5, L1_wt=0)
    for refitting in (fq.anova, fq.cross_validate):
        with pytest.raises(fq.FitqError, match="penalised"):
            refitting(ridge)
    result = fq.cross_validate(ridge, plain=smf.poisson(FULL, quine).fit(disp=0), ours=fq.fit(FULL, quine, "poisson"))
    assert "penalised" in result.blanks["ridge", "rmse"]
    assert result.to_frame().loglik["plain"] == approx(result.to_frame().loglik["ours"])
