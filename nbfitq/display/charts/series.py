"""Charts that set several models beside one another."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..parts import ChartSpec
from .categories import across, height_of, label_rows
from .labels import short_labels
from .style import BLUE, GREY, ORANGE, TEAL, chart, layer, pick, quantity, rule

_COLOURS = [BLUE, ORANGE, TEAL, "#9467bd", "#c9a227", "#d16ba5"]
_DASHES = [[1, 0], [7, 3], [2, 2], [9, 3, 2, 3]]  # so that colour is not all that tells lines apart
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross"]


def forest(
    frame: pd.DataFrame, *, value_title: str, reference: float | None = None, percent: bool = False
) -> ChartSpec:
    """For each category, a point with a horizontal interval for each series.

    frame: `label`, `series`, `estimate`, `lower`, `upper`.
    """
    names = list(frame["series"].unique())
    tooltips = {"Group": "whole", value_title: "estimate", "From": "lower", "To": "upper"}
    frame = frame.assign(label=short_labels(map(str, frame["label"])), whole=frame["label"])
    data, tips = pick(frame, ["label", "series", "estimate", "lower", "upper"], _naming(names) | tooltips)
    place = {"y": label_rows(), "yOffset": {"field": "series", "sort": None}, "color": _by("color", names)}
    place["y"]["scale"] |= {"paddingInner": 0.35, "paddingOuter": 0.1}
    span = {"x": _format(across("lower", value_title), percent), "x2": {"field": "upper"}}
    at = {"x": _format(across("estimate", value_title), percent), "shape": _by("shape", names), "tooltip": tips}
    layers = [
        *([] if reference is None else [rule("x", reference, strokeDash=[4, 4])]),
        layer("rule", place | span, strokeWidth=2, opacity=0.6, strokeCap="round"),
        layer("point", place | at, filled=True, size=60, opacity=1),
    ]
    return chart(layers, {"main": data}, height_of(frame["label"].nunique() * (0.55 + 0.45 * len(names))))


def shares(lines: Mapping[str, pd.DataFrame], *, x_title: str, y_title: str) -> ChartSpec:
    """Curves from (0, 0) to (1, 1) against the diagonal, such as ROC curves. Each frame has `x` and `y`."""
    x, y = (_format(quantity(*each, domain=[0, 1]), True) for each in (("x", x_title), ("y", y_title)))
    diagonal = layer("line", {"x": x, "y": y}, "diagonal", color=GREY, strokeWidth=1, strokeDash=[4, 4])
    layers, data = _lines(lines, x, y, {x_title: "x", y_title: "y"})
    return chart([diagonal, *layers], {"main": data, "diagonal": pd.DataFrame(dict.fromkeys("xy", (0.0, 1.0)))}, 320)


def _lines(
    lines: Mapping[str, pd.DataFrame], x: ChartSpec, y: ChartSpec, tooltips: Mapping[str, str], plain: int = 0
) -> tuple[list[ChartSpec], pd.DataFrame]:
    """The last `plain` lines are grey, for reference."""
    names = list(lines)
    long = pd.concat(frame.assign(series=name, step=range(len(frame))) for name, frame in lines.items())
    data, tips = pick(long, ["x", "y", "series", "step"], _naming(names) | dict(tooltips))
    look = {"color": _by("color", names, plain), "strokeDash": _by("strokeDash", names), "order": {"field": "step"}}
    return [
        layer("line", {"x": x, "y": y, **look}, strokeWidth=2, clip=True),
        layer("point", {"x": x, "y": y, "tooltip": tips}, size=120, opacity=0, filled=True, clip=True),
    ], data


def _by(channel: str, names: Sequence[str], plain: int = 0) -> ChartSpec:
    """A channel that tells the series apart, with a legend if there are several."""
    choices: Sequence[object] = {"color": _COLOURS, "strokeDash": _DASHES, "shape": _SHAPES}[channel]  # type: ignore[assignment]
    own = [choices[number % len(choices)] for number in range(len(names) - plain)]
    legend = {"columns": 3 if sum(map(len, names[:3])) < 30 else 2, "symbolOpacity": 1, "labelLimit": 130}
    scale = {"domain": list(names), "range": own + [GREY] * plain}
    return {
        "field": "series",
        "type": "nominal",
        "title": None,
        "scale": scale,
        "legend": legend if len(names) > 1 else None,
    }


def _naming(names: Sequence[str]) -> dict[str, str]:
    return {"Model": "series"} if len(names) > 1 else {}


def _format(position: ChartSpec, percent: bool) -> ChartSpec:
    return {**position, "axis": {**position["axis"], "format": "~%"}} if percent else position
