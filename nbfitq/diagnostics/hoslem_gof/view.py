"""The Hosmer-Lemeshow test on the page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...display import charts, formats
from ...display.parts import ChartSpec, Column, Figure, KeyFigures, Part, Reading, SideBySide, Stat, Table
from ..shared.bands import binomial_band
from ..shared.wording import count, expected_and_seen, points

if TYPE_CHECKING:
    from .result import HosmerLemeshow

_COLUMNS = (
    Column("p_lo", "Predicted from", "percent"),
    Column("p_hi", "Predicted to", "percent"),
    Column("n", "Observations", "count"),
    Column("observed", "Observed events", "count"),
    Column("expected", "Expected events", "number", digits=1),
    Column("chisq", "Adds to χ²", "number", digits=2, bar="relative"),
)


def parts(result: HosmerLemeshow) -> list[Part]:
    table = result.to_frame()
    stats = [Stat("χ²", result.chisq, hint=f"on {result.df:,} df"), Stat("p", result.p_value, "p")]
    events = Stat("Events", count(table["observed"].sum()), hint=f"{count(table['expected'].sum().round(1))} expected")
    groups = Figure(
        lambda: _groups_chart(table),
        "Observed and expected risk",
        caption="Groups run from low to high predicted risk. Shading holds 95% of groups if the model is right.",
    )
    sweep = Figure(
        lambda: _sweep_chart(result),
        "How p depends on the number of groups",
        caption="Trust a verdict that holds whatever the number.",
    )
    return [
        _reading(table, result.p_value),
        KeyFigures([*stats, Stat("Groups", len(table)), events]),
        SideBySide([groups, sweep]),
        Table(table, _COLUMNS, index="Group"),
    ]


def _reading(table: pd.DataFrame, p: float) -> Reading:
    n, expected = table["n"], table["expected"]
    gap = float(np.sqrt(((table["observed"] - expected) ** 2 / n).sum() / n.sum()))
    size = f"Observed and predicted risk typically differ by {points(gap)}"
    if p >= 0.05:
        return Reading(f"{size}, which chance can explain ({formats.p_value(p)}).", "good")
    detail = f"The clearest gap is at {expected_and_seen(table.loc[table['chisq'].idxmax()])}."
    return Reading(f"{size}, more than chance explains ({formats.p_value(p)}).", "warning", detail)


def _groups_chart(table: pd.DataFrame) -> ChartSpec:
    n, expected = table["n"].to_numpy(float), table["expected"].to_numpy()
    variance = np.maximum(expected * (1 - expected / n), 0)
    lower, upper = binomial_band(n, expected, variance, variance * (1 - 2 * expected / n))
    rates = {"observed": table["observed"], "expected": expected, "lower": lower, "upper": upper}
    frame = table.add_prefix("count ").assign(
        **{name: 100 * values / n for name, values in rates.items()},
        label=table.index,
        outside=~table["observed"].between(lower, upper),
    )
    tooltips = {"Group": "label"} | {column.label: f"count {column.key}" for column in _COLUMNS[:5]}
    return charts.observed_expected(frame, x_title="Group", y_title="Events (%)", tooltips=tooltips)


def _sweep_chart(result: HosmerLemeshow) -> ChartSpec:
    sweep = result.sensitivity().reset_index()
    return charts.line(
        sweep.assign(x=sweep["n_bins"], y=sweep["p_value"], outside=sweep["p_value"] < 0.05),
        x_title="Number of groups",
        y_title="p",
        reference=0.05,
        reference_label="0.05",
        marked=result.n_bins,
        tooltips={"Groups asked for": "x", "χ²": "chisq", "df": "df", "p": "y"},
    )
