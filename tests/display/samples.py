"""Results and charts with made-up numbers, so that display is tested apart from any statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from nbfitq.display import charts
from nbfitq.display.parts import Column, Figure, KeyFigures, Reading, Section, Stat, Switch, Table
from nbfitq.display.result import Result

AWKWARD = ["</script><img src=x onerror=alert(1)>", "a$b + c$d", "x.y[0]", "=SUM(A1)", 'say "hi", it\'s \\n 深さ']


@dataclass(frozen=True, eq=False)
class Sample(Result):
    parts: Callable
    title: str = "Sample"
    notes: tuple = ()

    def describe(self):
        return self.parts()


def bins(count, x=None):
    y = np.random.default_rng(count).normal(size=count)
    x = np.linspace(0, 1, count) if x is None else x
    return pd.DataFrame({"x": x, "y": y, "lower": -1.5, "upper": 1.5, "outside": abs(y) > 1.5})


def every_chart(name="value"):
    """One spec from each builder, with `name` in every title and among the categories."""
    labels, titles = [name, "b", "c", "d"], {"x_title": name, "y_title": name}
    groups = pd.DataFrame({"label": labels, "observed": [3, 9, 20, 31], "expected": [4.2, 8.8, 14.1, 33.0]})
    groups = groups.assign(lower=groups.expected - 4, upper=groups.expected + 4, outside=[False, False, True, False])
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(12.0), np.arange(8.0)))
    field = pd.DataFrame({"x": 5e5 + x, "y": y, "value": np.sin(x / 2) * np.cos(y / 3)})
    years = pd.concat([field.assign(facet=name), field.assign(facet="2013", value=-field.value)])
    along = bins(20).assign(y=lambda d: d.x + d.y / 20, lower=lambda d: d.x - 0.1, upper=lambda d: d.x + 0.1)
    corners, edges = np.array([[0.0, 0], [2, 0], [0, 1], [2, 1]]), np.array([[0, 1], [1, 3], [3, 2], [2, 0], [1, 2]])
    return {
        "binned": charts.binned(bins(40), smooth=bins(5).assign(y=lambda d: d.y / 3), **titles),
        "binned by level": charts.binned(bins(4, labels), **titles),
        "binned by date": charts.binned(bins(30, pd.date_range("2020", periods=30, freq="MS", tz="CET")), **titles),
        "one bin": charts.binned(bins(1), **titles),
        "line": charts.line(
            pd.DataFrame({"x": range(6, 16), "y": np.linspace(0.02, 0.3, 10)}),
            reference=0.05,
            reference_label=name,
            marked=10,
            **titles,
        ),
        "curve": charts.curve(line=along.assign(y=along.x**1.2), points=along, band=along, diagonal=True, **titles),
        "observed_expected": charts.observed_expected(groups, **titles),
        "signed_bars": charts.signed_bars(groups.assign(value=[-0.5, 0.1, 2.6, -1]), value_title=name, limit=2),
        "paired_bars": charts.paired_bars(groups, {name: "observed", "Expected": "expected"}, value_title=name),
        "intervals": charts.intervals(groups.assign(estimate=groups.expected), value_title=name, reference=0),
        "point_map": charts.point_map(field, value_title=name, diverging=False, **titles),
        "raster_map": charts.raster_map(field, cell=(1, 1), value_title=name, **titles),
        "raster_map by year": charts.raster_map(years, cell=(1, 1), value_title=name, **titles),
        "mesh_map": charts.mesh_map(corners, edges, np.array([[0.0, 0], [2, 1], [1, 0.5]]), **titles),
    }


def binned_parts(name="x"):
    def figure(term, count):
        spec = partial(charts.binned, bins(count), x_title=term, y_title="Residual")
        return [Figure(spec, f"Along {term}", select=lambda chosen: bins(count).iloc[chosen])]

    def by_count(term):
        return [Switch("Bins", {str(count): partial(figure, term, count) for count in (10, 20)})]

    return [Switch("Term", {term: partial(by_count, term) for term in ("fitted", name)})]


def tabulated_parts():
    """A folded table under each option of a selector."""

    def option(count):
        return [Section("Table of bins", lambda: [Table(bins(count))], collapsed=True)]

    return [Switch("Bins", {str(count): partial(option, count) for count in (3, 5)})]


def table_parts(names=("a", "b", "c", "d", "e")):
    frame = pd.DataFrame({"aic": [1000.5, 99.25, np.nan, -5.0, 200.0], "share": [0.1, 0.5, 0.25, 0, 1]}, index=names)
    table = Table(
        frame,
        [Column("aic", "AIC", digits=1, bar="relative"), Column("share", "Share", "percent", bar="share")],
        index="Model",
        best=names[3],
        subtitles={names[0]: names[1]},
        blanks={(names[2], "aic"): "It has no likelihood."},
        details=binned_parts,
        select=str.upper,
    )
    return [Reading(f"{names[3]} is best.", "good", names[1]), KeyFigures([Stat(names[0], 1234)]), table]
