"""The Hosmer-Lemeshow test on the page."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from ...display import charts, formats
from ...display.disclosure import POOLED, TOO_FEW
from ...display.parts import ChartSpec, Column, Figure, KeyFigures, Part, Reading, SideBySide, Stat, Table
from ..shared.wording import count, expected_and_seen, points

_COLUMNS = (
    Column("label", "Predicted risk", "text", hint="Edges are rounded"),
    Column("n", "Observations", "count"),
    Column("observed", "Observed events", "count"),
    Column("expected", "Expected events", "number", digits=1),
    Column("chisq", "Adds to χ²", "number", digits=2, bar="relative"),
)


class Verdict(NamedTuple):
    chisq: float
    df: int
    p_value: float
    gap: float  # between observed and predicted risk, in a typical group
    groups: int
    asked: int


def parts(table: pd.DataFrame, test: Verdict, sensitivity: Callable[[], pd.DataFrame]) -> list[Part]:
    stats = [
        Stat("χ²", test.chisq, hint=f"on {test.df:,} df"),
        Stat("p", test.p_value, "p"),
        Stat("Groups", test.groups),
    ]
    if table.empty:
        return [_reading(table, test), KeyFigures(stats), TOO_FEW]
    events = Stat("Events", count(table["observed"].sum()), hint=f"{count(table['expected'].sum().round(1))} expected")
    caption = "Groups run from low to high predicted risk. Shading holds 95% of groups if the model is right."
    if len(table) < test.groups:
        caption += f" {POOLED}"
    groups = Figure(lambda: _groups_chart(table), "Observed and expected risk", caption=caption)
    sweep = Figure(
        lambda: _sweep_chart(sensitivity().reset_index(), test.asked),
        "How p depends on the number of groups",
        caption="Trust a verdict that holds whatever the number.",
    )
    return [
        _reading(table, test),
        KeyFigures([*stats, events]),
        SideBySide([groups, sweep]),
        Table(table, _COLUMNS, index="Group"),
    ]


def _reading(table: pd.DataFrame, test: Verdict) -> Reading:
    size, p = f"Observed and predicted risk typically differ by {points(test.gap)}", formats.p_value(test.p_value)
    if test.p_value >= 0.05:
        return Reading(f"{size}, which chance can explain ({p}).", "good")
    detail = "" if table.empty else f"The clearest gap is at {expected_and_seen(table.loc[table['chisq'].idxmax()])}."
    return Reading(f"{size}, more than chance explains ({p}).", "warning", detail)


def _groups_chart(table: pd.DataFrame) -> ChartSpec:
    frame = table.add_prefix("count ").assign(
        **{name: 100 * table[name] / table["n"] for name in ("observed", "expected", "lower", "upper")},
        label=table.index,
        outside=~table["observed"].between(table["lower"], table["upper"]),
    )
    tooltips = {"Group": "label"} | {column.label: f"count {column.key}" for column in _COLUMNS[:4]}
    return charts.observed_expected(frame, x_title="Group", y_title="Events (%)", tooltips=tooltips)


def _sweep_chart(sweep: pd.DataFrame, asked: int) -> ChartSpec:
    return charts.line(
        sweep.assign(x=sweep["n_bins"], y=sweep["p_value"], outside=sweep["p_value"] < 0.05),
        x_title="Number of groups",
        y_title="p",
        reference=0.05,
        reference_label="0.05",
        marked=asked,
        tooltips={"Groups asked for": "x", "χ²": "chisq", "df": "df", "p": "y"},
    )
