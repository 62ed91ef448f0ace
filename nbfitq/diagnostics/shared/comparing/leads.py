"""Ranking models on held-out rows, by leads that each have a paired standard error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....display.formats import number
from ....model import Model
from .caveats import joined
from .cells import Cells
from .likelihoods import rivals, why_unranked
from .measures import Independent, Measure, critical_t
from .ranking import HELD_OUT, Ranking, in_order
from .shapes import fixed_shapes, flat_leader_notes, unknown_shapes
from .wording import MEASURES

_ALONE = "No other model has its family, response and weighting."
_UNPAIRED = "The models group the observations into different rows, so their scores cannot be paired."


@dataclass(frozen=True, eq=False)
class Leads:
    """The models' held-out measures, and the differences between them."""

    models: Mapping[str, Model]
    measures: Mapping[str, Mapping[str, Measure | str]]  # by name, then column; a string says why there is none
    groups: Sequence[Sequence[str]]  # of models whose deviances are on one scale
    units: Independent | None  # None if the models' rows do not pair off

    def fill(self, cells: Cells) -> Ranking:
        """Put in each measure, its difference from the best model and the error of that, and give the ranking."""
        for name, own in self.measures.items():
            for column, measure in own.items():
                if isinstance(measure, str):
                    cells.leave(name, measure, column, f"delta_{column}", f"se_{column}")
                else:
                    cells.put(name, column, measure.value)
        ranking = self._ranking()
        for column in HELD_OUT:
            self._fill_differences(cells, column, ranking.best)
        cells.notes += self._notes(ranking)
        return ranking

    def _column(self, column: str) -> dict[str, Measure]:
        found = {name: own[column] for name, own in self.measures.items()}
        return {name: each for name, each in found.items() if isinstance(each, Measure) and not np.isnan(each.value)}

    def _orders(self, column: str) -> list[tuple[str, ...]]:
        """The sets of models whose values in that column are on one scale, each with its best first."""
        values = {name: each.value for name, each in self._column(column).items()}
        scales = {"loglik": rivals(values, self.models), "deviance_explained": self.groups, "rmse": [list(values)]}
        orders = (in_order(column, values, [name for name in names if name in values]) for names in scales[column])
        return [order for order in orders if order]

    def _difference(self, column: str, name: str, other: str) -> tuple[float, float]:
        """The first's value less the other's, and the standard error of that."""
        measures = self._column(column)
        own, theirs = measures[name], measures[other]
        if name == other:
            return 0.0, 0.0
        if self.units is None:
            return own.value - theirs.value, np.nan
        with np.errstate(invalid="ignore"):
            gap, error = own.value - theirs.value, self.units.standard_error(own.influence - theirs.influence)
            if np.maximum(abs(gap), error) < 1e-5 * self.units.standard_error(theirs.influence):
                return 0.0, 0.0  # the same predictions, but for where the searches stopped
        return gap, error

    def _clearly_differ(self, column: str, name: str, other: str) -> bool:
        gap, error = self._difference(column, name, other)
        return bool(np.isinf(gap) or (self.units and abs(gap) > critical_t(self.units.count) * error))

    @cached_property
    def _handicapped(self) -> list[str]:
        """The models that the likelihood would judge by a shape that they did not estimate."""
        found: list[str] = []
        for order in self._orders("loglik"):
            found += unknown_shapes(self.models, order) if len(order) > 1 else []
            known = [name for name in order if name not in found]
            found += fixed_shapes(self.models, known) if known else []
        return found

    def _fair_orders(self, column: str) -> list[tuple[str, ...]]:
        unfair = self._handicapped if column == "loglik" else []
        orders = (tuple(name for name in order if name not in unfair) for order in self._orders(column))
        return [order for order in orders if len(order) > 1 and np.isfinite(self._column(column)[order[0]].value)]

    def _ranking(self) -> Ranking:
        """By the first measure that ranks as many models as any does."""
        options = {column: self._fair_orders(column) for column in HELD_OUT}
        criterion = max(options, key=lambda column: max(map(len, options[column]), default=0))
        orders = options[criterion]
        if len(orders) != 1:
            return Ranking(criterion if orders else "", tuple(orders))
        return self._settled(criterion, orders[0])

    def _settled(self, criterion: str, order: Sequence[str]) -> Ranking:
        """A measure of means passes over a likelier model only by a clear lead, and never a clearly likelier one."""
        likelier = {} if criterion == "loglik" else self._likelier_rivals(order)
        beaten = {name for name, rival in likelier.items() if self._clearly_differ("loglik", name, rival)}
        narrow = {name for name, rival in likelier.items() if not self._clearly_differ(criterion, name, rival)}
        best = next(name for name in order if name not in beaten | narrow)
        others = sorted((name for name in order if name != best), key=beaten.__contains__)
        behind = [name for name in order[order.index(best) :] if self._clearly_differ(criterion, name, best)]
        tied = tuple(name for name in others if name not in beaten and name not in behind)
        gap, error = self._difference(criterion, best, (tied or others)[0])
        overruled = "" if best == order[0] else self._why_passed_over(criterion, order[0], likelier[order[0]])
        return Ranking(criterion, ((best, *others),), tied, gap, error, overruled)

    def _likelier_rivals(self, names: Sequence[str]) -> dict[str, str]:
        """For each model that is not the likeliest of its kind, the one that is."""
        orders = ([name for name in order if name in names] for order in self._fair_orders("loglik"))
        return {name: order[0] for order in orders for name in order[1:]}

    def _why_passed_over(self, criterion: str, name: str, rival: str) -> str:
        gap = number(self._difference("loglik", rival, name)[0], 1)
        return f"{name!r} has the best {MEASURES[criterion]}, but its log-likelihood is {gap} below that of {rival!r}."

    def _fill_differences(self, cells: Cells, column: str, best: str | None) -> None:
        orders = self._orders(column)
        for order in orders:
            if len(order) == 1 < len(orders):
                reason = why_unranked(self.models, order[0], orders) if column == "loglik" else _ALONE
                cells.leave(order[0], reason, f"delta_{column}", f"se_{column}")
                continue
            # Every column is measured from the same model, as far as that is of the same kind.
            for name in order:
                gap, error = self._difference(column, name, best if best in order else order[0])
                cells.put(name, f"delta_{column}", gap)
                cells.put(name, f"se_{column}", error)
                if np.isnan(error):
                    cells.leave(name, self._why_no_error(), f"se_{column}")

    def _why_no_error(self) -> str:
        if self.units is None:
            return _UNPAIRED
        return "A score is infinite." if self.units.count > 1 else f"One {self.units.name} gives no standard error."

    def _notes(self, ranking: Ranking) -> list[str]:
        notes = []
        if self._handicapped:
            notes.append(
                f"The log-likelihood does not rank {joined(self._handicapped)}: a shape that was fixed, or is not part "
                "of the model, can cost more likelihood than good predictions gain."
            )
        if ranking.best and ranking.criterion == "loglik":
            notes += flat_leader_notes(self.models, ranking.orders[0])
        return notes
