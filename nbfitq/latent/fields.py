"""Spatial and spatiotemporal fields."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, take
from ..errors import FitqError, unknown
from ..limits import enforce
from ..linalg import enforce_fill
from ..mesh import Mesh
from .base import Component, LatentTerm
from .design import Indexed
from .matern import matern_on
from .precision import Autoregressive, Correlation, Independent, Kronecker, RandomWalk, Structure
from .timeline import Timeline

PROCESSES = ("iid", "ar1", "rw")
_UNRESOLVED = 0.5  # the parameter below which the range is under half of the mesh's spacing


@dataclass(frozen=True, eq=False)
class Field(LatentTerm):
    """A Matérn field, with an effect at each vertex of a mesh."""

    design: Indexed
    mesh: Mesh
    points: Array  # rows × 2

    label = "spatial"

    @classmethod
    def of(cls, name: str, variables: tuple[str, ...], mesh: Mesh, points: Array) -> "Field":
        index, weights = mesh.locate(points)
        return Field(name, variables, Indexed(index, weights[:, :, None]), matern_on(mesh), mesh, points)

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        sd, t = abs(loading[0, 0]), abs(correlations[0])
        return [
            Component(f"{self.label}: SD", sd / np.tanh(t) if t > 1e-3 else np.nan if sd else 0.0, "sd"),
            Component(
                f"{self.label}: range", np.nan if not sd else matern_on(self.mesh).range(t) * (t > 1e-3), "range"
            ),
            Component(f"{self.label}: SD at the vertices", sd, "sd", shown=bool(sd and t < _UNRESOLVED)),
        ]

    def remarks(self, correlations: Array) -> list[str]:
        if abs(correlations[0]) < _UNRESOLVED:
            return [
                "The range is shorter than the mesh can show, so it and the SD cannot be told apart. Try a finer mesh."
            ]
        if abs(correlations[0]) > self.structure.correlations[0].limit - 1:
            return ["The range is far longer than the study area, so it and the SD cannot be told apart."]
        return []

    def rough_information(self, loading: Array, df: float, spread: float) -> Array:
        """The data tell a field's SD over its range far better than either."""
        informed, (variance,) = self._informed(loading, df, spread)
        others = np.ones(len(self.structure.correlations) - 1)
        lean = np.r_[np.copysign(variance**-0.5, loading[0, 0]), -0.7, 0 * others]
        return informed * (2 * np.outer(lean, lean) + np.diag(np.r_[0, 0.3, others]))

    def frame(self, effects: Array) -> pd.DataFrame:
        x, y = np.tile(self.mesh.vertices, (len(effects) // len(self.mesh.vertices), 1)).T
        return pd.DataFrame({"x": x, "y": y, "effect": effects[:, 0]})

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), points=self.points[rows])


@dataclass(frozen=True, eq=False)
class TimeField(Field):
    """A Matérn field at each time step: independent, autoregressive, or a random walk."""

    process: str
    timeline: Timeline
    lag: PerRow = 0.0  # how many steps a row lies outside the fitted times

    label = "spatiotemporal"

    @classmethod
    def over(cls, field: Field, times: pd.Index, process: str) -> "TimeField":
        """The term for those sorted times with data. `at` then places its rows in time."""
        if process not in PROCESSES:
            raise unknown("process", process, PROCESSES)
        if len(times) < 2:
            raise FitqError(f"{field.name} needs at least two times, but there is one. Use spatial(...).")
        is_iid = process == "iid"
        timeline = Timeline(times, np.ones(len(times), dtype=bool)) if is_iid else Timeline.through(times, field.name)
        enforce("time steps", len(timeline), "Give the time in coarser units, such as seasons or date.dt.year.")
        enforce_fill(len(timeline) * field.units * (50 if is_iid else 300))  # at the least
        structure = Kronecker(field.structure, _in_time(process, timeline, field.name))
        return cls(field.name, field.variables, field.design, structure, field.mesh, field.points, process, timeline)

    def at(self, field: Field, steps: Array) -> "TimeField":
        """The same term on other rows, at those steps. Outside the fitted ones it is the forecast from the nearest."""
        nearest = np.clip(steps, 0, len(self.timeline) - 1)
        known = (steps >= 0) | (self.process == "ar1")
        index = field.design.index + nearest[:, None] * field.units
        values = field.design.values * known[:, None, None]
        return replace(self, design=Indexed(index, values), points=field.points, lag=np.abs(steps - nearest))

    @property
    def times(self) -> Array:
        """Every step, as it is shown: a number, or text."""
        return self.timeline.labels

    @property
    def surveyed(self) -> Array:
        """Whether each of the `times` had data."""
        return self.timeline.surveyed

    def remarks(self, correlations: Array) -> list[str]:
        at_limit = [
            f"The correlation in time of {self.name} is at its limit of {np.sign(t):+.0f}."
            for t in correlations[1:]
            if abs(t) > self.structure.correlations[1].limit - 0.1
        ]
        return super().remarks(correlations) + at_limit

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        in_time = [Component(f"{self.label}: correlation in time", np.tanh(t), "correlation") for t in correlations[1:]]
        return super().components(loading, correlations) + in_time

    def frame(self, effects: Array) -> pd.DataFrame:
        return super().frame(effects).assign(time=self.timeline.times.repeat(len(self.mesh.vertices)))

    def reaching(self, correlations: Array) -> Self:
        if not np.any(self.lag):
            return self
        values = self.design.values * np.reshape(self._carried(correlations), (-1, 1, 1))
        return replace(self, design=Indexed(self.design.index, values))

    def _carried(self, correlations: Array) -> PerRow:
        return np.tanh(correlations[1]) ** self.lag if self.process == "ar1" else 1.0

    def novel_variance(self, loading: Array, correlations: Array) -> PerRow:
        if not np.any(self.lag):
            return 0.0
        variance = loading[0, 0] ** 2 * matern_on(self.mesh).variance_at(
            *self.mesh.locate(self.points), correlations[0]
        )
        return variance * (1 - self._carried(correlations) ** 2 if self.process == "ar1" else self.lag)

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), lag=take(self.lag, rows))


def _in_time(process: str, timeline: Timeline, name: str) -> Structure:
    if process != "ar1":
        return (Independent if process == "iid" else RandomWalk)(len(timeline))
    # These are for the correlation between surveys. Over many empty steps, a modest one a step would leave none.
    start, limit = np.arctanh(np.tanh([0.3, 4.0]) ** (1 / timeline.typical_gap))
    return Autoregressive(len(timeline), (Correlation(name, start, limit),))
