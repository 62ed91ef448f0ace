"""What must never matter."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nbfitq as fq
from nbfitq.families import FAMILIES
from tests.simulate import fit, table

families, seeds = st.sampled_from(list(FAMILIES)), st.integers(0, 999)
formulas = st.sampled_from(["y ~ x + f", "y ~ x * f + C(h)", "y ~ x + f + (1 | g)"])
RECASTS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda d: d.astype(object),
    "categories": lambda d: d.astype({"f": pd.CategoricalDtype(["a", "unused", "b", "c"]), "g": "category"}),
    "small integers": lambda d: d.astype({"g": "uint8", "t": "int8", "h": "float32"}),
    "polars": lambda d: pl.from_pandas(d),
    "polars categories": lambda d: pl.from_pandas(d).cast({"f": pl.Categorical}),
    "dict": lambda d: d.to_dict("list"),
    "repeated index": lambda d: d.set_axis([7] * len(d)),
    "multi-level index": lambda d: d.set_index(["X", "z"]),
    "saved": lambda d: pd.read_csv(io.StringIO(d.to_csv(index=False) + ",,,,,,,,\n")),
}


def assert_same(a, b):
    assert a.coef.index.equals(b.coef.index)
    assert_allclose([a.loglik, a.nobs], [b.loglik, b.nobs], atol=1e-6)
    assert_allclose(a.coef, b.coef, atol=1e-5)
    assert_allclose(a.se, b.se, rtol=1e-3)


@given(families, formulas, seeds)
def test_row_order(family, formula, seed):
    frame = table(family, seed=seed, group_sd=0.5)
    plain, shuffled = (fit(formula, each, family) for each in (frame, frame.sample(frac=1, random_state=seed)))
    assert_same(plain, shuffled)
    assert_allclose(shuffled.fitted.sort_index(), plain.fitted, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("recast", RECASTS)
@pytest.mark.parametrize("formula", ["y ~ x + f + C(h) + (1 | g)", "y ~ x * f + I(t * t * t * t * t)"])
def test_dtype_index_and_library(recast, formula):
    frame = table("poisson", group_sd=0.5)
    frame.loc[3, "x"], frame.loc[8, "f"] = np.nan, None
    plain, other = fq.fit(formula, frame, "poisson"), fq.fit(formula, RECASTS[recast](frame), "poisson")
    assert_same(plain, other)
    assert plain.nobs == 198
    assert_allclose(plain.predict(RECASTS[recast](frame))[:200], other.predict(frame), rtol=1e-5)


@given(
    families,
    st.sampled_from(["x + f", "0 + f + x", "x * f", "x + (x | h)"]),
    st.sampled_from([(1e9, 0), (1e-9, 0), (1e3, 1e9)]),
)
def test_the_scale_and_origin_of_a_predictor(family, terms, change):
    frame = table(family, group_sd=0.7, groups=5).assign(h=lambda d: d.g)
    plain, moved = (
        fit(f"y ~ {terms}", each, family) for each in (frame, frame.assign(x=change[0] * frame.x + change[1]))
    )
    assert moved.converged
    assert_allclose(moved.loglik, plain.loglik, atol=1e-5)
    assert_allclose(
        moved.to_frame()["statistic"].filter(regex="x'?\\)?$"),
        plain.to_frame()["statistic"].filter(regex="x'?\\)?$"),
        rtol=2e-3,
    )


@given(
    families.filter(lambda name: not FAMILIES[name].outside(np.array([2.5]), 1.0)[0]),
    formulas,
    st.sampled_from([1e-6, 1e9]),
)
def test_the_unit_of_the_response(family, formula, scale):
    frame = table(family, group_sd=0.5)
    plain, scaled = (fit(formula, each, family) for each in (frame, frame.assign(y=scale * frame.y)))
    assert scaled.converged
    assert_allclose(scaled.loglik, plain.loglik - np.count_nonzero(frame.y) * np.log(scale), atol=1e-5)
    assert_allclose(scaled.fitted / scale, plain.fitted, rtol=1e-4, atol=1e-5)


@given(seeds, st.sampled_from(["f", "f + (1 | g)"]))
def test_grouped_or_expanded_trials(seed, terms):
    frame = table("binomial", 400, seed, group_sd=0.8)
    grouped = frame.groupby(["f", "g"]).y.agg(["sum", "size"]).reset_index()
    rows = fq.fit(f"y ~ {terms}", frame, "binomial")
    pairs = fq.fit(f"cbind(sum, size - sum) ~ {terms}", grouped, "binomial")
    rounded = fq.fit(
        f"p ~ {terms}", grouped.assign(p=(grouped["sum"] / grouped["size"]).round(3)), "binomial", weights="size"
    )
    assert_allclose(pairs.coef, rows.coef, atol=1e-5)
    assert_same(pairs, rounded)


@pytest.mark.parametrize(
    "name", ["body mass", "Sepal.Length", "x[0]", "poids (µg)", "体重", "yield", "C", "a$b", "2020", "ताप", "µ"]
)
def test_the_name_of_a_column(name):
    frame = table("gamma").assign(x=lambda d: np.exp(d.x))
    model = fq.fit(f"y ~ `{name}` + log(`{name}`):C(f)", frame.rename(columns={"x": name}), "gamma")
    assert_allclose(model.coef, fq.fit("y ~ x + log(x):C(f)", frame, "gamma").coef)
    assert (model.coef.index[1], model.variables) == (name, [name, "f"])
    assert_allclose(model.variable(f"log(`{name}`)"), np.log(frame.x))
