"""A per-row value of a lazy table. NumPy's arithmetic on it builds an expression for the table's engine.

So a formula that is written for arrays, such as a family's deviance, serves both.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import special

from ...errors import FitqError


def needs_rows(*_: Any, **__: Any) -> NoReturn:
    raise FitqError(
        "This needs the rows themselves, and those of a lazy table stay in its engine. Collect the table, or a sample "
        "of it, and pass that to from_predictions."
    )


@dataclass(frozen=True, eq=False)
class LazyColumn(NDArrayOperatorsMixin):
    expression: nw.Expr
    logical: bool = False
    whole: bool = False  # known to hold only whole numbers

    ndim = 1
    shape = (None,)
    __array__ = __len__ = __bool__ = __getitem__ = needs_rows
    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> "LazyColumn":
        if method != "__call__" or options:
            needs_rows()
        if ufunc in _ARITHMETIC:
            return LazyColumn(_ARITHMETIC[ufunc](*map(_number, inputs)))
        if ufunc in _COMPARISONS:
            return LazyColumn(_COMPARISONS[ufunc](*map(_number, inputs)), logical=True)
        if ufunc in _LOGIC:
            return LazyColumn(_LOGIC[ufunc](*map(_truth, inputs)), logical=True)
        return _COMPOSITE.get(ufunc, needs_rows)(*inputs)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        return _COMPOSITE.get(function, needs_rows)(*inputs, **options)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        needs_rows()

    @property
    def number(self) -> nw.Expr:
        return self.expression.cast(nw.Float64) if self.logical else self.expression


def _number(value: Any) -> Any:
    return value.number if isinstance(value, LazyColumn) else float(value)


def _truth(value: Any) -> Any:
    return value.expression if isinstance(value, LazyColumn) else bool(value)


def _where(condition: LazyColumn, chosen: Any, otherwise: Any) -> LazyColumn:
    return LazyColumn(nw.when(condition.expression).then(_number(chosen)).otherwise(_number(otherwise)))


def _rel_entr(x: Any, y: Any) -> LazyColumn:
    return _where(x > 0, x * (np.log(x) - np.log(y)), 0)


def _searchsorted(edges: Any, x: Any) -> Any:
    """How many of the edges are below x."""
    steps = np.diff(edges)
    if len(steps) > 2 and np.ptp(steps) < 1e-9 * steps[0]:
        return np.clip(np.ceil((x - edges[0]) / steps.mean() - 1e-11), 0, len(edges))
    if len(edges) <= 1:
        return _where(x > edges[0], 1, 0) if len(edges) else 0 * x
    half = len(edges) // 2
    return _searchsorted(edges[:half], x) + _searchsorted(edges[half:], x)


_ARITHMETIC: dict[Any, Callable[..., nw.Expr]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.true_divide: operator.truediv,
    np.power: lambda x, power: x * x if isinstance(power, float) and power == 2 else x**power,
    np.negative: lambda x: x * -1.0,
    np.absolute: nw.Expr.abs,
    np.log: nw.Expr.log,
    np.exp: nw.Expr.exp,
    np.ceil: nw.Expr.ceil,
    np.floor: nw.Expr.floor,
}
_COMPARISONS: dict[Any, Callable[..., nw.Expr]] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.isfinite: lambda x: ~x.is_null() & x.is_finite(),
}
_LOGIC: dict[Any, Callable[..., nw.Expr]] = {
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.invert: operator.invert,
}
_COMPOSITE: dict[Any, Callable[..., Any]] = {
    np.ndim: lambda _: 1,
    np.broadcast_to: lambda x, _: x,
    np.where: _where,
    np.maximum: lambda x, y: _where(x > y, x, y),
    np.minimum: lambda x, y: _where(x < y, x, y),
    np.clip: lambda x, low, high: LazyColumn(x.number.clip(float(low), float(high))),
    np.sign: lambda x: (x > 0) * 1.0 - (x < 0),
    np.rint: lambda x: np.floor(x + 0.5),
    np.log1p: lambda x: np.log(1 + x),
    np.searchsorted: _searchsorted,
    special.rel_entr: _rel_entr,
    special.kl_div: lambda x, y: _rel_entr(x, y) - x + y,
    special.xlog1py: lambda x, y: _where(x > 0, x * np.log1p(y), 0),
}
