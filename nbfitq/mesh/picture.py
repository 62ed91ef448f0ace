"""How a mesh describes itself."""

from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..arrays import Array
from ..display import charts
from ..display.disclosure import FEWEST, cells_near
from ..display.parts import ChartSpec, Figure, KeyFigures, Part, Reading, Stat
from .geometry import bounds, length, sides

SLIVER = 10  # degrees
CELLS_ACROSS = 40
CAPTION = (
    "A field is linear within each triangle, so edges among the data should be well below its range. "
    "A saved report maps only the length of the edges, since the vertices give away locations."
)


class Triangulation(Protocol):
    """What the picture reads of a mesh."""

    @property
    def vertices(self) -> Array: ...
    @property
    def triangles(self) -> Array: ...
    @property
    def edges(self) -> Array: ...
    @property
    def points(self) -> Array | None: ...
    @property
    def axes(self) -> tuple[str, str]: ...
    @property
    def cutoff(self) -> float | None: ...
    @property
    def smallest_angle(self) -> float: ...
    def covers(self, points: Any) -> Array: ...
    def locate(self, points: Any) -> tuple[Array, Array]: ...


def describe(mesh: Triangulation) -> list[Part]:
    stats = [
        Stat("Vertices", len(mesh.vertices)),
        Stat("Triangles", len(mesh.triangles)),
        *([Stat("Cutoff", mesh.cutoff)] if mesh.cutoff else []),
        Stat("Median edge", float(np.median(length(np.subtract(*mesh.vertices[mesh.edges.T]))))),
        Stat("Smallest angle", f"{mesh.smallest_angle:.1f}°"),
    ]
    figure = Figure(
        lambda: charts.mesh_map(mesh.vertices, mesh.edges, mesh.points, x_title=mesh.axes[0], y_title=mesh.axes[1]),
        "Map of the mesh",
        caption=CAPTION,
        # Vertices lie at observed locations, which may be homes, so even the bare mesh shows rows of the data.
        private=True,
        shareable=(lambda: _resolution_map(mesh)) if len(_locations(mesh)) >= FEWEST else None,
    )
    return [_reading(mesh), KeyFigures(stats), figure]


def _reading(mesh: Triangulation) -> Reading:
    width, height = bounds(mesh.vertices)[1]
    text = f"A mesh of {len(mesh.vertices):,} vertices, about {_roughly(width)} wide and {_roughly(height)} high."
    if mesh.smallest_angle < SLIVER:
        return Reading(text, "warning", "Some triangles are slivers, on which a field is less accurate.")
    return Reading(text)


def _roughly(size: float) -> str:
    return f"{float(f'{size:.2g}'):,.12g}"


def _locations(mesh: Triangulation) -> Array:
    return mesh.vertices if mesh.points is None else mesh.points


def _resolution_map(mesh: Triangulation) -> ChartSpec:
    """The longest side of the triangle under each cell of a coarse grid, where the data are not sparse."""
    centres, side = cells_near(_locations(mesh), bounds(mesh.vertices)[1].max() / 15, CELLS_ACROSS**2)
    centres = centres[mesh.covers(centres)]
    longest = length(sides(mesh.vertices[mesh.locate(centres)[0]])).max(axis=1)
    cells = pd.DataFrame(centres, columns=["x", "y"]).assign(value=[float(f"{side:.2g}") for side in longest])
    x_title, y_title = mesh.axes
    return charts.raster_map(
        cells, cell=(side, side), x_title=x_title, y_title=y_title, value_title="Longest edge", diverging=False
    )
