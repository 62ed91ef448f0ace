"""Comparing predictions that stay in a lazy table. One query brings back all the sums and cross-products."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ...arrays import Array, PerRow
from ...errors import FitqError, plural
from ...model import Model
from ..performance.deviances import Deviances, deviances_of
from ..shared.comparing.caveats import independence
from ..shared.comparing.cells import Cells
from ..shared.comparing.leads import Leads
from ..shared.comparing.measures import Measure, Shown, root
from ..shared.comparing.ranking import Ranking
from ..shared.comparing.refits import explained
from ..shared.contenders import Contenders, contenders_of
from ..shared.grouping import repeats
from ..shared.sums import totals
from .losses import Losses

_NO_PARAMETERS = "Predictions in a lazy table have no parameters to count."


@dataclass(frozen=True, eq=False)
class LazyScores:
    contenders: Contenders
    deviances: Mapping[str, Deviances]
    notes: Sequence[str]

    @classmethod
    def of(cls, models: Mapping[str, Model]) -> "LazyScores":
        contenders = contenders_of(models)
        if not contenders.paired:
            raise FitqError(
                "Predictions in a lazy table compare only with others of the same response in that same table. Put "
                "each model's predictions in a column of it, and pass the one table to every from_predictions."
            )
        deviances, notes = deviances_of(contenders)
        if len(deviances) < len(models):
            raise FitqError(" ".join(notes))
        return cls(contenders, deviances, [*contenders.remarks, *notes])

    @property
    def groups(self) -> list[list[str]]:
        """The models whose deviances are on one scale."""
        groups: dict[int, list[str]] = {}
        for name, each in self.deviances.items():
            groups.setdefault(id(each.null), []).append(name)
        return list(groups.values())

    def losses(self, column: str) -> dict[str, PerRow]:
        """What each row adds to a model's deviance or squared error."""
        if column != "rmse":
            return {name: each.own for name, each in self.deviances.items()}
        importance = self.contenders.first.model.observed.importance
        return {name: each.residual**2 / importance for name, each in self.contenders.rates.items()}

    def by_row(self) -> Losses:
        column = "deviance_explained" if len(self.groups) == 1 else "rmse"
        return Losses(column, self.losses(column), self.contenders)

    def fill(self, cells: Cells) -> Ranking:
        models, first = self.contenders.models, self.contenders.first.model
        nulls = {name: each.null for name, each in self.deviances.items()}
        deviances, squares, weight = self.losses("deviance"), self.losses("rmse"), first.observed.importance
        sums = _Sums.of(first, [[*deviances.values(), *nulls.values()], [*squares.values(), weight]])
        measures: dict[str, dict[str, Measure | str]] = {}
        for name, model in models.items():
            cells.leave(name, _NO_PARAMETERS, "df", "aic", "bic")
            measures[name] = {
                "loglik": model.why_not("likelihood"),
                "deviance": Measure(sums.total(deviances[name]), np.zeros(0)),
                "deviance_explained": sums.explained(deviances[name], nulls[name]),
                "rmse": sums.ratio(squares[name], weight, root),
            }
        ranking = Leads(models, measures, self.groups, sums).fill(cells)
        if any(model.in_sample for model in models.values()):  # where the best score goes to the most overfitted
            return Ranking()
        cells.notes += [independence(plural(sums.count, sums.name))] * (len(models) > 1)
        return ranking


@dataclass(frozen=True, eq=False)
class _Sums:
    """Of some per-row values. An influence is here a mix of those values, and not a number for each row."""

    places: Mapping[int, int]  # by the value's id
    sums: Array
    products: Array
    count: float
    name: str = "observation"

    @classmethod
    def of(cls, model: Model, blocks: Sequence[Sequence[PerRow]]) -> "_Sums":
        """Only values in one block are ever mixed."""
        values = {id(each): each for block in blocks for each in block}
        places, share = {key: place for place, key in enumerate(values)}, 1 / repeats(model.observed)
        pairs = [pair for block in blocks for pair in combinations_with_replacement(dict.fromkeys(map(id, block)), 2)]
        count, *found = totals(model, 1 / share, *values.values(), *(values[a] * values[b] * share for a, b in pairs))
        products = np.zeros((len(values), len(values)))
        for (a, b), product in zip(pairs, found[len(values) :], strict=True):
            products[places[a], places[b]] = products[places[b], places[a]] = product
        return cls(places, np.array(found[: len(values)]), products, round(count))

    def total(self, values: PerRow) -> float:
        return float(self.sums[self.places[id(values)]])

    def explained(self, deviance: PerRow, null: PerRow) -> Measure | str:
        try:
            share = explained(self.total(deviance), self.total(null))
        except FitqError as error:
            return str(error)
        return self.ratio(deviance, null, lambda _: (share, -1))

    def ratio(self, above: PerRow, below: PerRow, shown: Shown) -> Measure:
        ratio, influence = self.total(above) / self.total(below), np.zeros(len(self.sums))
        value, slope = shown(ratio)
        influence[[self.places[id(above)], self.places[id(below)]]] = 1, -ratio
        return Measure(float(value), influence * slope / self.total(below))

    def standard_error(self, influence: Array) -> float:
        used = np.flatnonzero(influence)  # another model's infinite deviance must not spread
        squares = influence[used] @ self.products[np.ix_(used, used)] @ influence[used]
        return float(np.sqrt(np.maximum(squares, 0) * self.count / (self.count - 1))) if self.count > 1 else np.nan
