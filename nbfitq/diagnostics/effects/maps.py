"""The expected response over the area of a field, averaged over the fitted rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display.disclosure import cells_near
from ...engine import quietly
from ...latent import Field, TimeField
from ...model import Model
from .averaging import Averager
from .axes import Axis
from .samples import Sample

_CELLS, _CELLS_IN_ALL = 3500, 18_000  # in one map, and over all times, which are sent at once
_ROWS = 100  # beside one from each stratum


def field_to_map(model: Model) -> Field | None:
    """One whose coordinates are plain columns, and interact with nothing, so that a place moves every row alike."""
    fields = [term for term in model.latent_terms if isinstance(term, Field)]
    field = max(fields, key=lambda term: isinstance(term, TimeField), default=None)
    if field is None or any(len(each.variables) != 2 + isinstance(each, TimeField) for each in fields):
        return None
    place = set(field.variables[:2])
    is_plain = np.array_equal(field.points, np.transpose([model.variable(name) for name in field.variables[:2]]))
    interacts = any(place & set(term.variables) and set(term.variables) - place for term in model.fixed_terms)
    return field if is_plain and not interacts else None


@dataclass(frozen=True, eq=False)
class Surface:
    averager: Averager
    field: Field

    @cached_property
    def time(self) -> Axis | None:
        return Axis.of(self.averager.model, self.field.variables[2]) if isinstance(self.field, TimeField) else None

    @cached_property
    def cells(self) -> tuple[pd.DataFrame, float]:
        """The centres of those with enough observations nearby, and their side."""
        mesh, count = self.field.mesh, len(self.time.values) if self.time else 1
        reach = 0.7 * np.sqrt(np.median(mesh.mass[self.field.design.index[:, 0] % len(mesh.mass)]))
        centres, side = cells_near(self.field.points, reach, int(np.clip(_CELLS_IN_ALL // count, 100, _CELLS)))
        return pd.DataFrame(centres[mesh.covers(centres)], columns=list(self.field.variables[:2])), side

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        """`x`, `y` and `value`, by the label of each time that may be shown."""
        places = self.cells[0]
        if not len(places):
            return {}
        times = {"": places}
        if time := self.time:
            steps = np.flatnonzero(time.shown)
            times = {time.labels[k]: places.assign(**{time.name: time.values.iloc[k]}) for k in steps}
        located = places.set_axis(["x", "y"], axis=1)
        return {label: located.assign(value=self._averages(settings)) for label, settings in times.items()}

    @cached_property
    def _sample(self) -> Sample:
        return Sample.drawn(self.averager.own, [*self.field.variables, *self.averager.held], _ROWS)

    def _averages(self, settings: pd.DataFrame) -> Array:
        """Every row is predicted at the first place, and one row at every place."""
        averager, sample = self.averager, self._sample
        rows = averager.predicted(sample.positions, settings.iloc[:1]).shifted(sample.shifts).etas
        places = averager.predicted(sample.positions[:1], settings).etas
        etas = {name: np.add.outer(eta - eta[0], rows[name]).ravel() for name, eta in places.items() if np.ndim(eta)}
        with quietly():
            return averager.quantity(rows | etas).reshape(len(settings), -1) @ sample.weights / 2
