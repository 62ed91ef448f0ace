"""Pearson's test of a vector's categories against the shares that were expected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Array
from ...display import charts, formats
from ...display.parts import ChartSpec, Column, Figure, KeyFigures, Part, Reading, Stat, Table
from ...display.result import Result
from ...errors import FitqError, listing, plural
from ..shared.wording import count, counted, points, share
from .counting import count_categories

_MOST_BARS = 30
_COLUMNS = (
    Column("observed", "Observed", "count"),
    Column("expected", "Expected", "number", digits=1),
    Column("observed_share", "Observed share", "percent"),
    Column("prob", "Expected share", "percent"),
    Column("residual", "Residual", "signed", digits=2, hint="The difference, in standard errors"),
    Column("chisq", "Adds to χ²", "number", digits=2, bar="relative"),
)


@dataclass(frozen=True, eq=False)
class CategoryTest(Result):
    """What `chisq_gof` found for a vector."""

    chisq: float
    df: int
    p_value: float
    name: str
    notes: tuple[str, ...]
    _table: pd.DataFrame
    _record: Mapping[str, object]

    @property
    def title(self) -> str:
        return f"χ² test of the shares of {self.name}"

    def to_frame(self) -> pd.DataFrame:
        """One row a category: counts and shares observed and expected, the standardised residual, its part of χ²."""
        return self._table.copy()

    def provenance(self) -> Sequence[Mapping[str, object]]:
        return [dict(self._record)]

    def describe(self) -> Sequence[Part]:
        stats = [
            Stat("χ²", self.chisq, hint=f"on {self.df:,} df"),
            Stat("p", self.p_value, "p"),
            Stat("Observations", count(self._table["observed"].sum())),
        ]
        caption = "Right of zero, a category is commoner than expected. Chance keeps 95% within the dashed lines."
        return [
            self._reading(),
            KeyFigures(stats),
            Figure(self._chart, "The categories that drive χ²", caption=caption),
            Table(self._table, _COLUMNS, index=self.name),
        ]

    def _reading(self) -> Reading:
        table, p = self._table, formats.p_value(self.p_value)
        gap = (table["observed_share"] - table["prob"]).abs().max()
        size = f"The shares differ from those expected by up to {points(gap)}"
        if self.p_value >= 0.05:
            return Reading(f"{size}, which chance can explain ({p}).", "good")
        worst = table.iloc[int(table["chisq"].argmax())]
        detail = (
            f"Category {listing([worst.name])} makes {formats.percent(worst['chisq'] / self.chisq, 0)} of χ²: it is "
            f"{share(worst['observed_share'])} of the observations, against {share(worst['prob'])} expected."
        )
        return Reading(f"{size}, more than chance explains ({p}).", "warning", detail)

    def _chart(self) -> ChartSpec:
        table = self._table[self._table["chisq"].rank(ascending=False, method="first") <= _MOST_BARS]
        frame = table.assign(label=table.index, value=table["residual"], outside=table["residual"].abs() > 1.96)
        tooltips = {"Category": "label", "Observed": "observed", "Expected": "expected", "Adds to χ²": "chisq"}
        return charts.signed_bars(
            frame, value_title="Observed − expected, in standard errors", limit=1.96, tooltips=tooltips
        )


def against_shares(x: Any, prob: Any, weights: Any, seed: int) -> CategoryTest:
    found = count_categories(x, prob, weights)
    observed, shares = found.observed.to_numpy(), found.shares
    if (impossible := (shares == 0) & (observed > 0)).any():
        raise FitqError(
            f"prob is 0 for {listing(found.observed.index[impossible])}, which {found.name!r} contains. "
            "Give every category that occurs a share above 0."
        )
    table = _table(found.observed[shares > 0], shares[shares > 0], found.design_effect)
    chisq, df = float(table["chisq"].sum()), len(table) - 1
    if df < 1:
        raise FitqError(f"{found.name!r} has one category, so there are no shares to test. Give at least two in prob.")
    effective = table["expected"].to_numpy() / found.design_effect
    p = _p_value(chisq / found.design_effect, effective, seed)
    record = {"Variable": found.name, "Rows used": found.used, "Rows dropped": found.dropped}
    notes = (*found.notes, *_notes(effective, seed))
    return CategoryTest(
        chisq, df, p, found.name, notes, table, record | ({"Seed": seed} if effective.min() < 1 else {})
    )


def _table(observed: pd.Series, shares: Array, design_effect: float) -> pd.DataFrame:
    expected = observed.sum() * shares
    columns = {"observed": counted(observed), "expected": expected, "observed_share": observed / observed.sum()}
    residual = (observed - expected) / np.sqrt(design_effect * expected * np.maximum(1 - shares, 1e-300))
    return pd.DataFrame(
        columns | {"prob": shares, "residual": residual, "chisq": (observed - expected) ** 2 / expected}
    )


def _p_value(chisq: float, expected: Array, seed: int) -> float:
    if expected.min() >= 1:
        return float(special.chdtrc(len(expected) - 1, chisq))
    draws, n = min(9_999, 10_000_000 // len(expected)), max(round(expected.sum()), 1)
    shares = expected / expected.sum()
    simulated = ((np.random.default_rng(seed).multinomial(n, shares, draws) - n * shares) ** 2 / (n * shares)).sum(1)
    return float((1 + np.count_nonzero(simulated >= chisq * (1 - 1e-9))) / (1 + draws))


def _notes(expected: Array, seed: int) -> list[str]:
    if expected.min() < 1:
        return [f"A category expects less than one observation, so p comes from simulated tables (seed={seed})."]
    if expected.min() < 5:
        return [f"The expected count is under 5 in {plural(int(np.sum(expected < 5)), 'cell')}, so p is approximate."]
    return []
