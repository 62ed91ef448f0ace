"""What every basis supplies, and the bases that are made from others."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Array, PerRow, blocks


class Basis(Protocol):
    """Functions of one or two variables, of which the first is constant. Each penalty is diagonal in them."""

    @property
    def penalties(self) -> Array:
        """Penalties × functions."""

    def __call__(self, points: Array) -> Array:
        """From rows × variables to rows × functions."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """Every product of two bases' functions, with a penalty for each direction (Wood 2006)."""

    first: Basis
    second: Basis

    @property
    def penalties(self) -> Array:
        return np.reshape(np.meshgrid(self.first.penalties, self.second.penalties, indexing="ij"), (2, -1))

    def __call__(self, points: Array) -> Array:
        products = self.first(points[:, :1])[:, :, None] * self.second(points[:, 1:])[:, None, :]
        return products.reshape(len(points), -1)


@dataclass(frozen=True, eq=False)
class Centred:
    """A basis as a mixed model takes it: straight columns, which are fixed, and curved ones with a variance.

    Over the fitted rows each sums to zero, and the curved are orthogonal to the straight. That leaves the curves as
    they are, and spares the smoothness most of the bias that maximum likelihood has beside REML.
    """

    basis: Basis
    to_straight: Array
    to_curved: Array

    @classmethod
    def over(cls, basis: Basis, functions: Array, counts: PerRow) -> "Centred":
        """`functions` are the basis on the fitted rows, and `counts` how often each row was observed."""
        gram = functions.T @ (functions * counts[:, None] if np.ndim(counts) else functions)
        gram *= functions[0, 0] ** 2 / gram[0, 0]
        penalty, identity = basis.penalties.sum(0), np.eye(len(gram))
        flat, bent = identity[:, penalty == 0], identity[:, penalty > 0] / np.sqrt(penalty[penalty > 0])
        straight, curved = _less(flat[:, 1:], flat[:, :1], gram), _less(bent, flat, gram)
        straight /= np.sqrt(np.diag(straight.T @ gram @ straight))
        return cls(basis, straight, curved / np.sqrt(np.trace(curved.T @ gram @ curved) or 1.0))

    @property
    def size(self) -> int:
        return len(self.to_curved)

    @property
    def shares(self) -> Array:
        """Each penalty's share of the precision of each curved column."""
        penalties = self.basis.penalties[:, self.basis.penalties.any(0)]
        return penalties / penalties.sum(0)

    def columns(self, functions: Array) -> tuple[Array, Array]:
        """The straight and the curved, which take the place of the functions in memory."""
        both, count = np.hstack([self.to_straight, self.to_curved]).T, self.to_straight.shape[1]
        result = np.asfortranarray(functions)[:, 1:]
        for rows in blocks(len(functions), 4096):
            result[rows] = (both @ functions[rows].T).T
        return result[:, :count], result[:, count:]


def _less(columns: Array, others: Array, gram: Array) -> Array:
    """What is left of some combinations of the functions after regressing them on others."""
    return columns - others @ np.linalg.lstsq(others.T @ gram @ others, others.T @ gram @ columns, 1e-13)[0]
