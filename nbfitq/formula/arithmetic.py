"""Making an expression's operators mean what they do in R, where Python would silently compute something else."""

import ast
import io
import operator
import tokenize
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pandas as pd

from .dates import in_days, is_date
from .levels import is_among

_LOGIC = {"&": "and", "|": "or"}
_SUMS = ast.Add | ast.Sub | ast.Mult | ast.Pow
_COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
# The functions whose arguments are quantities.
_NUMERIC = {name for name, value in vars(np).items() if isinstance(value, np.ufunc) and "d" in "".join(value.types)}
_NUMERIC |= {"bs", "cc", "cr", "cs", "ns", "rcs", "poly", "cut", "center", "scale", "standardize", "exp10"}
_NUMERIC |= {"ifelse", "where", "pmin", "pmax", "clip", "round", "mean", "median", "min", "max", "quantile", "interp"}


@lru_cache(maxsize=1024)
def as_in_r(expression: str) -> str:
    """Code in which `x > 1 & z` compares first, `(x > 1) + (z > 1)` counts, and dates add up as days.

    It calls `OPERANDS`.
    """
    tokens = tokenize.generate_tokens(io.StringIO(expression.strip()).readline)
    # `and` and `or` bind as loosely as R's & and |.
    loosened = tokenize.untokenize(
        (token.type, f" {_LOGIC[token.string]} ") if token.string in _LOGIC else token[:2] for token in tokens
    )
    return ast.unparse(_Operators().visit(ast.parse(loosened.strip(), mode="eval")))


class _Operators(ast.NodeTransformer):
    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        joiner = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        conditions = (_call("_logical_", self.visit(each)) for each in node.values)
        return reduce(lambda left, right: ast.BinOp(left, joiner, right), conditions)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, _SUMS):
            node.left, node.right = _as_number(node.left), _as_number(node.right)
        else:  # in `id % 10`, a long integer must stay exact
            node.left, node.right = _call("_days_", node.left), _call("_days_", node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operand = self.visit(node.operand)
        if isinstance(node.op, ast.Invert | ast.Not):
            return ast.UnaryOp(ast.Invert(), _call("_logical_", operand))
        return ast.UnaryOp(node.op, _as_number(operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or isinstance(node.ops[0], ast.Is | ast.IsNot):
            return node
        return _call("_compare_", node.left, ast.Constant(type(node.ops[0]).__name__), node.comparators[0])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "dt":  # as in (end - start).dt.days, which needs the dates themselves
            return node
        self.generic_visit(node)
        if node.attr in ("pow", "mul"):
            node.value = _as_number(node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if ast.unparse(node.func).removeprefix("np.").removeprefix("numpy.") in _NUMERIC:
            node.args = [_as_number(argument) for argument in node.args]
        return node


def _as_number(operand: ast.expr) -> ast.expr:
    is_sum = isinstance(operand, ast.BinOp) and isinstance(operand.op, _SUMS)
    return operand if is_sum or isinstance(operand, ast.Constant | ast.Starred) else _call("_number_", operand)


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), list(arguments), [])


def _number(value: Any) -> Any:
    """A column of booleans, integers or dates as floats, which neither act as logic nor overflow."""
    is_whole = getattr(getattr(value, "dtype", None), "kind", "O") in "biu" and np.ndim(value)
    return value.astype(float) if is_whole else in_days(value)


def _logical(value: Any) -> Any:
    """Zeros and ones as booleans. Of other numbers, R would take the truth and Python the bits."""
    if np.asarray(value).dtype.kind not in "iuf":
        return value
    if not np.isin(value, (0, 1)).all():
        raise ValueError("&, | and ~ take conditions, such as x != 0")
    return value != 0


def _compare(left: Any, comparison: str, right: Any) -> Any:
    if comparison in ("In", "NotIn"):
        return is_among(left, right) == (comparison == "In")
    if all(is_date(side) or isinstance(side, str) for side in (left, right)):
        return _COMPARISONS[comparison](_spelt(left), _spelt(right))
    return _COMPARISONS[comparison](in_days(left), in_days(right))


def _spelt(value: Any) -> Any:
    """One date as text, which pandas reads in the time zone of the column beside it."""
    return str(pd.Timestamp(value)) if is_date(value) and not np.ndim(value) else value


OPERANDS = {"_number_": _number, "_days_": in_days, "_logical_": _logical, "_compare_": _compare}
