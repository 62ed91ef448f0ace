"""Actual against expected on the page, for `actual_expected` and `lift`."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from ...display import charts
from ...display.disclosure import POOLED
from ...display.formats import number, percent
from ...display.parts import ChartSpec, Column, Figure, Kind, Part, Table
from .wording import share

_MOST_DRAWN, _MOST_TABULATED = 60, 200


class Sheet(NamedTuple):
    tables: Mapping[str, pd.DataFrame]  # by model
    along: str
    response: str
    ordered: bool  # the segments are of a number, so a line may join them
    exposure: bool  # there is one, beyond the number of observations
    percent: bool

    @property
    def first(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))

    def rate(self, value: float) -> str:
        return share(value) if self.percent else number(value)


def outside(table: pd.DataFrame) -> pd.Series:
    return ~table["expected_rate"].between(table["rate_lower"], table["rate_upper"])


def typical_gap(table: pd.DataFrame) -> float:
    """The mean distance of the actual rate from the expected one, over the exposure."""
    return float((table["actual"] - table["expected"]).abs().sum() / table["exposure"].sum())


def gap_text(table: pd.DataFrame) -> str:
    """The typical gap as a share of the expected rate, where it has one."""
    gap, mean = typical_gap(table), table["expected"].sum() / table["exposure"].sum()
    return number(gap) if table["ratio"].isna().all() else percent(gap / mean)


def chart_and_table(sheet: Sheet, title: str) -> list[Part]:
    largest = sheet.first["exposure"].rank(ascending=False, method="first")
    bars = "exposure" if sheet.exposure else "number of observations"
    caption = f"Each actual value has its 95% interval. The grey bars are the {bars}."
    if len(largest) > _MOST_DRAWN:
        caption += f" These are the {_MOST_DRAWN} largest of {len(largest):,} groups; to_frame() has them all."
    if any("rare level" in label for label in largest.index):
        caption += f" {POOLED}"
    figure = Figure(partial(_chart, sheet, largest <= _MOST_DRAWN), title, caption=caption)
    return [figure, _table(sheet, largest <= _MOST_TABULATED)]


def _chart(sheet: Sheet, kept: pd.Series) -> ChartSpec:
    names = {"actual_rate": "y", "rate_lower": "lower", "rate_upper": "upper", "exposure": "size"}
    frame = sheet.first.loc[kept, list(names)].rename(columns=names).assign(label=kept.index[kept])
    several = len(sheet.tables) > 1
    expected = {name if several else "Expected": each["expected_rate"][kept] for name, each in sheet.tables.items()}
    return charts.experience(
        frame,
        expected,
        x_title=sheet.along,
        y_title=sheet.response,
        size_title="Exposure" if sheet.exposure else "Observations",
        joined=sheet.ordered,
        percent=sheet.percent,
    )


def _table(sheet: Sheet, kept: pd.Series) -> Table:
    first, several = sheet.first, len(sheet.tables) > 1
    kind: Kind = "percent" if sheet.percent else "number"
    frame = first[["n", "exposure", "actual_rate", "expected_rate"]].copy()
    size = Column("exposure", "Exposure", "number") if sheet.exposure else Column("n", "Observations", "count")
    columns = [size, Column("actual_rate", "Actual", kind, unit="rate", hint=f"The mean of {sheet.response}")]
    has_ratio = first["ratio"].notna().any()
    for place, (name, table) in enumerate(sheet.tables.items()):
        if not several or not has_ratio:
            frame[f"expected {place}"] = table["expected_rate"]
            columns.append(Column(f"expected {place}", name if several else "Expected", kind, unit="rate"))
        if has_ratio:
            frame[f"ratio {place}"] = [_ratio(*each) for each in table[["ratio", "lower", "upper"]].to_numpy()]
            columns.append(Column(f"ratio {place}", f"A/E of {name}" if several else "A/E (95% CI)", "text"))
    tones = {} if several else dict.fromkeys(first.index[outside(first) & kept], "warning")
    return Table(frame[kept], columns, index=sheet.along, tones=tones)  # type: ignore[arg-type]


def _ratio(ratio: float, lower: float, upper: float) -> str:
    digits = 2 if upper - lower > 0.04 else 3
    return f"{number(ratio, digits)} ({number(lower, digits)} to {number(upper, digits)})"
