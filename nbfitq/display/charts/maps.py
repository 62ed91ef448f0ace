"""Maps, drawn with the same scale on both axes."""

import numpy as np
import pandas as pd

from ...arrays import Array
from ..parts import ChartSpec
from .style import BLUE, GREY, ORANGE, Tooltips, document, layer, pick, quantity

BELOW, ABOVE = ["#2166ac", "#7fb0dc"], ["#eda774", "#c24e0e"]
LARGEST = (520, 420)
LARGEST_FACET = (220, 240)


def point_map(
    frame: pd.DataFrame,
    *,
    x_title: str,
    y_title: str,
    value_title: str,
    diverging: bool = True,
    tooltips: Tooltips = None,
) -> ChartSpec:
    """Points coloured by a value, about zero if `diverging`. Keep to about 2,000.

    frame: `x`, `y`, `value`, and optionally `facet` (one small map for each, in the frame's order).
    """
    data, tips = pick(frame, ["x", "y", "value", "facet"], tooltips or {value_title: "value"})
    at, size = _plane(frame["x"].to_numpy(), frame["y"].to_numpy(), x_title, y_title, "facet" in frame)
    # A pale point would stand out on a dark page, so points near zero fade instead.
    colour = _colour(frame["value"], value_title, diverging, neutral="rgba(150, 155, 162, 0.3)")
    encoding = {**at, "fill": colour, "tooltip": tips}
    dot = round(float(np.clip(size["width"] * size["height"] / (6 * len(frame)), 14, 60)))
    return _panels(layer("circle", encoding, size=dot, opacity=1, stroke=GREY, strokeWidth=0.3) | size, data)


def raster_map(
    frame: pd.DataFrame,
    *,
    cell: tuple[float, float],
    x_title: str,
    y_title: str,
    value_title: str,
    diverging: bool = True,
    scale_by: pd.Series | None = None,
    tooltips: Tooltips = None,
) -> ChartSpec:
    """Cells of a regular grid, `cell` wide and high, coloured by a value. Leave empty cells out; keep to about 5,000.

    frame: `x`, `y` (centres), `value`, and optionally `facet` (one small map for each, in the frame's order).
    scale_by: the values that set the colours, for maps that must share a scale.
    """
    data, tips = pick(frame, ["x", "y", "value", "facet"], tooltips or {value_title: "value"})
    x, y = (np.add.outer(frame[axis].to_numpy(), [-side / 2, side / 2]) for axis, side in zip("xy", cell, strict=True))
    at, size = _plane(x, y, x_title, y_title, "facet" in frame)
    pixels = size["width"] / np.ptp(at["x"]["scale"]["domain"])
    # Cells overlap by a fraction of a pixel, which hides the seams between them.
    sides = {"width": float(cell[0] * pixels + 0.7), "height": float(cell[1] * pixels + 0.7)}
    colour = _colour(frame["value"] if scale_by is None else scale_by, value_title, diverging)
    encoding = {**at, "fill": colour, "tooltip": tips}
    return _panels(layer("rect", encoding, align="center", baseline="middle", **sides) | size, data)


def mesh_map(vertices: Array, edges: Array, points: Array | None = None, *, x_title: str, y_title: str) -> ChartSpec:
    """A mesh's edges (pairs of vertex numbers) over the data's points (n by 2; keep to about 2,000)."""
    at, size = _plane(vertices[:, 0], vertices[:, 1], x_title, y_title, faceted=False)
    # One path in pixels is a tenth of the size of a mark for each edge.
    low, high = np.transpose([at[axis]["scale"]["domain"] for axis in "xy"])
    pixels = (vertices - [low[0], high[1]]) * [1, -1] * size["width"] / (high[0] - low[0])
    corners = [f"{x:.1f} {y:.1f}" for x, y in pixels.tolist()]
    path = "".join(f"M{corners[start]}L{corners[end]}" for start, end in edges.tolist())
    thickness = 0.8 if len(edges) < 2000 else 0.4
    net = layer("point", {}, shape=path, size=4, x=0, y=0, stroke=BLUE, strokeWidth=thickness, opacity=1)
    dots = layer("circle", at, color=ORANGE, size=6, opacity=0.5)
    data = pd.DataFrame(np.empty((0, 2)) if points is None else points, columns=["x", "y"])
    return document({"layer": [dots, {**net, "data": {"values": [{}]}}], **size}, {"main": data})


def _plane(x: Array, y: Array, x_title: str, y_title: str, faceted: bool) -> tuple[ChartSpec, ChartSpec]:
    """The encodings of both axes, and the width and height at which a unit is as long on one as on the other."""
    spans = np.array([np.ptp(x), np.ptp(y)], dtype=float)
    spans = 1.05 * np.maximum(spans, spans.max() / 4 or 1.0)
    width, height = spans * np.min(np.array(LARGEST_FACET if faceted else LARGEST) / spans)
    at = {}
    for axis, values, span, title, length in zip("xy", (x, y), spans, (x_title, y_title), (width, height), strict=True):
        middle = (float(values.min()) + float(values.max())) / 2
        position = quantity(axis, title, domain=[middle - float(span) / 2, middle + float(span) / 2], nice=False)
        at[axis] = {**position, "axis": {"grid": False, "tickCount": max(2, round(length / 90)), "labelOverlap": True}}
    return at, {"width": round(width), "height": round(height)}


def _colour(values: pd.Series, title: str, diverging: bool, neutral: str = "#e9e7e2") -> ChartSpec:
    # The scale stops short of the most extreme values, or one outlier would wash out the rest.
    sizes = values[np.isfinite(values) & (values != 0)].abs()
    reach = float(sizes.quantile(0.99)) if len(sizes) else 1.0
    about_zero = {"domain": np.linspace(-reach, reach, 5).tolist(), "range": [*BELOW, neutral, *ABOVE], "clamp": True}
    scale = {**about_zero, "interpolate": "lab"} if diverging else {"scheme": "viridis"}
    legend = {"orient": "right", "gradientLength": 140, "gradientThickness": 10, "offset": 14, "tickCount": 5}
    return {"field": "value", "type": "quantitative", "title": title, "scale": scale, "legend": legend}


def _panels(panel: ChartSpec, data: pd.DataFrame) -> ChartSpec:
    if "facet" not in data:
        return document(panel, {"main": data})
    facet = {"field": "facet", "type": "nominal", "title": None, "sort": {"field": "order", "op": "min"}}
    data = data.assign(order=pd.factorize(data["facet"])[0])
    columns = 2 if data["facet"].nunique() == 4 else 3
    return document({"facet": facet, "spec": panel, "columns": columns, "spacing": 12}, {"main": data})
