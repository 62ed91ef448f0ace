"""The decision curve on the page."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ...display import charts
from ...display.disclosure import TOO_FEW
from ...display.formats import number
from ...display.parts import ChartSpec, Column, Figure, Part, Reading, Switch, Table
from ..shared.wording import threshold_text

ALL, NONE = "treat all", "treat none"
_MOST_OFFERED = 20
_CAPTION = "Higher is better. Choose the threshold by the harms and benefits of treatment, and not from this chart."
_COLUMNS = (
    Column(
        "net_benefit", "Net benefit per 100", "number", hint="True positives, less false ones at the threshold's odds"
    ),
    Column("interval", "95% CI", "text"),
    Column("treated", "Treated", "percent"),
    Column("sensitivity", "Sensitivity", "percent"),
    Column("specificity", "Specificity", "percent"),
)


def parts(frame: pd.DataFrame, showable: Mapping[str, pd.Index], prevalence: float, asked: bool) -> list[Part]:
    benefits = frame["net_benefit"].unstack("model")[[*showable, ALL, NONE]]
    if not asked:  # past where anyone much is treated, the curves are noise about zero
        treated = frame["treated"].unstack("model")[list(showable)].max(axis=1)
        benefits = benefits.iloc[: max(np.count_nonzero(treated >= prevalence / 10), 10)]
    lines = {name: each[each.index.isin(showable.get(name, each.index))] for name, each in benefits.items()}
    if not any(len(lines[name]) for name in showable):
        return [Reading("There are too few observations to show."), TOO_FEW]
    offered = _offered(benefits.index)
    options = {threshold_text(each): partial(_at, frame, showable, each) for each in offered}
    hidden = sum(~offered.isin(each) for each in showable.values())
    nearest = threshold_text(offered[np.argmin(hidden + np.abs(offered - prevalence))])
    figure = Figure(partial(_chart, lines, prevalence), "Net benefit by threshold", caption=_CAPTION)
    return [_reading(benefits, prevalence), *[figure] * (len(benefits) > 1), Switch("Threshold", options, nearest)]


def _offered(thresholds: pd.Index) -> pd.Index:
    if len(thresholds) <= _MOST_OFFERED:
        return thresholds
    every = 5 * int(np.ceil(len(thresholds) / (5 * _MOST_OFFERED)))
    return thresholds[every - 1 :: every]


def _at(frame: pd.DataFrame, showable: Mapping[str, pd.Index], threshold: float) -> list[Part]:
    rows = frame.xs(threshold, level="threshold")
    hidden = [name for name, shown in showable.items() if threshold not in shown]
    rows = rows.drop(hidden).assign(**{name: 100 * rows[name] for name in ("net_benefit", "lower", "upper")})
    digits = int(np.clip(2 - np.floor(np.log10(rows["net_benefit"].abs().max() or 1)), 1, 4))
    ends = zip(rows["lower"], rows["upper"], strict=True)
    rows["interval"] = [f"{number(low, digits)} to {number(high, digits)}" if low < high else "" for low, high in ends]
    columns = [Column("net_benefit", _COLUMNS[0].label, "number", digits=digits, hint=_COLUMNS[0].hint), *_COLUMNS[1:]]
    return [Table(rows, columns, index="Strategy"), *[TOO_FEW] * bool(hidden)]


def _reading(benefits: pd.DataFrame, prevalence: float) -> Reading:
    gains = benefits.drop(columns=[ALL, NONE]).sub(benefits[[ALL, NONE]].max(axis=1), axis=0)
    best = gains.clip(lower=0).sum().idxmax()
    who = repr(best) if gains.shape[1] > 1 else "the model"
    useful = _longest_run(gains[best] > 0.005 * prevalence)
    if useful.empty:
        return Reading("At no threshold does a model do much better than treating all or none.", "warning")
    peak = gains[best].idxmax()
    text = f"Acting on {who} does better than treating all or none {_span(useful)}."
    detail = f"It gains most at {threshold_text(peak)}: {number(100 * gains[best][peak])} net true positives per 100."
    if gains.shape[1] > 1:
        leads = (gains[best] > gains.drop(columns=best).max(axis=1))[useful]
        detail += f" It has the highest curve at {leads.sum()} of those {len(useful)} thresholds."
    return Reading(text, "neutral", detail)


def _longest_run(holds: pd.Series) -> pd.Index:
    runs = (~holds).cumsum()[holds]
    return runs.index[runs == runs.mode().iloc[0]] if len(runs) else runs.index


def _span(thresholds: pd.Index) -> str:
    low, high = (threshold_text(each) for each in thresholds[[0, -1]])
    return f"at a threshold of {low}" if low == high else f"at thresholds from {low} to {high}"


def _chart(lines: Mapping[str, pd.Series], prevalence: float) -> ChartSpec:
    frames = {name: pd.DataFrame({"x": each.index, "y": 100 * each.to_numpy()}) for name, each in lines.items()}
    top = max(each["y"].max() for each in frames.values() if len(each))
    domain = -0.15 * max(top, 10 * prevalence), 1.05 * max(top, 10 * prevalence)
    return charts.strategies(frames, x_title="Threshold", y_title="Net benefit per 100", y_domain=domain, plain=2)
