"""How the segments of a comparison are shown."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from ...display import charts
from ...display.formats import number
from ...display.parts import Column, Figure, Note, Part, Section, Switch, Table, Text
from ...errors import plural
from .losses import LABELS
from .segments import Gains

_FEW = 5  # segments that a search lists
_MOST_DRAWN = 60


def describe_gains(gains: Gains, in_sample: bool) -> Section:
    parts: list[Part] = [Text(_finding(gains))]
    if len(gains.clear) and gains.frame.index.unique("by").size > 1:
        parts.append(_strongest(gains))
    columns = {name: partial(_of_column, gains, name) for name in gains.frame.index.unique("by")}
    parts += _choice("Column", columns)
    if in_sample:
        parts.append(Note("On its own rows the more flexible model gains everywhere. Judge by new_data= if you can."))
    return Section("Where each model wins", parts)


def _finding(gains: Gains) -> str:
    clear, reference = gains.clear, gains.reference
    tried = plural(len(gains.frame.index.droplevel("model").unique()), "segment")
    if not len(clear):
        return f"In none of {tried} does a model differ from {reference!r} beyond chance."
    (by, segment, rival), row = clear.index[0], clear.iloc[0]
    size = f"by {number(abs(row['gain']))} in {LABELS[gains.column]} (standard error {number(row['se'])})"
    if math.isinf(row["gain"]):
        return f"Where {by} is {segment}, {(rival if row['gain'] < 0 else reference)!r} rules out what was observed."
    if row["gain"] > 0:
        return f"{rival!r} beats {reference!r} where {by} is {segment}, {size}. That allows for trying {tried}."
    lead = f"It leads {rival!r} most clearly where {by} is {segment}, {size}."
    return f"In none of {tried} is {reference!r} clearly beaten. {lead}"


def _strongest(gains: Gains) -> Table:
    frame = gains.clear.head(_FEW).reset_index()
    labels = [Column("by", "Column", "text"), Column("segment", "Segment", "text"), Column("model", "Model", "text")]
    return Table(frame, [*labels, *_columns(gains)], caption="The clearest differences")


def _of_column(gains: Gains, by: str) -> list[Part]:
    frame = gains.frame.xs(by, level="by")
    rivals = frame.index.unique("model")
    return _choice(
        "Model", {name: partial(_of_rival, gains, frame.xs(name, level="model"), by, name) for name in rivals}
    )


def _of_rival(gains: Gains, frame: pd.DataFrame, by: str, name: str) -> list[Part]:
    title = f"Gain of {name!r} over {gains.reference!r} in {LABELS[gains.column]}, by {by}"
    points = frame.assign(label=frame.index, estimate=frame["gain"], outside=frame["p_adjusted"] < 0.05).dropna()
    caption = f"With 95% intervals. To the right of the dashed line, {name!r} is better."
    figure = Figure(lambda: charts.intervals(points, value_title="Gain", reference=0), title, caption=caption)
    table = Table(frame, _columns(gains), index=by, caption=title)
    return [figure, table] if 0 < len(points) <= _MOST_DRAWN else [table]


def _choice(label: str, options: Mapping[str, Callable[[], list[Part]]]) -> list[Part]:
    return [Switch(label, options)] if len(options) > 1 else next(iter(options.values()))()


def _columns(gains: Gains) -> list[Column]:
    return [
        Column("nobs", "n", "count"),
        Column("gain", "Gain", "signed", unit="gain", hint=f"How much better than {gains.reference!r}"),
        Column("se", "SE", "number", unit="gain"),
        Column("p_adjusted", "Adjusted p", "p", hint="Allowing for all the segments and models, by Holm's method"),
    ]
