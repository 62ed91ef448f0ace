import pickle
from dataclasses import FrozenInstanceError, replace
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import nbfitq as fq
from nbfitq.display.parts import Section, Switch, Table, children
from nbfitq.engine import Problem

FULL = "Days ~ Eth + Sex + Age + Lrn"


@pytest.fixture(scope="module")
def days(quine):
    formulas = {"null": "Days ~ 1", "small": "Days ~ Eth", "full": FULL}
    return {name: fq.fit(formula, quine, family="nbinom2") for name, formula in formulas.items()}


def test_likelihoods_are_each_fits_own_and_deviances_share_the_best_shape_in_any_order(days):
    for order in permutations(days):
        result = fq.compare(**{name: days[name] for name in order})
        frame = result.to_frame()
        assert tuple(frame.index) == order
        # AIC(glm.nb(..., quine)); anova(glm.nb(Days ~ Eth + Sex + Age + Lrn, quine))
        assert dict(frame.aic) == approx({"null": 1122.266963, "small": 1112.633805, "full": 1109.151018})
        assert dict(frame.deviance) == approx({"null": 195.286636, "small": 182.0583, "full": 167.9518})
        assert frame.bic["full"] == approx(1133.019871)
        assert list(frame.delta_aic) == approx(list(frame.aic - 1109.151018), abs=1e-5)
        assert list(frame.deviance_explained) == approx(list(1 - frame.deviance / 195.286636), abs=1e-7)
        assert result.best == "full"


def test_a_family_needs_one_null_and_one_refit_for_each_other_model(days):
    fitted = []

    class Counting(fq.Model):
        def related(self, spec, errors=True):
            fitted.append(spec.formula)
            return super().related(spec, errors=errors)

    fq.compare({name: Counting.of(model.spec, model.estimate) for name, model in days.items()})
    assert sorted(fitted) == ["Days ~ 1", "Days ~ Eth"]


def test_families_of_one_kind_are_ranked_and_others_are_not(days, quine):
    poisson, normal = fq.fit(FULL, quine, family="poisson"), fq.fit(FULL, quine)
    result = fq.compare(days["full"], poisson, normal)
    frame = result.to_frame()
    assert frame.delta_aic["poisson"] == approx(2299.18363 - 1109.151018)  # AIC(glm(..., poisson, quine))
    assert np.isnan(frame.delta_aic["normal"])
    assert "cannot be ranked" in result.blanks["normal", "delta_aic"]
    assert "only within one family" in " ".join(result.notes)
    assert fq.compare(poisson, normal).best is None
    split = fq.compare(days["full"], poisson, normal, fq.fit("Days ~ 1", quine))
    assert split.best is None
    assert "no single ranking" in repr(split)


def test_tweedie_ranks_with_delta_and_without_zeros_with_gamma(quine):
    def ranked(table, *families):
        return fq.compare([fq.fit("Days ~ Eth", table, family=family) for family in families]).best is not None

    assert ranked(quine, "tweedie", "delta_gamma")
    assert not ranked(quine, "tweedie", "gaussian")
    assert not ranked(quine, "tweedie", "nbinom2")
    assert ranked(quine[quine.Days > 0], "tweedie", "gamma")


def test_reml_fits_are_compared_by_ml_with_caic(sleep):
    sides = {"intercepts": "Days + (1 | Subject)", "flat": "(Days | Subject)", "slopes": "Days + (Days | Subject)"}
    models = {name: fq.fit(f"Reaction ~ {side}", sleep, reml=True) for name, side in sides.items()}
    result = fq.compare(models, plain=fq.fit("Reaction ~ Days", sleep))
    frame = result.to_frame()
    assert list(frame.aic[:3]) == approx([1802.078643, 1785.475882, 1763.939344])  # anova() of the three lmer fits
    assert frame.caic["slopes"] == approx(fq.fit("Reaction ~ Days + (Days | Subject)", sleep).caic, abs=1e-2)
    assert frame.caic["plain"] == frame.aic["plain"]
    assert frame.edf["slopes"] > frame.df["slopes"]
    assert result["slopes"].spec.reml
    assert not result.compared["slopes"].spec.reml
    for words in ("maximum likelihood", "does not penalise complexity", "Choose by AIC"):
        assert words in " ".join(repr(result).split())


def test_models_with_different_offsets_share_one_baseline(cbpp):
    rate = fq.fit("incidence ~ period + offset(log(size))", cbpp, family="poisson")
    result = fq.compare(fq.fit("incidence ~ 1", cbpp, family="poisson"), rate)
    frame = result.to_frame()
    assert list(frame.deviance / (1 - frame.deviance_explained)) == approx(
        [fq.compare_deviance(rate).deviance_reduced] * 2
    )
    assert frame.deviance_explained.iloc[0] < 0
    assert "different offsets" in " ".join(result.notes)


def test_precision_weights_rank_by_aic_but_not_by_deviance(air):
    plain, weighted = fq.fit("Temp ~ Wind", air), fq.fit("Temp ~ Wind", air, weights="Month")
    result = fq.compare(plain, weighted)
    assert list(result.to_frame().aic) == approx([plain.aic, weighted.aic])
    assert not result.one_deviance
    assert result.to_frame().rmse["weighted"] == approx(np.sqrt(np.mean(weighted.residuals**2)))


def test_an_unconverged_model_is_shown_but_never_wins(births):
    age, lwt, full = (fq.fit(f"low ~ {side}", births, "binomial") for side in ("age", "lwt", "lwt + smoke"))
    stalled = replace(full, estimate=replace(full.estimate, problems=(Problem("It stalled."),)))
    result = fq.compare(age, lwt, stalled)
    assert result.best == "lwt"
    assert np.isnan(result.to_frame().aic["stalled"])
    assert "did not converge" in result.blanks["stalled", "delta_aic"]


def test_new_data_ranks_by_held_out_likelihood(air):
    train, test = air[:100], air[100:]
    small, large = fq.fit("Ozone ~ Temp", train), fq.fit("Ozone ~ Temp + Wind + Solar.R", train)
    frame, common = fq.compare(small, large, new_data=test).to_frame(), test.dropna()
    for name, model in {"small": small, "large": large}.items():
        mean = model.predict(common)
        assert frame.loglik[name] == approx(stats.norm.logpdf(common.Ozone, mean, model.shape["phi"]).sum())
        assert frame.rmse[name] == approx(np.sqrt(np.mean((common.Ozone - mean) ** 2)))
    assert frame.aic.isna().all()


def test_an_unseen_group_is_scored_with_the_variance_between_groups(sleep):
    new = sleep.Subject > 350
    model = fq.fit("Reaction ~ Days + (1 | Subject)", sleep[~new])
    sd = np.linalg.norm(model.components.estimate)
    expected = stats.norm.logpdf(sleep.Reaction[new], model.predict(sleep[new]), sd).sum()
    assert fq.compare(model, new_data=sleep[new]).to_frame().loglik["model"] == approx(expected)


def test_names(days):
    small, full = days["small"], days["full"]
    assert list(fq.compare(small, full, small, days["null"])) == ["small", "full", "small (3)", "model 4"]
    assert list(fq.compare({"a b": small, 2: full})) == ["a b", "2"]
    with pytest.raises(fq.FitqError, match="Did you mean 'small'"):
        fq.compare(small, full)["smal"]


@pytest.mark.parametrize("models", [(), ("y ~ x",), (pd.DataFrame({"y": [1]}),), ([None] * 201,)])
def test_bad_input(models):
    with pytest.raises(fq.FitqError):
        fq.compare(*models)


def test_the_result_is_immutable_pickles_and_opens_its_rows(days, tmp_path):
    result = pickle.loads(pickle.dumps(fq.compare(days, **{"<b>bold</b>": days["small"]})))
    with pytest.raises(FrozenInstanceError):
        result.notes = ()
    frame = result.to_frame()
    frame.iloc[0, 0] = -1
    assert result.to_frame().iloc[0, 0] == 146
    assert "<b>bold" not in result._repr_html_()
    table = next(part for part in result.describe() if isinstance(part, Table))
    assert table.select("full") is result["full"]
    assert "Lrn: SL vs AL" in table.details("full")[0].parts[0].frame.index
    assert FULL in result.to_html(tmp_path / "table.html").read_text()


def test_an_opened_row_has_no_table_of_bins_under_any_option(quine):
    def inside(parts):
        for part in parts:
            yield part
            options = part.options.values() if isinstance(part, Switch) else [partial(children, part)]
            yield from (each for option in options for each in inside(option()))

    table = next(part for part in fq.compare(a=fq.fit("Days ~ Eth", quine)).describe() if isinstance(part, Table))
    found = list(inside(table.details("a")))
    assert any(isinstance(part, Switch) for part in found)
    assert not any(isinstance(part, Section) and part.collapsed for part in found)


def test_held_out_predictions_are_not_said_to_be_fitted_to_those_rows(quine):
    rows = quine.assign(guess=quine.Days.groupby(quine.Eth).transform("mean"))
    model = fq.from_predictions("Days", "guess", family="nbinom2", data=rows[::2], in_sample=True)
    assert sum("these r" in note for note in fq.compare(model).notes) == 2
    assert not any("these r" in note for note in fq.compare(model, new_data=rows[1::2]).notes)


def test_the_training_rows_are_not_called_new(quine):
    notes = " ".join(fq.compare(fq.fit("Days ~ Eth", quine), new_data=quine).notes)
    assert "very rows" in notes and "was not fitted to" not in notes
