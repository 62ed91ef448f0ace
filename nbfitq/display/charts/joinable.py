"""A chart as one that Altair can join to others, which rules out settings and named data at its top level."""

from typing import Any

import altair as alt

from ..parts import ChartSpec

_TOP_ONLY = ("config", "datasets", "background", "autosize")
_KEYED = ("color", "fill", "stroke", "shape", "strokeDash")


def joinable(spec: ChartSpec) -> Any:
    """It takes Altair's theme in place of the house style, and keeps its colours to itself."""
    body = {key: value for key, value in spec.items() if key not in _TOP_ONLY}
    if "facet" not in body:
        size: ChartSpec = {key: body.pop(key) for key in ("width", "height") if key in body}
        body = {"layer": [body], "resolve": {"scale": dict.fromkeys(_KEYED, "independent")}, **size}
    chart = alt.Chart.from_dict(body)
    _fill_in(chart, spec["datasets"])  # afterwards, since Altair would check every row against its schema
    return chart


def _fill_in(chart: Any, datasets: dict[str, Any]) -> None:
    name = getattr(chart.data, "name", None)
    if isinstance(name, str):
        chart.data = {"values": datasets[name]}
    for layer in getattr(chart, "layer", ()):
        _fill_in(layer, datasets)
