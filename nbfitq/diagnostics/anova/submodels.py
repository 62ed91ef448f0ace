"""The smaller models that an analysis of deviance sets against one another, each fitted once."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Values
from ...errors import FitqError
from ...latent import Layout
from ...model import Model
from ...model.deviance import deviance_by_part
from ...spec import INTERCEPT, Spec
from ..shared.comparing.refits import at_maximum, at_shape, cheapest_hold, deviance_shape, mean_predictors
from .intercept import with_intercepts


class Step(NamedTuple):
    """One row of the table: what a larger model has that a smaller has not."""

    term: str
    larger: Hashable
    smaller: Hashable
    inside: bool = False  # an interaction that contains the term was left out of both
    of_shape: bool = False  # a term of phi, say, which leaves the means' terms as they are


class PartTerm(NamedTuple):
    part: str  # "zi" or "phi", or nothing for the formulas of the response
    name: str

    def __str__(self) -> str:
        return f"{self.part}: {self.name}" if self.part else self.name


class FitSummary(NamedTuple):
    deviances: Array  # of each part
    loglik: float
    size: float  # all the estimated parameters
    mean_size: float  # those that are not of a shape
    variances: int  # of random effects and fields
    correlated: int  # the random terms with a range or a correlation in time
    inflation: float  # the parameters of the extra zeros

    @property
    def deviance(self) -> float:
        return float(self.deviances.sum())


@dataclass
class Submodels:
    """`make` gives the model of a key, with some shape held. Only summaries are kept, so memory does not grow."""

    model: Model  # the largest
    make: Callable[[Hashable, Values], Model]
    spec: Callable[[Any], Spec]
    _known: dict[tuple[Hashable, bool], FitSummary] = field(default_factory=dict)

    @property
    def whole(self) -> FitSummary:
        return _summarised(self.model)

    def specs(self, step: Step) -> tuple[Spec, Spec]:
        return self.spec(step.larger), self.spec(step.smaller)

    def held(self, key: Hashable) -> FitSummary:
        """At the largest model's shape."""
        return self._summary(key, deviance_shape(self.model))

    def free(self, key: Hashable) -> FitSummary:
        return self._summary(key, {})

    def _summary(self, key: Hashable, shape: Values) -> FitSummary:
        if (key, bool(shape)) not in self._known:
            self._known[key, bool(shape)] = _summarised(self.make(key, shape))
        return self._known[key, bool(shape)]


def by_terms(model: Model, sequential: bool) -> tuple[list[Step], Submodels]:
    """Here a key is a set of the model's terms. The terms of zi and phi are apart from the mean's, and follow them."""
    fitted = (model.training or model).spec
    factors = dict(_terms(fitted))
    everything, shapes = frozenset(factors), {each.name for each in model.family.shapes}
    left_out = _added_later(factors) if sequential else _containing(factors)
    steps = [
        Step(str(term), everything - out, everything - out - {term}, bool(out) and not sequential, term.part in shapes)
        for term, out in left_out.items()
    ]
    spec = partial(_keeping, with_intercepts(fitted, fitted))
    held_out = with_intercepts(model.spec, fitted) if model.training else None
    return steps, Submodels(model, partial(_with_terms, model, spec, held_out, everything), spec)


def by_models(models: Mapping[str, Model]) -> tuple[list[Step], Submodels]:
    """For models from the smallest to the largest. Here a key is a model's name."""
    names = list(models)
    steps = [Step(f"{a} → {b}", b, a, of_shape=_differ_in_shape_only(models[a], models[b])) for a, b in pairwise(names)]

    def make(name: Hashable, shape: Values) -> Model:
        return at_shape(models[str(name)], shape, errors=False)

    return steps, Submodels(models[names[-1]], make, lambda name: models[name].spec)


def _differ_in_shape_only(smaller: Model, larger: Model) -> bool:
    return _mean_size(smaller) == _mean_size(larger) and smaller.estimated.df < larger.estimated.df


def _terms(spec: Spec) -> Iterator[tuple[PartTerm, frozenset[str] | None]]:
    """Each term but the intercepts, with its factors, or None if it is random."""
    for each in spec.predictors:
        part = spec.label_of(each)
        yield from ((PartTerm(part, term.name), term.factors) for term in each.design.terms if term.name != INTERCEPT)
        for term in each.latent:  # a smooth takes the place of its straight part
            yield PartTerm(part, term.name), None if term.is_random else frozenset([term.name])


def _added_later(factors: Mapping[PartTerm, frozenset[str] | None]) -> dict[PartTerm, set[PartTerm]]:
    """In each part random terms come first, or a fixed term would be tested as though the rows were independent."""
    order = _by_part(sorted(factors, key=lambda term: len(factors[term] or ())))
    return {term: set(order[place + 1 :]) for place, term in enumerate(order)}


def _containing(factors: Mapping[PartTerm, frozenset[str] | None]) -> dict[PartTerm, set[PartTerm]]:
    def contains(outer: PartTerm, inner: PartTerm) -> bool:
        own = factors[inner]
        return outer.part == inner.part and bool(own and own < (factors[outer] or frozenset()))

    order = _by_part(sorted(factors, key=lambda term: factors[term] is None))
    return {term: {other for other in factors if contains(other, term)} for term in order}


def _by_part(terms: list[PartTerm]) -> list[PartTerm]:
    return sorted(terms, key=lambda term: ("", "zi", "phi").index(term.part))


def _with_terms(
    model: Model,
    spec_of: Callable[[Any], Spec],
    held_out: Spec | None,
    everything: frozenset[PartTerm],
    terms: Any,
    shape: Values,
) -> Model:
    if terms == everything:
        return model
    origin, spec = model.training or model, spec_of(terms)
    fitted = origin.refit(spec.holding(shape and cheapest_hold(model, spec, shape)), errors=False)
    return fitted.scored(_keeping(held_out, terms)) if held_out else fitted


def _keeping(spec: Spec, terms: frozenset[PartTerm]) -> Spec:
    kept = {
        each.parameter: {term.name for term in terms if term.part == spec.label_of(each)}
        | {INTERCEPT} & set(each.term_names)
        for each in spec.predictors
    }
    return spec.keeping((), **kept)


def _summarised(model: Model) -> FitSummary:
    if not at_maximum(model):
        raise FitqError(f"The fit of {model.formula} did not converge.")
    estimate, observed, latent = model.estimated, model.observed, model.latent_terms
    return FitSummary(
        np.array([observed.total(each) for each in deviance_by_part(model.distribution, observed.y)]),
        estimate.loglik,
        estimate.df,
        _mean_size(model),
        variances=sum(term.width for term in latent if term.is_random),
        correlated=sum(bool(term.structure.correlations) for term in latent if term.is_random),
        inflation=sum(_size(model, each.name) for each in model.family.predicted if each.may_vanish),
    )


def _mean_size(model: Model) -> float:
    return sum(_size(model, each.parameter) for each in mean_predictors(model))


def _size(model: Model, parameter: str) -> float:
    coefficients = int(np.count_nonzero(~np.isnan(model.estimated.coefficients[parameter])))
    return coefficients + Layout({0: model.spec.predictor(parameter).latent}).size
