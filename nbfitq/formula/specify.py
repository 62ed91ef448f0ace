"""The two ways into a formula: a new model, and another formula for an existing model's response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitqError, plural, unknown
from ..families import Family
from ..spec import Clusters, Rows, Spec
from .columns import levels_of, read_column
from .names import has_dot
from .reader import Reader
from .sides import with_links
from .syntax import split


def specify(
    formula: str | Sequence[str],
    table: pd.DataFrame,
    family: Family,
    link: str | Sequence[str] | None,
    scope: Mapping[str, Any],
    **weights: Any,
) -> Spec:
    """The keywords `weights` and `freq_weights` are each a column's name, one value a row, or None."""
    given = {kind: source for kind, source in weights.items() if source is not None}
    reader = Reader(_as_text(formula), *with_links(family, link), table, scope)
    reader.weights = {kind: source if isinstance(source, str) else None for kind, source in given.items()}
    return reader.read(table, given)


def respecify(spec: Spec, formula: str | Sequence[str], scope: Mapping[str, Any]) -> Spec:
    """Other terms for the same response, weights and rows, less any rows where the new terms are missing.

    The formula may leave out the response. An offset that was not given in a formula is kept.
    """
    response, tilde, terms = _as_text(formula).partition("~")
    response, terms = (response, terms) if tilde else ("", response)
    written = (response.replace("`", ""), split(spec.formula, "~")[0].replace("`", ""), spec.observed.name)
    asked, *own = ("".join(text.split()) for text in written)
    if asked and asked not in own:
        raise FitqError(
            f"The model is for {spec.observed.name!r}, but the formula is for {response.strip()!r}. Use one response."
        )
    links = {predictor.parameter: predictor.link for predictor in spec.predictors}
    if has_dot(terms) and not has_dot(spec.formula):
        raise FitqError(
            "A dot could mean the model's terms or all of the table's other columns here. Write the terms out."
        )
    unsaid = split(spec.formula, "~")[0] if has_dot(terms) else "_"  # a dot must know which columns to leave out
    reader = Reader(f"{response.strip() or unsaid} ~ {terms}", spec.family, links, spec.rows.table, scope)
    reader.formula = f"{response.strip() or spec.observed.name} ~ {terms.strip()}"
    return _Respecified(spec.reader, reader).of(spec)


@dataclass(frozen=True)
class _Respecified:
    original: Any
    reader: Reader

    def __call__(self, table: pd.DataFrame, observed: bool) -> Spec:
        return self.of(self.original(table, observed))

    def of(self, spec: Spec) -> Spec:
        place = np.full(len(spec.rows.table), -1)
        place[spec.rows.positions] = np.arange(len(spec.rows))
        try:
            fresh = self.reader.read(spec.rows.table, None, place >= 0)
        except FitqError as error:
            raise FitqError(f"{error} {spec.rows.caveat}".strip()) from None
        kept, predictors = spec.take(place[fresh.rows.positions]), fresh.predictors
        if kept.predictors and "offset(" not in spec.formula + fresh.formula:
            offsets = {each.parameter: each.offset for each in kept.predictors if not each.is_held}
            predictors = tuple(replace(each, offset=offsets.get(each.parameter, 0.0)) for each in predictors)
        return replace(
            fresh,
            observed=kept.observed,
            rows=replace(kept.rows, pickled=set()),
            predictors=predictors,
            hold=spec.hold,
            integration=spec.integration,
            cov=spec.cov,
            clusters=kept.clusters,
            reader=self if self.original else None,
        )


def _as_text(formula: str | Sequence[str]) -> str:
    pieces = [formula] if isinstance(formula, str) else formula
    if not isinstance(pieces, list | tuple) or not all(isinstance(piece, str) for piece in pieces):
        raise FitqError(f"The formula comes first and is text, as in fit('y ~ x', data), not {type(formula).__name__}.")
    return "; ".join(" ".join(piece.strip().splitlines()) for piece in pieces)


def read_clusters(rows: Rows, name: Any) -> Clusters:
    """From the column of that name."""
    if not isinstance(name, str):
        raise FitqError(f"`cluster` is the name of one column, as in cluster='site', not {type(name).__name__}.")
    if name not in rows.table.columns:
        raise unknown("column", name, rows.table.columns)
    values, missing = read_column(rows.column(name), name, as_labels=True)
    if missing is not None:
        raise FitqError(
            f"{name!r} is missing in {plural(missing.sum(), 'row')}, which then have no cluster. Fill it in, or leave "
            "those rows out."
        )
    return Clusters(name, levels_of(values)[0])
