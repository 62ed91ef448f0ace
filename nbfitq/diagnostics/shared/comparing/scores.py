"""What each model scores on each held-out row."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ....arrays import Array
from ....errors import FitqError
from ....model import Model
from .refits import null_at
from .shares import at_shape_of, baseline_of, ranked_by_likelihood

Value = TypeVar("Value")


class RowScores(NamedTuple):
    """One value a row, or the reason that there is none."""

    mean: Array
    loglik: Array | str
    deviance: Array | str
    null_deviance: Array | str


def score_rows(
    models: Mapping[str, Model], step: Callable[[str], object] = str, paired: bool = True
) -> dict[str, RowScores]:
    """For models whose deviances are on one scale. They share one shape and one intercept-only model for those."""
    ranked = ranked_by_likelihood(models)
    leader, baseline = models[ranked[0]], models[baseline_of(models, ranked)]
    null = or_reason(lambda: null_at(leader, baseline).deviances())

    def score(name: str, model: Model) -> RowScores:
        step(name)
        reason = model.why_not("likelihood")
        loglik: Array | str = reason if reason else or_reason(Model.log_predictive, model)
        deviance = or_reason(lambda: at_shape_of(leader, model).deviances())
        return RowScores(model.distribution.mean, loglik, deviance, null if paired else _spread(null, baseline, model))

    return {name: score(name, model) for name, model in models.items()}


def or_reason(work: Callable[..., Value], *arguments: Any) -> Value | str:
    try:
        return work(*arguments)
    except (FitqError, np.linalg.LinAlgError) as error:
        return str(error)


def _spread(null: Array | str, baseline: Model, model: Model) -> Array | str:
    """The same total, over the rows of a model that groups the observations otherwise."""
    if isinstance(null, str):
        return null
    return np.full(len(model.rows), baseline.observed.total(null) / model.observed.total(1.0))
