"""Turning random effects and fields into latent terms, the same way on the first table and on later ones."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import FitqError
from ..latent import Field, Groups, TimeField
from ..limits import enforce
from ..mesh import Mesh, mesh_around
from .columns import Column, levels_of, numbers, read_column, refuse_unlabelled
from .dates import is_date
from .evaluation import Columns
from .fixed import FixedEncoder
from .levels import match_levels, refuse_rounded, unseen_note
from .syntax import Group, parse_side


class GroupEncoder:
    """All the random effects of one grouping."""

    def __init__(self, groups: Sequence[Group], columns: Columns) -> None:
        self.groups, self.state = groups, dict[str, Any]()
        self.fitted: Groups | None = None
        sides = [parse_side(group.effects) for group in groups]
        if any(side.offsets or side.groups or side.fields or not side.fixed for side in sides):
            raise FitqError("Before its bar, a random effect takes 1 or columns, as in (1 | g) or (x | g).")
        self.encoders = [FixedEncoder(side.fixed, columns) for side in sides]

    def encode(self, columns: Columns) -> Groups:
        designs = [encoder.encode(columns) for encoder in self.encoders]
        width = sum(len(design.names) for design in designs)
        enforce("effects in one group", width, "For a factor f, nest it instead: (1 | g/f).")
        covariates = np.hstack([design.matrix.toarray() for design in designs])
        factors = [columns.column(expression, self.state, as_labels=True) for expression in self.groups[0].grouping]
        if self.fitted:
            return self.fitted.at(self._positions(self.fitted, factors, columns), covariates)
        names, grouping = columns.names, ":".join(self.groups[0].grouping)
        name = " + ".join(f"({g.effects} {'|' if g.correlated else '||'} {grouping})" for g in self.groups)
        effects = [effect for design in designs for effect in design.names]
        pairs = zip(self.groups, designs, strict=True)
        sizes = [size for g, d in pairs for size in ([len(d.names)] if g.correlated else [1] * len(d.names))]
        variables, label = names.variables_in(grouping), names.restore(grouping, quote=False)
        term = Groups.of(names.restore(name), variables, label, *_crossed(factors, label), covariates, effects, sizes)
        self.fitted = term.take(slice(0))
        return term

    def _positions(self, fitted: Groups, factors: Sequence[Column], columns: Columns) -> Array:
        """Each row's fitted group, or -1."""
        names = [columns.names.restore(expression, quote=False) for expression in self.groups[0].grouping]
        if isinstance(levels := fitted.levels, pd.MultiIndex):
            codes = pd.MultiIndex.from_arrays(list(map(match_levels, levels.levels, factors, names)))
            positions = pd.MultiIndex.from_arrays(levels.codes).get_indexer(codes)
        else:
            positions = match_levels(levels, factors[0], names[0])
        if (unseen := positions < 0).any():
            groups = _crossed([factor[unseen] for factor in factors], fitted.grouping)[0]
            columns.notes.append(unseen_note("group", fitted.grouping, len(np.unique(groups)), len(groups)))
        return positions


def _crossed(factors: Sequence[Column], name: str) -> tuple[Array, pd.Index]:
    """Each row's position among the combinations of levels that occur, and those combinations."""
    each, levels = zip(*map(levels_of, factors), strict=True)
    for own in levels:
        refuse_rounded(own, name)
    if len(factors) == 1:
        return each[0], levels[0]
    codes = each[0]
    for more, index in zip(each[1:], levels[1:], strict=True):
        codes = pd.factorize(codes * len(index) + more, sort=True)[0]
    example = np.empty(codes.max() + 1, dtype=int)
    example[codes] = np.arange(len(codes))
    return codes, pd.MultiIndex(levels, [own[example] for own in each], verify_integrity=False)


def spatial(x: Any, y: Any, *, mesh: Mesh | None = None, cutoff: Any = None, n_knots: Any = None) -> dict[str, Any]:
    return locals()


def spatiotemporal(
    x: Any,
    y: Any,
    time: Any,
    *,
    mesh: Mesh | None = None,
    cutoff: Any = None,
    n_knots: Any = None,
    process: str = "iid",
) -> dict[str, Any]:
    return locals()


def _times(given: Any, name: str, rows: int) -> pd.Index:
    """Numbers, labels, or dates as a local clock shows them."""
    what = f"The time of {name}"
    if np.shape(given) != (rows,):
        return pd.Index(numbers(given, what, rows))
    values, _ = read_column(pd.Series(getattr(given, "__wrapped__", given)), what, as_labels=True)
    if isinstance(values, pd.Categorical) or is_date(values):
        refuse_unlabelled(values, what)
    times = values.categories.take(values.codes) if isinstance(values, pd.Categorical) else values
    if isinstance(times, pd.DatetimeIndex):
        return times.tz_localize(None)
    if times.dtype.kind == "O":
        return times.astype(str)
    return pd.Index(times if times.dtype.kind in "iu" else numbers(times, what, rows))


class FieldEncoder:
    """`meshes` holds those made so far for this model. A field that asks for none shares one on its coordinates."""

    def __init__(self, call: str, meshes: dict[Any, Mesh]) -> None:
        self.call, self.meshes, self.state = call, meshes, dict[str, Any]()
        self.fitted: Field | None = None

    def encode(self, columns: Columns) -> Field:
        name, given = columns.names.restore(self.call), self._arguments(columns)
        points = np.column_stack([numbers(given[axis], f"Each coordinate of {name}", len(columns)) for axis in "xy"])
        variables = columns.names.variables_in(self.call)
        field = Field.of(
            name, variables, self.fitted.mesh if self.fitted else self._mesh(given, points, variables), points
        )
        if "time" in given:
            field = self._in_time(field, given, columns)
        self.fitted = self.fitted or field.take(slice(0))
        return field

    def _in_time(self, field: Field, given: dict[str, Any], columns: Columns) -> TimeField:
        times, fitted = _times(given["time"], field.name, len(columns)), self.fitted
        if not isinstance(fitted, TimeField):
            fitted = TimeField.over(field, times.unique().sort_values(), given["process"])
            if is_date(times) and fitted.process != "iid":
                columns.notes.append(f"A time step of {field.name} is {fitted.timeline.step}.")
        if fitted.process != "iid":
            return fitted.at(field, fitted.timeline.steps_of(times, field.name))
        steps = match_levels(fitted.timeline.times, times, f"time of {field.name}")
        if len(unseen := times[steps < 0]):
            columns.notes.append(unseen_note("time", field.name, unseen.nunique(), len(unseen)))
        return fitted.at(field, steps)

    def _arguments(self, columns: Columns) -> dict[str, Any]:
        function = spatial if self.call.startswith("spatial(") else spatiotemporal

        def checked(*arguments: Any, **keywords: Any) -> dict[str, Any]:
            try:
                signature(function).bind(*arguments, **keywords)
            except TypeError as error:
                raise FitqError(
                    f"{function.__name__}(...): {error}. Write spatial(X, Y, cutoff=20) or "
                    "spatiotemporal(X, Y, year, mesh=mesh, process='ar1')."
                ) from None
            return function(*arguments, **keywords)

        given = columns.evaluate(self.call, self.state, **{function.__name__: checked})
        if not isinstance(given, dict):
            raise FitqError(f"A field must stand alone, not as {columns.names.restore(self.call)}.")
        return given

    def _mesh(self, given: dict[str, Any], points: Array, variables: tuple[str, ...]) -> Mesh:
        axes, size = (*variables, "x", "y")[:2], {k: given[k] for k in ("cutoff", "n_knots") if given[k] is not None}
        mesh, place = given["mesh"], hash(points.tobytes())
        if mesh is not None and (size or not isinstance(mesh, Mesh)):
            raise FitqError(
                "Give a field either mesh=, with a mesh from make_mesh or Mesh, or else cutoff= or n_knots=."
            )
        key = (place, repr(size)) if size else place
        if mesh is None:
            mesh = self.meshes.get(key) or mesh_around(points, axes=(axes[0], axes[1]), **size)
            self.meshes[key] = mesh
        self.meshes.setdefault(place, mesh)
        return mesh
