"""Reading ar1(...) and rw(...)."""

import ast
from typing import ClassVar

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from ..errors import FitqError, listing, plural
from ..latent import Series
from ..latent.chains import Autoregressive, RandomWalk
from ..latent.design import Indexed
from ..latent.timeline import Clock
from .calls import CallEncoder, Context, Encoded
from .columns import levels_of
from .evaluation import Columns
from .levels import match_levels, refuse_rounded, unseen_note
from .times import read_times


class AutoregressionEncoder(CallEncoder):
    example = "ar1(year), ar1(visit | subject) or rw(year, by=x)"
    fitted: Series | None = None  # without rows
    levels: pd.Index | None = None  # of the groups
    required = ("time",)
    options: ClassVar = {"by": None}

    def __init__(self, call: str, context: Context) -> None:
        super().__init__(call, context)
        node = ast.parse(self.code["time"], mode="eval").body
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            if isinstance(node.right, ast.BinOp):
                raise FitqError(f"{self.name} takes one grouping. Make a column that names each series.")
            time = ast.unparse(node.left).removeprefix("0 + ").removesuffix(" + 0")  # as glmmTMB has it
            self.code |= {"time": time, "group": ast.unparse(node.right)}

    @property
    def labels(self) -> list[str]:
        return [self.code[name] for name in ("time", "group") if name in self.code]

    @property
    def implied(self) -> list[str]:
        return [self.code["by"]] if "by" in self.code else []

    def structure(self, gaps: Array, clock: Clock) -> Autoregressive | RandomWalk:
        return Autoregressive.of(gaps, self.name, clock.typical_gap)

    def encode(self, columns: Columns) -> Encoded:
        times = read_times(self.value("time", columns), self.name, len(columns))
        groups, by = self._groups(columns), self.numbers("by", columns) if "by" in self.code else 1.0
        self.fitted = self.fitted or self._first(groups, times, by)
        return Encoded([self.fitted.at(groups, self.fitted.clock.steps_of(times, self.name), by)])

    def _groups(self, columns: Columns) -> Array:
        if "group" not in self.code:
            return np.zeros(len(columns), dtype=int)
        values, name = columns.column(self.code["group"], self.state, as_labels=True), self.spelled("group")
        if self.levels is None:
            codes, self.levels = levels_of(values)
            refuse_rounded(self.levels, name)
            return codes
        codes = match_levels(self.levels, values, name)
        if len(unseen := values[codes < 0]):
            columns.notes.append(unseen_note("group", name, len(pd.unique(unseen)), len(unseen)))
        return codes

    def _first(self, groups: Array, times: pd.Index, by: PerRow) -> Series:
        clock = Clock.of(times, groups, self.name)
        keys, firsts, counts = np.unique(groups + 1j * clock.steps_of(times, self.name), True, return_counts=True)
        index = times[firsts].rename(self.spelled("time"))
        if self.levels is not None:
            index = pd.MultiIndex.from_arrays([self.levels[groups[firsts]].rename(self.spelled("group")), index])
            self._refuse_repeats(index[counts > 1])
        changes = np.diff(keys, prepend=-1)
        structure = self.structure(np.where(changes.real == 0, changes.imag, np.inf), clock)
        nowhere, scale = Indexed(groups[:0], groups[:0]), float(np.sqrt(np.mean(np.square(by)))) or 1.0
        return Series(self.name, self.variables, nowhere, structure, clock, keys, index, scale)

    def _refuse_repeats(self, repeated: pd.Index) -> None:
        if len(repeated):
            raise FitqError(
                f"{self.name} needs one row for each time in a group, but has {plural(len(repeated), 'repeated time')}"
                f": {listing((f'{time} in {group}' for group, time in repeated[:3]))}. Remove duplicates, combine the "
                "rows of one time, or group by a column that tells the series apart."
            )


class RandomWalkEncoder(AutoregressionEncoder):
    def structure(self, gaps: Array, clock: Clock) -> Autoregressive | RandomWalk:
        if "group" in self.code:
            raise FitqError(f"{self.name} cannot have groups. For a series in each, use ar1(time | group).")
        return RandomWalk(gaps, clock.lag)
