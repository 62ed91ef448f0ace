"""Turning fixed terms into a design, the same way on the first table and on later ones.

formulaic encodes the terms, except for a bare column that is in no interaction. That is copied straight in or, if it
is a factor, kept as codes: most terms are of this kind, and a large factor would not fit in memory otherwise.
"""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.materializers.types import FactorValues
from formulaic.parser.types import Factor
from formulaic.parser.types import Term as ParsedTerm

from ..arrays import Array
from ..errors import FitqError, listing
from ..limits import enforce
from ..spec import INTERCEPT, Design, Matrix, Term
from .arithmetic import as_in_r
from .columns import kind_of, levels_of, refuse_infinite, refuse_unlabelled
from .dates import in_days
from .evaluation import Columns
from .factors import as_factor
from .levels import fitted_codes, refuse_rounded

_AS_FACTOR = re.compile(r"(?:(?:C|factor|relevel)\()+(_v\d+_)[,)]")
_BARE = re.compile(r"(_v\d+_)|(?:C|factor)\((_v\d+_)\)")
_SPLINE = re.compile(r"(?:bs|cr|cc|cs|ns|rcs|poly)\(")
_SPELT_OUT = 30_000  # zeros and ones, up to which plain columns are quicker than codes
_USE_RANDOM = "If it identifies rows or groups, leave it out or make it a random effect, (1 | name)."


class FixedEncoder:
    def __init__(self, terms: Sequence[ParsedTerm], columns: Columns) -> None:
        self.terms, self.names = terms, columns.names
        self.has_intercept = any(not term.degree for term in terms)
        self.levels: dict[str, pd.Index | None] = {}  # of each column that is taken as it is; None for numbers
        self.bare: dict[ParsedTerm, str] = {}
        uses = Counter(factor.expr for term in terms for factor in term.factors)
        for term in terms:
            match = _BARE.fullmatch(expression := term.factors[0].expr) if len(term.factors) == 1 else None
            if match and uses[expression] == 1 and (alias := match[1] or match[2]) in columns.values:
                is_factor = bool(match[2]) or isinstance(columns.values[alias], pd.Categorical)
                if self.has_intercept or not (is_factor or columns.values[alias].dtype == bool):
                    self.bare[term] = alias
                    self.levels[expression] = self._levels(alias, columns, bool(match[2])) if is_factor else None
        self.rest = [term for term in terms if term not in self.bare]
        self.kinds = {alias: kind_of(columns.values[alias]) for alias in self._aliases(terms)}
        self.expressions = list(dict.fromkeys(each.expr for term in self.rest if term.degree for each in term.factors))
        self.logical: dict[int, bool] = {}  # whether each of those was boolean
        self.factor_levels: dict[int, pd.Index] = {}  # of those that were factors
        self.recipe: Any = None  # formulaic's record of how it encoded the rest
        self._refuse_if_too_large(columns)

    def encode(self, columns: Columns) -> Design:
        rows, (others, other_names, places) = len(columns), self._encode_rest(columns)
        dense: list[Any] = []
        coded: list[tuple[Array, int]] = []
        stored: list[tuple[int, int]] = []  # for each column, its factor among `coded` (or -1) and its place there
        names, terms = list[str](), []
        for term in self.terms:
            first, expression = len(names), term.factors[0].expr
            if term not in self.bare:
                values = [others[:, place] for place in places[term]]
                names += [self._column_name(other_names[place]) for place in places[term]]
            elif (levels := self.levels[expression]) is None:
                values, names = [self._numbers(term, columns)], [*names, self._column_name(expression)]
            else:
                alias = self.bare[term]
                codes, values = fitted_codes(levels, columns.values[alias], self.names.spelled[alias]), []
                names += [f"{self._column_name(expression)}[T.{level}]" for level in _shown(levels)[1:]]
                if len(levels) <= 2 or rows * len(levels) <= _SPELT_OUT:
                    values = [codes == level for level in range(1, len(levels))]
                else:
                    stored += [(len(coded), level) for level in range(1, len(levels))]
                    coded.append((codes, len(levels)))
            stored += [(-1, len(dense) + number) for number in range(len(values))]
            dense += values
            terms.append(self._term(term, range(first, len(names))))
        return Design(_matrix(dense, coded, stored, names, rows), tuple(names), tuple(terms))

    def _encode_rest(self, columns: Columns) -> tuple[Array, Sequence[str], dict[ParsedTerm, list[int]]]:
        if not any(term.degree for term in self.rest):
            return np.broadcast_to(1.0, (len(columns), 1)), [INTERCEPT], {term: [0] for term in self.rest}
        computed = [
            each for each in self.expressions if self.kinds.get(each) != "labels" and not _AS_FACTOR.match(each)
        ]
        for alias in self.names.aliases_in(" ".join(computed)):
            self._refuse_changed_kind(alias, columns)
        with columns.explaining(" + ".join(str(term) for term in self.rest if term.degree)):
            code = {each: f"_typed_({as_in_r(each)}, {number})" for number, each in enumerate(self.expressions)}
            terms = {term: _rewritten(term, code) for term in self.rest}
            maker, options = self.recipe, {}
            if maker is None:
                maker = SimpleFormula(terms.values(), _ordering="none")
                options = {"output": "numpy", "na_action": "ignore"}
            context = self.names.context() | {"_typed_": self._typed}
            matrix = maker.get_model_matrix(columns.frame(self.expressions), context=context, **options)
            values, self.recipe = np.asarray(matrix, dtype=float), matrix.model_spec
            if len(values) != len(columns):
                raise ValueError(f"it has {len(values):,} values for the {len(columns):,} rows used")
        names = list(self.recipe.column_names)
        for number, (expression, text) in enumerate(code.items()):
            if self.logical.get(number):
                names = [name.replace(f"{text}[T.True]", text) for name in names]
            names = [name.replace(text, expression) for name in names]
        return values, names, {term: self.recipe.term_indices[rewritten] for term, rewritten in terms.items()}

    def _typed(self, value: Any, number: int) -> Any:
        """Booleans and text as factors. As a number, a boolean would lose the slope of False in `flag / x`."""
        if (
            isinstance(value, FactorValues)
            and (metadata := value.__formulaic_metadata__).kind is Factor.Kind.CATEGORICAL
        ):
            return FactorValues(self._factor(value, number), metadata)
        if type(value) not in (np.ndarray, pd.Series, pd.Categorical) or value.ndim != 1:
            return value
        value = in_days(value)
        if self.logical.setdefault(number, value.dtype == bool):
            if not np.isin(value, (0, 1)).all():
                raise ValueError("it was True or False when the model was fitted")
            return pd.Series(pd.Categorical.from_codes(np.asarray(value, dtype=np.int8), pd.Index(["False", "True"])))
        if number in self.factor_levels or (self.recipe is None and value.dtype.kind in "OU"):
            return self._factor(value, number)
        return value if value.dtype == float else value.astype(float)

    def _factor(self, values: Any, number: int) -> pd.Series:
        """The values as a category with the fitted levels, so that formulaic has none to match."""
        name = self.names.restore(self.expressions[number], quote=False)
        column = as_factor(values, name)
        refuse_unlabelled(column, name)
        levels = self.factor_levels.setdefault(number, column.categories)
        return pd.Series(pd.Categorical.from_codes(fitted_codes(levels, column, name), _shown(levels)))

    def _levels(self, alias: str, columns: Columns, explicit: bool) -> pd.Index:
        values, name = columns.values[alias], self.names.spelled[alias]
        levels = values.categories if isinstance(values, pd.Categorical) else levels_of(pd.unique(values))[1]
        refuse_rounded(levels, name)
        enforce("levels of a fixed factor", len(levels), f"That factor is {name!r}. {_USE_RANDOM}")
        if not explicit and len(levels) > max(50, 0.9 * len(columns)):
            raise FitqError(
                f"{name!r} is text with a different value in nearly every row, such as {listing(levels, 3)}. "
                f"If these are dates, convert them with pandas.to_datetime. {_USE_RANDOM}"
            )
        if len(levels) < 2:
            raise FitqError(
                f"{name!r} has only the level {listing(levels)} in the rows used. Remove it from the formula."
            )
        return levels

    def _numbers(self, term: ParsedTerm, columns: Columns) -> Any:
        self._refuse_changed_kind(self.bare[term], columns)
        return in_days(columns.values[self.bare[term]])

    def _refuse_changed_kind(self, alias: str, columns: Columns) -> None:
        if kind_of(columns.values[alias]) != (was := self.kinds[alias]):
            name = self.names.spelled[alias]
            raise FitqError(f"{name!r} held {was} when the model was fitted. Give it the same type.")

    def _refuse_if_too_large(self, columns: Columns) -> None:
        rest = sum(prod(self._width(factor.expr, columns) for factor in term.factors) for term in self.rest)
        coded = sum(len(levels) - 2 for levels in self.levels.values() if levels is not None)
        enforce("coefficients", rest + len(self.bare) + coded, "Use fewer interactions or knots, or a random effect.")
        enforce("numbers in the design", (rest + len(self.bare)) * len(columns), "Use fewer interactions or rows.")

    def _width(self, expression: str, columns: Columns) -> int:
        """About how many columns a factor of formulaic's will make."""
        wrapped = _AS_FACTOR.match(expression)
        if (alias := wrapped[1] if wrapped else expression) in columns.values:
            is_factor = wrapped or self.kinds[alias] == "labels"
            return len(self._levels(alias, columns, bool(wrapped))) if is_factor else 1
        if expression.startswith(("C(", "factor(", "relevel(", "cut(")):
            return len(levels_of(columns.column(expression, {}, as_labels=True))[1])
        return _spline_width(expression, columns) if _SPLINE.match(expression) else 1

    def _aliases(self, terms: Sequence[ParsedTerm]) -> list[str]:
        return self.names.aliases_in(" ".join(factor.expr for term in terms for factor in term.factors))

    def _column_name(self, name: str) -> str:
        return self.names.restore(name, quote=False)

    def _term(self, term: ParsedTerm, columns: range) -> Term:
        if not term.degree:
            return Term(INTERCEPT, tuple(columns))
        factors = [self.names.restore(factor.expr) for factor in term.factors]
        variables = self.names.variables_in(" ".join(factor.expr for factor in term.factors))
        return Term(":".join(factors), tuple(columns), frozenset(factors), variables)


def _spline_width(expression: str, columns: Columns) -> int:
    call = ast.parse(expression, mode="eval").body
    if not isinstance(call, ast.Call):
        return 1
    named = [keyword.value for keyword in call.keywords if keyword.arg in ("df", "degree", "parms")]
    values = [columns.evaluate(ast.unparse(size), {}) for size in (*call.args[1:2], *named)]
    sizes = [value for value in values if isinstance(value, int | float) and value > 1]
    return int(min(max(sizes, default=1), 1e18))


def _shown(levels: pd.Index) -> pd.Index:
    """Dates without a time of day, where they have none."""
    return levels.astype(str) if levels.dtype.kind in "Mm" else levels


def _rewritten(term: ParsedTerm, code: dict[str, str]) -> ParsedTerm:
    return ParsedTerm(Factor(code[each.expr], eval_method="python") for each in term.factors) if term.degree else term


def _matrix(
    dense: list[Any], coded: list[tuple[Array, int]], stored: list[tuple[int, int]], names: list[str], rows: int
) -> Matrix:
    block = np.empty((rows, len(dense)), order="F")
    dense_names = [name for name, (factor, _) in zip(names, stored, strict=True) if factor < 0]
    for number, (values, name) in enumerate(zip(dense, dense_names, strict=True)):
        block[:, number] = values
        refuse_infinite(block[:, number], repr(name))
    starts = [*np.cumsum([len(dense), *(levels for _, levels in coded)]), 0]
    places = np.array([starts[factor] + place for factor, place in stored], dtype=int)
    return Matrix(block, places, tuple(codes for codes, _ in coded), tuple(levels for _, levels in coded))
