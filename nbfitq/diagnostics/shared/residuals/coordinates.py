"""Finding where a model's rows lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....arrays import Array, PerRow
from ....display.disclosure import FEWEST
from ....errors import FitqError
from ....latent import Field
from ....model import Model
from ..grouping import Partition, as_numbers

_USUAL = ("X Y", "easting northing", "longitude latitude", "lon lat", "long lat", "lng lat")
_ROUND_WIDTHS = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])


@dataclass(frozen=True, eq=False)
class Coordinates:
    names: tuple[str, str]
    points: Array  # rows × 2; NaN where a coordinate is missing
    guessed: bool = False  # neither the model nor the user named them, so a report must not show where rows lie

    def take(self, rows: Array | slice) -> "Coordinates":
        return replace(self, points=self.points[rows])

    def grid(self, side: int) -> Array:
        """Each row's cell in a square grid over the rows, or side² where it has none."""
        known = np.isfinite(self.points.sum(1))
        corner = np.array([axis[known].min() for axis in self.points.T])
        width = max(np.ptp(axis[known]) for axis in self.points.T) / side or 1.0
        column, row = np.minimum(np.where(known[:, None], self.points - corner, 0) / width, side - 1).astype(int).T
        return np.where(known, column * side + row, side * side)


@dataclass(frozen=True, eq=False)
class Squares:
    """Cells for a map or a sentence. Their edges are round numbers, and not the outermost rows' own coordinates."""

    groups: Partition  # here a group may be empty
    corners: Array  # cells × 2
    width: float
    sizes: Array  # in observations

    @classmethod
    def of(cls, points: Array, across: float, heads: PerRow) -> "Squares":
        """About that many across, or fewer until most observations are in cells that are large enough to show."""
        known = np.isfinite(points.sum(1))
        located = [axis if known.all() else axis[known] for axis in points.T]
        width = _round_up(max(np.ptp(axis) for axis in located) / across or 1.0)
        column, row = (np.floor(axis / width) for axis in located)
        shape = int(np.ptp(column)) + 1, int(np.ptp(row)) + 1
        codes = np.full(len(points), shape[0] * shape[1])
        codes[known] = (column - column.min()) * shape[1] + row - row.min()
        groups = Partition(codes, shape[0] * shape[1])
        sizes = groups.sum(heads)
        if across > 1 and sizes[sizes >= FEWEST].sum() < 0.8 * sizes.sum():
            return cls.of(points, across / 1.3, heads)
        corners = (np.indices(shape).reshape(2, -1).T + np.array([column.min(), row.min()])) * width
        return cls(groups, corners, width, sizes)


def _round_up(width: float) -> float:
    steps = _ROUND_WIDTHS * 10 ** np.floor(np.log10(width))
    return float(steps[np.searchsorted(steps[:-1], width)])


def find_coordinates(model: Model, names: Sequence[str] | None, guess: bool = True) -> Coordinates | None:
    """The named columns, or else those of a field in the model, or else a pair of columns with usual names."""
    if names is not None:
        if not isinstance(names, list | tuple) or len(names) != 2:
            raise FitqError(f"`coords` names two columns, as in coords=('X', 'Y'), not {names!r}.")
        if found := _read(model, names):
            return found
        raise FitqError(f"The coordinates {names[0]!r} and {names[1]!r} must be numbers that vary. Name other columns.")
    for term in (term for predictor in model.spec.predictors for term in predictor.latent):
        if isinstance(term, Field):
            first, second, *_ = (*term.variables, "X", "Y")
            return Coordinates((first, second), term.points)
    usual = next(filter(None, (_read(model, pair) for pair in _usual_pairs(model))), None)
    found = usual and replace(usual, guessed=not set(usual.names) <= set(model.variables))
    return found if found and (guess or not found.guessed) else None


def _usual_pairs(model: Model) -> list[list[str]]:
    """A lone x or y is usually a predictor or the response, so that pair must be in capitals."""
    columns = [str(name) for name in model.rows.table.columns]
    spelt = {name if len(name) == 1 else name.lower(): name for name in columns if columns.count(name) == 1}
    pairs = [[spelt.get(word, "") for word in pair.split()] for pair in _USUAL]
    response = set(np.char.strip(model.formula.partition("~")[0].replace("(", ",").replace(")", ",").split(",")))
    return [pair for pair in pairs if all(pair) and not (response | {model.observed.name}) & set(pair)]


def _read(model: Model, names: Sequence[Any]) -> Coordinates | None:
    x, y = (as_numbers(model.variable(name)) for name in names)
    if x is None or y is None:
        return None
    known = np.isfinite(x) & np.isfinite(y)
    if not known.any() or not (np.ptp(x[known]) or np.ptp(y[known])):
        return None
    return Coordinates((str(names[0]), str(names[1])), np.array([x, y]).T)
