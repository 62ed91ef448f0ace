"""One fold's work: refit every model without its rows, and score them. This is what a worker runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Values
from ...engine import one_thread
from ...errors import FitqError
from ...model import Model
from ...spec import Rows, Spec
from ..shared.comparing.refits import at_maximum, can_refit
from ..shared.comparing.scores import RowScores, or_reason, score_rows

# The first is a model's full fit, to start from. The second is its inputs, with a row for each entry of the folds.
Candidate = tuple[Model, Spec]


class FoldResult(NamedTuple):
    scores: dict[str, RowScores | str]  # a string says why the model failed
    separated: list[str]  # the models that the training rows separate
    dropped: list[tuple[str, str]]  # a model, and a latent term of it that the training rows cannot tell
    values: dict[str, Values]  # each model's parameters, where they vary by row


def packed(model: Model, spec: Spec) -> Candidate:
    """Only what a refit needs, so that the user's table and variables are not sent to the workers."""

    columns = model.learner.columns if model.learner else ()

    def bare(spec: Spec, columns: Sequence[str]) -> Spec:
        table = spec.rows.table
        kept = table.loc[:, [str(label) in columns for label in table.columns]].take(spec.rows.positions)
        rows = Rows.all_of(kept.reset_index(drop=True))
        return replace(spec, rows=rows, reader=None, inputs=tuple(columns))

    return replace(model, spec=bare(model.spec, ())), bare(spec, columns)


def can_fold(model: Model) -> bool:
    return can_refit(model) or model.learner is not None


def run_fold(
    candidates: Mapping[str, Candidate], groups: Sequence[Sequence[str]], train: Array, test: Array
) -> FoldResult:
    """`groups` are the sets of models whose deviances are on one scale."""
    result = FoldResult({}, [], [], {})
    with one_thread():
        for names in groups:
            fits = {name: or_reason(_held_out, *candidates[name], train, test) for name in names}
            judged = {name: fit for name, fit in fits.items() if isinstance(fit, Model)}
            result.scores.update({name: fit for name, fit in fits.items() if isinstance(fit, str)})
            result.scores.update(score_rows(judged) if judged else {})
            result.values.update({name: _by_row(fit) for name, fit in judged.items()})
            result.separated.extend(name for name, fit in judged.items() if not fit.converged)
            result.dropped.extend((name, term) for name in judged for term in _lost(candidates[name][0], judged[name]))
    return result


def _by_row(model: Model) -> Values:
    return {name: values for name, values in model.distribution.values.items() if np.ndim(values)}


def _lost(model: Model, refit: Model) -> set[str]:
    before, after = (Counter(term.name for term in each.latent_terms) for each in (model, refit))
    return set(before - after)


def _held_out(model: Model, spec: Spec, train: Array, test: Array) -> Model:
    if model.learner:
        return model.learner(spec.take(train), spec.take(test))
    fitted = model.refit(spec.take(train), errors=False)
    if not at_maximum(fitted):
        raise FitqError(" ".join(fitted.problems))
    return replace(fitted, lacks=model.lacks).scored(spec.take(test))
