"""Likelihoods that lose by their shape and not by their predictions.

A Tweedie power that was fixed, or a spread read off a forest's training errors, can cost more likelihood than all the
predictors gain. A flat prediction with a freer shape would then win.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....model import Model
from .caveats import joined
from .refits import is_intercept_only


def unknown_shapes(models: Mapping[str, Model], names: Sequence[str]) -> list[str]:
    """The models that give only means, unless all have one family in which the mean is the whole distribution."""
    families = {models[name].family for name in names}
    if len(families) == 1 and not families.pop().shapes:
        return []
    return [name for name in names if not models[name].has_coefficients]


def fixed_shapes(models: Mapping[str, Model], order: Sequence[str]) -> list[str]:
    """The models with a held shape whose terms were never tried on the footing of the first, which is the likeliest.

    Where they were, the shape is what is being compared.
    """
    leader = models[order[0]]
    tried = {_terms(models[name]) for name in order if _footing(models[name]) == _footing(leader)}
    held = [name for name in order if models[name].spec.hold not in ({}, leader.spec.hold)]
    return [name for name in held if _terms(models[name]) not in tried and not is_intercept_only(models[name])]


def freed(model: Model) -> Model:
    """The model with all of its shape estimated."""
    return model.refit(replace(model.spec, hold={}), errors=False) if model.spec.hold else model


def flat_leader_notes(models: Mapping[str, Model], order: Sequence[str]) -> list[str]:
    """Say so if an intercept-only model leads, and no model with terms has its family."""
    leader = models[order[0]]
    with_terms = [name for name in order if not is_intercept_only(models[name])]
    if order[0] in with_terms or not with_terms or any(models[name].family == leader.family for name in with_terms):
        return []
    return [
        f"{order[0]!r} has no predictors, so it may lead by its distribution alone. To judge the terms of "
        f"{joined(with_terms)}, fit them as {leader.family.name} too."
    ]


def _terms(model: Model) -> frozenset[str]:
    return frozenset(name for predictor in model.spec.predictors for name in predictor.term_names)


def _footing(model: Model) -> tuple[object, ...]:
    return model.family, dict(model.spec.hold)
