"""The prior precision among a term's units. It has no scale of its own, and larger ones are made of smaller."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array


class Correlation(NamedTuple):
    """A parameter of a precision, such as a range, on the scale of the search. Terms with the same key share it."""

    key: Hashable
    start: float
    limit: float  # on either side of zero


class Precision(NamedTuple):
    """The entries on a structure's pattern and the log determinant, and the derivative of both in each parameter."""

    entries: Array
    logdet: float
    slopes: Sequence[tuple[Array, float]] = ()


class Structure(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def correlations(self) -> Sequence[Correlation]: ...

    @property
    def pattern(self) -> tuple[Array, Array]:
        """The rows and columns of the lower triangle's entries."""

    def at(self, correlations: Array) -> Precision: ...


@dataclass(frozen=True)
class Independent:
    size: int
    correlations = ()

    @property
    def pattern(self) -> tuple[Array, Array]:
        return np.arange(self.size), np.arange(self.size)

    def at(self, correlations: Array) -> Precision:
        return Precision(np.ones(self.size), 0.0)


@dataclass(frozen=True, eq=False)
class TwoPenalties:
    """A sum of two diagonal penalties, over cos² and sin² of half the parameter.

    Either may be infinite, as where a surface is straight in one direction, and that too is then an ordinary point.
    """

    shares: Array  # 2 × units
    correlations: tuple[Correlation]

    @property
    def size(self) -> int:
        return self.shares.shape[1]

    @property
    def pattern(self) -> tuple[Array, Array]:
        return Independent(self.size).pattern

    def at(self, correlations: Array) -> Precision:
        (t,), sides = correlations, np.array([1, -1])
        weights = 1 / (1 + sides * np.cos(t) + 1e-10)
        entries, slope = weights @ self.shares, (sides * np.sin(t) * weights**2) @ self.shares
        return Precision(entries, np.log(entries).sum(), [(slope, np.sum(slope / entries))])


@dataclass(frozen=True)
class Rekeyed:
    """A structure with other keys to its parameters, and so shared with other terms."""

    structure: Structure
    correlations: Sequence[Correlation]

    @property
    def size(self) -> int:
        return self.structure.size

    @property
    def pattern(self) -> tuple[Array, Array]:
        return self.structure.pattern

    def at(self, correlations: Array) -> Precision:
        return self.structure.at(correlations)


@dataclass(frozen=True)
class Kronecker:
    """A copy of the inner structure at each unit of the outer, as a field is at each time."""

    inner: Structure
    outer: Structure

    @property
    def size(self) -> int:
        return self.inner.size * self.outer.size

    @property
    def correlations(self) -> Sequence[Correlation]:
        return [*self.inner.correlations, *self.outer.correlations]

    @property
    def pattern(self) -> tuple[Array, Array]:
        (rows, columns), (outer_rows, outer_columns) = self.inner.pattern, self.outer.pattern
        outer, inner, mirrored = self._entries
        rows, columns = np.where(mirrored, (columns[inner], rows[inner]), (rows[inner], columns[inner]))
        return outer_rows[outer] * self.inner.size + rows, outer_columns[outer] * self.inner.size + columns

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        """For each entry, those of the two structures that it multiplies. Off the diagonal, blocks are whole."""
        inner_off, outer_off = (np.not_equal(*each.pattern) for each in (self.inner, self.outer))
        own, mirrors = np.ones((len(outer_off), len(inner_off)), dtype=bool), np.outer(outer_off, inner_off)
        mirrored, outer, inner = np.nonzero([own, mirrors])
        return outer, inner, mirrored.astype(bool)

    def at(self, correlations: Array) -> Precision:
        count, (outer_entries, inner_entries, _) = len(self.inner.correlations), self._entries
        inner, outer = self.inner.at(correlations[:count]), self.outer.at(correlations[count:])
        of_inner, of_outer = inner.entries.take(inner_entries), outer.entries.take(outer_entries)
        slopes = [(slope.take(inner_entries) * of_outer, self.outer.size * logdet) for slope, logdet in inner.slopes]
        slopes += [(slope.take(outer_entries) * of_inner, self.inner.size * logdet) for slope, logdet in outer.slopes]
        return Precision(of_inner * of_outer, self.outer.size * inner.logdet + self.inner.size * outer.logdet, slopes)
