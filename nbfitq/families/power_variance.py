"""The quasi-likelihood with variance phi mu^p, for the powers at which the Tweedie family has no density here."""

import numpy as np

from ..arrays import Array, PerRow
from .base import Etas, Parameter
from .tweedie import Tweedie


class PowerVariance(Tweedie):
    """Both parameters must be held. A model of this family has a deviance, but no likelihood or distribution."""

    name = "power_variance"
    shapes = (Tweedie.shapes[0], Parameter("p", "power", ("identity",), lower=-np.inf, upper=np.inf))

    def __init__(self, power: float) -> None:
        self.allows_zero = power < 2
        self.support = "numbers from zero up" if self.allows_zero else "positive numbers"

    def outside(self, y: Array, w: PerRow) -> Array:
        return y < 0 if self.allows_zero else y <= 0

    def constant(self, y: Array, eta: Etas, w: PerRow) -> float:
        return 0.0
