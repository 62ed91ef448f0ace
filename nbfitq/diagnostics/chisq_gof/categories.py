"""Pearson's test of a vector's categories against the shares that were expected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Array
from ...display.disclosure import FEWEST, pool_levels
from ...display.parts import Part
from ...display.result import Result
from ...errors import FitqError, listing, plural
from ..shared.labels import level_labels
from ..shared.wording import counted
from . import view
from .counting import count_categories


@dataclass(frozen=True, eq=False)
class CategoryTest(Result):
    """What `chisq_gof` found for a vector."""

    chisq: float
    df: int
    p_value: float
    name: str
    notes: tuple[str, ...]
    _table: pd.DataFrame
    _shown: pd.DataFrame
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
        pooled = len(self._shown) < len(self._table)
        return view.category_parts(self._shown, self.name, self.chisq, self.df, self.p_value, pooled)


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
    if effective.min() < 1:
        record["Seed"] = seed
    shown = _pooled(table, found.headcounts[shares > 0], found.design_effect)
    return CategoryTest(chisq, df, p, found.name, notes, table, shown, record)


def _pooled(table: pd.DataFrame, sizes: Array, design_effect: float) -> pd.DataFrame:
    """The table with its rare categories as one, whose part of χ² is the sum of theirs; empty if one row is left."""
    codes, labels = pool_levels(sizes, level_labels(table.index))
    if len(labels) < 2 or sizes.sum() < FEWEST:
        return table.iloc[:0]
    sums = table.groupby(codes)[["observed", "prob", "chisq"]].sum().set_axis(labels)
    return _table(sums["observed"], sums["prob"].to_numpy(), design_effect).assign(chisq=sums["chisq"].to_numpy())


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
