"""Integrating the random effects of a table's models in one way, so that no lead is an error of approximation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....display.formats import number
from ....engine import quadrature_obstacle
from ....errors import FitqError
from ....model import Model
from .caveats import joined
from .lineup import Lineup
from .refits import at_maximum, can_refit

_WAYS = {"quadrature": "adaptive quadrature", "laplace": "Laplace's approximation"}
_NEGLIGIBLE = 0.25  # in the log-likelihood, as when a fit chooses its way


def in_one_way(lineup: Lineup) -> Lineup:
    """By quadrature if any model is and all can be, and otherwise by Laplace's approximation."""
    models = {name: model for name, model in lineup.models.items() if _is_integrated(model)}
    if len({model.integration for model in models.values()}) < 2:
        return lineup
    unable = [
        name for name, model in models.items() if model.integration == "laplace" and not _allows_quadrature(model)
    ]
    way = "laplace" if unable else "quadrature"
    moved = {name: refit for name, model in models.items() if (refit := _integrated_by(way, model))}
    if not moved:
        return lineup
    why = f", since quadrature is not possible for {joined(unable)}" if unable else ""
    note = f"Refitted {joined(moved)} by {_WAYS[way]}, so that the likelihoods are integrated in one way{why}."
    return replace(lineup, models={**lineup.models, **moved}, notes=(*lineup.notes, note))


def laplace_doubts(aic: Mapping[str, float], models: Mapping[str, Model], order: Sequence[str]) -> Iterator[str]:
    """Say so if the error of Laplace's approximation could put another model first."""
    best, *others = order
    for name in others:
        lead, pair = aic[name] - aic[best], {best: models[best], name: models[name]}
        if lead > 2 * sum(each.edf - each.df for each in pair.values() if each.integration == "laplace"):
            continue  # each latent value that the data tell adds less than one to the error
        errors = {each: _laplace_error(model) for each, model in pair.items()}
        # The estimate is the first term of a series, so it is allowed to be half of the truth.
        if (shift := 2 * (errors[name] - errors[best])) > max(lead / 2, 2 * _NEGLIGIBLE):
            yield (
                f"Laplace's approximation may favour {best!r} over {name!r} by about {number(shift, 1)} in AIC, "
                f"against a lead of {number(lead, 1)}, so their order is in doubt. Check it with cross_validate."
            )


def _is_integrated(model: Model) -> bool:
    """Every row bears on a smooth, so Laplace's approximation is accurate where there is nothing else."""
    return bool(model.integration) and model.has_random and model.in_sample


def _allows_quadrature(model: Model) -> bool:
    return can_refit(model) and not quadrature_obstacle(model.spec)


def _integrated_by(way: str, model: Model) -> Model | None:
    """None if it already is, or cannot be."""
    if model.integration == way or not can_refit(model):
        return None
    refit = model.refit(replace(model.spec, integration=way))
    return refit if at_maximum(refit) or not at_maximum(model) else None


def _laplace_error(model: Model) -> float:
    """The log-likelihood less its approximation."""
    if model.integration != "laplace" or not _is_integrated(model) or not can_refit(model):
        return 0.0
    try:
        return model.estimated.posterior.laplace_error.loglik
    except FitqError:
        return 0.0
