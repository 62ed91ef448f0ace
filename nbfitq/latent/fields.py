"""Spatial and spatiotemporal fields."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, take
from ..errors import FitqError, unknown
from ..limits import enforce
from ..linalg import enforce_fill
from ..mesh import Mesh
from .base import Component, LatentTerm
from .chains import Autoregressive, RandomWalk, regular
from .design import Indexed
from .matern import Matern, axes_of, matern_on
from .precision import Independent, Kronecker, Rekeyed, Structure
from .timeline import Timeline

PROCESSES = ("iid", "ar1", "rw")
_UNRESOLVED = 0.5  # the parameter below which the range is under half of the mesh's spacing


@dataclass(frozen=True, eq=False)
class Field(LatentTerm):
    """A Matérn field, with an effect at each vertex of a mesh."""

    design: Indexed
    mesh: Mesh
    points: Array  # rows × 2
    _: KW_ONLY
    anisotropic: bool = False
    slope_of: str = ""  # the column that multiplies it, if any
    scale: float = 1.0  # that column's typical size, which the design is divided by

    kind = "spatial"

    @classmethod
    def of(
        cls,
        name: str,
        variables: tuple[str, ...],
        mesh: Mesh,
        points: Array,
        anisotropic: bool = False,
        share_range: bool = True,
    ) -> "Field":
        """The fields of one predictor on one mesh share their range and anisotropy."""
        index, weights = mesh.locate(points)
        structure: Structure = matern_on(mesh, anisotropic)
        if not share_range:
            shared, *stretch = structure.correlations
            structure = Rekeyed(structure, [shared._replace(key=(name, "range")), *stretch])
        design = Indexed(index, weights[:, :, None])
        return Field(name, variables, design, structure, mesh, points, anisotropic=anisotropic)

    def as_slope(self, column: str, values: Array, scale: float) -> Self:
        design = Indexed(self.design.index, self.design.values * (values / scale)[:, None, None])
        return replace(self, design=design, slope_of=column, scale=scale)

    @property
    def label(self) -> str:
        return f"{self.kind} slope of {self.slope_of}" if self.slope_of else self.kind

    @property
    def matern(self) -> Matern:
        return matern_on(self.mesh, self.anisotropic)

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        sd, t = abs(loading[0, 0]) / self.scale, abs(correlations[0])
        return [
            Component(f"{self.label}: SD", sd / np.tanh(t) if t > 1e-3 else np.nan if sd else 0.0, "sd"),
            *self._ranges(self.matern.range(t) * (t > 1e-3) if sd else np.nan, correlations[1:3]),
            Component(f"{self.label}: SD at the vertices", sd, "sd", shown=bool(sd and t < _UNRESOLVED)),
        ]

    def _ranges(self, mean: float, stretch: Array) -> list[Component]:
        if not self.anisotropic:
            return [Component(f"{self.label}: range", mean, "range")]
        ratio, angle = axes_of(stretch)
        return [
            Component(f"{self.label}: longest range", mean * np.sqrt(ratio), "range"),
            Component(f"{self.label}: shortest range", mean / np.sqrt(ratio), "range"),
            Component(f"{self.label}: angle of the longest", angle if mean > 0 else np.nan, "angle"),
        ]

    def remarks(self, correlations: Array) -> list[str]:
        if abs(correlations[0]) < _UNRESOLVED:
            return [
                "The range is shorter than the mesh can show, so it and the SD cannot be told apart. Try a finer mesh."
            ]
        if abs(correlations[0]) > self.structure.correlations[0].limit - 1:
            return ["The range is far longer than the study area, so it and the SD cannot be told apart."]
        if self.anisotropic and abs(np.sinh(correlations[0])) < np.sqrt(axes_of(correlations[1:3])[0]):
            return [
                "The shortest range is below the mesh's spacing, which overstates the anisotropy and the SD. Try a "
                "finer mesh, and check that both coordinates have the same unit."
            ]
        return []

    def rough_information(self, loading: Array, df: float, spread: float) -> Array:
        """The data tell a field's SD over its range far better than either."""
        informed, (variance,) = self._informed(loading, df, spread)
        others = np.ones(len(self.structure.correlations) - 1)
        lean = np.r_[np.copysign(variance**-0.5, loading[0, 0]), -0.7, 0 * others]
        return informed * (2 * np.outer(lean, lean) + np.diag(np.r_[0, 0.3, others]))

    def frame(self, effects: Array) -> pd.DataFrame:
        x, y = np.tile(self.mesh.vertices, (len(effects) // len(self.mesh.vertices), 1)).T
        return pd.DataFrame({"x": x, "y": y, "effect": effects[:, 0] / self.scale})

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), points=self.points[rows])


@dataclass(frozen=True, eq=False)
class TimeField(Field):
    """A Matérn field at each time step: independent, autoregressive, or a random walk."""

    process: str
    timeline: Timeline
    lag: PerRow = 0.0  # how many steps a row lies outside the fitted times
    by: PerRow = 1.0  # what multiplies the field in the design

    kind = "spatiotemporal"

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
        structure = Kronecker(field.structure, _chain(process, timeline, field.name))
        return replace(cls(**vars(field), process=process, timeline=timeline), structure=structure)

    def at(self, field: Field, steps: Array) -> "TimeField":
        """The same term on other rows, at those steps. Outside the fitted ones it is the forecast from the nearest."""
        nearest = np.clip(steps, 0, len(self.timeline) - 1)
        known = (steps >= 0) | (self.process == "ar1")
        index = field.design.index + nearest[:, None] * field.units
        values, lag = field.design.values * known[:, None, None], np.abs(steps - nearest)
        by = field.design.values.sum((1, 2)) if self.slope_of else 1.0
        return replace(self, design=Indexed(index, values), points=field.points, lag=lag, by=by)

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
            for t in self._in_time(correlations)
            if abs(t) > self.structure.correlations[-1].limit - 0.1
        ]
        return super().remarks(correlations) + at_limit

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        name = f"{self.label}: correlation in time"
        in_time = [Component(name, np.tanh(t), "correlation") for t in self._in_time(correlations)]
        return super().components(loading, correlations) + in_time

    def _in_time(self, correlations: Array) -> Array:
        return correlations[len(self.matern.correlations) :]

    def frame(self, effects: Array) -> pd.DataFrame:
        return super().frame(effects).assign(time=self.timeline.times.repeat(len(self.mesh.vertices)))

    def reaching(self, correlations: Array) -> Self:
        if not np.any(self.lag):
            return self
        values = self.design.values * np.reshape(self._carried(correlations), (-1, 1, 1))
        return replace(self, design=Indexed(self.design.index, values))

    def _carried(self, correlations: Array) -> PerRow:
        return np.tanh(correlations[-1]) ** self.lag if self.process == "ar1" else 1.0

    def novel_variance(self, loading: Array, correlations: Array) -> PerRow:
        if not np.any(self.lag):
            return 0.0
        in_space = correlations[: len(self.matern.correlations)]
        variance = (loading[0, 0] * self.by) ** 2 * self.matern.variance_at(*self.mesh.locate(self.points), in_space)
        return variance * (1 - self._carried(correlations) ** 2 if self.process == "ar1" else self.lag)

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), lag=take(self.lag, rows), by=take(self.by, rows))


def _chain(process: str, timeline: Timeline, name: str) -> Structure:
    if process == "iid":
        return Independent(len(timeline))
    gaps = regular(len(timeline))
    return RandomWalk(gaps) if process == "rw" else Autoregressive.of(gaps, name, timeline.typical_gap)
