"""The columns of a comparison that come from each model's own likelihood."""

from collections.abc import Iterator, Mapping

import numpy as np

from ....model import Model
from .cells import Cells
from .lineup import Lineup
from .predictive import held_out_loglik

UNCONVERGED = "The fit did not converge, so its likelihood is not a maximum."
_CRITERIA = ("aic", "bic", "caic")
_KINDS = {"counts": "counts", "continuous": "continuous amounts", "mixed": "amounts with exact zeros"}


def fill_likelihoods(cells: Cells, lineup: Lineup) -> None:
    for name, model in lineup.models.items():
        jacobian = model.observed.total(lineup.scales[name].jacobian(model, lineup.base))
        _fill_row(cells, name, model, jacobian)
    cells.notes += scale_notes(lineup)


def kind_of(model: Model) -> str:
    """Likelihoods compare only within one kind. A mass at zero makes no difference where there are no zeros."""
    measure = model.family.measure
    return _KINDS["continuous" if measure == "mixed" and model.observed.y.all() else measure]


def rivals(values: Mapping[str, float], models: Mapping[str, Model]) -> list[list[str]]:
    """The names that have a value, grouped by kind of likelihood."""
    kinds: dict[str, list[str]] = {}
    for name in values:
        kinds.setdefault(kind_of(models[name]), []).append(name)
    return list(kinds.values())


def fill_differences(cells: Cells, models: Mapping[str, Model], column: str, lower_wins: bool = True) -> None:
    """Each value less the best of its kind, as the column `delta_<column>`."""
    values, target = cells.column(column), f"delta_{column}"
    groups = rivals(values, models)
    for names in groups:
        best = (min if lower_wins else max)(values[name] for name in names)
        for name in names:
            if len(names) == 1 < len(groups):
                cells.leave(name, why_unranked(models, names[0], groups), target)
            else:
                cells.put(name, target, 0.0 if values[name] == best else values[name] - best)
    cells.blanks |= {(name, target): reason for (name, key), reason in cells.blanks.items() if key == column}


def scale_notes(lineup: Lineup) -> Iterator[str]:
    base = lineup.base.observed.name
    for name, scale in lineup.scales.items():
        if not scale.same and (model := lineup.models[name]).family.measure != "counts":
            yield (
                f"{name!r} models {model.observed.name}, so its likelihood was put on the scale of {base} by adding "
                "the log Jacobian. Its deviance stays on its own scale."
            )


def _fill_row(cells: Cells, name: str, model: Model, jacobian: float) -> None:
    if model.in_sample:
        cells.attempt(name, "df", lambda: model.df)
        cells.attempt(name, "edf", lambda: model.edf)
    else:
        reason = "Its predictions were not fitted to these rows, so there are no parameters to penalise."
        cells.leave(name, reason, "df", "edf", *_CRITERIA)
    if reason := _why_no_likelihood(model, jacobian):
        cells.leave(name, reason, "loglik", *_CRITERIA)
        return
    cells.put(name, "loglik", (model.loglik if model.in_sample else held_out_loglik(model)) + jacobian)
    for column in _CRITERIA if model.in_sample else ():
        cells.attempt(name, column, _criterion, model, column, jacobian)


def _criterion(model: Model, column: str, jacobian: float) -> float:
    return getattr(model, column) - 2 * jacobian


def _why_no_likelihood(model: Model, jacobian: float) -> str:
    if not np.isfinite(jacobian):
        return f"{model.observed.name} has no finite slope at some rows, so its likelihood has no value on one scale."
    return model.why_not("likelihood") or ("" if model.converged or not model.in_sample else UNCONVERGED)


def why_unranked(models: Mapping[str, Model], name: str, groups: list[list[str]]) -> str:
    others = " or ".join(kind_of(models[names[0]]) for names in groups if name not in names)
    return f"A likelihood for {kind_of(models[name])} cannot be ranked against one for {others}."
