"""The functions that log densities are made of. Each takes an array or a `Taylor`."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, take
from .taylor import Smooth, Taylor, smooth, value_of

HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)
_SERIES_FROM = 1000  # where subtracting from log gamma begins to lose digits
_SHIFT = 7  # Stirling's series is good to 1e-10 from here up
_POWERS = np.arange(9.0, 0.0, -2.0)
_STIRLING = np.array([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12])  # of x**-_POWERS in log gamma(x)
_STIRLING_SLOPES = (_STIRLING * np.cumprod([np.ones(5), -_POWERS, -_POWERS - 1, -_POWERS - 2], axis=0)).tolist()


@smooth
def exp(x: PerRow) -> Iterator[PerRow]:
    return repeat(np.exp(x))


@smooth
def expm1(x: PerRow) -> Iterator[PerRow]:
    yield np.expm1(x)
    yield from repeat(np.exp(x))


@smooth
def exp_excess(x: PerRow) -> Iterator[PerRow]:
    """exp(x) - 1 - x."""
    slope = np.expm1(x)
    yield slope - x
    yield slope
    yield from repeat(slope + 1)


@smooth
def square(x: PerRow) -> Iterator[PerRow]:
    yield x * x
    yield 2 * x
    yield 2.0


def log(x: Smooth) -> Smooth:
    if type(x) is not Taylor:
        return np.log(x)
    value = x.terms[()]
    # Dividing first keeps the powers of a tiny value from overflowing.
    return x.map(lambda term: term / value).compose((np.log(value), 1.0, -1.0, 2.0))


@smooth
def log1p(x: PerRow) -> Iterator[PerRow]:
    yield np.log1p(x)
    yield (slope := 1 / (1 + x))
    yield (second := -slope * slope)
    yield -2 * slope * second


@smooth
def softplus(x: PerRow) -> Iterator[PerRow]:
    """log(1 + exp(x))."""
    odds = np.exp(np.minimum(x, 700))
    yield np.maximum(np.log1p(odds), x)
    q = 1 / (1 + odds)
    yield (p := odds * q)
    yield (second := p * q)
    yield second * (q - p)


def log_chances(logit: Smooth) -> tuple[Smooth, Smooth]:
    """The logs of a chance and of its complement, each accurate in both tails."""
    x = value_of(logit)
    small = np.exp(-np.abs(x))
    rest = -np.log1p(small)
    log_p, log_q = np.minimum(x, 0) + rest, rest - np.maximum(x, 0)
    if type(logit) is not Taylor:
        return log_p, log_q
    p, q = np.exp(log_p), np.exp(log_q)
    higher = [-p * q] if logit.orders.order > 1 else []
    higher += [higher[0] * (q - p)] if logit.orders.order > 2 else []
    return logit.compose((log_p, q, *higher)), logit.compose((log_q, -p, *higher))


def log_complement(x: Smooth) -> Smooth:
    """log(1 - exp(x))."""
    return log(-expm1(x))


@smooth
def gammaln(x: PerRow) -> Iterator[PerRow]:
    yield special.gammaln(x)
    yield special.digamma(x)
    yield special.zeta(2, x)
    yield -2 * special.zeta(3, x)


@smooth
def stirling(log_x: PerRow) -> Iterator[PerRow]:
    """What Stirling's formula leaves out of log gamma(x). Densities written with it stay accurate at any size."""
    return _in_log(_remainders(np.exp(np.maximum(log_x, -600))))


@smooth
def log_multisets(log_size: PerRow, y: Array) -> Iterator[PerRow]:
    """The log of gamma(size + y) / (gamma(size) y!), whose three logs would cancel ruinously when either is large."""
    rows = np.flatnonzero(y)
    for each in _in_log(_multisets(np.exp(np.minimum(np.maximum(take(log_size, rows), -600), 600)), y[rows])):
        values = np.zeros(len(y))
        values[rows] = each
        yield values


def _multisets(size: PerRow, y: Array) -> Iterator[PerRow]:
    """`log_multisets` and its derivatives in the size, each times that power of the size."""
    total = size + y
    of_total, of_size = _remainders(total), _remainders(size)
    growth, share, rest = np.log1p(y / size), size / total, y / total
    leading = (size - 0.5) * growth + y * np.log1p(size / y) - 0.5 * np.log(y) - HALF_LOG_2PI
    yield leading + next(of_total) - next(of_size) - next(_remainders(y))
    yield size * growth + rest / 2 + share * next(of_total) - next(of_size)
    squared = share * share
    yield squared * next(of_total) - next(of_size) - rest * (size + (1 + share) / 2)
    yield squared * share * next(of_total) - next(of_size) + rest * ((size + 1) * (1 + share) + squared)


def _in_log(scaled: Iterator[PerRow]) -> Iterator[PerRow]:
    """Derivatives in log x, from those in x times that power of x."""
    yield next(scaled)
    yield (first := next(scaled))
    yield first + (second := next(scaled))
    yield first + 3 * second + next(scaled)


def _remainders(x: PerRow) -> Iterator[PerRow]:
    """`stirling` and its derivatives in x, each times that power of x."""
    small = np.less(x, _SERIES_FROM)
    if small.all():
        return _direct(x)
    return _by_either(x, np.flatnonzero(small)) if small.any() else _series(x)


def _by_either(x: Array, small: Array) -> Iterator[Array]:
    for values, direct in zip(_series(np.maximum(x, _SERIES_FROM)), _direct(x[small]), strict=True):
        values[small] = direct
        yield values


def _series(x: PerRow, first: int = 0) -> Iterator[PerRow]:
    inverse = 1 / x
    squared = inverse * inverse
    for a, b, c, d, e in _STIRLING_SLOPES[first:]:
        yield ((((a * squared + b) * squared + c) * squared + d) * squared + e) * inverse


def _direct(x: PerRow) -> Iterator[PerRow]:
    """The higher derivatives come down from the series by the gamma function's recurrence, as SciPy's are slow."""
    logged = np.log(x)
    yield special.gammaln(x) - (x - 0.5) * logged + x - HALF_LOG_2PI
    yield x * (special.digamma(x) - logged) + 0.5
    far = x + _SHIFT
    higher = _series(far, first=2)
    shares, last = x / np.add.outer(np.arange(_SHIFT), x), x / far
    squares = shares * shares
    yield squares.sum(0) + last * last * (far + 0.5 + next(higher)) - x - 0.5
    yield x + 1 - 2 * (squares * shares).sum(0) - last * last * last * (far + 1 - next(higher))
