"""Recognising one response behind two: y and log(y), grams and kilograms, a count and its rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ....arrays import Array, PerRow, close
from ....families import FAMILIES, Distribution
from ....model import Model

# Each curve, and the log of the size of its slope.
_CURVES: dict[str, tuple[Callable[[Array], Array], Callable[[Array], PerRow]]] = {
    "linear": (lambda y: y, lambda y: 0.0),
    "log": (np.log, lambda y: -np.log(y)),
    "log1p": (np.log1p, lambda y: -np.log1p(y)),
    "sqrt": (np.sqrt, lambda y: -np.log(4 * y) / 2),
    "reciprocal": (np.reciprocal, lambda y: -np.log(y * y)),
    "logit": (special.logit, lambda y: -np.log(y * (1 - y))),
}
RECOGNISED = "in other units, or as its log, log1p, sqrt, reciprocal or logit"


@dataclass(frozen=True, eq=False)
class Scale:
    """A model's response, as `factor * curve(y) + shift` of the response y that a comparison is made on."""

    curve: str = "linear"
    factor: PerRow = 1.0
    shift: float = 0.0

    @property
    def same(self) -> bool:
        return self.curve == "linear" and np.ndim(self.factor) == 0 and (self.factor, self.shift) == (1, 0)

    def jacobian(self, model: Model, base: Model) -> PerRow:
        """What turns each row's log density into that of the base's response. A probability needs nothing."""
        if self.same or model.family.measure == "counts":
            return 0.0
        with np.errstate(divide="ignore"):
            slope = np.log(np.abs(self.factor)) + _CURVES[self.curve][1](base.observed.y)
        return np.where(np.isin(model.observed.y, model.family.atoms), 0.0, slope)

    def restated(self, model: Model, base: Model) -> Model | None:
        """The model's means as predictions of the base's response; None if a curve lies between, which bends means."""
        if self.curve != "linear":
            return None
        mean = model.distribution.mean if self.same else (model.distribution.mean - self.shift) / self.factor
        return replace(base, distribution=Distribution(FAMILIES["gaussian"], {"mu": mean}, base.observed.weights))


def scale_between(base: Model, model: Model, at_base: Array | slice, at_model: Array | slice) -> Scale | None:
    """How the model's response derives from the base's on those paired rows, or None if it does not."""
    ours, theirs = base.observed.take(at_base), model.observed.take(at_model)
    if base.family.measure == model.family.measure == "counts" and not close(ours.weights, theirs.weights):
        same_counts = close(ours.y * ours.weights, theirs.y * theirs.weights)
        return Scale(factor=ours.weights / theirs.weights) if same_counts else None
    if close(ours.y, theirs.y):
        return Scale()
    return next(filter(None, (_fitted_curve(name, ours.y, theirs.y) for name in _CURVES)), None)


def _fitted_curve(name: str, y: Array, other: Array) -> Scale | None:
    with np.errstate(all="ignore"):
        curved = _CURVES[name][0](y)
        low, high = curved.argmin(), curved.argmax()
        factor = (other[high] - other[low]) / (curved[high] - curved[low])
        shift = other[low] - factor * curved[low]
        error = np.abs(factor * curved + shift - other).max()
    return Scale(name, float(factor), float(shift)) if factor and error <= 1e-6 * np.ptp(other) else None
