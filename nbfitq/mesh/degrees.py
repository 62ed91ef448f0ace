"""Noticing longitude and latitude, which are not distances."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Array

_LATITUDE = re.compile(r"(?<![a-z])lat(itude)?(?![a-z])")
_LONGITUDE = re.compile(r"(?<![a-z])(lon|long|lng|longitude)(?![a-z])")
_KM_IN_A_DEGREE = 111.2


def degrees_notes(points: Array, axes: Sequence[str]) -> tuple[str, ...]:
    """A note, if the coordinates' names or values say that they are degrees."""
    if not all(re.fullmatch(r"[\w. ]+", name) for name in axes):  # an expression has probably converted them
        return ()
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in axes]
    order = [1, 0] if _LATITUDE.search(words[0]) or _LONGITUDE.search(words[1]) else [0, 1]
    (east, north), (across, up) = points.T[order], (axes[k] for k in order)
    is_named = _LONGITUDE.search(words[order[0]]) or _LATITUDE.search(words[order[1]])
    if np.abs(east).max() > 360 or np.abs(north).max() > 90 or not (is_named or _like_a_region(east, north)):
        return ()
    shrunk = np.cos(np.radians((north.min() + north.max()) / 2))
    return (
        f"{across!r} and {up!r} look like degrees, but are taken as distances on a plane. There a degree of longitude "
        f"is {shrunk:.2f} of one of latitude. Project them, for instance to UTM, or for a small region use "
        f"{across} * {_KM_IN_A_DEGREE * shrunk:.1f} and {up} * {_KM_IN_A_DEGREE}, which are kilometres.",
    )


def _like_a_region(east: Array, north: Array) -> bool:
    """A plot's own coordinates begin near zero, and projected ones are larger."""
    return bool(np.abs(north).min() > max(np.ptp(north), 15) and np.ptp(east) < 90)
