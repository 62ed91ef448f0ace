"""Reading spatial(...) and spatiotemporal(...)."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import FitqError
from ..latent import Field, TimeField
from ..mesh import Mesh, mesh_around
from .calls import CallEncoder, Encoded
from .columns import numbers
from .dates import is_date
from .evaluation import Columns
from .levels import match_levels, unseen_note
from .times import read_times

_SIZES = ("cutoff", "n_knots")


class FieldEncoder(CallEncoder):
    """A field that asks for no mesh shares one that another has on its coordinates."""

    example = "spatial(X, Y, cutoff=10) or spatiotemporal(X, Y, year, mesh=mesh, process='ar1')"
    fitted: Field | None = None  # without rows

    @staticmethod
    def parameters(x: Any, y: Any, *, mesh: Any = None, cutoff: Any = None, n_knots: Any = None) -> None:
        pass

    @property
    def turn(self) -> int:
        return 1 + ("time" in self.code) + 2 * self.code.keys().isdisjoint({"mesh", *_SIZES})

    def encode(self, columns: Columns) -> Encoded:
        field = self.field(columns)
        self.fitted = self.fitted or field.take(slice(0))
        return Encoded([field])

    def field(self, columns: Columns) -> Field:
        what = f"Each coordinate of {self.name}"
        points = np.column_stack([numbers(self.value(axis, columns), what, len(columns)) for axis in "xy"])
        mesh = self.fitted.mesh if self.fitted else self._mesh(points, columns)
        return Field.of(self.name, self.variables, mesh, points)

    def _mesh(self, points: Array, columns: Columns) -> Mesh:
        size = {name: value for name in _SIZES if (value := self.value(name, columns)) is not None}
        mesh, meshes, place = self.value("mesh", columns), self.context.meshes, hash(points.tobytes())
        if mesh is not None and (size or not isinstance(mesh, Mesh)):
            raise FitqError(
                "Give a field either mesh=, with a mesh from make_mesh or Mesh, or else cutoff= or n_knots=."
            )
        key, axes = (place, repr(size)) if size else place, (*self.variables, "x", "y")
        if mesh is None:
            mesh = meshes[key] = meshes.get(key) or mesh_around(points, axes=(axes[0], axes[1]), **size)
        meshes.setdefault(place, mesh)
        return mesh


class TimeFieldEncoder(FieldEncoder):
    @staticmethod
    def parameters(  # type: ignore[override]
        x: Any, y: Any, time: Any, *, mesh: Any = None, cutoff: Any = None, n_knots: Any = None, process: Any = "iid"
    ) -> None:
        pass

    @property
    def labels(self) -> list[str]:
        return [self.code["time"]]

    def field(self, columns: Columns) -> TimeField:
        field, fitted = super().field(columns), self.fitted
        times = read_times(self.value("time", columns), self.name, len(columns))
        if not isinstance(fitted, TimeField):
            fitted = TimeField.over(field, times.unique().sort_values(), self.value("process", columns))
            if is_date(times) and fitted.process != "iid":
                columns.notes.append(f"A time step of {self.name} is {fitted.timeline.step}.")
        if fitted.process != "iid":
            return fitted.at(field, fitted.timeline.steps_of(times, self.name))
        steps = match_levels(fitted.timeline.times, times, f"time of {self.name}")
        if len(unseen := times[steps < 0]):
            columns.notes.append(unseen_note("time", self.name, unseen.nunique(), len(unseen)))
        return fitted.at(field, steps)
