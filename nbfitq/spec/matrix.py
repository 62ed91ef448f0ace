"""A design matrix that keeps large factors as one code a row, never as columns of zeros and ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, PerRow, blocks, take


@dataclass(frozen=True, eq=False)
class Matrix:
    """The stored columns are those of `dense`, then one for each level of each factor. `columns` picks from them."""

    dense: Array
    columns: Array
    codes: tuple[Array, ...] = ()
    levels: tuple[int, ...] = ()

    @classmethod
    def of(cls, dense: Array) -> "Matrix":
        return cls(dense, np.arange(dense.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.columns)

    @cached_property
    def _factors(self) -> list[tuple[Array, int, slice]]:
        """Each factor's codes, number of levels and place among the stored columns."""
        ends = self.dense.shape[1] + np.cumsum(self.levels, dtype=int)
        return [(c, n, slice(end - n, end)) for c, n, end in zip(self.codes, self.levels, ends, strict=True)]

    @property
    def _stored(self) -> int:
        return self.dense.shape[1] + sum(self.levels)

    def take(self, rows: Array | slice) -> "Matrix":
        dense = self.dense[rows] if isinstance(rows, slice) else self.dense.T[:, rows].T
        return replace(self, dense=dense, codes=tuple(codes[rows] for codes in self.codes))

    def select(self, columns: Any) -> "Matrix":
        return replace(self, columns=self.columns[np.asarray(columns, dtype=int)])

    def __matmul__(self, coefficients: Array) -> Array:
        """X b, for a vector or matrix b."""
        spread = np.zeros((self._stored, *coefficients.shape[1:]))
        spread[self.columns] = coefficients
        product = self.dense @ spread[: self.dense.shape[1]]
        for codes, _, place in self._factors:
            for rows in blocks(len(codes)):
                product[rows] += spread[place].take(codes[rows], axis=0)
        return product

    def cross(self, values: Array) -> Array:
        """X'v."""
        sums = [np.bincount(codes, values, levels) for codes, levels, _ in self._factors]
        return np.concatenate([values @ self.dense, *sums])[self.columns]

    def cross_by(self, groups: Array, values: Array, size: int) -> Array:
        """X'v within each of that many groups of rows, as a column each."""
        sums = np.zeros((self._stored, size))
        for rows in blocks(len(groups), max(16_384, 4 * size)):
            own, weights = groups[rows].astype(np.intp), values[rows]
            for total, column in zip(sums, self.dense[rows].T, strict=False):
                total += np.bincount(own, column * weights, size)
        for codes, levels, place in self._factors:
            sums[place] = np.bincount(codes * size + groups, values, levels * size).reshape(levels, size)
        return sums[self.columns]

    def gram(self, weights: PerRow = 1.0) -> Array:
        """X' diag(weights) X."""
        return self._weighted_gram(weights) if getattr(weights, "ndim", 0) else weights * self._gram

    @cached_property
    def _gram(self) -> Array:
        return self._weighted_gram(1.0)

    def _weighted_gram(self, weights: PerRow) -> Array:
        width = self.dense.shape[1]
        full = np.zeros((self._stored, self._stored))
        for rows in blocks(len(self.dense), 8192):
            block = self.dense[rows].T
            own = take(weights, rows)
            if width > 16 and (np.min(own) >= 0 or np.max(own) <= 0):  # a square takes half the arithmetic
                rooted = np.multiply(block, np.sqrt(np.abs(own)), order="C")
                full[:width, :width] += np.sign(np.sum(own)) * (rooted @ rooted.T)
                weighted = block * own if self.codes else block
            else:
                weighted = np.multiply(block, own, order="C")
                full[:width, :width] += weighted @ block.T
            for codes, levels, place in self._factors:
                full[:width, place] += np.reshape([np.bincount(codes[rows], x, levels) for x in weighted], (-1, levels))
        each = np.broadcast_to(weights, len(self.dense)) if self.codes else weights
        for number, (codes, levels, place) in enumerate(self._factors):
            full[place, :width] = full[:width, place].T
            np.fill_diagonal(full[place, place], np.bincount(codes, each, levels))
            for others, count, other_place in self._factors[:number]:
                full[place, other_place] = np.bincount(codes * count + others, each, levels * count).reshape(-1, count)
                full[other_place, place] = full[place, other_place].T
        return full.take(self.columns, 0).take(self.columns, 1)

    def quadratic(self, inner: Array) -> Array:
        """The diagonal of X inner X', for a symmetric `inner`."""
        full, width = np.zeros((self._stored, self._stored)), self.dense.shape[1]
        full[np.ix_(self.columns, self.columns)] = inner
        result = np.empty(len(self.dense))
        for rows in blocks(len(result), 8192):
            block, hits = self.dense[rows], [codes[rows] + place.start for codes, _, place in self._factors]
            product = block @ full[:width, :width] + sum(2 * full[:, :width][hit] for hit in hits)
            result[rows] = np.einsum("ij,ij->i", product, block) + sum(full[a, b] for a in hits for b in hits)
        return result

    def column(self, number: int) -> Array:
        stored = self.columns[number]
        for codes, _, place in self._factors:
            if place.start <= stored < place.stop:
                return (codes == stored - place.start).astype(float)
        return self.dense[:, stored]

    def toarray(self) -> Array:
        result = np.empty(self.shape, order="F")
        for number in range(self.shape[1]):
            result[:, number] = self.column(number)
        return result
