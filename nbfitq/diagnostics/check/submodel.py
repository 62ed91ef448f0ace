"""One regression of a model, with the per-row quantities that its checks share. A delta model has two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Array, PerRow
from ...families import Distribution, Family, Link, Parameter, Part, get_link
from ...families.links import relink
from ...model import Model
from ...spec import Matrix, Observations, Predictor
from ..shared.family_traits import has_trials
from ..shared.grouping import Partition, by_value, headcounts
from ..shared.residuals import Coordinates, Residuals
from ..shared.variable import Variable
from .moments import Moments
from .scores import row_sd, standardise

FINE = 64  # groups along a number
_EDGE = 1e-12  # a prediction of exactly 0 or 1 is moved this far inside


@dataclass(frozen=True, eq=False)
class Submodel:
    model: Model
    part: Part
    rows: Array | slice  # among the model's
    residuals: Residuals
    coordinates: Coordinates | None
    columns: Sequence[str]  # that the user asked about

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def observed(self) -> Observations:
        return self.residuals.observed

    @property
    def distribution(self) -> Distribution:
        return self.residuals.distribution

    @property
    def family(self) -> Family:
        return self.distribution.family

    @property
    def binary(self) -> bool:
        return has_trials(self.family) and bool(np.all(self.observed.weights == 1))

    @property
    def plain_counts(self) -> bool:
        """Whether the responses are counts without trials or exposure, for which any family of counts would do."""
        counts = self.regular and self.family.measure == "counts" and not has_trials(self.family)
        return counts and not np.ndim(self.observed.weights)

    @cached_property
    def size(self) -> float:
        """The number of rows, each counted as often as it stands for."""
        return self.observed.total(1.0)

    @cached_property
    def regular(self) -> bool:
        """Whether a predictor of its own gives the mean. Other families are judged by their distribution alone."""
        return self.family.mu_is_mean and (self.model.family.factorises or self.family is self.model.family)

    @property
    def predictor(self) -> Predictor | None:
        return self.model.spec.predictor(self.part.mu) if self.model.estimate and self.regular else None

    @property
    def link(self) -> Link:
        return self.predictor.link if self.predictor else get_link(self.family.links[0])

    @cached_property
    def eta(self) -> Array:
        return (
            self.model.estimated.etas[self.part.mu][self.rows]
            if self.predictor
            else self.link.predictor(self.distribution.mean)
        )

    @property
    def variables(self) -> list[str]:
        return self.predictor.design.variables if self.predictor else self.model.variables

    def variable(self, name: str) -> Variable:
        terms = self.predictor.design.terms if self.predictor else ()
        return Variable.of(self.model.variable(name).iloc[self.rows], name, terms)

    @cached_property
    def heads(self) -> PerRow:
        return headcounts(self.observed, self.family)

    @property
    def free(self) -> list[Parameter]:
        """The shape parameters that were estimated, and came to rest away from their limits."""
        parameters, held = self.family.shapes_for(self.observed.y, self.observed.weights), self.model.spec.hold
        return [each for each in parameters if each.name not in held and self._interior(each)]

    @property
    def scaled(self) -> bool:
        """Whether the overall spread was estimated."""
        return any(each.name == "phi" for each in self.free)

    def _interior(self, parameter: Parameter) -> bool:
        value = self.distribution.shape[parameter.name]
        return np.ndim(value) > 0 or not any(
            parameter.has_reached(limit, value) for limit in (parameter.lower, parameter.upper)
        )

    @cached_property
    def slope(self) -> PerRow:
        """Of the mean in the linear predictor."""
        return self.link.slopes(self.eta)[0]

    @cached_property
    def standardised(self) -> Array:
        return standardise(self.distribution, self.observed.y)

    @cached_property
    def precision(self) -> Array:
        """The expected information about the linear predictor in one of each row's observations."""
        return np.broadcast_to(self.slope**2 / row_sd(self.distribution) ** 2, self.eta.shape)

    @cached_property
    def information(self) -> Array:
        return self.observed.counts * self.precision

    @cached_property
    def score(self) -> Array:
        return self.observed.counts * self.standardised * self.slope / row_sd(self.distribution)

    @cached_property
    def coefficient_score(self) -> Array:
        """Zero at a maximum of the likelihood, but not on new rows or for a draw of the latent values."""
        return self.matrix.cross(self.score)

    def kernel(self, eta: Array) -> float:
        """The log-likelihood at another linear predictor, but for a constant."""
        family, own = self.family, self.family.parameters["mu"]
        if not self.regular:  # mu moves in proportion to the mean
            mu = self.distribution.values["mu"] * self.link.mean(eta) / self.distribution.mean
            return self.observed.total(self.distribution.at(mu=mu).log_density(self.observed.y))
        etas = {each.name: each.working(self.distribution.values[each.name]) for each in family.shapes}
        etas["mu"] = relink(eta, self.link, own.link)
        return self.observed.total(family.kernel(self.observed.y, etas, self.observed.weights))

    @cached_property
    def kernel_at_fit(self) -> float:
        return self.kernel(self.eta)

    @cached_property
    def by_mean(self) -> Partition:
        """The rows in fine groups of rising mean."""
        return by_value(self.distribution.mean, FINE, self.observed.counts)

    @cached_property
    def totals(self) -> Array:
        """Per row: its count, headcount and importance, the observed total, and its mean and variance."""
        counts, importance, each = self.observed.counts, self.observed.importance, self.distribution
        columns = counts, self.heads, importance, importance * self.observed.y, importance * each.mean
        return np.column_stack(np.broadcast_arrays(*columns, importance * self.observed.weights * each.variance))

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.residuals, self.by_mean, self.free, self.scaled, self._shrinkage())

    def _shrinkage(self) -> PerRow:
        """Fitting the mean shrinks each row's variance by its leverage; on new rows the estimates' errors swell it."""
        if not self.model.in_sample:
            return -(1 + bool(self.free)) * self.rank * (self.estimation_error - 1) / self.size
        leverage = self.matrix.quadratic(self.inverse) * self.information
        return self.by_mean.sum(leverage) / self.by_mean.sum(self.observed.counts)

    @cached_property
    def pearson(self) -> float:
        return self.observed.total(self.standardised**2)

    @cached_property
    def matrix(self) -> Matrix:
        """The directions in which the mean was fitted. Where they are unknown: its level and its strength."""
        if self.predictor is None:
            return Matrix.of(np.column_stack([np.ones(len(self.eta)), self.eta - self.eta.mean()]))
        matrix = self.predictor.design.basis.matrix.take(self.rows)
        return replace(matrix, dense=np.ascontiguousarray(matrix.dense))

    @cached_property
    def gram(self) -> Array:
        return self.matrix.gram(self.information)

    @cached_property
    def inverse(self) -> Array:
        """Of the coefficients' information, which is singular where a level has none of this part's rows."""
        diagonal = self.gram.diagonal()
        return np.linalg.inv(self.gram + np.diag(1e-10 * diagonal + (diagonal < 1e-200)))

    @cached_property
    def rank(self) -> int:
        return round(float(np.sum(self.inverse * self.gram)))

    @property
    def df_resid(self) -> float:
        return self.size - self.rank * self.model.in_sample

    @property
    def estimation_error(self) -> float:
        """The factor by which estimates from other rows widen a total over these, in a direction that was fitted."""
        training = self.model.training
        return 1 + self.model.nobs / training.nobs if training and training.in_sample else 1.0


def submodels(
    model: Model, seed: int, coordinates: Coordinates | None, columns: Sequence[str] = ()
) -> Iterator[Submodel]:
    """Each part that has rows."""
    counts = _effective(model.observed.counts)
    for part, distribution, y, rows in model.distribution.parts(model.observed.y):
        observed = replace(model.observed, y=y, counts=counts).take(rows)
        if len(observed.y):
            residuals = Residuals(observed, _inside(distribution.take(rows)), seed)
            yield Submodel(model, part, rows, residuals, coordinates and coordinates.take(rows), columns)


def _inside(distribution: Distribution) -> Distribution:
    family, mean = distribution.family, distribution.values["mu"]
    if family.measure == "continuous":
        return distribution
    limits = (_EDGE, 1 - _EDGE) if has_trials(family) else (_EDGE * (mean.mean() or 1), np.inf)
    return distribution.at(mu=np.clip(mean, *limits))


def _effective(counts: PerRow) -> PerRow:
    """Weights that are not whole cannot be numbers of rows, so they are scaled to Kish's effective sample size."""
    return counts * np.sum(counts) / np.sum(counts * counts) if np.any(counts % 1) else counts
