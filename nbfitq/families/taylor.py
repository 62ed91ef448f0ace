"""Numbers that carry their derivatives, so that a family writes its log density once and is differentiated exactly.

A derivative is named by the sorted numbers of its variables: () is the value, and (0, 0, 1) is taken twice in variable
0 and once in variable 1. One that is zero is not stored, and one that is the same in every row is a single float.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, wraps
from itertools import combinations, combinations_with_replacement, islice
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, PerRow, take

Key: TypeAlias = tuple[int, ...]
Smooth: TypeAlias = Any  # a Taylor, an array or a float


class Orders:
    """The derivatives that are wanted, and the rules of calculus for them."""

    def __init__(self, variables: Key, order: int, once: Key) -> None:
        self.variables, self.order = tuple(sorted({*variables, *once})), order
        every = (key for n in range(order + 1) for key in combinations_with_replacement(self.variables, n))
        self.keys = [key for key in every if sum(variable not in variables for variable in key) <= 1]
        self.product_rule = cache(self._product_rule)
        self.chain_rule = cache(self._chain_rule)

    def _product_rule(self, left: Sequence[Key], right: Sequence[Key]) -> list[tuple[Key, Key, Key, float]]:
        ways = Counter((key, a, b) for key in self.keys for a, b in _splits(key) if a in left and b in right)
        return [(*way, float(count)) for way, count in ways.items()]

    def _chain_rule(self, inner: Sequence[Key], depth: int) -> list[tuple[Key, tuple[Key, ...], float]]:
        """Faà di Bruno's: one term for each way of dividing the variables among derivatives of the inner function."""
        ways = Counter((key, tuple(sorted(parts))) for key in self.keys for parts in _partitions(key))
        possible = (way for way in ways if len(way[1]) < depth and set(way[1]) <= set(inner))
        return [(*way, float(ways[way])) for way in possible]


@cache
def orders(variables: Key, order: int, once: Key = ()) -> Orders:
    """All derivatives up to that order in the `variables`, and those that also take one of `once` a single time."""
    return Orders(variables, order, once)


class Taylor:
    __array_ufunc__ = None  # so that an array leaves the arithmetic to this class
    __slots__ = ("orders", "terms")

    def __init__(self, terms: dict[Key, PerRow], orders: Orders) -> None:
        self.terms, self.orders = terms, orders

    @classmethod
    def variable(cls, value: PerRow, number: int, orders: Orders) -> Smooth:
        return cls({(): value, (number,): 1.0}, orders) if orders.order and number in orders.variables else value

    def map(self, linear: Callable[[PerRow], PerRow]) -> "Taylor":
        return Taylor({key: linear(term) for key, term in self.terms.items()}, self.orders)

    def __add__(self, other: Smooth) -> "Taylor":
        terms = self.terms.copy()
        for key, term in terms_of(other).items():
            terms[key] = terms[key] + term if key in terms else term
        return Taylor(terms, self.orders)

    def __sub__(self, other: Smooth) -> "Taylor":
        terms = self.terms.copy()
        for key, term in terms_of(other).items():
            terms[key] = terms[key] - term if key in terms else -term
        return Taylor(terms, self.orders)

    def __rsub__(self, other: PerRow) -> "Taylor":
        return Taylor({key: -term if key else other - term for key, term in self.terms.items()}, self.orders)

    def __neg__(self) -> "Taylor":
        return Taylor({key: -term for key, term in self.terms.items()}, self.orders)

    def __mul__(self, other: Smooth) -> "Taylor":
        left = self.terms
        if type(other) is not Taylor:
            return self if _is_one(other) else Taylor({key: term * other for key, term in left.items()}, self.orders)
        right, terms = other.terms, dict[Key, PerRow]()
        for key, a, b, count in self.orders.product_rule(tuple(left), tuple(right)):
            term = left[a] * right[b] if count == 1 else left[a] * (right[b] * count)
            terms[key] = terms[key] + term if key in terms else term
        return Taylor(terms, self.orders)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Smooth) -> "Taylor":
        return self * _reciprocal(other)

    def __rtruediv__(self, other: PerRow) -> "Taylor":
        return _reciprocal(self) * other

    def compose(self, derivatives: Iterable[PerRow]) -> "Taylor":
        """A function of this, from its value and its derivatives here. Any that are left off the end are zero."""
        inner, outer = self.terms, list(islice(derivatives, self.orders.order + 1))
        terms: dict[Key, PerRow] = {}
        for key, parts, factor in self.orders.chain_rule(tuple(inner), len(outer)):
            for part in parts:
                factor = inner[part] if type(factor) is float and factor == 1 else factor * inner[part]
            term = outer[len(parts)] if type(factor) is float and factor == 1 else outer[len(parts)] * factor
            terms[key] = terms[key] + term if key in terms else term
        return Taylor(terms, self.orders)


def smooth(derivatives: Callable[..., Iterator[PerRow]]) -> Callable[..., Smooth]:
    """Make a function of Taylors and arrays from one that yields a value and its derivatives in its first argument."""

    @wraps(derivatives)
    def function(x: Smooth, *more: Any) -> Smooth:
        if type(x) is Taylor:
            return x.compose(derivatives(x.terms[()], *more))
        return next(derivatives(x, *more))

    return function


def terms_of(x: Smooth) -> dict[Key, PerRow]:
    return x.terms if type(x) is Taylor else {(): x}


def value_of(x: Smooth) -> PerRow:
    return x.terms[()] if type(x) is Taylor else x


def mapped(x: Smooth, linear: Callable[[PerRow], PerRow]) -> Smooth:
    """Something linear, such as a sum over an axis, applied to the value and to each derivative."""
    return x.map(linear) if type(x) is Taylor else linear(x)


def on_rows(x: Smooth, rows: Array | slice) -> Smooth:
    return mapped(x, lambda term: take(term, rows))


def piecewise(size: int, pieces: Iterable[tuple[Array | slice, Smooth]]) -> Smooth:
    """Each piece's values in its own rows, over those of earlier pieces, and zero in the rest."""
    terms: dict[Key, Array] = {(): np.zeros(size)}
    wanted = None
    for rows, piece in pieces:
        wanted, own = getattr(piece, "orders", wanted), terms_of(piece)
        terms |= {key: np.zeros(size) for key in own if key not in terms}
        for key, term in terms.items():
            term[rows] = own.get(key, 0.0)
    return Taylor(terms, wanted) if wanted else terms[()]


@smooth
def _reciprocal(x: PerRow) -> Iterator[PerRow]:
    derivative = inverse = np.divide(1, x)
    for order in range(1, 5):
        yield derivative
        derivative = -order * inverse * derivative


def _is_one(value: PerRow) -> bool:
    """As weights usually are, which should cost no pass over the rows."""
    return type(value) is float and value == 1


def _splits(key: Key) -> Iterator[tuple[Key, Key]]:
    for size in range(len(key) + 1):
        for chosen in combinations(range(len(key)), size):
            yield tuple(key[n] for n in chosen), tuple(each for n, each in enumerate(key) if n not in chosen)


def _partitions(key: Key) -> Iterator[tuple[Key, ...]]:
    if not key:
        yield ()
        return
    for with_first, rest in _splits(key[1:]):
        for others in _partitions(rest):
            yield (key[0], *with_first), *others
