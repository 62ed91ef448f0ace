"""Time in steps: evenly spaced numbers, or dates in their own calendar unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import FitqError, listing, plural

_SLACK = 3  # days by which a monthly date may stray, as mid-months and last working days do
_FINEST = 10_000  # steps in a typical gap, between times that are on no coarser grid
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


@dataclass(frozen=True, eq=False)
class Timeline:
    times: pd.Index  # of every step
    surveyed: Array  # whether each step had data
    day_of_month: int = 0  # of dates that step in whole months

    @classmethod
    def through(cls, times: pd.Index, name: str) -> "Timeline":
        """Every step from the first of these sorted times to the last, at the longest spacing that meets them all."""
        _refuse_labels(times, name)
        day = _day_of_month(times)
        clock = _clock(times, day)
        ticks = _evenly_spaced(clock, name)
        places = np.rint((clock - clock[0]) / (ticks[1] - ticks[0])).astype(int)
        every = _dates_at(ticks, day).astype(times.dtype) if times.dtype.kind == "M" else ticks
        every[places] = times
        return cls(pd.Index(every), np.isin(np.arange(len(ticks)), places), day)

    def __len__(self) -> int:
        return len(self.times)

    @property
    def labels(self) -> Array:
        """The times as they are shown: numbers, or text."""
        is_number = self.times.dtype.kind in "iuf"
        return self.times.to_numpy(float) if is_number else self.times.astype(str).to_numpy(object)

    @property
    def typical_gap(self) -> float:
        """In steps, from one time with data to the next."""
        return float(np.median(np.diff(np.flatnonzero(self.surveyed))))

    @property
    def step(self) -> str:
        """The length of a step between dates, such as '3 months'."""
        first, second = _clock(self.times[:2], self.day_of_month)
        return _duration(second - first, self.day_of_month)

    def steps_of(self, times: pd.Index, name: str) -> Array:
        """The step of each time, which may be before the first or after the last."""
        _refuse_other_type(times, self.times.dtype.kind == "M", name)
        first, last = _clock(self.times[[0, -1]], self.day_of_month)
        steps = (_clock(times, self.day_of_month) - first) * ((len(self) - 1) / (last - first))
        between = (np.abs(steps - np.rint(steps)) > 1e-6) | _strays(times, self.day_of_month)
        if between.any():
            known = (each if isinstance(each, str) else f"{each:g}" for each in self.labels)
            raise FitqError(
                f"The times {listing(times[between].unique().astype(str))} fall between the steps of {name}, which "
                f"are {listing(known)}. Use times on those steps."
            )
        return np.rint(steps).astype(int)


@dataclass(frozen=True)
class Clock:
    """Counts time in the longest step that meets every gap within a series, or in tiny steps if there is none."""

    origin: float
    step: float
    typical_gap: float  # in steps
    has_dates: bool
    day_of_month: int

    @classmethod
    def of(cls, times: pd.Index, series: Array, name: str) -> "Clock":
        _refuse_labels(times, name)
        day = _day_of_month(times.unique().sort_values())
        clock = _clock(times, day)
        changes = np.diff(np.unique(series + 1j * clock))
        gaps = changes.imag[(changes.real == 0) & (changes.imag > 1e-13 * np.abs(clock).max())]
        if not len(gaps):
            raise FitqError(f"{name} needs a series with at least two times. Remove the term, or check its columns.")
        typical = np.quantile(gaps, 0.5, method="lower")
        step = _common_step(np.unique(clock - clock.min()), typical / _FINEST)
        return cls(clock.min(), step, round(typical / step), times.dtype.kind == "M", day)

    @property
    def lag(self) -> float:
        """The steps over which estimates are reported."""
        return self.typical_gap if self.typical_gap > 10 else 1.0

    @property
    def lag_text(self) -> str:
        length = self.lag * self.step
        return _duration(length, self.day_of_month) if self.has_dates else f"{length:.4g}"

    def steps_of(self, times: pd.Index, name: str) -> Array:
        """Whole numbers, except for new times between the steps."""
        _refuse_other_type(times, self.has_dates, name)
        steps = (_clock(times, self.day_of_month) - self.origin) / self.step
        is_whole = (np.abs(steps - np.rint(steps)) < 1e-4) | (self.typical_gap == _FINEST)
        return np.where(is_whole, np.rint(steps), steps)


def _common_step(elapsed: Array, least: float) -> float:
    """Euclid's greatest common divisor, allowing for rounding. The times are sorted from zero."""
    step = elapsed[-1]
    while step > least:
        misses = np.abs(elapsed - step * np.rint(elapsed / step))
        if misses.max() < 1e-5 * step:
            return elapsed[-1] / np.rint(elapsed[-1] / step)
        step = misses[misses >= 1e-5 * step].min()
    return least


def _duration(length: float, day_of_month: int) -> str:
    whole, units = round(length), {"year": 12, "month": 1} if day_of_month else _SECONDS
    return next(plural(whole // size, unit) for unit, size in units.items() if not whole % size)


def _refuse_other_type(times: pd.Index, had_dates: bool, name: str) -> None:
    _refuse_labels(times, name)
    if (times.dtype.kind == "M") != had_dates:
        was = "dates" if had_dates else "numbers"
        raise FitqError(f"The times of {name} were {was} when the model was fitted. Give them the same type.")


def _refuse_labels(times: pd.Index, name: str) -> None:
    if times.dtype.kind not in "iufM":
        raise FitqError(
            f"The times of {name} must be numbers, such as years, or dates, not {listing(times.unique(), 3)}. "
            "Convert text with pandas.to_numeric or pandas.to_datetime."
        )


def _day_of_month(times: pd.Index) -> int:
    """The day on which dates recur, if they are whole months apart; otherwise 0."""
    if not isinstance(times, pd.DatetimeIndex):
        return 0
    day = int(times.day.max())
    one_a_month = np.diff(_clock(times, day)).all() and not _strays(times, day).any()
    in_weeks = not (np.diff(times.values) % np.timedelta64(7, "D")).any()
    exact = (times.day == np.minimum(day, times.days_in_month)).all()
    return day if one_a_month and (exact or not in_weeks) else 0


def _strays(dates: Any, day_of_month: int) -> Array:
    if not day_of_month:
        return np.zeros(len(dates), dtype=bool)
    return np.abs(np.asarray(dates.day - np.minimum(day_of_month, dates.days_in_month))) > _SLACK


def _clock(times: pd.Index, day_of_month: int) -> Array:
    """Times as numbers. Dates become months or seconds since 1970."""
    if times.dtype.kind != "M":
        return times.to_numpy(float)
    return times.values.astype("datetime64[M]" if day_of_month else "datetime64[s]").astype(np.int64).astype(float)


def _dates_at(clock: Array, day_of_month: int) -> Array:
    if not day_of_month:
        return np.rint(clock).astype("datetime64[s]")
    months, day = np.rint(clock).astype("datetime64[M]"), np.timedelta64(1, "D")
    return np.minimum(months + (day_of_month - 1) * day, months + np.timedelta64(1, "M") - day)


def _evenly_spaced(clock: Array, name: str) -> Array:
    elapsed = clock - clock[0]
    for steps in range(len(clock) - 1, 10_000 if np.diff(clock).all() else 0):
        places = elapsed * (steps / elapsed[-1])
        if np.abs(places - np.rint(places)).max() < 1e-6:
            return np.linspace(clock[0], clock[-1], steps + 1)
    raise FitqError(
        f"The times of {name} are not whole steps apart. Give whole numbers, such as years or date.dt.year."
    )
