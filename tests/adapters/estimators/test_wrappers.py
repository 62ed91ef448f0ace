"""Estimators inside others, and the tables that they are given."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, QuantileRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import nbfitq as fq
from tests.adapters.kinds import DATA, NEW

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
X = DATA[["x", "z"]]


def frozen(estimator, y="poisson"):
    return FrozenEstimator(estimator.fit(X, DATA[y]))


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        (frozen(PoissonRegressor()), "poisson"),
        (make_pipeline("passthrough", frozen(make_pipeline(StandardScaler(), PoissonRegressor()))), "poisson"),
        (ensemble.BaggingRegressor(PoissonRegressor(), 3), "poisson"),
        (GridSearchCV(ensemble.BaggingRegressor(PoissonRegressor()), {"n_estimators": [2]}, cv=2), "poisson"),
        (RFE(PoissonRegressor()), "poisson"),
        (ensemble.VotingRegressor([("a", PoissonRegressor()), ("b", PoissonRegressor(alpha=0))]), "poisson"),
        (ensemble.VotingRegressor([("a", PoissonRegressor()), ("b", Ridge())]), "gaussian"),
        (ensemble.StackingRegressor([("a", Ridge())], PoissonRegressor(), cv=2), "poisson"),
        (TransformedTargetRegressor(PoissonRegressor(), transformer=MaxAbsScaler()), "poisson"),
        (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), "gaussian"),
    ],
)
def test_a_wrapper_has_the_family_of_what_it_wraps(estimator, family):
    model = fq.from_estimator(estimator.fit(X, DATA.poisson), DATA, "poisson")
    assert model.family.name == family
    assert_allclose(model.predict(NEW), estimator.predict(NEW[["x", "z"]]))


def test_a_calibrated_classifier_is_judged_by_its_calibrated_probabilities():
    estimator = CalibratedClassifierCV(frozen(LinearSVC(), "binary")).fit(X, DATA.binary)
    assert_allclose(fq.from_estimator(estimator, DATA, "binary").fitted, estimator.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "estimator",
    [
        frozen(LinearRegression(), "normal"),
        make_pipeline("passthrough", LinearRegression()),
        make_pipeline(StandardScaler(), None, make_pipeline("passthrough", LinearRegression())),
    ],
)
def test_a_wrapper_that_changes_nothing_keeps_the_likelihood_and_the_terms(estimator):
    model = fq.from_estimator(estimator.fit(X, DATA.normal), DATA, "normal")
    assert model.aic == approx(fq.fit("normal ~ x + z", DATA).aic)
    assert list(model.coef.index) == ["Intercept", "x", "z"]


@pytest.mark.parametrize(
    "estimator",
    [
        TransformedTargetRegressor(func=np.log, inverse_func=np.exp),
        TransformedTargetRegressor(transformer=PowerTransformer()),
        TransformedTargetRegressor(transformer=QuantileTransformer(n_quantiles=50)),
        ensemble.HistGradientBoostingRegressor(loss="absolute_error", max_iter=2),
        ensemble.GradientBoostingRegressor(loss="absolute_error", n_estimators=2),
        ensemble.BaggingRegressor(DecisionTreeRegressor(criterion="absolute_error", max_depth=1), 2),
        DummyRegressor(strategy="median"),
    ],
)
def test_a_median_is_not_judged_as_a_mean(estimator):
    with pytest.raises(fq.FitqError, match="a median"):
        fq.from_estimator(estimator.fit(X, DATA.gamma), DATA, "gamma")


def test_a_frozen_quantile_is_still_refused():
    with pytest.raises(fq.FitqError, match="a quantile"):
        fq.from_estimator(frozen(QuantileRegressor()), DATA, "poisson")


def test_a_model_of_rates_is_not_judged_on_counts():
    rates = PoissonRegressor().fit(X, DATA.poisson / DATA.t, sample_weight=DATA.t)
    with pytest.raises(fq.FitqError, match="too far apart"):
        fq.from_estimator(rates, DATA, "poisson")


def test_logistic_regression_is_unpenalised_however_this_version_spells_it():
    none = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": np.inf}
    model = fq.from_estimator(LogisticRegression(**none, tol=1e-9).fit(X, DATA.binary), DATA, "binary")
    assert model.aic == approx(fq.fit("binary ~ x + z", DATA, "binomial").aic)


def test_a_year_in_single_precision():
    years = pd.DataFrame({"year": 2016 + DATA.g % 5, "x": DATA.x}, dtype="float32")
    data = years.assign(y=(DATA.normal + 2 * (years.year - 2018)).astype("float32"))
    model = fq.from_estimator(LinearRegression().fit(years, data.y), data, "y")
    assert model.aic == approx(fq.fit("y ~ year + x", data).aic, abs=1e-2)


def polars_only(frame):
    return frame.select(pl.col("x"), pl.col("f").to_physical(), pl.col("day").dt.weekday(), pl.col("k").fill_null(0))


class PolarsOnly(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return polars_only(X)


@pytest.mark.parametrize("step", [FunctionTransformer(polars_only), PolarsOnly()])
def test_a_pipeline_that_needs_polars_gets_it_with_the_same_dtypes(step):
    frame = pl.DataFrame({"x": DATA.x.to_numpy(), "f": list(DATA.f), "k": DATA.g.to_numpy()}).with_columns(
        pl.col("f").cast(pl.Enum(["c", "a", "b"])), pl.col("k").replace(3, None), day=pl.col("k").cast(pl.Date)
    )
    pipeline = make_pipeline(step, LinearRegression()).fit(frame, DATA.normal)
    model = pickle.loads(pickle.dumps(fq.from_estimator(pipeline, frame, DATA.normal.to_numpy())))
    assert_allclose(model.predict(frame[::-1]), pipeline.predict(frame[::-1]))


@pytest.mark.parametrize("columns", [(["f"], ["x"]), ([2], [0])])
def test_columns_that_a_pipeline_drops_are_not_its_features(columns):
    steps = make_column_transformer((OneHotEncoder(), columns[0]), (StandardScaler(), columns[1]))
    pipeline = make_pipeline(steps, Ridge()).fit(DATA, DATA.normal)
    model = fq.from_estimator(pipeline, DATA, "normal")
    assert model.formula == "normal ~ x + f"
    assert_allclose(model.predict(NEW[["f", "x"]]), pipeline.predict(NEW))
