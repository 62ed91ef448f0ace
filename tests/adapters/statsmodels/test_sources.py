"""Which column of new data gives an offset, exposure, weight or grouping."""

import io
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import nbfitq as fq
from nbfitq.spec import Rows
from tests.adapters import kinds
from tests.adapters.kinds import F, quietly

DATA, NEW = (table.drop(columns="log_t") for table in (kinds.DATA, kinds.NEW))
TWINS = DATA.assign(planned=DATA.t, plot=DATA.g)
LOG_T = np.log(DATA.t.to_numpy())


def counts(data=DATA, **more):
    return smf.glm("poisson ~ x", data, family=F.Poisson(), **more).fit()


def test_the_column_that_was_taken_is_named_on_the_model_and_on_new_rows():
    model = fq.as_model(counts(offset=LOG_T, var_weights=1 / DATA.z.to_numpy()))
    for notes in (" ".join(model.notes), " ".join(model.on(NEW).notes)):
        assert "the offset from 't'" in notes and "the weights from 'z'" in notes


@pytest.mark.parametrize("new", [NEW.assign(planned=1.0), NEW, NEW.rename(columns={"t": "planned"})])
def test_columns_that_agreed_only_in_the_fitted_rows_are_not_guessed_between(new):
    with pytest.raises(fq.FitqError, match=r"could be any of 't'.*'planned'.*as_model\(result, offset="):
        fq.rmse(counts(TWINS, offset=LOG_T), new_data=new)


def test_an_offset_that_is_no_column_is_never_dropped_from_new_data():
    with pytest.raises(fq.FitqError, match="offset is not a column"):
        fq.rmse(counts(offset=np.sqrt(DATA.t)), new_data=NEW)


@pytest.mark.parametrize("names", [{"offset": "t"}, {"offset": "log(t)"}, {"exposure": "t"}])
def test_as_model_can_be_told(names):
    fit = counts(TWINS, offset=LOG_T) if "offset" in names else counts(TWINS, exposure=np.exp(LOG_T))
    model = pickle.loads(pickle.dumps(fq.as_model(fit, **names)))
    assert not model.notes
    assert_allclose(model.predict(NEW.assign(planned=9.0)), fit.predict(NEW, offset=np.log(NEW.t)))


@settings(max_examples=5)
@given(st.integers(2, 400))
def test_an_exposure_may_be_an_expression(days):
    fit = counts(exposure=DATA.t / days)
    model = fq.as_model(fit, exposure=f"t / {days}")
    assert_allclose(model.predict(NEW), fit.predict(NEW, exposure=NEW.t / days))


def test_weights_that_were_all_one_can_be_named():
    model = fq.as_model(counts(DATA.assign(t=1.0)), freq_weights="t")
    assert model.on(NEW.assign(t=2)).nobs == 2 * len(NEW)


def test_a_grouping_is_named_or_told():
    fit = smf.mixedlm("grouped ~ x", TWINS, groups=DATA.g.to_numpy()).fit()
    new = NEW.assign(plot=0)
    with pytest.raises(fq.FitqError, match="groups="):
        fq.as_model(fit).predict(new)
    expected = fit.predict(new) + fit.random_effects[0].iloc[0]
    assert_allclose(fq.as_model(fit, groups="plot").predict(new), expected, atol=1e-6)
    assert "the grouping from 'g'" in " ".join(fq.as_model(smf.mixedlm("grouped ~ x", TWINS, groups="g").fit()).notes)


def test_the_name_of_a_logged_series_is_not_taken_for_the_offset_of_arrays():
    fit = sm.GLM(DATA.poisson, sm.add_constant(DATA[["x"]]), family=F.Poisson(), offset=np.log(DATA.t)).fit()
    with pytest.raises(fq.FitqError, match="need the column 'offset'"):
        fq.as_model(fit).predict(NEW)
    expected = fit.predict(sm.add_constant(NEW[["x"]]), offset=np.log(NEW.t))
    assert_allclose(fq.as_model(fit, offset="log(t)").predict(NEW), expected)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ({"offset": "z"}, "does not give the offset"),
        ({"offset": "poison"}, "'poisson'"),
        ({"offset": LOG_T}, "name of a column"),
        ({"exposure": "t"}, "without an exposure"),
        ({"weights": "t"}, "does not give the weights"),
        ({"groups": "g"}, "MixedLM"),
    ],
)
def test_a_wrong_name_is_refused(names, words):
    with pytest.raises(fq.FitqError, match=words):
        fq.as_model(counts(offset=LOG_T), **names)


@pytest.mark.parametrize("dtype", [float, str, "category"])
def test_a_group_keeps_its_effect_whatever_the_type_of_its_label(dtype):
    fit = quietly(smf.mixedlm("grouped ~ x", DATA, groups="g", re_formula="1", vc_formula={"f": "0 + C(f)"}).fit)
    assert_allclose(fq.as_model(fit).predict(DATA.astype({"g": dtype})), fit.fittedvalues, atol=1e-6)


class WithoutRows(pickle.Pickler):
    def persistent_id(self, value):
        return "rows" if isinstance(value, Rows) else None


def test_unused_columns_are_kept_only_in_the_rows():
    people = DATA.assign(surname="Unmistakable")
    fit = smf.glm("poisson ~ I(x - people.x.mean())", people, family=F.Poisson(), offset=LOG_T).fit()
    mixed = quietly(smf.mixedlm("grouped ~ x", people, groups="g", vc_formula={"f": "0 + C(f)"}).fit)
    ridge = fq.from_estimator(Ridge().fit(people[["x"]], people.normal), people, "normal", weights="t")
    for model in (fq.as_model(fit), fq.as_model(mixed), ridge):
        WithoutRows(stream := io.BytesIO()).dump(model)
        saved = stream.getvalue()
        assert b"Unmistakable" not in saved and b"surname" not in saved
