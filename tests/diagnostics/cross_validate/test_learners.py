"""Clones of estimators, forecasts, and the measures of the pooled predictions."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from pytest import approx
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import nbfitq as fq
from tests import simulate

ROWS = simulate.table("poisson", 300).assign(w=lambda d: 1.0 + d.h, log_t=lambda d: np.log(d.t), half=lambda d: d.g % 2)
X, SPLIT = ROWS[["x", "z"]], PredefinedSplit(ROWS.half)


def test_a_classifier_is_scored_as_scikit_learn_scores_it():
    y = ROWS.y.gt(1).map({True: "yes", False: "no"})
    estimator = make_pipeline(StandardScaler(), LogisticRegression(C=0.05, class_weight="balanced")).fit(X, y)
    before = estimator[-1].coef_.copy()
    result = fq.cross_validate(m=fq.from_estimator(estimator, ROWS.drop(columns="y"), y), folds="half")
    risk, row = cross_val_predict(estimator, X, y, cv=SPLIT, method="predict_proba")[:, 1], result.to_frame().iloc[0]
    assert_allclose(result.predictions.m, risk)
    assert row.loglik == approx(-metrics.log_loss(y, risk, normalize=False))
    assert (row.auc, row.brier) == approx((metrics.roc_auc_score(y, risk), np.mean((y.eq("yes") - risk) ** 2)))
    assert np.array_equal(estimator[-1].coef_, before) and not any("these responses" in note for note in result.notes)


def test_weights_reach_a_pipeline_inside_a_search_which_picks_columns_by_position():
    table = ROWS[["X", "z", "x"]]
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), [2])), Ridge())
    weights = {"ridge__sample_weight": ROWS.w.to_numpy()}
    search = GridSearchCV(pipeline, {"ridge__alpha": [1, 300]}, cv=2).fit(table, ROWS.y, **weights)
    result = fq.cross_validate(m=fq.from_estimator(search, table, ROWS.y, weights=ROWS.w), folds=ROWS.half, n_jobs=1)
    assert_allclose(result.predictions.m, cross_val_predict(search, table, ROWS.y, cv=SPLIT, params=weights))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_keeps_its_offset(library):
    def fitted(rows):
        options = {"n_estimators": 40, "learning_rate": 0.3, "max_depth": 2, "n_jobs": 1}
        if library == "xgboost":
            return XGBRegressor(objective="count:poisson", **options).fit(rows[["x"]], rows.y, base_margin=rows.log_t)
        return LGBMRegressor(objective="poisson", verbose=-1, **options).fit(rows[["x"]], rows.y, init_score=rows.log_t)

    result = fq.cross_validate(m=fq.from_estimator(fitted(ROWS), ROWS, "y", offset="log_t"), folds="half")
    trees, test = fitted(ROWS[ROWS.half == 0]), ROWS[ROWS.half == 1]
    xgboost = library == "xgboost"
    expected = trees.predict(test[["x"]], base_margin=test.log_t) if xgboost else trees.predict(test[["x"]]) * test.t
    assert_allclose(result.predictions.m[test.index], expected, rtol=1e-5)


def test_a_part_that_would_remember_the_held_out_rows_is_not_cloned():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(LogisticRegression().fit(X, ROWS.y > 1))
    with pytest.raises(fq.FitqError, match="refits"):
        fq.cross_validate(fq.from_estimator(CalibratedClassifierCV(frozen).fit(X, ROWS.y > 1), X, ROWS.y > 1))


def test_a_forecast_uses_only_the_times_that_far_back():
    rows = ROWS.assign(year=2000 + 2 * ROWS.g)
    result = fq.cross_validate(m=fq.fit("y ~ x", rows, "poisson"), time="year", ahead=3, folds=2)
    assert list(result.by_fold.fold) == ["2020", "2022"]
    last = rows[rows.year == 2022]
    assert_allclose(
        result.predictions.m[last.index], fq.fit("y ~ x", rows[rows.year <= 2016], "poisson").predict(last), 1e-6
    )


@pytest.mark.parametrize("options", [{"ahead": 2}, *({"time": "t", "ahead": each} for each in (0, 1.5, 3))])
def test_a_bad_horizon_is_refused(options):
    with pytest.raises(fq.FitqError, match="ahead"):
        fq.cross_validate(fq.fit("y ~ x", ROWS, "poisson"), **options)


def test_the_measures_are_those_of_performance_on_the_held_out_predictions():
    model, flat = (fq.fit(f"y ~ {x} + offset(log_t)", ROWS, "poisson") for x in "x1")
    result = fq.cross_validate(model, flat, group="g", folds=3)
    alike = fq.from_predictions(
        "y", "mean", family="poisson", data=ROWS.assign(mean=result.predictions.model), exposure="t"
    )
    expected = fq.performance(alike, cluster="g").to_frame().filter(regex="observed_expected|slope|gini").iloc[0]
    pd.testing.assert_series_equal(result.to_frame().loc["model", expected.index], expected, check_names=False)
    assert np.isnan(result.to_frame().slope["flat"]) and "Calibration slope" in result._repr_html_()


@pytest.mark.parametrize("family", ["student", "zero_inflated_betabinomial", "poisson_link_gengamma", "ordbeta"])
def test_observed_over_expected_uses_the_mean_of_the_response(family):
    rows = simulate.table(family).eval("y = y + 5" if family == "student" else "y = y")
    result = fq.cross_validate(m=simulate.fit("y ~ x; phi ~ z", rows, family), folds=2)
    assert result.to_frame().observed_expected.iloc[0] == approx(rows.y.sum() / result.predictions.m.sum())


@pytest.mark.parametrize("features", [X, X.to_numpy()])
def test_a_response_given_beside_the_features_is_not_one_of_them(features):
    estimator = Ridge(30).fit(X.to_numpy(), ROWS.y)
    result = fq.cross_validate(m=fq.from_estimator(estimator, features, ROWS.y.to_numpy()), folds=ROWS.half.to_numpy())
    assert_allclose(result.predictions.m, cross_val_predict(estimator, X, ROWS.y, cv=SPLIT))
