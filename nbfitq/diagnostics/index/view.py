"""Totals on the page."""

from functools import partial
from typing import NamedTuple

import pandas as pd

from ...display import charts, formats
from ...display.disclosure import TOO_FEW
from ...display.parts import Column, Figure, Part, Reading, Section, Table
from ..shared.wording import apart

_MOST_DRAWN = 60  # levels


class Totals(NamedTuple):
    response: str
    by: str | None
    table: pd.DataFrame  # of the rows that may be shown: `label`, `x`, `estimate`, `se`, `lower`, `upper`
    has_hidden: bool
    change: pd.Series | None  # the last over the first


def parts(totals: Totals, level: float) -> list[Part]:
    table, interval = totals.table, f"{100 * level:g}%"
    hidden: list[Part] = [TOO_FEW] * totals.has_hidden
    if not len(table):
        return hidden
    ends = {"estimate": "Total", "lower": f"{interval} from", "upper": "to"}
    columns = [
        *[Column("label", str(totals.by), "text")] * (totals.by is not None),
        *(Column(key, label, "number", unit="total") for key, label in ends.items()),
        Column("cv", "CV", "percent", hint="The standard error over the total"),
    ]
    values = Table(table.assign(cv=table["se"] / table["estimate"].abs())[[each.key for each in columns]], columns)
    listed = values if len(table) <= 30 else Section("Table of totals", [values], collapsed=True)
    return [_reading(totals, interval), *[_figure(totals, interval)] * (len(table) > 1), listed, *hidden]


def _reading(totals: Totals, interval: str) -> Reading:
    table, subject = totals.table, f"The expected total of {totals.response}"
    if len(table) == 1:
        where = f" at {totals.by} = {table['label'].iloc[0]}" * (totals.by is not None)
        return Reading(f"{subject}{where} is {_with_interval(table.iloc[0], interval)}.")
    low, high = table.loc[table["estimate"].idxmin()], table.loc[table["estimate"].idxmax()]
    least, most = apart(low["estimate"], high["estimate"])
    text = f"{subject} ranges from {least} at {totals.by} = {low['label']} to {most} at {high['label']}."
    if totals.change is None or not _is_ordered(table):
        return Reading(text)
    first, last = table["label"].iloc[[0, -1]]
    return Reading(text, detail=f"The ratio of {last} to {first} is {_with_interval(totals.change, interval)}.")


def _with_interval(row: pd.Series, interval: str) -> str:
    estimate, lower, upper = (formats.number(row[name]) for name in ("estimate", "lower", "upper"))
    return estimate if pd.isna(row["lower"]) else f"{estimate} ({interval} interval {lower} to {upper})"


def _is_ordered(table: pd.DataFrame) -> bool:
    return table["x"].dtype.kind in "iufM"


def _figure(totals: Totals, interval: str) -> Figure:
    table, title = totals.table.assign(series=""), f"Total {totals.response}"
    draw = partial(charts.bands, table) if _is_ordered(table) else partial(charts.level_means, table[:_MOST_DRAWN])
    spec = partial(draw, x_title=str(totals.by), y_title=title, zero=bool(table["estimate"].min() > 0))
    caption = f"With {interval} confidence intervals." * bool(table["lower"].notna().any())
    if not _is_ordered(table) and len(table) > _MOST_DRAWN:
        caption += f" The first {_MOST_DRAWN} are drawn."
    return Figure(spec, f"{title} by {totals.by}", caption=caption)
