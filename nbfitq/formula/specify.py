"""The two ways into a formula: a new model, and another formula for an existing model's response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitqError, listing
from ..families import Family, Link, get_link
from ..spec import Spec
from .names import has_dot
from .reader import Reader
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
    reader = Reader(_as_text(formula), family, _links(family, link), table, scope)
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
    links = [predictor.link for predictor in spec.predictors] or _links(spec.family, None)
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
            predictors = tuple(
                replace(new, offset=old.offset) for new, old in zip(predictors, kept.predictors, strict=True)
            )
        return replace(
            fresh,
            observed=kept.observed,
            rows=replace(kept.rows, pickled=set()),
            predictors=predictors,
            hold=spec.hold,
            reader=self if self.original else None,
        )


def _as_text(formula: str | Sequence[str]) -> str:
    pieces = [formula] if isinstance(formula, str) else formula
    if not isinstance(pieces, list | tuple) or not all(isinstance(piece, str) for piece in pieces):
        raise FitqError(f"The formula comes first and is text, as in fit('y ~ x', data), not {type(formula).__name__}.")
    return "; ".join(" ".join(piece.strip().splitlines()) for piece in pieces)


def _links(family: Family, link: str | Sequence[str] | None) -> list[Link]:
    """One for each part. A single name is for the last part."""
    given: list[Any] = [] if link is None else list(link) if isinstance(link, list | tuple) else [link]
    names = [part.family.links[0] for part in family.parts][: max(len(family.parts) - len(given), 0)] + given
    if len(names) != len(family.parts):
        raise FitqError(f"The {family.name} family takes {len(family.parts)} link, not {len(names)}.")
    links = [get_link(name) for name in names]
    for part, each in zip(family.parts, links, strict=True):
        if each.name not in part.family.links:
            raise FitqError(
                f"The {part.family.name} family has no {each.name} link. Choose from {listing(part.family.links)}."
            )
    return links
