"""The mesh itself: its finite-element matrices, and where points fall in it."""

from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..display.parts import Part
from ..display.result import Result
from ..errors import FitqError
from . import picture
from .checks import place, read_points, read_triangles, read_vertices
from .geometry import gradients, signed_areas, smallest_angles
from .quadtree import Quadtree

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_POINTS_DRAWN = 2_000


@dataclass(frozen=True, eq=False)
class Mesh(Result):
    """Triangles on which a spatial field is defined. `make_mesh` builds one; this takes one made elsewhere.

    `vertices` has a row of x and y for each vertex, and `triangles` a row of three vertex positions, counted from 0 and
    running either way round. `points` are locations to draw under the mesh (a sample is kept), `axes` name the
    coordinates, and `cutoff` records the spacing it was built with. Meshes with the same vertices and triangles are
    equal.

    >>> import nbfitq as fq
    >>> square = fq.Mesh([[0, 0], [2, 0], [2, 2], [0, 2]], [[0, 1, 2], [0, 2, 3]])
    >>> square.area
    4.0
    >>> square.covers([[1, 1], [3, 1]]).tolist()
    [True, False]
    """

    vertices: Array
    triangles: Array
    _: KW_ONLY
    points: Array | None = None
    axes: tuple[str, str] = ("x", "y")
    cutoff: float | None = None
    notes: tuple[str, ...] = ()
    title = "Mesh"

    def __post_init__(self) -> None:
        vertices = read_vertices(self.vertices)
        arrays = {"vertices": vertices + 0.0, "triangles": read_triangles(self.triangles, vertices)}  # -0.0 becomes 0.0
        if self.points is not None:
            arrays["points"] = _sample(read_points(self.points))
        self.__setstate__(arrays)

    @cached_property
    def mass(self) -> Array:
        """The diagonal of the lumped mass matrix C: a third of the area of the triangles around each vertex."""
        return _frozen(np.bincount(self.triangles.ravel(), self._areas.repeat(3) / 3))

    @cached_property
    def stiffness(self) -> "csr_array":
        """The stiffness matrix G: the integral of the product of the gradients of each pair of basis functions."""
        matrix = self.stiffness_in(np.eye(2))
        _frozen(matrix.data)
        return matrix

    def stiffness_in(self, metric: Array) -> "csr_array":
        """The stiffness matrix with a symmetric 2 × 2 metric between the gradients."""
        from scipy.sparse import csr_array

        slopes = gradients(self._corners)
        entries = ((slopes @ metric)[:, :, None] * slopes[:, None]).sum(axis=3) * self._areas[:, None, None]
        rows, columns = self.triangles.repeat(3, axis=1), np.tile(self.triangles, 3)
        return csr_array((entries.ravel(), (rows.ravel(), columns.ravel())))

    @cached_property
    def edges(self) -> Array:
        """The two vertices of each edge."""
        ends, count = np.sort(self.triangles), len(self.vertices)
        keys = np.unique(ends[:, [0, 0, 1]] * count + ends[:, [1, 2, 2]])
        return _frozen(np.column_stack(np.divmod(keys, count)))

    @property
    def area(self) -> float:
        return float(self._areas.sum())

    @property
    def smallest_angle(self) -> float:
        """The sharpest corner of any triangle, in degrees."""
        return float(smallest_angles(self._corners).min())

    def locate(self, points: Any) -> tuple[Array, Array]:
        """For each point, the three vertices of its triangle and their weights, which sum to one."""
        points = read_points(points)
        found, weights = self._quadtree.find(points)
        if (found < 0).any():
            raise FitqError(self._outside(points[found < 0], len(points)))
        return self.triangles.take(found, axis=0), weights

    def covers(self, points: Any) -> Array:
        """Whether each point lies inside the mesh or on its boundary."""
        return self._quadtree.find(read_points(points))[0] >= 0

    def to_frame(self) -> pd.DataFrame:
        """The vertices."""
        return pd.DataFrame(self.vertices, columns=list(self.axes), copy=True).rename_axis("vertex")

    def describe(self) -> list[Part]:
        return picture.describe(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mesh) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # the caches are cheap to rebuild

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, _frozen(value) if isinstance(value, np.ndarray) else value)

    @cached_property
    def _content(self) -> tuple[bytes, bytes]:
        return self.vertices.tobytes(), self.triangles.tobytes()

    @cached_property
    def _quadtree(self) -> Quadtree:
        return Quadtree(self.vertices, self.triangles)

    @property
    def _corners(self) -> Array:
        return self.vertices[self.triangles]

    @property
    def _areas(self) -> Array:
        return np.abs(signed_areas(self._corners))

    def _outside(self, strays: Array, total: int) -> str:
        extent = f"{place(self.vertices.min(axis=0))} to {place(self.vertices.max(axis=0))}"
        return (
            f"{len(strays):,} of {total:,} points {'lies' if len(strays) == 1 else 'lie'} outside the mesh, such as "
            f"{place(strays[0])}; the mesh spans {extent}. Check the unit and the order of the coordinates, build the "
            "mesh around these points too, or keep the rows where `mesh.covers(points)`."
        )


def _frozen(values: Array) -> Array:
    values.flags.writeable = False
    return values


def _sample(points: Array) -> Array:
    return points[np.sort(np.random.default_rng(0).choice(len(points), min(len(points), MOST_POINTS_DRAWN), False))]
