"""Coefficients as people read them: "YEAR: 96 vs 95" for C(YEAR)[T.96]."""

import re
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from ..errors import FitqError
from ..formula.columns import levels_of, read_column, subset
from ..spec import Design, Spec, Term
from .variables import variable

_FACTOR_CALL = re.compile(r"(?:C|factor)\(([^,()]+)(,.*)?\)")
_FIRST_ROWS = 10_000  # which usually hold every level
Piece = tuple[str, str]  # a factor of a term, and what stands in brackets after it


def coefficient_labels(spec: Spec, design: Design) -> dict[str, str]:
    """A label for each of the design's columns, by its name. The spec is of the rows that were fitted."""
    pieces = {
        design.names[column]: _pieces(design.names[column], term) for term in design.terms for column in term.columns
    }
    contrasted = defaultdict(set)
    for factor, level in (piece for each in pieces.values() for piece in each):
        if level.startswith("T."):
            contrasted[factor].add(level[2:])
    references = {factor: _reference(spec, factor, levels) for factor, levels in contrasted.items()}
    labels = {name: _joined([_label(*piece, references) for piece in each]) or name for name, each in pieces.items()}
    return labels if len(set(labels.values())) == len(labels) else {}


def _pieces(name: str, term: Term) -> list[Piece]:
    """Levels may hold colons and brackets, so the name is split where one of the term's factors begins."""
    spellings = {spelling for factor in term.factors for spelling in (factor, factor.replace("`", ""))}
    factor = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    pieces = re.findall(rf"(?:^|:)({factor})(?:\[(.*?)\])?(?=:(?:{factor})|$)", name, re.DOTALL) if factor else []
    return pieces if ":".join(f"{a}[{b}]" if b else a for a, b in pieces) == name else []


def _column(factor: str) -> str:
    call = _FACTOR_CALL.fullmatch(factor)
    return (call[1] if call else factor).strip().replace("`", "")


def _reference(spec: Spec, factor: str, contrasted: Collection[str]) -> str | None:
    """The one level that has no coefficient, if the data can tell which."""
    known = set(map(_plain, contrasted))
    try:
        values = variable(spec, _column(factor))
        levels = _levels(values.iloc[:_FIRST_ROWS])
        levels = levels if known < levels else _levels(values)
    except FitqError:
        return None
    return (levels - known).pop() if known < levels and len(levels - known) == 1 else None


def _levels(values: pd.Series) -> set[str]:
    column, _ = read_column(values, str(values.name), as_labels=True)
    return {_plain(str(level)) for level in levels_of(subset(column, None))[1]}


def _label(factor: str, level: str, references: dict[str, str | None]) -> str:
    if not level:
        return factor
    if level.startswith("T."):
        return f"{_column(factor)}: {_plain(level[2:])} vs {references[factor] or 'the reference'}"
    call = _FACTOR_CALL.fullmatch(factor)
    plain_factor = not call[2] if call else "(" not in factor  # and not a spline, or contrasts of the user's own
    return f"{_column(factor)}: {_plain(level)}" if plain_factor else f"{factor}[{level}]"


def _plain(level: str) -> str:
    return level.removesuffix(" 00:00:00") if not re.fullmatch(r"-?\d+\.0", level) else level[:-2]


def _joined(labels: list[str]) -> str:
    if len(labels) == 1:
        return labels[0]
    return " × ".join(f"({label})" if ": " in label else label for label in labels)
