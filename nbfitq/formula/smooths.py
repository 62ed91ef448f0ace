"""Reading s(...) and te(...)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from ..errors import FitqError
from ..latent import Smooth
from ..latent.design import Dense
from ..limits import enforce
from ..mesh import degrees_notes
from ..splines import Basis, Centred
from .calls import CallEncoder, Encoded
from .columns import Column, kind_of, levels_of, numbers
from .dates import is_date
from .evaluation import Columns
from .levels import fitted_codes, shown
from .smooth_bases import BasisChooser

_AS_FACTOR = re.compile(r"(?:C|factor|relevel|cut)\(")


class SmoothEncoder(CallEncoder):
    example = "s(x), s(x, k=20, by=f), s(day, bs='cc', period=365) or s(x, z)"
    fitted: Sequence[Smooth] = ()  # without rows
    levels: pd.Index | None = None  # of a `by` factor
    required: ClassVar[tuple[str, ...]] = ("x",)
    optional: ClassVar[tuple[str, ...]] = ("z",)
    options: ClassVar = {"k": None, "bs": "tp", "by": None, "period": None}

    def basis(self, points: Array, chooser: BasisChooser, k: Any, bs: Any, period: Any) -> Basis:
        if "z" not in self.code:
            return chooser.curve(self.spelled("x"), points[:, 0], 10 if k is None else k, bs, period)
        if str(bs) != "tp" or period is not None:
            raise FitqError(f"{self.name} has two variables, so it is a thin plate. For other bases use te(x, z).")
        chooser.notes.extend(degrees_notes(points, [self.spelled("x"), self.spelled("z")]))
        return chooser.surface(points, 30 if k is None else k)

    def encode(self, columns: Columns) -> Encoded:
        points = np.transpose([self._variable(axis, columns) for axis in self._axes])
        if self.fitted:
            return self._on_rows(points, self.fitted[0].basis.basis(points), columns)
        options = (self.value(name, columns) for name in ("k", "bs", "period"))
        basis = self.basis(points, BasisChooser(self.name, len(columns), columns.notes), *options)
        functions = basis(points)
        self.fitted = self._smooths(Centred.over(basis, functions, columns.counts), columns)
        return self._on_rows(points, functions, columns)

    @property
    def _axes(self) -> list[str]:
        return [axis for axis in "xz" if axis in self.code]

    def _variable(self, axis: str, columns: Columns) -> Array:
        values, name = columns.column(self.code[axis], self.state), self.spelled(axis)
        if kind_of(values) == "labels" or _AS_FACTOR.match(self.code[axis]):
            raise FitqError(
                f"{self.name} needs numbers, but {name!r} holds labels. Make it a term of its own, a random effect as "
                "in (1 | g), or give each level a curve with s(x, by=f)."
            )
        if not self.context.names.aliases_in(self.code[axis]):
            raise FitqError(f"{self.name} is a smooth of {name}, which is no column. Name a size, as in s(x, k=20).")
        if self.state.setdefault(f"{axis} is a date", is_date(values)) != is_date(values):
            raise FitqError(f"{name!r} has changed between dates and numbers since the fit. Give it the same type.")
        return numbers(values, f"{name!r} in {self.name}", len(columns))

    def _smooths(self, basis: Centred, columns: Columns) -> list[Smooth]:
        """One, or one for each level, as yet without rows."""
        self.levels, axes = self._levels(columns), tuple(map(self.spelled, self._axes))
        levels = [""] if self.levels is None else [f"{self.spelled('by')} = {each}" for each in shown(self.levels)]
        enforce("coefficients", len(levels) * basis.size, "Use a lower k, or fewer levels.")
        enforce("numbers in the design", len(levels) * basis.size * len(columns), "Use a lower k, or fewer levels.")
        if constant := self._constant():  # so that the smoothness does not depend on the number's unit
            basis = replace(basis, to_curved=basis.to_curved / (np.abs(self.numbers("by", columns)).mean() or 1.0))
        smooths = (Smooth.of(self.name, self.variables, basis, axes, level) for level in levels)
        dated = tuple(self.state[f"{axis} is a date"] for axis in self._axes)
        return [replace(each, constant=constant, dated=dated) for each in smooths]

    def _constant(self) -> str:
        """A number's own column carries the mean of its slope."""
        if "by" not in self.code or self.levels is not None:
            return ""
        return self.spelled("by") if self.code["by"] in self.context.main_effects else f"{self.name}[constant]"

    def _by(self, columns: Columns) -> Column:
        return columns.column(self.code["by"], self.state, as_labels=self.levels is not None)

    def _levels(self, columns: Columns) -> pd.Index | None:
        if "by" not in self.code:
            return None
        values, code, names = self._by(columns), self.code["by"], self.context.names
        if kind_of(values) != "labels" and values.dtype != bool and not _AS_FACTOR.match(code):
            return None
        levels = levels_of(values)[1]
        enforce("levels in a smooth", len(levels), "Use one smooth and a random slope, as in s(x) + (x | g).")
        if not any(names.aliases_in(code) == names.aliases_in(each) for each in self.context.main_effects):
            columns.notes.append(
                f"Each curve of {self.name} is centred on zero. For the levels to differ on average, add "
                f"{names.restore(code)} to the formula."
            )
        return levels

    def _multipliers(self, columns: Columns) -> list[PerRow]:
        if self.levels is None:
            return [self.numbers("by", columns) if "by" in self.code else 1.0]
        codes = fitted_codes(self.levels, self._by(columns), self.spelled("by"))
        return [codes == level for level in range(len(self.levels))]

    def _on_rows(self, points: Array, functions: Array, columns: Columns) -> Encoded:
        shared, latent, fixed = self.fitted[0].basis.columns(functions), [], {}
        for smooth, by in zip(self.fitted, self._multipliers(columns), strict=True):
            straight, curved = (each * by[:, None] for each in shared) if np.ndim(by) else shared
            if smooth.constant and self.code["by"] not in self.context.main_effects:
                fixed[smooth.constant] = by
            fixed |= dict(zip(smooth.straight, straight.T, strict=True))
            if smooth.units:
                latent.append(replace(smooth, design=Dense(curved), points=points, by=by))
        return Encoded(latent, fixed)


class TensorEncoder(SmoothEncoder):
    example = "te(x, z) or te(day, x, k=c(8, 5), bs=c('cc', 'cr'), by=f)"
    required, optional = ("x", "z"), ()
    options: ClassVar = SmoothEncoder.options | {"k": 5, "bs": "cr"}

    def basis(self, points: Array, chooser: BasisChooser, k: Any, bs: Any, period: Any) -> Basis:
        return chooser.tensor([self.spelled("x"), self.spelled("z")], points, k, bs, period)
