import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor

import nbfitq as fq
from tests.simulate import table

FRAME = table("poisson", 120).assign(
    effort=lambda d: 1 + d.X,
    w=lambda d: 1 + d.h,
    secret_name=[f"secret-{n}" for n in range(120)],
    secret_number=np.random.default_rng(71).normal(size=120),
)
FRAME.attrs["source"] = "secret"
POISSON = sm.families.Poisson()
MODELS = {
    "plain": lambda: fq.fit("y ~ x * f + offset(log(effort)) + (z | g)", FRAME, "poisson", freq_weights="w"),
    "expression": lambda: fq.fit("cbind(y, w) ~ cut(x, 3) + relevel(f, 2)", FRAME, "binomial"),
    "field": lambda: fq.fit("y ~ x + spatiotemporal(X, Y, t, cutoff=0.4)", FRAME),
    "glm": lambda: fq.as_model(smf.glm("y ~ x + f", FRAME, family=POISSON, exposure=FRAME.effort).fit()),
    "wls": lambda: fq.as_model(smf.wls("np.log1p(y) ~ x", FRAME, weights=FRAME.effort).fit()),
    "mixed": lambda: fq.as_model(smf.mixedlm("y ~ x", FRAME, groups="g", vc_formula={"h": "0 + C(h)"}).fit()),
    "linear": lambda: fq.from_estimator(PoissonRegressor(alpha=0).fit(FRAME[["x"]], FRAME.y), FRAME, "y"),
    "forest": lambda: fq.from_estimator(
        RandomForestRegressor(3, random_state=0).fit(FRAME[["x", "z"]], FRAME.y), FRAME, "y", weights="w"
    ),
    "predictions": lambda: fq.from_predictions("y", "effort", family="poisson", data=FRAME),
}


def leaks(value):
    saved = pickle.dumps(value)
    return b"secret" in saved or FRAME.secret_number.to_numpy()[7].tobytes() in saved


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_a_pickled_model_holds_no_unused_column_and_still_reads_new_data(make):
    new = FRAME.iloc[::2].assign(effort=lambda d: 2 * d.effort)
    for model in (make(), make().on(FRAME.iloc[1::2])):
        assert not leaks(model)
        again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
        assert_allclose(again.on(new).deviance, model.on(new).deviance)
        pd.testing.assert_series_equal(again.fitted, model.fitted)
        assert model.variable("secret_name").str.startswith("secret-").all()


@pytest.mark.parametrize("judge", [fq.check, fq.anova, fq.binned_resid, fq.cross_validate, fq.compare_deviance])
def test_a_pickled_result_holds_none_and_reads_the_same(judge):
    result = judge(fq.fit("y ~ x + f", FRAME, "poisson"))
    assert not leaks(result)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_model_does_not_keep_the_columns_that_it_was_judged_by():
    model = MODELS["glm"]()
    results = [fq.binned_resid(model, "secret_number"), fq.compare_deviance(model, "~ secret_number")]
    assert repr(pickle.loads(pickle.dumps(results))) == repr(results)
    assert not leaks(model)


@pytest.mark.parametrize("name", ["secret_number", "abs(secret_number)"])
def test_an_unpickled_model_says_where_a_column_went(name):
    with pytest.raises(fq.FitqError, match=r"pickled.*Fit it again"):
        fq.binned_resid(pickle.loads(pickle.dumps(MODELS["plain"]())), name)


def test_labels_of_rows_that_were_filtered_out_are_not_kept():
    names = np.where(FRAME.h == 0, "secret-site", FRAME.f)
    frame = FRAME.assign(site=pd.Categorical(names), text=names).set_index(["text", "g"], drop=False)
    assert not leaks(fq.fit("y ~ site", frame[frame.h > 0]))
    assert not leaks(fq.fit("y ~ text", frame.sort_values("h").reset_index(drop=True).iloc[60:]))


@pytest.mark.parametrize("term", ["I(x * other.z)", "I(x - other['z'].mean())"])
def test_only_the_used_part_of_another_frame_is_kept(term):
    assert not leaks(fq.fit(f"y ~ {term}", FRAME, scope={"other": FRAME, "secret": "secret"}))


def test_a_copy_keeps_every_column_and_a_worker_can_refit():
    model = MODELS["glm"]()
    for copied in (copy.copy(model), copy.deepcopy(model)):
        assert copied.variable("secret_number").equals(FRAME.secret_number)
    (found,) = Parallel(2, backend="multiprocessing")([delayed(fq.anova)(model)])
    pd.testing.assert_frame_equal(found.to_frame(), fq.anova(model).to_frame())
