"""Spatial and spatiotemporal fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, take
from ..errors import FitqError, unknown
from ..limits import enforce
from ..linalg import enforce_fill
from ..mesh import Mesh
from .base import Component, LatentTerm, Precision, Tuning
from .matern import matern_on
from .timeline import Timeline

PROCESSES = ("iid", "ar1", "rw")
_UNRESOLVED = 0.5  # the tuning below which the range is under half of the mesh's spacing


@dataclass(frozen=True, eq=False)
class Field(LatentTerm):
    """A Matérn field, with an effect at each vertex of a mesh."""

    mesh: Mesh
    points: Array  # rows × 2

    label = "spatial"

    @classmethod
    def of(cls, name: str, variables: tuple[str, ...], mesh: Mesh, points: Array) -> "Field":
        index, weights = mesh.locate(points)
        return Field(name, variables, index, weights[:, :, None], mesh, points)

    @property
    def units(self) -> int:
        return len(self.mesh.vertices)

    @property
    def tunings(self) -> Sequence[Tuning]:
        return [matern_on(self.mesh).tuning]

    def pattern(self) -> tuple[Array, Array]:
        matern = matern_on(self.mesh)
        return matern.rows, matern.columns

    def precision(self, tuning: Array) -> Precision:
        return matern_on(self.mesh).precision(float(tuning[0]))

    def components(self, loading: Array, tuning: Array) -> list[Component]:
        sd, t = abs(loading[0, 0]), abs(tuning[0])
        return [
            Component(f"{self.label}: SD", sd / np.tanh(t) if t > 1e-3 else np.nan if sd else 0.0, "sd"),
            Component(
                f"{self.label}: range", np.nan if not sd else matern_on(self.mesh).range(t) * (t > 1e-3), "range"
            ),
            Component(f"{self.label}: SD at the vertices", sd, "sd", shown=bool(sd and t < _UNRESOLVED)),
        ]

    def remarks(self, tuning: Array) -> list[str]:
        if abs(tuning[0]) < _UNRESOLVED:
            return [
                "The range is shorter than the mesh can show, so it and the SD cannot be told apart. Try a finer mesh."
            ]
        if abs(tuning[0]) > self.tunings[0].limit - 1:
            return ["The range is far longer than the study area, so it and the SD cannot be told apart."]
        return []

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
        return cls(field.name, field.variables, field.index, field.values, field.mesh, field.points, process, timeline)

    def at(self, field: Field, steps: Array) -> "TimeField":
        """The same term on other rows, at those steps. Outside the fitted ones it is the forecast from the nearest."""
        nearest = np.clip(steps, 0, len(self.timeline) - 1)
        known = (steps >= 0) | (self.process == "ar1")
        index = field.index + nearest[:, None] * field.units
        values = field.values * known[:, None, None]
        return replace(self, index=index, values=values, points=field.points, lag=np.abs(steps - nearest))

    @property
    def times(self) -> Array:
        """Every step, as it is shown: a number, or text."""
        return self.timeline.labels

    @property
    def surveyed(self) -> Array:
        """Whether each of the `times` had data."""
        return self.timeline.surveyed

    @property
    def units(self) -> int:
        return super().units * len(self.timeline)

    @property
    def tunings(self) -> Sequence[Tuning]:
        if self.process != "ar1":
            return super().tunings
        # These are for the correlation between surveys. Over many empty steps, a modest one a step would leave none.
        start, limit = np.arctanh(np.tanh([0.3, 4.0]) ** (1 / self.timeline.typical_gap))
        return [*super().tunings, Tuning(self.name, start, limit)]

    def remarks(self, tuning: Array) -> list[str]:
        at_limit = [
            f"The correlation in time of {self.name} is at its limit of {np.sign(t):+.0f}."
            for t in tuning[1:]
            if abs(t) > self.tunings[1].limit - 0.1
        ]
        return super().remarks(tuning) + at_limit

    def pattern(self) -> tuple[Array, Array]:
        (rows, columns), vertices = super().pattern(), super().units
        starts = vertices * np.arange(len(self.timeline))[:, None]
        later = starts[1:] if self.process != "iid" else starts[:0]
        all_rows, all_columns = (np.concatenate([a, b[rows != columns]]) for a, b in ((rows, columns), (columns, rows)))
        return (
            np.concatenate([starts + rows, later + all_rows], axis=None),
            np.concatenate([starts + columns, later - vertices + all_columns], axis=None),
        )

    def precision(self, tuning: Array) -> Precision:
        """The Kronecker product of the precision in time with that in space."""
        space, (rows, columns) = super().precision(tuning), super().pattern()
        steps, vertices = len(self.timeline), super().units

        def product(in_time: tuple[Array, Array], in_space: Array) -> Array:
            mirrored = np.concatenate([in_space, in_space[rows != columns]])
            return np.concatenate([np.outer(in_time[0], in_space), np.outer(in_time[1], mirrored)], axis=None)

        inner = np.r_[0, np.ones(steps - 2), 0]
        slopes = []
        if self.process == "ar1":  # with correlation tanh(t), 1 / (1 - correlation²) is cosh² t
            sinh, cosh = np.sinh(2 * tuning[1]), np.cosh(2 * tuning[1])
            time = (cosh + 1) / 2 + inner * (cosh - 1) / 2, np.full(steps - 1, -sinh / 2)
            logdet = (steps - 1) * np.log((cosh + 1) / 2)
            slope = product((sinh * (1 + inner), np.full(steps - 1, -cosh)), space.entries)
            slopes = [(slope, 2 * vertices * (steps - 1) * np.tanh(tuning[1]))]
        elif self.process == "rw":
            time, logdet = (np.r_[np.full(steps - 1, 2.0), 1.0], -np.ones(steps - 1)), 0.0
        else:
            time, logdet = (np.ones(steps), np.zeros(0)), 0.0
        by_range = product(time, space.slopes[0][0]), steps * space.slopes[0][1]
        return Precision(product(time, space.entries), steps * space.logdet + vertices * logdet, [by_range, *slopes])

    def components(self, loading: Array, tuning: Array) -> list[Component]:
        in_time = [Component(f"{self.label}: correlation in time", np.tanh(t), "correlation") for t in tuning[1:]]
        return super().components(loading, tuning) + in_time

    def frame(self, effects: Array) -> pd.DataFrame:
        return super().frame(effects).assign(time=self.timeline.times.repeat(super().units))

    def carried(self, tuning: Array) -> PerRow:
        return np.tanh(tuning[1]) ** self.lag if self.process == "ar1" else 1.0

    def novel_variance(self, loading: Array, tuning: Array) -> PerRow:
        if not np.any(self.lag):
            return 0.0
        variance = loading[0, 0] ** 2 * matern_on(self.mesh).variance_at(*self.mesh.locate(self.points), tuning[0])
        return variance * (1 - self.carried(tuning) ** 2 if self.process == "ar1" else self.lag)

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), lag=take(self.lag, rows))
