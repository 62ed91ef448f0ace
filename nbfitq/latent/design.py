"""How a latent term's effects reach the rows: through a few units a row, or through a column for every unit."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Indexed:
    """As for groups and fields."""

    index: Array  # rows × slots: the units that each row touches
    values: Array  # rows × slots × width: the multiplier of each of their effects

    @property
    def width(self) -> int:
        return self.values.shape[2]

    def times(self, effects: Array) -> Array:
        """What the effects (units × width, and any further axes) add to each row."""
        return np.einsum("nsk,nsk...->n...", self.values, effects.take(self.index, axis=0))

    def take(self, rows: Array | slice) -> "Indexed":
        return Indexed(self.index[rows], self.values[rows])


@dataclass(frozen=True, eq=False)
class Dense:
    """As for a spline's basis, whose pairs of columns would be far too many to index."""

    values: Array  # rows × units

    width = 1

    def times(self, effects: Array) -> Array:
        return self.values @ effects[:, 0]

    def take(self, rows: Array | slice) -> "Dense":
        return Dense(self.values[rows])
