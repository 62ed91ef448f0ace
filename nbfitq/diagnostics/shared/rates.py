"""A model's responses and predictions per unit of exposure, whether it has an offset or weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...adapters.lazy import LazyModel
from ...arrays import PerRow
from ...model import Model
from .family_traits import limits
from .grouping import headcounts
from .sums import extent


def exposure_of(model: Model) -> PerRow:
    """What the offset multiplies the mean by, which is 1 without a log link or for a share."""
    if isinstance(model, LazyModel):
        return model.exposure
    if limits(model.family)[1] == 1:
        return 1.0
    logged = [each for each in model.spec.predictors if each.link.name == "log" and not model.spec.is_shape(each)]
    offsets = [each.offset for each in logged if np.ndim(each.offset) and each.parameter != "presence"]
    return np.exp(sum(offsets)) if offsets else 1.0


def is_signed(model: Model) -> bool:
    """Whether some response is negative, which leaves ratios and shares of a total without meaning."""
    return limits(model.family)[0] < 0 and extent(model, model.observed.y)[0] < 0


def times(values: PerRow, factor: PerRow) -> PerRow:
    """The product, without the work where the factor is 1."""
    return values if not np.ndim(factor) and factor == 1 else values * factor


@dataclass(frozen=True, eq=False)
class Rates:
    """The per-row values, but for `predicted`, add up over rows."""

    model: Model
    exposure: PerRow

    @classmethod
    def of(cls, model: Model) -> "Rates":
        return cls(model, exposure_of(model))

    @property
    def has_exposure(self) -> bool:
        return bool(np.ndim(self.exposure))

    @property
    def response(self) -> str:
        """What the rates are of."""
        return self.model.observed.name + " per unit of exposure" * self.has_exposure

    @cached_property
    def predicted(self) -> PerRow:
        mean = self.model.distribution.mean
        return mean / self.exposure if self.has_exposure else mean

    @cached_property
    def weight(self) -> PerRow:
        """The exposure, trials or number of observations."""
        return times(self.exposure, self.importance)

    @cached_property
    def observed(self) -> PerRow:
        return times(self.model.observed.y, self.importance)

    @cached_property
    def expected(self) -> PerRow:
        return times(self.model.distribution.mean, self.importance)

    @cached_property
    def residual(self) -> PerRow:
        return times(self.model.observed.y - self.model.distribution.mean, self.importance)

    @cached_property
    def heads(self) -> PerRow:
        return headcounts(self.model.observed, self.model.family)

    @cached_property
    def importance(self) -> PerRow:
        return times(self.model.observed.weights, self.model.observed.counts)
