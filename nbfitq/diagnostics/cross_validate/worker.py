"""One fold's work: refit every model without its rows, and score them. This is what a worker runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Array
from ...engine import one_thread
from ...errors import FitqError
from ...model import Model
from ...spec import Rows, Spec
from ..shared.comparing.predictive import log_densities
from ..shared.comparing.shares import at_shape_of, baseline_of, ranked_by_likelihood

# The first is a model's full fit, to start from. The second is its inputs, with a row for each entry of the folds.
Candidate = tuple[Model, Spec]


class RowScores(NamedTuple):
    """A model's results on each held-out row."""

    mean: Array
    loglik: Array | None
    deviance: Array
    null_deviance: Array


def packed(model: Model, spec: Spec) -> Candidate:
    """Only what a refit needs, so that the user's table and variables are not sent to the workers."""

    def bare(spec: Spec) -> Spec:
        return replace(spec, rows=Rows.all_of(pd.DataFrame(index=range(len(spec.rows)))), reader=None)

    return replace(model, spec=bare(model.spec)), bare(spec)


def run_fold(
    candidates: Mapping[str, Candidate], groups: Sequence[Sequence[str]], train: Array, test: Array
) -> dict[str, RowScores | str]:
    """Each model's scores, or why it has none. The models of a group share one shape and null for their deviances."""
    found: dict[str, RowScores | str] = {}
    with one_thread():
        for names in groups:
            fits = {name: _attempt(_held_out, *candidates[name], train, test) for name in names}
            judged = {name: fit for name, fit in fits.items() if isinstance(fit, Model)}
            found |= {name: fit for name, fit in fits.items() if isinstance(fit, str)}
            found |= _scores(judged) if judged else {}
    return found


def _held_out(model: Model, spec: Spec, train: Array, test: Array) -> Model:
    fitted = model.refit(spec.take(train), errors=False)
    if fitted.problems:
        raise FitqError(fitted.problems[0])
    return replace(fitted, lacks=model.lacks).scored(spec.take(test))


def _scores(judged: Mapping[str, Model]) -> dict[str, RowScores | str]:
    ranked = ranked_by_likelihood(judged)
    leader, baseline = judged[ranked[0]], judged[baseline_of(judged, ranked)]
    null = _attempt(lambda: baseline.baseline(leader.shape).distribution.deviance(baseline.observed.y))

    def score(model: Model) -> RowScores:
        loglik = None if model.why_not("likelihood") else log_densities(model)
        return RowScores(
            model.distribution.mean, loglik, at_shape_of(leader, model).distribution.deviance(model.observed.y), null
        )

    return {name: null if isinstance(null, str) else _attempt(score, model) for name, model in judged.items()}


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except (FitqError, np.linalg.LinAlgError) as error:
        return str(error)
