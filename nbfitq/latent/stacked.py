"""Dense designs side by side, without a copy. Products go a few rows at a time, to stay in the processor's cache."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array, blocks

_ROWS = 2048


class Stacked:
    def __init__(self, parts: Sequence[Array]) -> None:
        self.parts = parts if len(parts[0]) > _ROWS else [np.hstack(parts)]
        ends = np.cumsum([0, *(part.shape[1] for part in self.parts)]).tolist()
        self.shape, self.places = (len(parts[0]), ends[-1]), [slice(a, b) for a, b in pairwise(ends)]

    def __getitem__(self, rows: slice) -> Array:
        return np.hstack([part[rows] for part in self.parts])

    def __matmul__(self, values: Array) -> Array:
        products = (part @ values[place] for part, place in zip(self.parts, self.places, strict=True))
        return reduce(np.ndarray.__iadd__, products)

    def cross(self, values: Array) -> Array:
        """Z'v, for a vector."""
        return np.concatenate([values @ part for part in self.parts])

    def cross_with(self, left: Any, weights: Array) -> Array:
        """left' W Z, where `left` is stacked too, or sparse."""
        if not isinstance(left, Stacked):
            return np.hstack([left.T @ (part * weights[:, None]) for part in self.parts])
        if left is self and weights.min() >= 0:  # a square takes half the arithmetic
            return reduce(np.add, (each @ each.T for _, each in self._blocks(np.sqrt(weights))))
        return reduce(np.add, (each @ self[rows] for rows, each in left._blocks(weights)))

    def diagonal(self, left: Any, square: Array) -> Array:
        """That of left @ square @ Z'."""
        if not isinstance(left, Stacked):
            pairs = zip(self.parts, self.places, strict=True)
            return reduce(np.add, (np.einsum("nk,nk->n", left @ square[:, place], part) for part, place in pairs))
        result = np.empty(self.shape[0])
        for rows in blocks(len(result), _ROWS):
            own = self[rows].T
            result[rows] = np.einsum("kn,kn->n", square.T @ (own if left is self else left[rows].T), own)
        return result

    def _blocks(self, weights: Array) -> Iterator[tuple[slice, Array]]:
        """Some rows, and their values times their weights, transposed."""
        for rows in blocks(len(weights), _ROWS):
            block = np.empty((self.shape[1], rows.stop - rows.start))
            for part, place in zip(self.parts, self.places, strict=True):
                np.multiply(part[rows].T, weights[rows], out=block[place])
            yield rows, block
