"""Figures of quantile residuals, each of a fixed small size however many rows there are."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from ....arrays import Array
from ....display import charts
from ....display.charts.style import BLUE, GREY, chart, layer, quantity
from ....display.parts import ChartSpec, Figure
from ..grouping import by_value
from .coordinates import Coordinates
from .randomised import Residuals

MAP_CAPTION = "Orange is more than the model expects and blue is less. The colours should not form patches."
_MOST_POINTS = 1500


def qq_plot(residuals: Residuals) -> Figure:
    caption = "If the model is right, all the points stay inside the band 95 times in 100."
    return Figure(partial(_qq, residuals), "Residuals against the normal distribution", caption=caption)


def fitted_plot(residuals: Residuals) -> Figure:
    return Figure(
        partial(_against_fitted, residuals, _MOST_POINTS // 3),
        "Residuals against fitted values",
        caption="The lines are the residuals' quartiles and median. Each should mostly keep to its band.",
        private=True,
        shareable=partial(_against_fitted, residuals, 0),
    )


def residual_map(residuals: Residuals, coordinates: Coordinates) -> Figure:
    cells, few = partial(_cell_map, residuals, coordinates), len(coordinates.points) <= _MOST_POINTS
    return Figure(
        partial(_point_map, residuals, coordinates) if few else cells,
        "Residuals in space",
        caption=MAP_CAPTION,
        private=few or coordinates.guessed,
        shareable=None if coordinates.guessed else cells,
    )


def envelope(ranks: Array, n: float) -> tuple[Array, Array]:
    """Limits that all n sorted standard normal values keep within with probability 0.95.

    Every rank gets the same level. That level falls as 1 / (log n log log n), and the constant is set by simulation.
    """
    level = 0.0155 / (np.log(max(n, 6)) * np.log(np.log(max(n, 6))))
    return tuple(special.ndtri(special.betaincinv(ranks, n + 1 - ranks, p)) for p in (level / 2, 1 - level / 2))


def _qq(residuals: Residuals) -> ChartSpec:
    values, _, weights = residuals.expanded
    order, n = np.argsort(values), max(weights.sum(), 1)
    reach = special.ndtri(1 - 0.5 / n)
    ranks = np.unique(np.ceil(n * special.ndtr(np.linspace(-reach, reach, 140))).clip(1, np.floor(n)))
    y = values[order[np.minimum(np.searchsorted(weights[order].cumsum(), ranks - 0.5), len(order) - 1)]]
    lower, upper = envelope(ranks, n)
    x = special.ndtri((ranks - 0.375) / (n + 0.25))
    frame = pd.DataFrame({"x": x, "y": y, "lower": lower, "upper": upper, "outside": (y < lower) | (y > upper)})
    return charts.curve(x_title="Normal quantile", y_title="Quantile residual", points=frame, band=frame, diagonal=True)


def _against_fitted(residuals: Residuals, most_points: int) -> ChartSpec:
    values, rows, weights = residuals.expanded
    fitted = residuals.distribution.mean[rows]
    shown = np.random.default_rng(0).choice(len(values), min(most_points, len(values)), replace=False)
    x, y = (
        quantity("x", f"Fitted {residuals.observed.name}", nice=False, padding=10),
        quantity("y", "Quantile residual"),
    )
    each = {"x": x, "y": y, "detail": {"field": "share", "type": "nominal"}}
    layers = [
        layer("circle", {"x": x, "y": y}, "rows", color=GREY, size=12, opacity=0.35),
        layer("area", each | {"y": y | {"field": "lower"}, "y2": {"field": "upper"}}, color=BLUE, opacity=0.15),
        layer("line", each, color=BLUE, strokeWidth=2),
    ]
    points = pd.DataFrame({"x": fitted[shown], "y": values[shown]})
    return chart(layers, {"main": _quartiles(fitted, values, weights), "rows": points})


def _quartiles(fitted: Array, values: Array, weights: Array) -> pd.DataFrame:
    """In groups of the fitted values, from a histogram of each, which needs no sorting; and their range by chance."""
    groups, edges = (
        by_value(fitted, int(np.clip(np.sqrt(weights.sum()) / 3, 2, 20)), weights),
        np.arange(-830, 831) / 100,
    )
    cells = groups.codes * len(edges) + np.ceil((values - edges[0]) * 100).astype(int)
    reached = np.bincount(cells, weights, groups.size * len(edges)).reshape(groups.size, -1).cumsum(1)
    n, frames = reached[:, -1], []
    for share in (0.25, 0.5, 0.75):
        lower, upper = (special.ndtri(special.betaincinv(share * n, (1 - share) * n, p)) for p in (0.025, 0.975))
        line = {"x": groups.sum(weights * fitted) / n, "y": edges[(reached < share * n[:, None]).sum(1)]}
        frames.append(pd.DataFrame(line | {"lower": lower, "upper": upper, "share": share}))
    return pd.concat(frames)


def _point_map(residuals: Residuals, coordinates: Coordinates) -> ChartSpec:
    (x, y), (x_title, y_title) = coordinates.points.T, coordinates.names
    frame = pd.DataFrame({"x": x, "y": y, "value": residuals.values})[np.isfinite(x + y)]
    return charts.point_map(frame, x_title=x_title, y_title=y_title, value_title="Residual")


def _cell_map(residuals: Residuals, coordinates: Coordinates) -> ChartSpec:
    values, rows, weights = residuals.expanded
    side = int(np.clip(np.sqrt(len(coordinates.points) / 6), 4, 32))
    codes, corner, width = coordinates.grid(side)
    count, total = (np.bincount(codes[rows], each, side * side)[: side * side] for each in (weights, weights * values))
    return cell_chart(coordinates.names, corner, width, total / np.sqrt(np.maximum(count, 1)), count)


def cell_chart(names: tuple[str, str], corner: Array, width: float, z: Array, rows: Array) -> ChartSpec:
    """A square grid's cells, but for any that would give away a single row."""
    cells = np.flatnonzero(rows >= min(2, rows.max()))
    x, y = corner[:, None] + width * (np.array(np.divmod(cells, round(len(z) ** 0.5))) + 0.5)
    return charts.raster_map(
        pd.DataFrame({"x": x, "y": y, "value": z[cells], "rows": rows[cells]}),
        cell=(width, width),
        x_title=names[0],
        y_title=names[1],
        value_title="z",
        tooltips={"Rows": "rows", "Mean residual over its SE": "value"},
    )
