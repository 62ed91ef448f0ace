"""Matching the labels of new rows to fitted levels, for every kind of factor and grouping.

A level is its value: 1, 1.0 and "1" are one level, and so are a date and its ISO text.
"""

import datetime
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import FitqError, listing, plural
from ..frames import LONGEST_EXACT
from .columns import Column, levels_of
from .untidy import plain

_DECIMAL = re.compile(r"(-?(?:0|[1-9]\d{0,50}))(\.0*|(\.\d+))?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d.*)?")
_PADDING = re.compile(r"(?<![\d.])0+(?=\d)")
_LOGICAL = {"True": 1, "TRUE": 1, "true": 1, "False": 0, "FALSE": 0, "false": 0}


def match_levels(levels: pd.Index, values: Any, name: str) -> Array:
    """Each row's position among the fitted levels, or -1 for one that is new or missing.

    `values` are any column. Labels that are plainly fitted ones in another form, such as 7 for "007", are refused.
    """
    codes, found = pd.factorize(pd.Series(values, copy=False))
    found, levels = _bare(found), _bare(levels)
    same_type = found.dtype == levels.dtype or _form(found) == _form(levels) == "text"
    places = levels.get_indexer(found) if same_type else np.full(len(found), -1)
    if (new := places < 0).any() and not (same_type and found.dtype.kind in "iubM"):
        if not _form(found) == _form(levels) == "text":
            places[new] = _places_by_value(levels, found[new], name)
        _refuse_lookalikes(levels, found[places < 0], name)
        _refuse_other_form(levels, found, places, name)
    return np.append(places, -1).take(codes)


def fitted_codes(levels: pd.Index, values: Column, name: str) -> Array:
    """As `match_levels`, for a fixed factor, where a new level has no coefficient."""
    if isinstance(values, pd.Categorical) and values.categories is levels:
        return levels_of(values)[0]
    codes = match_levels(levels, values, name)
    if (codes < 0).any():
        raise FitqError(
            f"{name!r} has levels that the model was not fitted to: {listing(pd.unique(values[codes < 0]))}. "
            "Leave those rows out, or make it a random effect."
        )
    return codes


def is_among(values: Any, choices: Iterable[Any]) -> Any:
    """R's `%in%`."""
    wanted = {_value(choice) for choice in ([choices] if isinstance(choices, str | int | float) else choices)}
    if not np.ndim(values):
        return _value(values) in wanted
    codes, found = pd.factorize(pd.Series(values))
    return np.array([*(_value(label) in wanted for label in found), False]).take(codes)


def shown(levels: pd.Index) -> pd.Index:
    """Levels as they name columns: dates without a time of day, where they have none."""
    return levels.astype(str) if levels.dtype.kind in "Mm" else levels


def unseen_note(kind: str, name: str, count: int, rows: int) -> str:
    return f"The model has not seen {plural(count, kind)} of {name!r}, so there is no effect for {plural(rows, 'row')}."


def refuse_rounded(levels: pd.Index, name: str) -> None:
    if levels.dtype.kind == "f" and (np.abs(levels) >= LONGEST_EXACT).any():
        raise FitqError(
            f"{name!r} holds long IDs as floats, which drop their last digits and so merge different ones. Read the "
            "column as text, or with dtype='Int64'."
        )


def _bare(labels: Any) -> pd.Index:
    index = pd.Index(labels)
    return index.categories.take(index.codes) if isinstance(index, pd.CategoricalIndex) else index


def _form(labels: pd.Index) -> str:
    kind = labels.inferred_type
    if kind.startswith("date"):
        return "dates with a time zone" if getattr(labels[0], "tzinfo", None) else "dates"
    return "numbers" if kind in ("integer", "floating", "mixed-integer-float", "boolean", "decimal") else "text"


def _places_by_value(levels: pd.Index, labels: pd.Index, name: str) -> list[int]:
    refuse_rounded(labels, name)
    place = _positions(map(_value, levels))
    return [place.get(_value(label), -1) for label in labels]


def _positions(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """Where each key is, or -1 for one that occurs twice."""
    place: dict[Hashable, int] = {}
    for number, key in enumerate(keys):
        place[key] = -1 if key in place else number
    return place


def _value(label: Any) -> Hashable:
    """What a label stands for, whatever type it is stored in."""
    if isinstance(label, float | np.floating) and not float(label).is_integer():
        with np.errstate(over="ignore"):
            single = np.float32(label)
        return float(str(single) if float(single) == float(label) else f"{label:.15g}")
    if isinstance(label, int | float | np.number):
        return int(label)
    if isinstance(label, datetime.date):
        return pd.Timestamp(label)
    text = str(label)
    if number := _DECIMAL.fullmatch(text):
        return _value(float(text)) if number[3] else int(number[1])
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return pd.Timestamp(text)
    return _LOGICAL.get(text, text)


def _look(label: Any) -> Hashable:
    """What is left of a label without its case, spaces, leading zeros and last digits."""
    value = _value(_PADDING.sub("", plain(label)) if isinstance(label, str) else label)
    return f"{value:.7g}" if isinstance(value, float) else value


def _refuse_lookalikes(levels: pd.Index, new: pd.Index, name: str) -> None:
    if not len(new):
        return
    place = _positions(map(_look, levels))
    if len(place) < len(levels) and _form(new) == _form(levels):
        return  # the fitted levels differ in just such details, so these matter
    for label in new.tolist():
        if (look := _look(label)) in place:
            fitted = next(level for level in levels.tolist() if _look(level) == look)
            raise FitqError(
                f"{name!r} has {label!r} where the model was fitted to {fitted!r}. Write its labels as they were then."
            )


def _refuse_other_form(levels: pd.Index, found: pd.Index, places: Array, name: str) -> None:
    is_placeholder = len(found) == 1 and str(found[0]).isalpha()  # such as "new", to ask for an unseen group
    if _form(found) != _form(levels) and (places < 0).all() and not is_placeholder:
        raise FitqError(
            f"{name!r} held {_form(levels)} when the model was fitted, such as {listing(levels[:2])}, but now holds "
            f"{_form(found)}, such as {listing(found[:2])}. Write its labels as they were then."
        )
