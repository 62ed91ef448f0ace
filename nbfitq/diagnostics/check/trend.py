"""Whether a model's errors follow a number: the test that the checks of terms and of the link share."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display.formats import number
from ...display.parts import Figure
from ...formula.columns import is_date
from ..shared.grouping import Ordering
from ..shared.wording import apart
from .added import Grouped
from .gaps import Gaps
from .submodel import FINE, Submodel

_SIMPLE_SHARE = 0.8  # of the false alarms allowed; the rest go to a flexible curve
_WAVES = 5


class Trend:
    """Two tests in one: a bend (or, for a number that is not `fitted`, a slope), and any smooth curve.

    `shown` turns values into what the user knows them as, such as dates.
    """

    def __init__(
        self, sub: Submodel, values: Array, fitted: bool, shown: Callable[[Array], Array | pd.Index] = np.asarray
    ) -> None:
        ordering = Ordering.of(values, sub.observed.counts)
        ends = ordering.ends(FINE)
        self.sub, self.shown, self.groups, self.span = sub, shown, ordering.groups(ends), ordering.span(ends)
        self.gaps, self.grouped = Gaps.of(sub, self.groups), Grouped(sub, self.groups)
        self.centres = self.groups.sum(sub.observed.counts * values) / self.gaps.rows
        self.simple_pattern = self._bend() if fitted else self.line
        ranks = (self.gaps.rows.cumsum() - self.gaps.rows / 2) / self.gaps.rows.sum()
        self.waves = np.cos(np.pi * np.outer(ranks, np.arange(1, _WAVES + 1)))
        self.simple = self.grouped.test(self.simple_pattern[:, None])
        self.flexible = self.grouped.test(np.column_stack([self.simple_pattern, self.waves]))

    @cached_property
    def line(self) -> Array:
        centred = self.centres - np.average(self.centres, weights=self.grouped.information + 1e-300)
        return centred / (np.abs(centred).max() or 1)

    def _bend(self) -> Array:
        return self.grouped.left_by(np.vander(self.line, 2), self.line[:, None] ** 2)[:, 0]

    @property
    def testable(self) -> bool:
        return self.flexible[1] > 0

    @property
    def p_value(self) -> float:
        (_, simple_df, simple), (_, df, flexible) = self.simple, self.flexible
        if simple_df in (0, df):
            return flexible
        return min(simple / _SIMPLE_SHARE, flexible / (1 - _SIMPLE_SHARE), 1.0)

    def mended_by(self, statistic: float) -> bool:
        """Whether a change with that score statistic would leave little of the pattern."""
        whole, df, _ = self.flexible
        return statistic > 0 and whole - statistic < max(2.5 * df, 0.2 * whole)

    @cached_property
    def _worst(self) -> tuple[int, int, Gaps]:
        return self.gaps.worst_run()

    @property
    def gap(self) -> Gaps:
        """The totals where the model is most clearly wrong."""
        return self._worst[2]

    def sentence(self, name: str) -> str:
        first, last, gap = self._worst
        ends = self.shown(np.array([self.span[0][first], self.span[1][last]]))
        return gap.sentence(
            self.sub, f"Where {name} is {span_in_words(ends, first == 0, last == self.groups.size - 1)}"
        )

    def figure(self, name: str) -> Figure:
        """In bins that share the edges of the stretch in the sentence, and are wide enough to show it."""
        first, last, gap = self._worst
        size, most = self.groups.size, np.clip(np.sqrt(self.sub.size) / 2, 4, 32)
        width = np.clip((last + 1 - first) / max(gap.z**2 // 6, 1), size / most, max(size / 10, size / most))
        stretches = [(start, end) for start, end in pairwise([0, first, last + 1, size]) if end > start]
        cuts = (np.linspace(a, b, max(round((b - a) / max(width, 1)), 1), endpoint=False) for a, b in stretches)
        starts = np.concatenate(list(cuts)).astype(int)
        gaps = self.gaps.each(lambda values: np.add.reduceat(values, starts))
        centres = np.add.reduceat(self.centres * self.gaps.rows, starts) / gaps.rows
        along = (self.centres >= centres[0]) & (self.centres <= centres[-1])
        smooth = {"x": self.shown(self.centres[along]), "y": self._smooth()[along]} if size > 2 * _WAVES else None
        return gaps.figure(self.sub, self.shown(centres), name.removeprefix("the "), smooth)

    def _smooth(self) -> Array:
        """The errors' own curve, fitted on the scale of the link: a parabola if that will do."""
        known = np.vander(self.line, 3)
        known = known if self.mended_by(self.simple[0]) else np.hstack([known, self.waves])
        errors = (self.gaps.observed - self.gaps.expected) / self.gaps.importance
        slope = np.sqrt(self.grouped.information * self.gaps.variance) / self.gaps.importance + 1e-300
        return errors - slope * self.grouped.left_by(known, (errors / slope)[:, None])[:, 0]


def shown_as(values: pd.Series) -> Callable[[Array], Array | pd.Index]:
    """The way back from `as_numbers`."""
    return _dates if is_date(values) else np.asarray


def _dates(days: Array) -> pd.Index:
    return pd.to_datetime(days * 86_400, unit="s").round("D" if len(days) and np.ptp(days) > 3 else "s")


def span_in_words(ends: Array | pd.Index, lowest: bool, highest: bool) -> str:
    low, high = _texts(ends)
    if low == high:
        return low
    return f"{low} to {high}" if lowest == highest else f"at most {high}" if lowest else f"at least {low}"


def _texts(ends: Array | pd.Index) -> tuple[str, ...]:
    if isinstance(ends, pd.Index):
        return tuple(ends.astype(str))
    if not np.any(ends % 1):  # a year has no comma
        return tuple(f"{end:.0f}".replace("-", "−") if abs(end) < 1e4 else number(end) for end in ends)
    return apart(*ends)
