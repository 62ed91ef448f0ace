"""statsmodels' GLMGam."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError
from ...model import Model
from ...spec import Term
from ..shared.adoption import Caveats, with_estimate
from ..shared.columns import column_of
from ..shared.encoders import Described, Portable, explaining, numeric
from .glm import read_family
from .inputs import Inputs, column_names

_SMOOTHED = Caveats.of("The smooth terms are penalised", "For a curve that can be tested, use bs(x, df=5).", "refit")


class _Smoothed(Portable):
    """The linear terms, and then the smoother's basis."""

    def __init__(self, linear: Described, smoother: Any, smoothed: Sequence[str]) -> None:
        self.linear, self.smoother, self.smoothed = linear, smoother, smoothed

    def describe(self, names: Sequence[str], dense: Array, table: pd.DataFrame | None) -> tuple[Term, ...]:
        width = len(names) - self.smoother.dim_basis
        terms = list(self.linear.describe(names[:width], dense[:, :width], table))
        for name, mask in zip(self.smoothed, self.smoother.mask, strict=True):
            columns, label = tuple((width + np.flatnonzero(mask)).tolist()), f"s({name})"
            variables = (name,) if table is None or name in table.columns else tuple(names[k] for k in columns)
            terms.append(Term(label, columns, frozenset([label]), variables))
        return tuple(terms)

    def __call__(self, table: pd.DataFrame) -> Array:
        values = np.column_stack([numeric(column_of(table, name), name) for name in self.smoothed])
        basis, complete = np.full((len(table), self.smoother.dim_basis), np.nan), ~np.isnan(values).any(axis=1)
        with explaining("The model's smoother, which stops at the range of the fitted values,"):
            basis[complete] = self.smoother.transform(values[complete])
        return np.hstack([self.linear(table), basis])


def read_gam(results: Any) -> Model:
    model, smoother = results.model, results.model.smoother
    if any(np.any(each != 1) for each in (model.var_weights, model.freq_weights, model.n_trials)):
        raise FitqError(
            "statsmodels' GLMGam ignores weights and trials when it fits, so this model is not the one that was meant. "
            "Use a row for each observation, or nbfitq.fit with bs(x, df=5)."
        )
    taken = () if isinstance(model.data.orig_exog, pd.DataFrame) else column_names(None, model.exog)
    smoothed = [f"smooth_{name}" if name in taken else str(name) for name in smoother.variable_names]
    inputs = Inputs(
        model,
        others=dict(zip(smoothed, np.transpose(smoother.x), strict=True)),
        extend=lambda linear: _Smoothed(linear, smoother, smoothed),
    )
    inputs.formula += "".join(f" + s({name})" for name in smoothed if f"s({name})" not in inputs.formula)
    inputs.notes.append(f"The coefficients count as {(effective := float(np.sum(results.edf))):.2f} parameters.")
    read = read_family(results, inputs, _SMOOTHED, "penalised")
    return with_estimate(read, rank=effective, df=effective + read.estimated.df - read.estimated.rank)
