"""Binned residuals on the page: a selector of terms, one of bin counts, and a chart for each model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ...display import charts
from ...display.parts import ChartSpec, Column, Figure, Kind, Note, Part, Section, SideBySide, Switch, Table
from ...errors import FitqError
from ...model import Model
from ..shared.family_traits import has_trials
from ..shared.grouped_residuals import Bounds, MeanResiduals
from .binning import Axis, Bins, bin_residuals
from .reading import is_factor, reading

_FITTED = "Fitted values"
_OFFERED = (10, 20, 50, 100)
_MOST_TABULATED = 100  # more are for to_frame(), not for reading
_MOST_CHARTS = 120  # all are sent at once, so past this a term that was not asked for gets one number of bins


@dataclass(frozen=True, eq=False)
class Panel:
    """One model, with any random effects drawn, and its bins of the term that was asked for."""

    name: str
    model: Model
    table: pd.DataFrame
    seed: int | None


@dataclass(frozen=True, eq=False)
class View:
    """Computes each term's bins when they are first shown."""

    panels: Sequence[Panel]
    term: str | None
    n_bins: int
    bounds: Bounds
    _known: dict[tuple[Panel, str | None], Bins] = field(default_factory=dict)

    def parts(self) -> list[Part]:
        options = {_label(term): partial(self._along, term) for term in self._terms}
        tables = [
            Section(f"Table of bins: {_label(self.term)}{panel.name and ', '}{panel.name}", [_table(panel)], True)
            for panel in self.panels
            if len(panel.table) <= _MOST_TABULATED and not _shows_rows(panel.table)
        ]
        return [Switch("Term", options, _label(self.term)), *tables]

    @cached_property
    def _terms(self) -> list[str | None]:
        names = (name for panel in self.panels for name in panel.model.variables)
        return list(dict.fromkeys([None, *names, self.term]))

    @cached_property
    def _residuals(self) -> dict[Panel, MeanResiduals]:
        return {panel: MeanResiduals(panel.model, self.bounds) for panel in self.panels}

    def _counts(self, term: str | None) -> list[int]:
        """The numbers of bins to offer, with the one to start from last."""
        n = self.panels[0].table["n"].sum()
        usual = self.n_bins if not is_factor(self.panels[0].table) else round(n**0.5)
        first = self.n_bins if term == self.term else usual if usual <= 200 else 100
        if term != self.term and len(self._terms) * len(self.panels) * (len(_OFFERED) + 1) > _MOST_CHARTS:
            return [min(first, 50)]
        return [*(count for count in _OFFERED if 5 * count <= n and count != first), first]

    def _bins(self, panel: Panel, term: str | None) -> Bins:
        if (panel, term) not in self._known:
            axis = Axis.of(panel.model, term)
            self._known[panel, term] = bin_residuals(self._residuals[panel], axis, self._counts(term), smooth=True)
        return self._known[panel, term]

    def _table(self, panel: Panel, term: str | None, count: int) -> pd.DataFrame:
        return panel.table if (term, count) == (self.term, self.n_bins) else self._bins(panel, term).tables[count]

    def _along(self, term: str | None) -> list[Part]:
        counts, panels, absent = self._counts(term), [], []
        for panel in self.panels:
            try:
                table = self._table(panel, term, counts[-1])
                panels.append(panel)
            except FitqError as error:  # another model's predictor may not be in this one's data
                absent.append(Note(f"{panel.name}{panel.name and ': '}{error}"))
        if not panels:
            return [*absent]
        if is_factor(table):
            return [*self._shown(panels, term, counts[-1]), *absent]
        options = {str(count): partial(self._shown, panels, term, count) for count in sorted(counts)}
        return [Switch("Bins", options, str(counts[-1])), *absent]

    def _shown(self, panels: Sequence[Panel], term: str | None, count: int) -> list[Part]:
        tables = {panel: self._table(panel, term, count) for panel in panels}
        along = "the fitted value" if term is None else term
        domain = _domain(tables) if len(panels) > 1 else None
        columns: list[list[Part]] = [
            [reading(table, panel.model, along, self.bounds), self._figure(panel, term, count, domain)]
            for panel, table in tables.items()
        ]
        if len(self.panels) == 1:
            return columns[0]
        # The charts come first, to stay level whatever the length of their readings.
        return [SideBySide([Section(panel.name, parts[::-1]) for panel, parts in zip(panels, columns, strict=True)])]

    def _figure(self, panel: Panel, term: str | None, count: int, domain: tuple[float, float] | None) -> Figure:
        table = self._table(panel, term, count)
        band = "holds about 95% of bins if the model is right" if self.bounds == "model" else "is two standard errors"
        ties = f" Ties leave {len(table):,} of {count:,} bins." if len(table) < count and not is_factor(table) else ""
        return Figure(
            lambda: _chart(table, self._bins(panel, term).smooth, term, domain),
            f"Mean residual by {'fitted value' if term is None else term}",
            caption=f"Above zero, the model predicts too little. The shaded band {band}.{ties}",
            select=lambda chosen: Axis.of(panel.model, term).rows(count, chosen),
            private=_shows_rows(table),
        )


def _label(term: str | None) -> str:
    return _FITTED if term is None else f"`{term}`" if term == _FITTED else term


def _shows_rows(table: pd.DataFrame) -> bool:
    """Bins of one or two rows are the user's data, not a summary of it."""
    return bool(np.median(table["n"]) < 3)


def _domain(tables: dict[Panel, pd.DataFrame]) -> tuple[float, float] | None:
    """One scale for all the charts, if they are of one response."""
    if len({panel.model.observed.name for panel in tables}) > 1:
        return None
    values = np.concatenate([table[name] for table in tables.values() for name in ("ybar", "lower", "upper")])
    margin = 0.04 * (np.nanmax(values) - np.nanmin(values))
    return np.nanmin(values) - margin, np.nanmax(values) + margin


def _chart(
    table: pd.DataFrame, smooth: pd.DataFrame | None, term: str | None, domain: tuple[float, float] | None
) -> ChartSpec:
    frame = pd.DataFrame({"x": table["xbar"], "y": table["ybar"], "outside": ~table["inside"], **table})
    where = {"Level": "x"} if is_factor(table) else {"From": "x_lo", "To": "x_hi"}
    if smooth is not None:
        smooth = smooth[smooth["x"].between(*frame["x"].iloc[[0, -1]])]
    return charts.binned(
        frame,
        x_title="Fitted value" if term is None else term,
        y_title="Observed − expected",
        smooth=smooth,
        y_domain=domain,
        tooltips=where | {"Observations": "n", "Observed": "observed", "Expected": "expected", "Difference": "y"},
    )


def _table(panel: Panel) -> Table:
    table = panel.table
    kind: Kind = "percent" if has_trials(panel.model.family) else "number"
    where = (
        [Column("xbar", "Level")]
        if is_factor(table)
        else [Column("x_lo", "From", unit="x"), Column("x_hi", "To", unit="x")]
    )
    columns = [
        *where,
        Column("n", "Observations", "count"),
        Column("observed", "Observed", kind, unit="mean"),
        Column("expected", "Expected", kind, unit="mean"),
        Column("ybar", "Difference", kind, unit="gap"),
        Column("lower", "Band from", kind, unit="gap"),
        Column("upper", "Band to", kind, unit="gap"),
    ]
    return Table(table, columns, index="Bin", tones=dict.fromkeys(table.index[~table["inside"]], "warning"))
