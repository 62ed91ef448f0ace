"""The smaller models that an analysis of deviance sets against one another, each fitted once."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from ...errors import FitqError
from ...latent import Field
from ...model import Model
from ...spec import INTERCEPT, Spec
from ..shared.comparing.refits import at_maximum, at_shape, cheapest_hold, deviance_shape
from .intercept import with_intercepts


class Step(NamedTuple):
    """One row of the table: what a larger model has that a smaller has not."""

    term: str
    larger: Hashable
    smaller: Hashable
    inside: bool = False  # an interaction that contains the term was left out of both


class FitSummary(NamedTuple):
    deviance: float
    loglik: float
    size: float  # the parameters other than the shape
    variances: int  # of random effects and fields
    fields: int


@dataclass
class Submodels:
    """`make` gives the model of a key, with some shape held. Only summaries are kept, so memory does not grow."""

    model: Model  # the largest
    make: Callable[[Hashable, Mapping[str, float]], Model]
    _known: dict[tuple[Hashable, bool], FitSummary] = field(default_factory=dict)

    def held(self, key: Hashable) -> FitSummary:
        """At the largest model's shape."""
        return self._summary(key, deviance_shape(self.model))

    def free(self, key: Hashable) -> FitSummary:
        return self._summary(key, {})

    def _summary(self, key: Hashable, shape: Mapping[str, float]) -> FitSummary:
        if (key, bool(shape)) not in self._known:
            self._known[key, bool(shape)] = _summarised(self.make(key, shape))
        return self._known[key, bool(shape)]


def by_terms(model: Model, sequential: bool) -> tuple[list[Step], Submodels]:
    """Here a key is a set of the model's terms."""
    factors = {term.name: term.factors for each in model.spec.predictors for term in each.design.terms}
    latent = list(dict.fromkeys(term.name for each in model.spec.predictors for term in each.latent))
    fixed, everything = [name for name in factors if name != INTERCEPT], frozenset([*factors, *latent])
    if sequential:
        # Latent terms come first, or a fixed term would be tested as though the rows were independent.
        order = [*latent, *sorted(fixed, key=lambda name: len(factors[name]))]
        larger = {name: everything - set(order[place + 1 :]) for place, name in enumerate(order)}
    else:
        outer = {name: {other for other in fixed if factors[name] and factors[name] < factors[other]} for name in fixed}
        larger = {name: everything - outer.get(name, set()) for name in [*fixed, *latent]}
    steps = [
        Step(name, terms, terms - {name}, not sequential and terms != everything) for name, terms in larger.items()
    ]
    fitted = (model.training or model).spec
    specs = with_intercepts(fitted, fitted), with_intercepts(model.spec, fitted) if model.training else None
    return steps, Submodels(model, partial(_with_terms, model, *specs, everything))


def by_models(models: Mapping[str, Model]) -> tuple[list[Step], Submodels]:
    """For models from the smallest to the largest. Here a key is a model's name."""
    names = list(models)
    steps = [Step(f"{smaller} → {larger}", larger, smaller) for smaller, larger in pairwise(names)]
    return steps, Submodels(models[names[-1]], lambda name, shape: at_shape(models[str(name)], shape, errors=False))


def size_of(model: Model) -> float:
    return model.rank + model.estimated.posterior.layout.size


def _with_terms(
    model: Model, own: Spec, held_out: Spec | None, everything: frozenset[str], names: Any, shape: Mapping[str, float]
) -> Model:
    if names == everything:
        return model
    origin, spec = model.training or model, _keeping(own, names)
    fitted = origin.refit(spec.holding(shape and cheapest_hold(origin, spec)), errors=False)
    return fitted.scored(_keeping(held_out, names)) if held_out else fitted


def _keeping(spec: Spec, names: frozenset[str]) -> Spec:
    return spec.keeping(names | {INTERCEPT} if any(INTERCEPT in each.term_names for each in spec.predictors) else names)


def _summarised(model: Model) -> FitSummary:
    if not at_maximum(model):
        raise FitqError(f"The fit of {model.formula} did not converge.")
    latent = [term for each in model.spec.predictors for term in each.latent]
    variances, fields = sum(term.width for term in latent), sum(isinstance(term, Field) for term in latent)
    return FitSummary(model.deviance, model.estimated.loglik, size_of(model), variances, fields)
