import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import nbfitq as fq


@pytest.fixture(scope="module")
def policies():
    """`young` knows of the young and `north` of the north. One region is rare."""
    rng = np.random.default_rng(0)
    age, region = rng.integers(18, 78, 6000), rng.choice(["north", "south", "west"], 6000)
    young, north = np.where(age < 30, 3.0, 1.0), np.where(region == "north", 3.0, 1.0)
    table = pd.DataFrame({"age": age, "region": region, "young": 2 * young, "north": 2 * north})
    table.loc[:1, "region"] = "isle"
    return table.assign(y=rng.poisson(2 * young * north), n=rng.integers(1, 4, 6000))


def both(table, **more):
    return {name: fq.from_predictions("y", name, family="poisson", data=table, **more) for name in ("young", "north")}


def test_gains_are_the_paired_differences_in_each_segment(policies):
    table = fq.compare(both(policies), by=["region", "age"])
    gain = stats.poisson.logpmf(policies.y, policies.north) - stats.poisson.logpmf(policies.y, policies.young)
    gain = gain if table.best == "young" else -gain
    found, own = table.segments(), gain[policies.region == "north"]
    row = found.loc["region"].droplevel("model").filter(like="north", axis=0).iloc[0]
    extra = gain[:2] if "rare" in row.name else []
    assert row.gain == approx(own.sum() + np.sum(extra)) and row.se >= 0.99 * own.std() * np.sqrt(len(own))
    assert found.groupby("by").gain.sum().tolist() == approx([gain.sum()] * 2)
    assert "isle" not in table._repr_html_() and " beats " in repr(table)
    assert pickle.loads(pickle.dumps(table)).segments().equals(found)


def test_a_search_finds_where_the_best_model_loses(policies):
    train, test = policies[::2], policies[1::2]
    by_age, by_region = (fq.fit(f"y ~ {term}", train, "poisson") for term in ("I(age < 30)", "I(region == 'north')"))
    table = fq.compare(by_age, by_region, new_data=test, by=True)
    clear = table.segments().query("gain > 0 and p_adjusted < 0.05")
    assert set(table.segments().index.unique("by")) == {"age", "region"} and len(clear)
    assert f"beats {table.best!r} where" in repr(table)


def test_segments_without_events_do_not_favour_the_lower_prediction():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"g": np.arange(4000) % 40, "young": 0.008, "north": 0.012, "y": rng.poisson(0.01, 4000)})
    assert (rows.groupby("g").y.sum() == 0).any()
    assert (
        fq.compare(both(rows.astype({"g": str}).assign(g=lambda d: "g" + d.g)), by="g").segments().p_adjusted.min()
        > 0.05
    )


def test_the_same_model_twice_differs_nowhere(quine):
    a, b = (fq.fit(f"Days ~ {terms}", quine, "nbinom2") for terms in ("Eth + Age", "0 + Age + Eth"))
    assert not (fq.compare(a, b, by=True).segments().p_adjusted < 0.05).any()


def test_new_groups_are_the_units_of_a_segment(sleep):
    train, test = sleep[sleep.Subject < 335], sleep[sleep.Subject >= 335]
    flat, line = (fq.fit(f"Reaction ~ {x} + (1 | Subject)", train) for x in ("1", "Days"))
    table = fq.compare(flat, line, new_data=test.assign(everyone="all"), by="everyone")
    assert table.segments().se.iloc[0] == approx(table.to_frame().se_loglik.max())


@pytest.mark.parametrize(("by", "words"), [("y", "is the response"), (3, "takes a column"), (True, "Name the columns")])
def test_a_bad_column_is_refused(policies, by, words):
    with pytest.raises(fq.FitqError, match=words):
        fq.compare(both(policies), by=by)


@pytest.mark.parametrize("engine", [duckdb.from_df, lambda table: pl.from_pandas(table).lazy()])
@pytest.mark.parametrize("more", [{}, {"freq_weights": "n"}])
def test_a_lazy_table_gives_what_its_rows_give(policies, engine, more):
    eager, lazy = (fq.compare(both(each, **more), by="region") for each in (policies, engine(policies)))
    columns = lazy.to_frame().filter(regex="nobs|deviance|rmse").columns
    pd.testing.assert_frame_equal(lazy.to_frame()[columns], eager.to_frame()[columns], check_dtype=False, rtol=1e-6)
    assert lazy.best == eager.best and "lazy table" in lazy.blanks["young", "loglik"]
    assert list(lazy.segments().gain) == approx(list(2 * eager.segments().gain))  # deviance, for log-likelihood
    assert list(lazy.segments().p_value) == approx(list(eager.segments().p_value))
    assert "Where each model wins" in lazy._repr_html_()


def test_lazy_predictions_need_one_table_and_held_out_rows_to_be_ranked(policies):
    lazy = pl.from_pandas(policies).lazy()
    with pytest.raises(fq.FitqError, match="same table"):
        fq.compare(both(lazy)["young"], both(policies)["north"])
    fitted_here = fq.compare(both(lazy, in_sample=True))
    assert fitted_here.best is None and "cannot rank" in repr(fitted_here)


def test_a_prediction_that_rules_out_a_response_loses_infinitely(policies):
    table = fq.compare(
        both(policies.assign(north=policies.north.mask(policies.index == policies.y.idxmax(), 0))), by="age"
    )
    assert table.to_frame().loglik["north"] == -np.inf and np.isinf(table.segments().gain).sum() == 1
    assert "'north' rules out what was observed" in table._repr_html_().replace("&#39;", "'")
