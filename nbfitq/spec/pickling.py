"""Finding the columns that a model uses, which are the only ones that its pickle may hold."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from .observations import Rows


def rows_to_pickle(spec: Any) -> Rows:
    """A spec's rows, marked with the columns that its terms name and any others that its reader cannot do without."""
    labels, names = list(spec.rows.table.columns.unique()), _variables(spec)
    response = f"{spec.observed.name} {spec.formula.partition('~')[0]}"
    named = [label for label in labels if str(label) in names or _mentions(response, str(label))]
    others = [label for label in labels if label not in named]
    if spec.reader is None or not others:
        return spec.rows.pickling(named)
    few = spec.rows.take(slice(5)).frame()
    usual = _complaints(spec.reader, few)
    spare = _dispensable(others, lambda gone: _complaints(spec.reader, few.drop(columns=gone)) == usual)
    return spec.rows.pickling(set(labels) - set(spare))


def _variables(spec: Any) -> set[str]:
    fixed = (name for predictor in spec.predictors for name in predictor.design.variables)
    latent = (name for predictor in spec.predictors for term in predictor.latent for name in term.variables)
    return {*spec.inputs, *fixed, *latent}


def _mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", text) is not None


def _complaints(reader: Callable[..., Any], table: pd.DataFrame) -> list[str]:
    """What goes wrong in reading the table. Asking is the one way that suits every library's offsets and weights."""
    found = []
    for observed in (False, True):
        try:
            reader(table, observed)
        except Exception as error:  # a foreign model may raise anything for a missing column
            found.append(str(error))
    return found


def _dispensable(
    labels: Sequence[Any], works_without: Callable[[list[Any]], bool], gone: Sequence[Any] = ()
) -> list[Any]:
    """`gone`, and as many of the labels as can go with them. Halving finds the few that cannot among thousands."""
    if works_without([*gone, *labels]):
        return [*gone, *labels]
    if len(labels) <= 1:
        return list(gone)
    half = len(labels) // 2
    return _dispensable(labels[half:], works_without, _dispensable(labels[:half], works_without, gone))
