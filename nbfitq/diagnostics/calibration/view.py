"""Calibration on the page."""

from functools import partial

import numpy as np
import pandas as pd

from ...display import charts
from ...display.formats import number, p_value
from ...display.parts import ChartSpec, Figure, Stat
from ..shared.wording import apart, share


def estimate(label: str, value: float, reach: float, ideal: str) -> Stat:
    """A value, with the 95% interval that extends `reach` either side."""
    interval = f"95% CI {number(value - reach, 2)} to {number(value + reach, 2)}"
    return Stat(label, value, digits=2, hint=ideal if np.isnan(reach) else f"{interval}; {ideal}")


def clearest_gap(groups: pd.DataFrame, p: float, percent: bool) -> str:
    clearest = ((groups["observed"] - groups["predicted"]).abs() / (groups["se"] + 1e-300)).idxmax()
    pair = groups.loc[clearest, ["predicted", "observed"]]
    said, seen = map(share, pair) if percent else apart(*pair)
    return f"Where the model predicts {said}, the responses average {seen} ({p_value(p)})."


def figure(curve: pd.DataFrame, groups: pd.DataFrame, response: str | None) -> Figure:
    """The response has no name if it is a share of events."""
    caption = "The dashed line is perfect. Points are groups of rows, and the band is the curve's 95% interval."
    return Figure(partial(_chart, curve, groups, response), "Observed against predicted", caption=caption)


def _chart(curve: pd.DataFrame, groups: pd.DataFrame, response: str | None) -> ChartSpec:
    axes = {"predicted": "x", "observed": "y"}
    return charts.curve(
        x_title=f"Predicted {response or 'probability'}",
        y_title=f"Observed {response or 'share'}",
        line=curve.rename(columns=axes),
        band=curve.rename(columns=axes),
        points=groups.rename(columns=axes),
        diagonal=True,
        tooltips={"Predicted": "x", "Observed": "y", "Rows": "n"},
    )
