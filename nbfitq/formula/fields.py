"""Reading spatial(...) and spatiotemporal(...)."""

from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..errors import FitqError
from ..latent import Field, TimeField
from ..mesh import Mesh, degrees_notes, mesh_around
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
    required: ClassVar[tuple[str, ...]] = ("x", "y")
    options: ClassVar = dict.fromkeys(["mesh", *_SIZES, "by"]) | {"anisotropy": False, "share_range": True}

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
        options = self._is_anisotropic(columns), self.flag("share_range", columns)
        field = Field.of(self.name, self.variables, mesh, points, *options)
        return self._as_slope(field, columns) if "by" in self.code else field

    def _is_anisotropic(self, columns: Columns) -> bool:
        """Unless it says, it is so if another field on its coordinates is."""
        alike = [each for each in self.context.calls if isinstance(each, FieldEncoder) and each._axes == self._axes]
        return any(each.flag("anisotropy", columns) for each in ([self] if "anisotropy" in self.code else alike))

    @property
    def _axes(self) -> tuple[str, str]:
        return self.spelled("x"), self.spelled("y")

    def _as_slope(self, field: Field, columns: Columns) -> Field:
        values, name = self.numbers("by", columns), self.spelled("by")
        if self.fitted:
            return field.as_slope(name, values, self.fitted.scale)
        if not np.ptp(values):
            raise FitqError(f"{name!r} has only one value, so it has no slope. Leave by= out of {self.name}.")
        if self.code["by"] not in self.context.main_effects:
            columns.notes.append(f"The slope in {self.name} varies about zero. To estimate its mean, add {name}.")
        return field.as_slope(name, values, float(np.sqrt(np.mean(values**2))))

    def _mesh(self, points: Array, columns: Columns) -> Mesh:
        size = {name: value for name in _SIZES if (value := self.value(name, columns)) is not None}
        mesh, meshes, place = self.value("mesh", columns), self.context.meshes, hash(points.tobytes())
        if mesh is not None and (size or not isinstance(mesh, Mesh)):
            raise FitqError(
                "Give a field either mesh=, with a mesh from make_mesh or Mesh, or else cutoff= or n_knots=."
            )
        key = (place, repr(size)) if size else place
        if mesh is None:
            mesh = meshes[key] = meshes.get(key) or mesh_around(points, axes=self._axes, **size)
        meshes.setdefault(place, mesh)
        columns.notes += [note for note in degrees_notes(points, self._axes) if note not in mesh.notes]
        return mesh


class TimeFieldEncoder(FieldEncoder):
    required = ("x", "y", "time")
    options: ClassVar = FieldEncoder.options | {"process": "iid"}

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
