import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import nbfitq as fq
from nbfitq.diagnostics.cross_validate.worker import packed
from nbfitq.display.parts import Section, children


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.uniform(0, 100, (240, 2)), columns=["X", "Y"])
    table = table.assign(x=rng.integers(0, 3, 240), site=rng.integers(0, 24, 240), year=rng.integers(2001, 2005, 240))
    mean = np.exp(0.5 * table.x + rng.normal(0, 0.8, 24)[table.site] + np.sin(table.X / 20))
    return table.assign(y=rng.poisson(mean))


def models_of(table, formulas=("y ~ x", "y ~ 1"), **options):
    return {formula: fq.fit(formula, table, family="poisson", **options) for formula in formulas}


def test_leave_one_out_is_press(air):
    # m <- lm(Ozone ~ Temp, na.omit(airquality)); sqrt(mean((resid(m) / (1 - hatvalues(m)))^2))
    result = fq.cross_validate(fq.fit("Ozone ~ Temp", air.dropna()), folds=111)
    assert result.to_frame().rmse.item() == approx(24.05548013)


@pytest.mark.parametrize("scheme", [{}, {"group": "site"}, {"folds": "year"}])
def test_scores_and_standard_errors_agree_with_a_loop_over_statsmodels(survey, scheme):
    result = fq.cross_validate(models_of(survey), **scheme)
    means = pd.DataFrame(index=survey.index, columns=["y ~ x", "y ~ 1"], dtype=float)
    for _, held in survey.groupby(result.folds):
        for formula in means:
            means.loc[held.index, formula] = smf.poisson(formula, survey.drop(held.index)).fit(disp=0).predict(held)
    logs, frame = means.apply(lambda mean: stats.poisson.logpmf(survey.y, mean)), result.to_frame()
    lost = 2 * logs.rsub(stats.poisson.logpmf(survey.y, survey.y), axis=0).sum()
    assert result.predictions.to_numpy() == approx(means.to_numpy())
    assert dict(frame.loglik) == approx(dict(logs.sum()))
    assert list(frame.deviance_explained) == approx([1 - lost.iloc[0] / lost.iloc[1], 0], abs=1e-7)
    assert dict(frame.rmse) == approx(dict(means.sub(survey.y, axis=0).pow(2).mean() ** 0.5))
    assert result.by_fold.groupby("model").loglik.sum().to_dict() == approx(dict(frame.loglik))
    # The error of a total is that of a mean, clustered by whatever was held out together.
    units = survey[next(iter(scheme.values()))] if scheme else np.arange(240)
    gaps = pd.DataFrame({"gap": logs["y ~ 1"] - logs["y ~ x"]})
    mean = smf.ols("gap ~ 1", gaps).fit(cov_type="cluster", cov_kwds={"groups": units})
    assert (frame.delta_loglik["y ~ 1"], frame.se_loglik["y ~ 1"]) == approx(
        (240 * mean.params.item(), 240 * mean.bse.item())
    )


def test_the_errors_of_rmse_and_deviance_agree_with_a_bootstrap(survey):
    result = fq.cross_validate(models_of(survey))
    draws = np.random.default_rng(0).integers(0, 240, (4000, 240))
    y, means = survey.y.to_numpy()[draws], [result.predictions[name].to_numpy()[draws] for name in ("y ~ x", "y ~ 1")]
    rmse = [np.sqrt(np.mean((y - mean) ** 2, axis=1)) for mean in means]
    lost = [np.sum(stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean), axis=1) for mean in means]
    row = result.to_frame().loc["y ~ 1"]
    assert row.se_rmse == approx(np.std(rmse[0] - rmse[1]), rel=0.1)
    assert row.se_deviance_explained == approx(np.std(lost[0] / lost[1]), rel=0.1)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([{}, {"group": "site"}, {"blocks": ("X", "Y")}, {"time": "year"}]))
def test_the_order_of_rows_and_models_does_not_matter(survey, seed, scheme):
    shuffled = survey.sample(frac=1, random_state=seed).reset_index(drop=True)
    first = fq.cross_validate(models_of(survey), seed=seed, **scheme).to_frame()
    second = fq.cross_validate(models_of(shuffled, ("y ~ 1", "y ~ x")), seed=seed, **scheme).to_frame()
    pd.testing.assert_frame_equal(first, second[::-1], atol=1e-7)


def test_groups_and_blocks_are_held_out_whole(survey):
    models = models_of(survey)
    assert fq.cross_validate(models, group="site").folds.groupby(survey.site).nunique().max() == 1
    folds = fq.cross_validate(models, blocks=("X", "Y"), block_size=25).folds
    assert folds.groupby([(survey[axis] - survey[axis].min()) // 25 for axis in "XY"]).nunique().max() == 1
    assert folds.nunique() == 5
    assert not fq.cross_validate(models, seed=1).folds.equals(fq.cross_validate(models).folds)


def test_folds_can_be_used_again_when_rows_were_dropped(air):
    models = [fq.fit(formula, air) for formula in ("Ozone ~ Temp", "Ozone ~ Solar.R")]
    first = fq.cross_validate(models)
    assert list(fq.cross_validate(models, folds=first.folds).to_frame().loglik) == approx(list(first.to_frame().loglik))


def test_time_runs_forward(survey):
    result = fq.cross_validate(models_of(survey), time="year")
    later = survey[survey.year > 2001]
    assert list(result.folds) == list(later.year.astype(str))
    assert list(result.predictions["y ~ 1"]) == approx([survey.y[survey.year < year].mean() for year in later.year])
    dated = survey.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(240), "D"))
    assert fq.cross_validate(models_of(dated), time="day", folds=3).folds.iloc[0] == "2020-03-01 to 2020-04-29"


def test_the_repeats_of_a_counted_row_are_dealt_across_folds():
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [700, 300, 400, 600]})
    rows = cells.loc[cells.index.repeat(cells.n)]
    counted, expanded = (
        fq.cross_validate([fq.fit(f, table, "binomial", **more) for f in ("y ~ x", "y ~ 1")]).to_frame()
        for table, more in ((cells, {"freq_weights": "n"}), (rows, {}))
    )
    pd.testing.assert_frame_equal(counted, expanded, rtol=0.03, atol=0.002, check_dtype=False)
    assert counted.auc.iloc[0] == approx((600 / 900 + 700 / 1100) / 2, abs=0.005)  # pooled over folds it is 0.62


def test_held_out_gaussian_rows_have_their_exact_conditional_density(sleep):
    train, test = sleep[sleep.Days < 5], sleep[sleep.Days >= 5]
    model = fq.fit("Reaction ~ Days + (Days | Subject)", train)
    phi, a, b, rho = model.components.estimate
    effects = np.array([[a * a, rho * a * b], [rho * a * b, b * b]])
    old, new = (np.column_stack([np.ones(5), days]) for days in (np.arange(5), np.arange(5, 10)))
    posterior = np.linalg.inv(np.linalg.inv(effects) + old.T @ old / phi**2)
    sd = np.tile(np.sqrt(np.diag(new @ posterior @ new.T) + phi**2), 18)
    assert fq.Model.log_predictive(model.on(test)) == approx(stats.norm.logpdf(test.Reaction, model.predict(test), sd))


def test_held_out_groups_are_integrated_over_even_when_the_likelihood_is_narrow(survey):
    survey = survey.assign(y=survey.y * 40)
    model, test = fq.fit("y ~ x + (1 | site)", survey[survey.site > 1], family="poisson"), survey[survey.site <= 1]
    effects = np.linspace(-9, 9, 40_001) * (sd := model.components.estimate.item())
    heights = stats.poisson.pmf(test.y, np.outer(np.exp(effects), model.predict(test))).T * stats.norm.pdf(
        effects, 0, sd
    )
    assert fq.Model.log_predictive(model.on(test)) == approx(np.log(integrate.trapezoid(heights, effects)), abs=2e-3)


def test_grouped_folds_score_as_new_data_would(quine):
    table = quine.assign(school=np.arange(146) // 10, half=np.arange(146) // 10 % 2)
    formula = "Days ~ 1; Days ~ Eth + (1 | school)"
    result = fq.cross_validate(fq.fit(formula, table, family="delta_gamma"), folds="half")
    alone = fq.fit(formula, table[table.half == 1], family="delta_gamma")
    expected = fq.compare(alone, new_data=table[table.half == 0]).to_frame().iloc[0]
    for column in ("loglik", "deviance_explained", "rmse"):
        assert result.by_fold[column][0] == approx(expected[column], rel=1e-3)


def test_a_true_field_wins_on_blocks(survey):
    models = models_of(survey, ("y ~ x", "y ~ x + spatial(X, Y, n_knots=30)"))
    assert "spatial" in fq.cross_validate(models, blocks=True).best


def test_a_transformed_response_scores_on_the_common_scale(air):
    models = (
        fq.fit("log(Ozone) ~ Temp", air),
        fq.fit("Ozone ~ Temp", air, "lognormal"),
        fq.fit("I(Ozone / 9) ~ Temp", air),
    )
    frame = fq.cross_validate(*models, fq.fit("Ozone ~ Temp", air)).to_frame()
    assert list(frame.loglik.iloc[::2]) == approx(list(frame.loglik.iloc[1::2]))
    assert frame.rmse.iloc[2] == approx(frame.rmse.iloc[3])
    assert list(frame.slope.notna()) == [False, True, False, True]


def test_a_failed_fold_is_reported_and_never_averaged_away(survey):
    rare = survey.assign(kind=np.where(survey.site == 3, "rare", "usual"))
    result = fq.cross_validate(models_of(rare, ("y ~ x + kind", "y ~ x", "y ~ 1")), group="site")
    row, failed = result.to_frame().iloc[0], result.by_fold.query("failure != ''")
    assert row.failed_folds == 1
    assert row[["loglik", "deviance_explained", "rmse"]].isna().all()
    assert list(failed.fold) == list(result.folds[rare.site == 3].unique())
    assert "failed in 1 of 10 folds" in repr(result)
    assert result.best == "y ~ x"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "at least 2 folds"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 10**9}, "limit"),
        ({"folds": 30, "group": "site"}, "24 site groups"),
        ({"folds": [1, 2]}, "each of the 240 rows"),
        ({"group": "sight"}, "no term or column"),
        ({"group": np.r_[np.nan, np.arange(239)]}, "missing in 1 row"),
        ({"group": "site", "time": "year"}, "one way"),
        ({"blocks": "X"}, "two coordinates"),
        ({"blocks": True}, "two coordinates"),
        ({"blocks": ("X", "Y"), "block_size": 0}, "side of a block"),
        ({"blocks": ("X", "Y"), "block_size": 500}, "1 spatial block"),
        ({"block_size": 5}, "goes with blocks"),
        ({"time": ["May", "June"] * 120}, "no order"),
        ({"time": [1] * 240}, "0 later times"),
        ({"seed": None}, "seed"),
        ({"n_jobs": 0}, "workers"),
        ({"cv": 7}, "Write folds=7"),
        ({"groups": "site"}, "Write group="),
    ],
)
def test_bad_options(survey, options, message):
    with pytest.raises(fq.FitqError, match=message):
        fq.cross_validate(models_of(survey), **options)


def test_workers_get_no_unused_column(survey):
    model = fq.fit("y ~ x", survey.assign(patient="a private name"), family="poisson")
    assert b"a private name" not in pickle.dumps(packed(model, model.spec))


def test_a_dask_cluster_gives_the_serial_results(survey):
    models = models_of(survey, ("y ~ x", "y ~ x + (1 | site)", "y ~ x + spatial(X, Y, n_knots=20)"))
    serial = fq.cross_validate(models, folds=4)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            spread = fq.cross_validate(models, folds=4)
        assert any(client.run(lambda: "nbfitq.diagnostics.cross_validate.worker" in __import__("sys").modules).values())
    pd.testing.assert_frame_equal(spread.to_frame(), serial.to_frame(), rtol=1e-10)
    pd.testing.assert_frame_equal(spread.predictions, serial.predictions, rtol=1e-10)


def test_the_result_pickles_shows_and_takes_a_comparison(survey):
    result = pickle.loads(pickle.dumps(fq.cross_validate(fq.compare(models_of(survey)))))
    assert "Each fold" in result._repr_html_()
    assert result.chart().to_dict()
    assert result.provenance()[0]["Seed"] == 0


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_other_backends_give_the_serial_results(survey, backend):
    models = models_of(survey)
    with joblib.parallel_config(backend=backend):
        spread = fq.cross_validate(models, folds=3, n_jobs=2)
    pd.testing.assert_frame_equal(spread.to_frame(), fq.cross_validate(models, folds=3).to_frame())


def test_folds_are_labelled_by_their_groups(survey):
    models = models_of(survey)
    assert list(fq.cross_validate(models, group="year").folds) == list(survey.year)
    folds = fq.cross_validate(models, group="site").folds
    for label, sites in survey.site.groupby(folds):
        assert label == ", ".join(map(str, sorted(sites.unique())))
    assert set(fq.cross_validate(models, group="site", folds=2).folds) == {1, 2}


def test_a_separated_fold_keeps_its_score():
    # Only site 0 has a count in habitat b, so without it that mean goes to zero.
    table = pd.DataFrame({"site": np.repeat(range(4), 4), "habitat": list("aabb") * 4})
    table["y"] = [3, 5, 1, 0, 2, 4, 0, 0, 6, 1, 0, 0, 2, 2, 0, 0]
    result = fq.cross_validate(fq.fit("y ~ habitat", table, "poisson"), group="site")
    means = [table.y[(table.site != row.site) & (table.habitat == row.habitat)].mean() for row in table.itertuples()]
    assert result.to_frame().rmse.item() == approx(np.sqrt(np.mean((table.y - means) ** 2)))
    assert "separation in 1 of 4 folds" in result.notes[0]


@settings(max_examples=10)
@given(st.lists(st.integers(1, 9), min_size=3, max_size=6))
def test_no_figure_for_a_fold_rests_on_fewer_than_five_rows(sizes):
    table = pd.DataFrame({"g": np.repeat(range(len(sizes)), sizes), "y": np.sin(np.arange(sum(sizes)))})
    result = fq.cross_validate(fq.fit("y ~ 1", table), group="g")
    (shown,) = children(next(part for part in result.describe() if isinstance(part, Section)))
    assert list(result.by_fold.nobs) == sizes
    assert (shown.frame.nobs >= 5).all()
    assert shown.frame.nobs.sum() == (sum(sizes) if sum(sizes) >= 5 else 0)
    if len(shown.frame):
        pooled = np.average(shown.frame.rmse**2, weights=shown.frame.nobs)
        assert np.sqrt(pooled) == approx(result.to_frame().rmse.item())


def test_a_small_fold_that_fails_is_not_named(quine):
    rows = quine.assign(ward=np.where(quine.index < 2, "Private", quine.Age), rare=quine.index < 2)
    result = fq.cross_validate(model=fq.fit("Days ~ rare", rows), group="ward")
    assert "In a small fold" in result.blanks["model", "rmse"] and "Private" not in result._repr_html_()
