"""Correlation in time without space: autoregressions and random walks, with any gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, take
from .base import Component, LatentTerm
from .chains import Autoregressive, RandomWalk
from .design import Indexed
from .timeline import Clock


@dataclass(frozen=True, eq=False)
class Series(LatentTerm):
    """An effect at each time with data, in each group. Any other time is told by its neighbours."""

    design: Indexed
    structure: Autoregressive | RandomWalk
    clock: Clock
    keys: Array  # of the units, in order: the group + 1j * the step
    index: pd.Index  # the same, labelled
    scale: float = 1.0  # the design is what multiplies the effects, over this
    lags: PerRow = 0.0  # rows × 2: the steps back and on to the units of the two slots, if some rows have no unit

    def at(self, groups: Array, steps: Array, by: PerRow) -> Self:
        """The same term on other rows. A group of -1 was not fitted."""
        after = np.searchsorted(self.keys, groups + 1j * steps, side="right")
        beside = np.column_stack([after - 1, after])
        units = np.clip(beside, 0, self.units - 1)
        is_own = (units == beside) & (self.keys.real[units] == groups[:, None])
        lags = np.where(is_own, np.abs(self.keys.imag[units] - steps[:, None]), np.inf)
        slots = 2 if lags[:, 0].any() else 1
        values = np.ones((len(steps), slots, 1)) * np.reshape(by / self.scale, (-1, 1, 1))
        return replace(self, design=Indexed(units[:, :slots], values), lags=lags if slots == 2 else 0.0)

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        sd, lag = abs(loading[0, 0]) / self.scale, self.clock.lag_text
        if isinstance(self.structure, RandomWalk):
            return [Component(f"{self.name}: SD of the change over {lag}", sd, "sd")]
        correlation = self.structure.transition(self.clock.lag, correlations)[0] if sd else np.nan
        return [
            Component(f"{self.name}: SD", sd, "sd"),
            Component(f"{self.name}: correlation at a lag of {lag}", correlation, "correlation"),
        ]

    def remarks(self, correlations: Array) -> list[str]:
        pairs = zip(correlations, self.structure.correlations, strict=True)
        at_limit = [np.sign(t) for t, each in pairs if abs(t) > each.limit - 0.1]
        return [f"The correlation in time of {self.name} is at its limit of {sign:+.0f}." for sign in at_limit]

    def frame(self, effects: Array) -> pd.DataFrame:
        return pd.DataFrame({"effect": effects[:, 0] / self.scale}, self.index)

    def reaching(self, correlations: Array) -> Self:
        if not np.ndim(self.lags):
            return self
        values = self.design.values * self._bridge(correlations)[0][:, :, None]
        return replace(self, design=Indexed(self.design.index, values))

    def novel_variance(self, loading: Array, correlations: Array) -> PerRow:
        if not np.ndim(self.lags):
            return 0.0
        return (loading[0, 0] * self.design.values[:, 0, 0]) ** 2 * self._bridge(correlations)[1]

    def _bridge(self, correlations: Array) -> tuple[Array, Array]:
        """Given the units before and after each row, their weights in its mean, and its variance."""
        carried, added = self.structure.transition(self.lags, correlations)
        whole = added[:, 1] + carried[:, 1] ** 2 * added[:, 0]
        return carried * added[:, ::-1] / whole[:, None], added.prod(1) / whole

    def take(self, rows: Array | slice) -> Self:
        return replace(super().take(rows), lags=take(self.lags, rows))
