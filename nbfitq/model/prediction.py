"""A model on any rows, with what is not known of it there. Intervals, effects, totals and simulations all ask this."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, Values
from ..engine import Posterior, Unseen, expected, moved, unseen_effects
from ..errors import FitqError
from ..formula.syntax import split
from ..frames import as_frame
from ..latent import Groups, LatentTerm
from ..latent.design import Indexed
from ..spec import Matrix, Spec
from .fitted import Fitted
from .quantity import Quantity, reach_of
from .variables import variable


@dataclass(frozen=True, eq=False)
class Prediction:
    model: Fitted  # scored on the rows
    random: bool = True

    @classmethod
    def at(
        cls, model: Fitted, new_data: Any = None, random: bool = True, without: Collection[str] = ()
    ) -> "Prediction":
        """On the model's own rows, or on new ones. The random effects that are named in `without` are zero."""
        if not isinstance(random, bool | np.bool_):
            raise FitqError(f"random must be True or False, not {random!r}.")
        if new_data is None:
            return cls(model if random else model.scored(model.spec, random), random)
        table = as_rows(new_data)
        unused = [term for term in model.latent_terms if term.is_random and (not random or term.name in without)]
        spec = model.spec.at(table.assign(**_any_group(model, unused)), observed=False)
        return cls(model.scored(_with_zero(spec, without), random), random)

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def has_errors(self) -> bool:
        return self.model.estimate is not None and self.model.estimate.posterior.is_known

    @property
    def posterior(self) -> Posterior:
        if not self.has_errors:
            raise FitqError(
                f"This {self.model.source} model has no standard errors, so it has no intervals. For those, fit it "
                "with nbfitq.fit, or without a penalty."
            )
        return self.model.estimated.posterior

    @cached_property
    def etas(self) -> dict[str, PerRow]:
        """Every parameter on the scale of its link."""
        known = self.model.estimate.etas if self.model.estimate else {}
        values, parameters = self.model.distribution.values, self.spec.family.parameters
        return {name: known[name] if name in known else each.working(values[name]) for name, each in parameters.items()}

    @property
    def df(self) -> float:
        """Of the t distribution that its intervals use: that of the least certain coefficient."""
        return float(self.model.estimate.coefficient_df.min(initial=np.inf)) if self.model.estimate else np.inf

    def values(self, quantity: Quantity) -> Array:
        return quantity(self.etas) if self.model.estimate else self.model.distribution.mean

    def without(self, columns: Collection[str]) -> dict[str, PerRow]:
        """`etas`, less what the terms that are made from any of those columns add."""
        etas, estimate = dict(self.etas), self.model.estimated
        latent = [(each.parameter, term) for each in self.spec.predictors for term in each.latent]
        for (name, term), effects in zip(latent, estimate.effects, strict=True):
            if set(term.variables) & set(columns) and (self.random or not term.is_random):
                etas[name] = etas[name] - term.design.times(effects)
        for each in self.spec.predictors:
            terms = (term for term in each.design.terms if set(term.variables or [term.name]) & set(columns))
            own = [number for term in terms for number in term.columns]
            coefficients = np.nan_to_num(estimate.coefficients[each.parameter][own])
            etas[each.parameter] = etas[each.parameter] - _times(each.design.matrix.select(own), coefficients)
        return etas

    def shifted(self, shifts: Values) -> "Prediction":
        """With those added to the linear predictors, as an offset would be."""
        if not shifts:
            return self
        estimate = self.model.estimated
        return replace(self, model=self.model.with_estimate(replace(estimate, etas=moved(estimate.etas, shifts, 1.0))))

    def confidence(self, quantity: Quantity, level: float) -> dict[str, Array]:
        reach, estimate, gradient = reach_of(level, self.df), self.values(quantity), quantity.gradient(self.etas)
        if name := quantity.parameter:
            sd = np.sqrt(self.posterior.variance(self.spec.predictors, {name: 1.0}, self.random))
            se, (lower, upper) = sd * np.abs(gradient[name]), quantity.around(self.etas[name], sd, reach)
        else:
            se = np.sqrt(self.posterior.variance(self.spec.predictors, gradient, self.random))
            lower, upper = quantity.interval(estimate, se, reach)
        return {"estimate": estimate, "se": se, "lower": lower, "upper": upper}

    def expected(self, quantity: Quantity) -> Array:
        """Its mean over what is not known of the latent values, which is more than its value at their mode."""
        if not self.model.has_latent:
            return self.values(quantity)
        return expected(self.model.estimated.posterior, self.spec.predictors, self.etas, quantity)

    def gradient_of_sums(self, quantity: Quantity, weights: PerRow, codes: Array, size: int) -> Array:
        """Of the quantity's weighted sums by code, for `posterior.covariance_of_sums`."""
        gradient = {name: slope * weights for name, slope in quantity.gradient(self.etas).items()}
        return self.posterior.gradient_of_sums(self.spec.predictors, gradient, codes, size, self.random)

    def unseen_covariance(self, quantity: Quantity, weights: PerRow, codes: Array, size: int) -> Array:
        """What groups and times that were not fitted add to the covariance of those sums."""
        result = np.zeros((size, size))
        for each in self.unseen():
            slopes = quantity.gradient(self.etas).get(each.parameter, 0.0) * weights
            result += each.covariance_of_sums(np.broadcast_to(slopes, len(codes)), codes, size)
        return result

    def unseen(self) -> Iterator[Unseen]:
        if self.random and self.model.has_latent:
            yield from unseen_effects(self.model.estimated.posterior, self.spec.predictors, self._labels)

    def _labels(self, term: LatentTerm) -> Array:
        names = split(term.grouping.replace(":", ";"), ";") if isinstance(term, Groups) else term.variables[2:3]
        columns = [pd.factorize(variable(self.spec, name))[0] for name in names]
        return np.unique(columns, axis=1, return_inverse=True)[1].ravel()


def as_rows(data: Any) -> pd.DataFrame:
    """A table, or one row as a dict or a Series, or a list of such dicts."""
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], index=[0 if data.name is None else data.name])
    if isinstance(data, Mapping) and data and all(map(pd.api.types.is_scalar, data.values())):
        return pd.DataFrame([dict(data)])
    if isinstance(data, list) and data and all(isinstance(each, Mapping) for each in data):
        return pd.DataFrame(data)
    return as_frame(data)


def _times(matrix: Matrix, coefficients: Array) -> PerRow:
    """A product would pass over every stored column, which for a few is far slower than adding them."""
    if len(coefficients) > 4:
        return matrix @ coefficients
    return sum(matrix.column(number) * each for number, each in enumerate(coefficients))


def _any_group(model: Fitted, terms: Collection[LatentTerm]) -> dict[str, Any]:
    """A valid value for each column that only those terms use."""
    rows = (model.training or model).rows
    others = [name for term in model.latent_terms if term not in terms for name in term.variables]
    offsets = " ".join(each for each in split(model.formula.replace("+", ";"), ";") if "offset(" in each)
    needed = {*model.variables, *others, *re.findall(r"[\w.]+", offsets)}
    unused = {name for term in terms for name in term.variables if name in rows.table.columns} - needed
    return {name: rows.table[name].iloc[rows.positions[0]] for name in unused}


def _with_zero(spec: Spec, names: Collection[str]) -> Spec:
    def zero(term: LatentTerm) -> LatentTerm:
        if not isinstance(term, Groups) or term.name not in names:
            return term
        return replace(term, design=Indexed(term.design.index, 0 * term.design.values), novel=0.0)

    predictors = (replace(each, latent=tuple(map(zero, each.latent))) for each in spec.predictors)
    return replace(spec, predictors=tuple(predictors))
