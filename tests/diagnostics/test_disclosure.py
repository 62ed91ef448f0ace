"""No page gives away a row: one of them has tell-tale values, which are sought in everything that the page holds."""

import gzip
import json
import re
from base64 import b64decode
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nbfitq as fq
from nbfitq.diagnostics.shared.grouping import Ordering
from nbfitq.display.disclosure import pool_levels, run_ends
from nbfitq.display.parts import Figure, Table, children

TELLING = {"x": 98765.4321, "y": -7654.321, "east": 8642.1357, "north": 7531.2468}
WORDS = ["lonely", "2031-07"]  # its level and its month


@cache
def rows(size=150):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(0, 6e4, size), "z": rng.normal(size=size)})
    data["east"], data["north"] = rng.uniform(8000, 8300, size), rng.uniform(7000, 7300, size)
    data["y"] = 2000 * np.sin(data["east"] / 60) + 900 * rng.normal(size=size)
    data["ill"] = rng.binomial(1, 0.15 + data["x"] / 1e5)
    data["visits"] = rng.poisson(1.0, size)
    data["site"], data["year"] = rng.choice(list("abc"), size), rng.choice([2001, 2002, 2004], size)
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, size), unit="D")
    data["survey"] = rng.uniform(500, 900, size)
    data.loc[0, [*TELLING, "site", "day", "ill"]] = [*TELLING.values(), "lonely", pd.Timestamp("2031-07-19"), 0]
    return data


@cache
def model(name):
    formula, options = {
        "linear": ("y ~ x + z + day", {}),
        "weighted": ("y ~ x + z", {"freq_weights": "survey"}),
        "logistic": ("ill ~ x + z", {"family": "binomial"}),
        "counts": ("visits ~ x", {"family": "poisson"}),
        "field": ("y ~ z + spatial(east, north, cutoff=40)", {}),
        "in time": ("y ~ z + spatiotemporal(east, north, year, process='ar1', cutoff=60)", {}),
    }[name]
    return fq.fit(formula, rows(), **options)


PLACE = {"coords": ("east", "north")}
RESULTS = {
    "bins of a number": lambda: fq.binned_resid(model("linear"), "x"),
    "bins of single rows": lambda: fq.binned_resid(model("linear"), "x", 150),
    "bins of a factor": lambda: fq.binned_resid(model("linear"), "site"),
    "bins of weighted rows": lambda: fq.binned_resid(model("weighted"), "x", 150),
    "levels of weighted rows": lambda: fq.binned_resid(model("weighted"), "site"),
    "bins of the response": lambda: fq.binned_resid(model("linear"), "y"),
    "hoslem_gof": lambda: fq.hoslem_gof(model("logistic"), 100),
    "chisq_gof": lambda: fq.chisq_gof(model("logistic")),
    "categories": lambda: fq.chisq_gof(rows()["site"], [0.25] * 4),
    "weighted categories": lambda: fq.chisq_gof(rows()["site"], [0.25] * 4, rows()["survey"]),
    "error_rate": lambda: fq.error_rate(model("logistic")),
    "performance": lambda: fq.performance(model("logistic"), by="site"),
    "performance by band": lambda: fq.performance(model("linear"), model("field"), by="x", bins=20),
    "decision_curve": lambda: fq.decision_curve(model("logistic")),
    "actual_expected": lambda: fq.actual_expected(model("linear"), by="site"),
    "actual_expected by band": lambda: fq.actual_expected(model("linear"), by="day", bins=150),
    "lift": lambda: fq.lift(model("linear"), bins=150),
    "calibration": lambda: fq.calibration(model("logistic")),
    "calibration of amounts": lambda: fq.calibration(model("linear")),
    "check": lambda: fq.check(model("linear"), ["site", "east"], **PLACE),
    "check of counts": lambda: fq.check(model("counts"), ["site", "day"], **PLACE),
    "check of weighted rows": lambda: fq.check(model("weighted"), "site", **PLACE),
    "quantile_residuals": lambda: fq.quantile_residuals(model("linear"), **PLACE),
    "field": lambda: model("field"),
    "field in time": lambda: model("in time"),
    "effects": lambda: fq.effects(model("linear")),
    "effects of a factor": lambda: fq.effects(model("linear").update("+ site"), "x", "site"),
    "contrasts": lambda: fq.effects(model("linear").update("+ site"), "site").contrasts(),
    "effects of a field": lambda: fq.effects(model("in time")),
    "ratios": lambda: fq.ratios(model("counts").update("+ site")),
    "index": lambda: fq.index(model("counts"), rows(), by="site"),
    "r2": lambda: fq.r2(model("field")),
    "mesh": lambda: fq.make_mesh(rows(), ["east", "north"], cutoff=40),
    "compare": lambda: fq.compare(model("linear"), model("field")),
    "anova": lambda: fq.anova(model("linear")),
    "compare_deviance": lambda: fq.compare_deviance(model("linear")),
    "cross_validate": lambda: fq.cross_validate(model("linear"), folds=3),
}


def unpacked(path):
    """The page's markup, with its views and the text of its images, and its charts' specs and data."""
    page = path.read_text(encoding="utf-8")
    packed = json.loads(re.search(r'id="packed">(.*?)</script>', page, re.DOTALL)[1])
    content = json.loads(gzip.decompress(b64decode(packed["content"])))
    drawings = [b64decode(each).decode() for each in re.findall(r'svg\+xml;base64,([^"]*)', page)]
    labels = [label for each in drawings for label in re.findall(r">([^<>]+)</t", each)]
    markup = re.sub(r'<(script|style).*?</\1>|<!--.*?-->|base64,[^"]*', "", page, flags=re.DOTALL)
    return " ".join([markup, *content["views"].values(), *labels]), content["specs"], content["data"]


def numbers_in(text):
    found = re.findall(r"\d[\d,]*\.?\d*(?:e[-+]?\d+)?", text)
    return np.array([float(each.replace(",", "")) for each in found])


@pytest.mark.parametrize("kind", RESULTS)
def test_a_page_holds_nothing_of_the_telling_row(kind, tmp_path):
    text, specs, data = unpacked(RESULTS[kind]().to_html(tmp_path / "page.html"))
    everything = " ".join([text, json.dumps([specs, data], separators=(", ", ": "))])
    assert [word for word in WORDS if word in everything] == []

    prediction = model("logistic").fitted[0] * 100 if kind.endswith("_gof") else model("linear").residuals[0]
    own = [prediction, pd.Timestamp("2031-07-19").timestamp() * 1000]
    numbers = numbers_in(everything)
    for value in [*TELLING.values(), *own]:
        assert not np.isclose(numbers, abs(value), rtol=1e-4, atol=0).any(), value

    for key, datasets in data.items():
        tips = dict(re.findall(r'"field": "(\w+)", "title": "(Observations|Rows)"', json.dumps(specs[key])))
        groups = datasets.get("observed", datasets["main"])
        counted = [size for field in tips if field.startswith("tip") for size in groups[field]]
        assert min(counted, default=5) >= 5
        if "value" in datasets["main"] and "x" in datasets["main"]:  # a map, whose telling row lies far to the east
            assert max(datasets["main"]["x"]) < 8450


@pytest.mark.parametrize(("kind", "own"), [("calibration", "logistic"), ("calibration of amounts", "linear")])
def test_a_curve_stops_at_the_mean_of_five_predictions(kind, own):
    datasets = RESULTS[kind]().chart().to_dict()["datasets"]
    fitted = np.sort(model(own).fitted)
    along = [point["x"] for points in datasets.values() for point in points]
    slack = 1e-3 * np.ptp(fitted)
    assert fitted[:5].mean() - slack <= min(along) and max(along) <= fitted[-5:].mean() + slack


def test_the_tails_of_a_shared_qq_plot_are_means_of_five(figures):
    result = fq.quantile_residuals(model("linear"))
    points = pd.DataFrame(figures(result)[0].shareable()["datasets"]["main"])
    assert points["y"].iloc[0] == pytest.approx(result.values.nsmallest(5).mean(), rel=1e-3)
    assert points["y"].iloc[-1] <= result.values.nlargest(5).mean() + 1e-3


def tables(parts):
    return [found for part in parts for found in ([part] if isinstance(part, Table) else tables(children(part)))]


@pytest.mark.parametrize("kind", ["bins of single rows", "bins of a factor", "hoslem_gof"])
def test_pooled_tables_keep_every_row_and_to_frame_keeps_every_bin(kind):
    result = RESULTS[kind]()
    shown = tables(result.describe())[0].frame
    assert (shown["n"].min() >= 5, shown["n"].sum(), result.to_frame()["n"].min()) == (True, 150, 1)


@pytest.mark.parametrize("kind", ["bins of single rows", "bins of a factor"])
def test_a_pooled_bin_selects_its_own_rows(kind, figures):
    result = RESULTS[kind]()
    last = tables(result.describe())[0].frame.iloc[-1]
    figure: Figure = figures(result)[0]
    chosen = figure.select([last.name])
    assert (len(chosen), chosen["y"].mean()) == (last["n"], pytest.approx(last["observed"]))


@pytest.mark.parametrize("size", [4, 6, 9])
def test_a_handful_of_rows_still_gives_a_report(size, tmp_path):
    data = rows().head(size).assign(ill=np.arange(size) % 2, z=np.array([0.1, 0.5, 0.7, 0.2, 0.3, 0.9, 1, 2, 3])[:size])
    fit = fq.fit("ill ~ z", data, family="binomial")
    kinds = [fq.binned_resid, fq.hoslem_gof, fq.chisq_gof, fq.error_rate, fq.calibration]
    kinds += [fq.performance, fq.decision_curve, fq.lift, lambda fit: fq.actual_expected(fit, by="site")]
    results = [kind(fit) for kind in kinds]
    results += [fq.check(fit, ["site", "x"], **PLACE), fq.quantile_residuals(fit, **PLACE)]
    text, _, _ = unpacked(fq.report(*results, path=tmp_path / "page.html"))
    assert "lonely" not in text and "98,765" not in text


sizes = st.lists(st.integers(1, 9), min_size=5, max_size=30).map(np.array)


@given(sizes)
def test_runs_and_pools_are_never_small(sizes):
    assert np.diff(sizes.cumsum()[run_ends(sizes)], prepend=0).min() >= 5
    assert run_ends(sizes)[-1] == len(sizes) - 1
    assert np.bincount(pool_levels(sizes, list(map(str, sizes)))[0], sizes).min() >= 5


@given(st.integers(0, 999), st.integers(2, 40))
def test_an_edge_is_near_its_cut_and_is_no_rows_value(seed, n_bins):
    values = np.random.default_rng(seed).lognormal(size=200)
    ordering = Ordering.of(values)
    ends = ordering.pooled(ordering.ends(n_bins))
    low, high = ordering.edges(ends)
    assert np.isnan([low[0], high[-1]]).all() and np.array_equal(low[1:], high[:-1])
    assert not np.isin(high, values).any()
    assert np.abs((values[:, None] <= high[:-1]).sum(0) - (ends[:-1] + 1)).max() <= 6
