"""Delta (hurdle) families: one model of whether y is positive, and another of how large it then is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Array, PerRow, Values
from .base import Etas, Family, Parameter, Part, only_on
from .binomial import Binomial
from .functions import exp, log_complement, softplus
from .taylor import Smooth, on_rows, piecewise, value_of

_BINOMIAL = Binomial()


class Delta(Family):
    mu_is_mean = False
    factorises = True

    def __init__(self, positive: Family) -> None:
        self.positive, self.name = positive, f"delta_{positive.name.removeprefix('truncated_')}"
        self.links, self.shapes = positive.links, positive.shapes
        self.deviance_depends_on = positive.deviance_depends_on
        self.measure, self.atoms = ("counts", ()) if positive.measure == "counts" else ("mixed", (0.0,))
        self.support = f"zeros and {positive.support}"

    @cached_property
    def predicted(self) -> tuple[Parameter, ...]:
        presence = Parameter("presence", "chance of a positive", _BINOMIAL.links, label="presence")
        return presence, Parameter("mu", "mean of the positives", self.links, label="positive")

    @property
    def parts(self) -> tuple[Part, ...]:
        return Part("presence", _BINOMIAL, "presence"), Part("positive", self.positive)

    def split(self, y: Array) -> tuple[tuple[Array, Array | slice], ...]:
        return ((y > 0).astype(float), slice(None)), (y, np.flatnonzero(y > 0))

    def split_values(self, at: Values) -> tuple[Values, ...]:
        return {"mu": at["presence"]}, {name: at[name] for name in self.positive.parameters}

    def log_absence(self, eta: Etas) -> Smooth:
        """The log of the chance of a zero."""
        return -softplus(eta["presence"])

    def of_positives(self, eta: Etas, log_presence: Smooth) -> Etas:
        return eta

    def outside(self, y: Array, w: PerRow) -> Array:
        return (y != 0) & self.positive.outside(y, w)

    def shapes_for(self, y: Array, w: PerRow) -> tuple[Parameter, ...]:
        own = self.positive.shapes_for(y, w)
        return (*self.shapes[: len(self.shapes) - len(own)], *own)

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        zeros, rows, log_absence = np.flatnonzero(y == 0), np.flatnonzero(y), self.log_absence(eta)
        log_presence = log_complement(on_rows(log_absence, rows))
        own = self.of_positives({name: on_rows(value, rows) for name, value in eta.items()}, log_presence)
        positive = log_presence + self.positive.kernel(y[rows], own, 1.0)
        return piecewise(len(y), [(zeros, on_rows(log_absence, zeros)), (rows, positive)])

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        return only_on(np.flatnonzero(y), self.positive.constant, y, eta, 1.0)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        rows = np.flatnonzero(y)
        return self.positive.start(y[rows], mu[rows], 1.0) | {"presence": np.clip(len(rows) / len(y), 0.01, 0.99)}

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        presence, positive = self.split_values(at)
        size = only_on(np.flatnonzero(y), self.positive.deviance, y, positive, 1.0)
        return _BINOMIAL.deviance(np.sign(y), presence, 1.0) + size

    def mean(self, at: Values, w: PerRow) -> Array:
        presence, positive = self.split_values(at)
        return presence["mu"] * self.positive.mean(positive, w)

    def variance(self, at: Values, w: PerRow) -> PerRow:
        presence, positive = self.split_values(at)
        between = (1 - presence["mu"]) * self.positive.mean(positive, w) ** 2
        return presence["mu"] * (self.positive.variance(positive, w) + between)

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        presence, positive = self.split_values(at)
        below = only_on(np.flatnonzero(y > 0), self.positive.cdf, y, positive, w)
        return (y >= 0) * (1 - presence["mu"] + presence["mu"] * below)

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        presence, positive = self.split_values(at)
        return (rng.random(np.shape(at["mu"])) < presence["mu"]) * self.positive.sample(rng, positive, w)


class _Joined(Delta):
    """A delta family whose chance of a positive is not itself a parameter."""

    factorises = False

    def split_values(self, at: Values) -> tuple[Values, ...]:
        eta = self.working(at)
        log_presence = log_complement(self.log_absence(eta))
        own = self.of_positives(eta, log_presence)
        positive = {name: each.link.mean(own[name]) for name, each in self.positive.parameters.items()}
        return {"mu": np.exp(log_presence)}, positive


class PoissonLink(_Joined):
    """A Poisson number of groups, each with a mean weight of mu (Thorson 2018). The offset is the numbers'."""

    log_concave = False

    @cached_property
    def predicted(self) -> tuple[Parameter, ...]:
        numbers = Parameter("numbers", "expected number of groups", label="numbers", takes_offset=True)
        return numbers, Parameter("mu", "mean weight of a group", label="weight")

    def label(self, links: Sequence[str]) -> str:
        return f"{self.name} (poisson)"

    def log_absence(self, eta: Etas) -> Smooth:
        return -exp(eta["numbers"])

    def of_positives(self, eta: Etas, log_presence: Smooth) -> Etas:
        return {**eta, "mu": eta["numbers"] + eta["mu"] - log_presence}

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        rough = super().start(y, mu, w)
        return rough | {"numbers": -np.log1p(-rough["presence"])}


class CountHurdle(_Joined):
    """y is positive when another count would be, as in statsmodels. That count's own shape is `zero_phi`."""

    def __init__(self, zero: Family, positive: Family) -> None:
        super().__init__(positive)
        self.zero = zero
        self.shapes = (*(replace(each, name=f"zero_{each.name}") for each in zero.shapes), *positive.shapes)

    @cached_property
    def predicted(self) -> tuple[Parameter, ...]:
        presence = Parameter("presence", "mean of the count that decides on a zero", label="presence")
        return presence, Parameter("mu", "mean before truncation", self.links, label="positive")

    def log_absence(self, eta: Etas) -> Smooth:
        own = {"mu": eta["presence"]} | {each.name: eta[f"zero_{each.name}"] for each in self.zero.shapes}
        return self.zero.kernel(np.zeros(np.shape(value_of(own["mu"]))), own, 1.0)

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return super().start(y, mu, w) | {f"zero_{each.name}": 1.0 for each in self.zero.shapes}
