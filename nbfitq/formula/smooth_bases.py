"""Choosing a smooth's basis from its options and the values that it must span."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import FitqError, listing
from ..limits import enforce
from ..splines import CURVES, Curve, Surface, Tensor

_RESOLUTION = 1e-9  # the share of the range within which values count as one
_CRAMPED = 0.02


@dataclass(frozen=True)
class BasisChooser:
    name: str  # of the term
    rows: int
    notes: list[str]  # which it adds to

    def curve(self, variable: str, x: Array, k: Any, bs: Any, period: Any) -> Curve:
        if not isinstance(bs, str) or bs not in CURVES:
            instead = (
                "For a random effect write (1 | g)." if str(bs) in ("re", "fs") else f"Choose from {listing(CURVES)}."
            )
            raise FitqError(f"{self.name} has no basis {bs!r}. {instead}")
        if period is not None and bs != "cc":
            raise FitqError(f"period= in {self.name} is for a cycle. Add bs='cc'.")
        distinct = self._cycle(variable, x, period) if bs == "cc" else self._distinct(variable, x)
        low, high = np.quantile(x[:: 1 + len(x) // 2000], [0.05, 0.95])
        if bs == "tp" and 0 < high - low < _CRAMPED * (distinct[-1] - distinct[0]):
            self.notes.append(
                f"Nine in ten values of {variable!r} lie in under {_CRAMPED:.0%} of its range, where {self.name} can "
                "hardly bend. Look for codes for missing values, or take a log."
            )
        return CURVES[bs](distinct, self._size(k, 3, len(distinct), f"{variable!r} has"))

    def surface(self, points: Array, k: Any) -> Surface:
        spreads = np.linalg.svd((points - points.mean(0)) / (np.ptp(points, axis=0) + 1e-300), compute_uv=False)
        if len(points) < 3 or spreads[1] <= 1e-7 * spreads[0]:
            raise FitqError(f"The points of {self.name} lie on one line. Use a smooth of one variable.")
        if (ratio := points.std(0).max() / points.std(0).min()) > 10:
            self.notes.append(
                f"{self.name} takes its variables to share a unit, but one has {ratio:,.0f} times the other's spread. "
                "For different units use te(x, z)."
            )
        step = _RESOLUTION * np.ptp(points, axis=0).max()
        _, firsts = np.unique(np.rint((points - points.min(0)) / step) @ [1, 1j], return_index=True)
        return Surface.over(points[firsts], self._size(k, 4, len(firsts), "its variables have"))

    def tensor(self, variables: Sequence[str], points: Array, k: Any, bs: Any, period: Any) -> Tensor:
        sizes, kinds = self._pair("k", k), self._pair("bs", bs)
        periods = self._pair("period", period)
        if not np.ndim(period) and "cc" in kinds:
            periods = [period if kind == "cc" else None for kind in kinds]
        first, second = map(self.curve, variables, points.T, sizes, kinds, periods)
        self._refuse_too_large(first.penalties.size * second.penalties.size)
        return Tensor(first, second)

    def _pair(self, option: str, value: Any) -> list[Any]:
        if np.shape(value) not in ((), (2,)):
            raise FitqError(f"{option}= in {self.name} takes one value, or one for each of its two variables.")
        return list(value) if np.ndim(value) else [value, value]

    def _distinct(self, variable: str, x: Array) -> Array:
        ordered = np.sort(x)
        if ordered[-1] - ordered[0] <= 1e-13 * abs(ordered[0]):
            raise FitqError(f"{variable!r} has only one value in the rows used. Remove {self.name} from the formula.")
        return ordered[np.diff(ordered, prepend=-np.inf) > _RESOLUTION * (ordered[-1] - ordered[0])]

    def _cycle(self, variable: str, x: Array, period: Any) -> Array:
        """The distinct values of one turn, and then the first again."""
        if period is None:
            distinct = self._distinct(variable, x)
            self.notes.append(
                f"{self.name} takes its lowest and highest values for the same point of the cycle. If they are not, "
                "as months 1 and 12 are not, give period=."
            )
        elif not isinstance(period, Real) or not 0 < float(period) < np.inf:
            raise FitqError(f"period= in {self.name} is the length of the cycle, such as 12 or 365.")
        else:
            distinct = self._distinct(variable, x.min() + np.round((x - x.min()) / period, 9) % 1 * period)
            distinct = np.append(distinct, distinct[0] + period)
        if len(distinct) < 3:
            raise FitqError(f"{variable!r} has too few values for a cycle. Make it a factor.")
        return distinct

    def _size(self, k: Any, least: int, distinct: int, subject: str) -> int:
        if not isinstance(k, Real) or not float(k) >= least or float(k) % 1:
            raise FitqError(f"k in {self.name} is the size of the basis, a whole number from {least} up.")
        self._refuse_too_large(float(k))
        if distinct < float(k):
            self.notes.append(f"{self.name} has k = {distinct}, since {subject} too few different values for more.")
        return min(int(float(k)), distinct)

    def _refuse_too_large(self, size: float) -> None:
        enforce("basis functions in a smooth", size, "Use a lower k, or for a detailed map, spatial(X, Y).")
        enforce("numbers in the design", size * self.rows, "Use a lower k or fewer rows.")
