"""The changes to a model that make a comparison fair: other rows, one shape, ML for REML."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....errors import FitqError
from ....model import Ability, Model
from ....spec import Observations, Spec


def deviance_shape(model: Model) -> dict[str, float]:
    """The parameters that two deviances must share to be comparable."""
    return {name: value for name, value in model.shape.items() if name in model.family.deviance_depends_on}


def cheapest_hold(model: Model, other: Spec) -> dict[str, float]:
    """Without latent terms the means do not depend on the rest of the shape, so holding that too only saves work."""
    return deviance_shape(model) if other.has_latent else model.shape


def shape_text(shape: Mapping[str, float]) -> str:
    return "shape " + " and ".join(f"{name} = {value:.4g}" for name, value in shape.items())


def can_refit(model: Model) -> bool:
    return bool(model.spec.predictors) and not model.why_not("refit")


def at_maximum(model: Model) -> bool:
    """Under separation some coefficients have no limit, but the likelihood, the deviance and the means do."""
    return not model.estimate or model.estimate.at_maximum


def is_intercept_only(model: Model) -> bool:
    return bool(model.spec.predictors) and all(each.term_names == ["Intercept"] for each in model.spec.predictors)


def has_offset(model: Model) -> bool:
    return any(np.any(each.offset) for each in model.spec.predictors)


def by_ml(model: Model) -> Model:
    """Restricted likelihoods of different fixed effects are of different data, so they are never compared."""
    if not model.spec.reml or not model.in_sample:
        return model
    if can_refit(model):
        return model.refit(replace(model.spec, reml=False))
    return _lacking(model, "It was fitted by REML and cannot be refitted by ML, so its likelihood does not compare.")


def on_rows(model: Model, rows: Array) -> Model:
    """The model on some of its rows, in that order. Where rows are lost it is refitted, if it can be."""
    if len(rows) == len(model.rows):
        return model if np.all(rows[1:] > rows[:-1]) else _taken(model, rows)
    if not model.in_sample:
        return _taken(model, rows)
    if can_refit(model):
        return model.refit(replace(model.spec.take(rows), reml=False))
    return _lacking(_taken(model, rows), "It was fitted to more rows than these, and cannot be refitted.")


def unrolled(model: Model) -> Model:
    """A model of successes out of trials, as the same model of 0/1 rows with frequency weights."""
    if model.family.name != "binomial" or np.all(model.observed.weights == 1):
        return model
    old = model.observed
    successes = np.rint(old.y * old.weights)
    repeats = (np.column_stack([successes, old.weights - successes]).T * old.counts).T.ravel()
    kept = np.flatnonzero(repeats)
    new = _taken(model, kept // 2)
    orderings = old.total(model.family.constant(old.y, {}, old.weights))
    observed = Observations(1.0 - kept % 2, old.name, counts=repeats[kept], event=old.event)
    return replace(
        new,
        spec=replace(new.spec, observed=observed),
        estimate=new.estimate and replace(new.estimate, loglik=new.estimate.loglik - orderings),
        distribution=replace(new.distribution, weights=1.0),
    )


def at_shape(model: Model, shape: Mapping[str, float], errors: bool = True) -> Model:
    """The model with those parameters held: refitted if it can be, and otherwise with its means as they are."""
    if all(model.shape.get(name) == value for name, value in shape.items()):
        return model
    origin = model.training or model
    if not can_refit(origin):
        return replace(model, distribution=model.distribution.at(**shape))
    refit = origin.refit(origin.spec.holding(shape), errors=errors)
    return refit.scored(model.spec) if model.training else refit


def explained(deviance: float, baseline: float) -> float:
    if not 0 < baseline < np.inf:
        raise FitqError(f"The reduced model's deviance is {baseline:g}, so there is no share of it to explain.")
    return 1 - deviance / baseline


def _taken(model: Model, rows: Array) -> Model:
    estimate = model.estimate and model.estimate.take(rows)
    return replace(model, spec=model.spec.take(rows), estimate=estimate, distribution=model.distribution.take(rows))


def _lacking(model: Model, reason: str) -> Model:
    lacks: dict[Ability, str] = {"likelihood": reason, "df": reason}
    return replace(model, lacks={**lacks, **model.lacks})
