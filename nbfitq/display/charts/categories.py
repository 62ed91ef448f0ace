"""Charts with one mark or one pair of marks for each category."""

from collections.abc import Mapping

import pandas as pd

from ..parts import ChartSpec
from .labels import short_labels
from .style import GREY, SERIES, Tooltips, along_x, category, chart, flagged, layer, pick, quantity, rule, with_flags

ROW_HEIGHT, TALLEST = 26, 900


def observed_expected(frame: pd.DataFrame, *, x_title: str, y_title: str, tooltips: Tooltips = None) -> ChartSpec:
    """For each group, the observed value as a point and the expected one as a dash.

    frame: `label`, `observed`, `expected`; optionally `lower` and `upper` (a shaded range) and `outside` (boolean).
    """
    frame = _labelled(frame)
    default = {x_title: "label", "Observed": "observed", "Expected": "expected"}
    data, tips = pick(frame, ["label", "observed", "expected", "lower", "upper", "outside"], tooltips or default)
    x = along_x(frame["label"], "label", x_title)
    expected = {"x": x, "y": quantity("expected", y_title), "tooltip": tips}
    observed = {**expected, "y": quantity("observed", y_title)}
    data["key"] = "Expected"
    key = {
        "stroke": {
            "field": "key",
            "type": "nominal",
            "title": None,
            "scale": {"range": [GREY]},
            "legend": {"symbolType": "stroke"},
        }
    }
    marks = flagged(("Observed", "Outside the range"))
    if not frame["outside"].any():
        for channel in marks.values():
            channel["scale"]["domain"] = [False]
    layers = [
        layer("tick", expected | key, width={"band": 0.6}, thickness=1, strokeWidth=1, color=GREY, opacity=1),
        layer("point", observed | marks, filled=True, size=70, opacity=1),
    ]
    if "lower" in frame:
        bounds = {"y": quantity("lower", y_title), "y2": {"field": "upper"}}
        layers.insert(0, layer("bar", expected | bounds, width={"band": 0.6}, color=GREY, opacity=0.18, cornerRadius=2))
    return chart(layers, {"main": data})


def signed_bars(
    frame: pd.DataFrame, *, value_title: str, limit: float | None = None, tooltips: Tooltips = None
) -> ChartSpec:
    """A horizontal bar from zero for each category, with dashed lines at plus and minus `limit`.

    frame: `label`, `value`, and optionally `outside` (boolean).
    """
    data, tips = pick(_labelled(frame), ["label", "value", "outside"], tooltips or {value_title: "value"})
    at = {"y": label_rows(), "x": across("value", value_title, zero=True), "tooltip": tips}
    layers = [
        layer("bar", {**at, "color": flagged()["color"]}, height={"band": 0.25}, opacity=0.55),
        layer("point", at | flagged(), filled=True, size=80, opacity=1),
        rule("x", 0),
        *([rule("x", side * limit, strokeDash=[4, 4]) for side in (-1, 1)] if limit else []),
    ]
    return chart(layers, {"main": data}, height_of(len(frame)))


def paired_bars(
    frame: pd.DataFrame, series: Mapping[str, str], *, value_title: str, percent: bool = False
) -> ChartSpec:
    """Horizontal bars for each category, one for each of up to four series, the first in the strong colour.

    frame: `label` and the columns that `series` maps its names to, as in `{"Observed": "n", "Expected": "expected"}`.
    """
    labels = frame["label"].astype(str)
    long = pd.concat(
        pd.DataFrame({"label": labels, "series": name, "value": frame[key]}) for name, key in series.items()
    )
    data, tips = pick(long, ["label", "series", "value"], {"Series": "series", value_title: "value"})
    x = across("value", value_title, zero=True)
    if percent:
        x["axis"]["format"], tips[1]["format"] = "~%", ".1%"
    name = {"field": "series", "type": "nominal", "sort": list(series)}
    color = {**name, "title": None, "scale": {"domain": list(series), "range": SERIES}}
    bars = layer(
        "bar",
        {
            "y": label_rows(),
            "yOffset": {**name, "scale": {"paddingInner": 0.15}},
            "x": x,
            "color": color,
            "tooltip": tips,
        },
        cornerRadiusEnd=2,
    )
    return chart([bars], {"main": data}, height_of(0.7 * len(long) + 0.5))


def intervals(
    frame: pd.DataFrame, *, value_title: str, reference: float | None = None, tooltips: Tooltips = None
) -> ChartSpec:
    """A point with a horizontal interval for each category.

    frame: `label`, `estimate`, `lower`, `upper`, and optionally `outside` (boolean).
    """
    default = {value_title: "estimate", "From": "lower", "To": "upper"}
    data, tips = pick(_labelled(frame), ["label", "estimate", "lower", "upper", "outside"], tooltips or default)
    span = {"y": label_rows(), "x": across("lower", value_title), "x2": {"field": "upper"}, "color": flagged()["color"]}
    at = {"y": label_rows(), "x": across("estimate", value_title), "tooltip": tips}
    layers = [
        *([] if reference is None else [rule("x", reference, strokeDash=[4, 4])]),
        layer("rule", span, strokeWidth=2, opacity=0.6, strokeCap="round"),
        layer("point", at | flagged(), filled=True, size=70, opacity=1),
    ]
    return chart(layers, {"main": data}, height_of(len(frame)))


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    return with_flags(frame).assign(label=short_labels(map(str, frame["label"])))


def label_rows() -> ChartSpec:
    """A label may have two lines, which are centred on its row."""
    lines = "split(datum.label, '\\n')"
    lift = {"expr": "indexof(datum.value, '\\n') < 0 ? 0 : -7"}
    axis = category("label", labelOverlap=True, labelFontSize=12, labelExpr=lines, labelOffset=lift)
    return {**axis, "scale": {"type": "band"}}


def across(field: str, title: str, zero: bool = False) -> ChartSpec:
    return {**quantity(field, title, zero=zero), "axis": {"grid": True, "tickCount": 6}}


def height_of(rows: float) -> int:
    return round(min(ROW_HEIGHT * rows + 8, TALLEST))
