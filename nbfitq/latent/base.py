"""What every random effect and field supplies: a design and a precision.

A term has `units` (groups, or mesh vertices at each time), each with `width` effects u = L v. The loading L is
lower triangular, and v is normal with a precision over the units that has no scale of its own. A variance of zero is
then an ordinary value of L, where the likelihood is smooth, and not a limit to be approached.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from .design import Dense, Indexed
from .precision import Structure


class Component(NamedTuple):
    """A standard deviation, correlation, range or angle in degrees, as it is reported."""

    name: str
    value: float
    kind: Literal["sd", "correlation", "range", "angle"]
    shown: bool = True


@dataclass(frozen=True, eq=False)
class LatentTerm:
    name: str
    variables: tuple[str, ...]
    design: Indexed | Dense
    structure: Structure

    is_random = True  # false for a term that belongs to the population's mean, and is only estimated as if it were

    @property
    def units(self) -> int:
        return self.structure.size

    @property
    def width(self) -> int:
        return self.design.width

    @property
    def free(self) -> Array:
        """Which entries of the loading are estimated."""
        return np.ones((1, 1), dtype=bool)

    def components(self, loading: Array, correlations: Array) -> list[Component]:
        raise NotImplementedError

    def remarks(self, correlations: Array) -> list[str]:
        """What the user should know about such estimates."""
        return []

    def rough_information(self, loading: Array, df: float, spread: float) -> Array:
        """A guess at that of its loading's entries and then its correlations, from its effective df and a usual SD."""
        informed, variances = self._informed(loading, df, spread)
        rows, columns = np.nonzero(self.free)
        others = np.ones(len(self.structure.correlations))
        return np.diag(informed * np.r_[(1 + (rows == columns)) / variances[rows], others])

    def _informed(self, loading: Array, df: float, spread: float) -> tuple[float, Array]:
        """About how many units the data tell, and each effect's variance, kept away from zero."""
        informed = max(df / self.width, 0.5) * max(df / (self.units * self.width), 0.4)
        return informed, (loading * loading).sum(1) + (0.1 * spread) ** 2

    def frame(self, effects: Array) -> pd.DataFrame:
        """The effects (units × width), labelled."""
        raise NotImplementedError

    def reaching(self, correlations: Array) -> Self:
        """The term as the fitted effects reach its rows, which in a forecast is only in part."""
        return self

    def novel_variance(self, loading: Array, correlations: Array) -> PerRow:
        """The variance that each row gets from units outside the fit, such as an unseen group."""
        return 0.0

    def take(self, rows: Array | slice) -> Self:
        return replace(self, design=self.design.take(rows))
