"""How many columns a term will make, found before the memory for them is taken."""

import ast
import re

import pandas as pd

from ..errors import FitqError, listing
from ..limits import enforce
from .columns import kind_of, levels_of
from .evaluation import Columns
from .levels import refuse_rounded
from .untidy import refuse_dates_as_text

AS_FACTOR = re.compile(r"(?:(?:C|factor|relevel)\()+(_v\d+_)[,)]")
_SPLINE = re.compile(r"(?:bs|cr|cc|cs|ns|rcs|poly)\(")
_USE_RANDOM = "If it identifies rows or groups, leave it out or make it a random effect, (1 | name)."


def factor_levels(alias: str, columns: Columns, explicit: bool) -> pd.Index:
    """The levels of a column as a fixed factor, which is `explicit` if the formula asks for one."""
    values, name = columns.values[alias], columns.names.spelled[alias]
    levels = values.categories if isinstance(values, pd.Categorical) else levels_of(pd.unique(values))[1]
    refuse_rounded(levels, name)
    enforce("levels of a fixed factor", len(levels), f"That factor is {name!r}. {_USE_RANDOM}")
    if not explicit and len(levels) > max(12, len(columns) / 2) and levels.inferred_type == "string":
        refuse_dates_as_text(levels, name)
    if not explicit and len(levels) > max(50, 0.9 * len(columns)):
        raise FitqError(
            f"{name!r} is text with a different value in nearly every row, such as {listing(levels, 3)}. "
            f"If these are dates, convert them with pandas.to_datetime. {_USE_RANDOM}"
        )
    if len(levels) < 2:
        raise FitqError(f"{name!r} has only the level {listing(levels)} in the rows used. Remove it from the formula.")
    return levels


def width(expression: str, columns: Columns) -> int:
    """About how many columns one of a term's factors will make."""
    if (wrapped := AS_FACTOR.match(expression)) and wrapped[1] in columns.values:
        return len(factor_levels(wrapped[1], columns, explicit=True))
    if expression in columns.values and kind_of(columns.values[expression]) == "labels":
        return len(factor_levels(expression, columns, explicit=False))
    if expression.startswith(("C(", "factor(", "relevel(", "cut(")):
        return len(levels_of(columns.column(expression, {}, as_labels=True))[1])
    return _spline_width(expression, columns) if _SPLINE.match(expression) else 1


def _spline_width(expression: str, columns: Columns) -> int:
    call = ast.parse(expression, mode="eval").body
    if not isinstance(call, ast.Call):
        return 1
    named = [keyword.value for keyword in call.keywords if keyword.arg in ("df", "degree", "parms")]
    values = [columns.evaluate(ast.unparse(size), {}) for size in (*call.args[1:2], *named)]
    sizes = [value for value in values if isinstance(value, int | float) and value > 1]
    return int(min(max(sizes, default=1), 1e18))
